//! Reads Granule's own format. `granule_core::model::Report` writes it.

mod events;
mod log;
mod values;

use granule_core::model::raw::{
    Coefficients, Estimate, FORMAT, LONG_STREAK, Moments, Stated, Streak, VERSION, is_time,
};
use granule_core::model::{
    Arch, Heap, HeapModel, Kind, MAX_PARAMETERS, MAX_SERIES, MAX_TERMS, Refused, Row, Series, Terms, Work,
};
use granule_core::raw::{KappaPrior, LoopKey, LoopPrior};

use self::events::{Events, Value};
pub(super) use self::log::parse_log;
use self::values::{FromJson, Heading, Key, List, Real, object};
use super::text::excerpt;
use super::{FileError, MAX_ROWS, ModelFile, SavedLoop};

pub(super) fn parse(text: &[u8]) -> Result<ModelFile, FileError> {
    let (file, end) = parse_start(text)?;
    match (end..text.len()).find(|&at| !text[at].is_ascii_whitespace()) {
        Some(stray) => Err(FileError::damaged(1, "trailing characters").after(&text[..stray])),
        None => Ok(file),
    }
}

/// The object that `text` starts with, and where it ends.
fn parse_start(text: &[u8]) -> Result<(ModelFile, usize), FileError> {
    let mut events = Events::new(text);
    let cause = match events.value().and_then(FileJson::read) {
        Ok(FileJson(file)) => return Ok((file, events.offset)),
        Err(cause) => cause,
    };
    let mut heading = Heading::default();
    // Any error here is the one in hand, or a later one.
    let _ = Events::new(text).value().and_then(|file| heading.fill(file));
    if heading.format == FORMAT && heading.version > VERSION {
        let version = heading.version;
        return Err(FileError::unsupported(format!(
            "format version {version} is from a newer release of Granule; this one reads up to {VERSION}"
        )));
    }
    // The cause may quote the file.
    let cause = cause.chars().take(200).map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    Err(FileError::damaged(1, cause.collect::<String>()).after(&text[..events.offset]))
}

fn require(holds: bool, message: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message.into()) }
}

object!(FileJson -> ModelFile, "a model file",
    [format: String, version: u64, symbol: String],
    [model: ModelJson, loops: List<LoopJson, MAX_ROWS>, kappa: KappaJson],
{
    require(format == FORMAT, "this is not a file of Granule's")?;
    require(version == VERSION, "there is no such version of the format")?;
    let loops = loops.into_iter().flat_map(|loops| loops.0).map(|saved| saved.0).collect();
    let kappa = kappa.map_or_else(KappaPrior::default, |kappa| kappa.0);
    let mut file = ModelFile { symbol, model: model.map(|model| model.0), loops: Vec::new(), kappa };
    file.put_loops(loops);
    file
});

object!(ModelJson -> HeapModel, "a model",
    [kind: String, min_samples: u64, series: List<SeriesJson, MAX_SERIES>],
    [terms: List<List<u8, MAX_PARAMETERS>, MAX_TERMS>],
{
    let terms: Vec<&[u8]> = terms.iter().flat_map(|terms| &terms.0).map(|term| &term.0[..]).collect();
    let kinds = [Kind::History, Kind::Power, Kind::PowerPlusConstant, Kind::Multiple(Terms::new(&terms))];
    let known = kinds.into_iter().find(|known| known.name() == kind);
    let mut model = HeapModel::new(known.ok_or_else(|| format!("unknown kind {}", excerpt(kind.as_bytes())))?);
    model.set_min_samples(min_samples);
    let rows: usize = series.0.iter().map(|series| series.0.rows.count).sum();
    require(rows <= MAX_ROWS, &format!("more than the limit of {MAX_ROWS} rows"))?;
    for SeriesJson(SavedSeries { arch, implementation, stated, mut rows }) in series.0 {
        let series = model.series_mut(arch, implementation.into()).map_err(|full| full.to_string())?;
        stated.into_iter().for_each(|stated| series.set_stated(stated));
        rows.series().and_then(|rows| series.take_rows(rows)).map_err(|full| full.to_string())?;
    }
    model
});

struct SavedSeries {
    arch: Arch,
    implementation: u8,
    stated: Option<Stated>,
    rows: Rows,
}

/// Rows go straight into a series, as touching the memory for a second copy is slow.
struct Rows {
    holder: HeapModel,
    count: usize,
}

impl Rows {
    fn series(&mut self) -> Result<&mut Series<Heap>, Refused> {
        self.holder.series_mut(Arch::CPU, 0)
    }
}

impl FromJson for Rows {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        let mut rows = Self { holder: HeapModel::new(Kind::History), count: 0 };
        let series = rows.series().map_err(|full| full.to_string())?;
        let mut add =
            |row: Value<'_, '_>| series.merge_row(&RowJson::read(row)?.0).map_err(|full| full.to_string());
        rows.count = value.items(MAX_ROWS, &mut add)?;
        Ok(rows)
    }
}

object!(SeriesJson -> SavedSeries, "a series",
    [arch: String, implementation: u8, rows: Rows],
    [starpu: StatedJson],
{
    let arch = arch.parse().map_err(|error| format!("{error}, found {}", excerpt(arch.as_bytes())))?;
    SavedSeries { arch, implementation, stated: starpu.map(|stated| stated.0), rows }
});

object!(StatedJson -> Stated, "StarPU's fits",
    [sums: [Real; 4], samples: u64, sizes: [u64; 2], power: [Real; 2], power_plus_constant: [Real; 3],
     coefficients: List<Real, { MAX_TERMS + 1 }>, outdated: bool],
    [],
{
    Stated {
        sums: sums.map(|real| real.0),
        samples,
        sizes,
        power: power.map(|real| real.0),
        power_plus_constant: power_plus_constant.map(|real| real.0),
        coefficients: Coefficients::new(&coefficients.reals()).ok_or("too many coefficients")?,
        outdated,
    }
});

fn moments(weight: f64, mean: f64, variance: f64) -> Result<Moments, String> {
    require(weight == 0.0 || (1.0..1e30).contains(&weight), "a weight must be 0, or at least 1")?;
    // Rounding may take a mean just beyond the bounds on a sample.
    let is_mean = is_time(mean * 2.0) || is_time(mean / 2.0) || weight == 0.0 && mean == 0.0;
    require(is_mean, "a mean must be positive and finite")?;
    require((0.0..1e110).contains(&variance), "a variance must be finite and not negative")?;
    Ok(Moments { weight, mean, variance })
}

object!(RowJson -> Row, "a row",
    [size: u64, samples: u64, mean: f64, variance: f64],
    [key: Key, flops: Real, parameters: List<f64, MAX_PARAMETERS>, weight: f64, spikes: f64, streak: StreakJson],
{
    let parameters = parameters.map(|parameters| parameters.0).unwrap_or_default();
    let work = Work::from_parts(key.map_or(0, |key| key.0), size, flops.map_or(0.0, |flops| flops.0), &parameters);
    let level = moments(weight.unwrap_or(samples as f64), mean, variance)?;
    let spikes = spikes.unwrap_or(0.0);
    require((0.0..=100.0).contains(&spikes), "spikes must be from 0 to 100")?;
    let streak = streak.map_or_else(Streak::default, |streak| streak.0);
    Row::from_parts(work, Estimate { samples, level, streak, spikes })
});

object!(StreakJson -> Streak, "a streak", [left: u8, bar: f64, weight: f64, mean: f64, variance: f64], [], {
    require((1..=LONG_STREAK).contains(&left) && weight > 0.0, "a streak must have begun, and not ended")?;
    Streak { left, bar, moments: moments(weight, mean, variance)? }
});

object!(LoopJson -> SavedLoop, "a loop",
    [log2_len: u8, work_ns: u64, wide_ns: u64, halvings: u8, threads: u32],
    [name: String, file: String, line: u32, column: u32, body: String],
{
    let key = match (&name, &file, line, column, &body) {
        (Some(name), None, None, None, None) => LoopKey::Name(name),
        (None, Some(file), Some(line), Some(column), Some(body)) => LoopKey::Source { file, line, column, body },
        _ => return Err("a loop has either a name, or a file, line, column and body".into()),
    };
    require(log2_len < 64, "log2_len must be below 64")?;
    crate::loop_keys::migrate(key, LoopPrior { digest: 0, log2_len, work: work_ns, wide: wide_ns, halvings, threads })
});

object!(KappaJson -> KappaPrior, "kappas", [awake_ns: u64, wake_latency_ns: u64, wake_cost_ns: u64], [], {
    KappaPrior { awake: awake_ns, wake_latency: wake_latency_ns, wake_cost: wake_cost_ns }
});
