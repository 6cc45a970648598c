//! Leaves one size out of each series of at least four, and predicts its mean from the others.
//!
//! The baseline is our own implementation of StarPU's linear fit.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use granule::model::{Arch, HeapModel, Kind, ModelFile, Row, Work};
use granule::raw::{RawModel, RawSeries};

/// Models whose times were made up to test the formats.
const INVENTED: [&str; 4] = ["multi_device.demo", "parallel_cpus.demo", "scal_energy.demo", "gemm_mlr.demo"];

struct Case {
    left_out: Row,
    others: Vec<Row>,
    is_interior: bool,
}

type Method = fn(&Case) -> Option<f64>;

const METHODS: [(&str, Method); 5] = [
    ("StarPU's linear fit", starpu_linear),
    ("history", |case| ours(case, Kind::History, false)),
    ("power", |case| ours(case, Kind::Power, false)),
    ("power plus constant", |case| ours(case, Kind::PowerPlusConstant, false)),
    ("history, by flops where known", |case| ours(case, Kind::History, true)),
];

/// Least squares on the logarithms of all samples. StarPU answers only within 10% of the measured range.
fn starpu_linear(case: &Case) -> Option<f64> {
    let sum = |term: fn(f64, f64) -> f64| -> f64 {
        let of = |row: &Row| term((row.work().size() as f64).ln(), row.micros().unwrap_or(f64::NAN).ln());
        case.others.iter().map(|row| row.samples() as f64 * of(row)).sum()
    };
    let [n, x, y, xx, xy] = [|_, _| 1.0, |x, _| x, |_, y| y, |x, _| x * x, |x, y| x * y].map(sum);
    let (beta, size) = ((n * xy - x * y) / (n * xx - x * x), case.left_out.work().size() as f64);
    let sizes = || case.others.iter().map(|row| row.work().size() as f64);
    let is_in_range = sizes().any(|other| 0.9 * other <= size) && sizes().any(|other| size <= 1.1 * other);
    is_in_range.then(|| ((y - beta * x) / n).exp() * size.powf(beta))
}

fn ours(case: &Case, kind: Kind, by_flops: bool) -> Option<f64> {
    let mut model = HeapModel::new(kind);
    let series = model.series_mut(Arch::CPU, 0).ok()?;
    case.others.iter().try_for_each(|row| series.merge_row(row)).ok()?;
    let work = case.left_out.work();
    let flops = work.flops().filter(|_| by_flops).unwrap_or(0.0);
    model.predict(Arch::CPU, 0, &Work::sized(work.size()).with_flops(flops)).micros()
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files_below(&entry.path())).collect(),
        Err(_) => vec![path.into()],
    }
}

fn cases_of(rows: &[Row]) -> Vec<Case> {
    let rows: Vec<_> =
        rows.iter().copied().filter(|row| row.micros().is_some() && row.work().size() > 0).collect();
    let sizes: BTreeSet<_> = rows.iter().map(|row| row.work().size()).collect();
    let case = |&left_out: &Row| {
        let size = left_out.work().size();
        let others = rows.iter().copied().filter(|row| row.work().size() != size).collect();
        Case { left_out, others, is_interior: ![sizes.first(), sizes.last()].contains(&Some(&size)) }
    };
    rows.iter().filter(|_| sizes.len() >= 3).map(case).collect()
}

/// The median and the 90th percentile of the relative error.
fn errors<'a>(cases: impl Iterator<Item = &'a Case>, method: Method) -> [f64; 2] {
    let error = |case: &Case| Some((method(case)? / case.left_out.micros()? - 1.0).abs());
    let mut errors: Vec<_> = cases.map(|case| error(case).unwrap_or(f64::INFINITY)).collect();
    errors.sort_by(f64::total_cmp);
    [0.5, 0.9].map(|share| {
        errors.get((share * errors.len() as f64) as usize).map_or(f64::NAN, |error| 100.0 * error)
    })
}

/// Fails unless the default kind beats StarPU's linear fit, and every kind always answers.
pub fn run(folder: &Path) -> ExitCode {
    let (mut cases, mut series_count) = (Vec::new(), 0);
    for path in
        files_below(folder).into_iter().filter(|path| !INVENTED.iter().any(|name| path.ends_with(name)))
    {
        let file = ModelFile::read(path).unwrap_or_else(|error| panic!("{error}"));
        for series in file.model().iter().flat_map(|model| model.series()) {
            let found = cases_of(series.rows());
            series_count += usize::from(found.iter().any(is_scored));
            cases.extend(found);
        }
    }
    let scored = || cases.iter().filter(|case| is_scored(case));
    let with_flops = || scored().filter(|case| case.left_out.work().flops().is_some());
    println!(
        "{} interior points of {series_count} series; {} have flops",
        scored().count(),
        with_flops().count()
    );
    let [all, flops, ends, answers] =
        ["median / 90th", "points with flops", "end points", "answers, ends included"];
    println!("{:<31}{all:>17}{flops:>22}{ends:>22}{answers:>24}", "");
    let mut always_answers = true;
    for (name, method) in METHODS {
        let ([median, high], [flops_median, flops_high]) =
            (errors(scored(), method), errors(with_flops(), method));
        let [end_median, end_high] = errors(cases.iter().filter(|case| !case.is_interior), method);
        let answers = cases.iter().filter_map(method).count();
        always_answers &= answers == cases.len() || name == METHODS[0].0;
        println!(
            "{name:<31}{median:>8.1}% /{high:>5.1}%{flops_median:>13.1}% /{flops_high:>5.1}%{end_median:>13.1}% /{end_high:>5.1}%{answers:>17} of {}",
            cases.len()
        );
    }
    let [starpu, history] = [0, 1].map(|method| errors(scored(), METHODS[method].1));
    if history[0] < starpu[0] && history[1] < starpu[1] && always_answers {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn is_scored(case: &Case) -> bool {
    case.is_interior && case.others.iter().map(|row| row.work().size()).collect::<BTreeSet<_>>().len() >= 3
}
