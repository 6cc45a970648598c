//! Against StarPU's published files and its own display tool.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use granule::model::{Bus, Format, HeapModel, ModelFile, Work};
use granule::raw::{ExportFits, RawSaved, Saved};

use crate::support::*;

fn published() -> PathBuf {
    env::var_os("GRANULE_STARPU_DATA").expect("GRANULE_STARPU_DATA names the reference folder").into()
}

/// Each model with the text that its own release of StarPU printed.
fn models() -> Vec<(&'static str, PathBuf, String)> {
    let in_format = |format| {
        files_in(&published().join("models").join(format), "").into_iter().map(move |path| (format, path))
    };
    let with_expected = |(format, path): (&'static str, PathBuf)| {
        let expected = published()
            .join("expected")
            .join(format)
            .join(path.file_name().unwrap())
            .with_added_extension("txt");
        (format, path, fs::read_to_string(expected).unwrap())
    };
    let models: Vec<_> =
        ["unversioned", "42", "43", "44", "45"].into_iter().flat_map(in_format).map(with_expected).collect();
    assert_eq!(models.len(), 29);
    models
}

/// What the real tool prints for a file.
fn real_display(contents: &[u8]) -> String {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("codelets/45")).unwrap();
    fs::write(root.path().join("codelets/45/model.host"), contents).unwrap();
    let output = Command::new("starpu_perfmodel_display")
        .args(["-s", "model"])
        .envs([
            ("STARPU_PERF_MODEL_DIR", root.path()),
            ("STARPU_HOME", root.path()),
            ("STARPU_HOSTNAME", Path::new("host")),
        ])
        .output()
        .expect("starpu_perfmodel_display is on the PATH");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The figures in a display, without what differs between releases: headings, order and the flops column.
fn figures(display: &str) -> Vec<String> {
    let figure = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["#" | "performance", ..] => None,
        [footprint, size, .., mean, dev, n] if footprint.len() == 8 => {
            Some([footprint, size, mean, dev, n].join(" "))
        }
        _ => Some(line.into()),
    };
    let mut figures: Vec<_> = display.lines().filter_map(figure).collect();
    figures.sort();
    figures
}

#[test]
#[ignore = "needs GRANULE_STARPU_DATA"]
fn all_29_load_with_the_figures_that_starpu_printed() {
    for (format, path, expected) in models() {
        let display = Saved::read(&path).unwrap().starpu_display().unwrap();
        assert_eq!(figures(&display), figures(&expected), "{path:?}");
        assert!(format != "45" || display == expected, "{path:?}");
    }
}

#[test]
#[ignore = "needs GRANULE_STARPU_DATA and starpu_perfmodel_display"]
fn starpu_prints_the_same_for_what_we_write_as_for_the_original() {
    for (format, path, _) in models() {
        let file = Saved::read(&path).unwrap();
        let printed =
            real_display(text_of(&reloaded(file.model.as_ref().unwrap()), Format::Starpu45).as_bytes());
        assert_eq!(printed, file.starpu_display().unwrap(), "{path:?}");
        assert!(format != "45" || printed == real_display(&fs::read(&path).unwrap()), "{path:?}");
    }
}

#[test]
#[ignore = "needs starpu_perfmodel_display"]
fn starpu_reads_the_models_that_we_learn() {
    for seed in 0..40 {
        let file =
            Saved { model: Some(random_model(&mut fastrand::Rng::with_seed(seed))), ..Saved::default() };
        let printed = real_display(file.to_text(Format::Starpu45).unwrap().as_bytes());
        assert_eq!(printed, file.starpu_display().unwrap(), "seed {seed}");
    }
}

#[test]
#[ignore = "needs GRANULE_STARPU_DATA"]
fn the_files_on_which_starpu_aborts_give_errors_and_its_bus_files_load() {
    let errors =
        files_in(&published().join("damaged"), "").into_iter().map(|path| ModelFile::read(path).unwrap_err());
    assert_eq!(errors.map(|error| error.line().unwrap()).collect::<Vec<_>>(), [46, 274]);
    let sirocco = Bus::read(published().join("bus/sirocco.latency")).unwrap();
    assert_eq!((sirocco.node_count(), sirocco.device_counts()), (9, &[24, 4, 4, 0][..]));
    assert_near(sirocco.transfer_micros(0, 1, 1_000_000).unwrap(), 10.29027 + 1e6 / 10517.68 * 16.0, 1e-12);
    assert_eq!(
        Bus::read(published().join("bus/hannibal.bandwidth")).unwrap().bandwidth(1, 0),
        Some(3599.738919)
    );
}

#[test]
#[ignore = "needs GRANULE_STARPU_DATA"]
fn our_multiple_regression_fits_starpus_samples_at_least_as_well() {
    let table = fs::read_to_string(published().join("gemm_mlr.samples.csv")).unwrap();
    let numbers =
        |line: &str| line.split(',').map(|field| field.trim().parse().unwrap()).collect::<Vec<f64>>();
    let samples: Vec<_> = table
        .lines()
        .skip(1)
        .map(numbers)
        .map(|row| (Work::new().with_parameters(&row[1..]), row[0]))
        .collect();
    let (mut ours, mut theirs) = (HeapModel::new(GEMM), parse(fs::read(data("45/gemm_mlr.demo")).unwrap()));
    samples.iter().for_each(|(work, micros)| ours.record(CPU, 0, work, *micros).unwrap());
    theirs.set_kind(GEMM);
    let squares = |model: &mut HeapModel| -> f64 {
        samples
            .iter()
            .map(|(work, micros)| (model.predict(CPU, 0, work).micros().unwrap() / micros - 1.0).powi(2))
            .sum()
    };
    assert!(squares(&mut ours) <= squares(&mut theirs));
    assert_near(ours.fits_to_export(0).coefficients[1], 2.013243e-4, 0.02);
}
