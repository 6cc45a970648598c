//! StarPU's formats.

use std::fs;

use granule::model::{Arch, Basis, Bus, Format, HeapModel, Kind, ModelFile, Work};
use granule::raw::{RawSaved, Saved};

use crate::support::*;

fn display(text: impl AsRef<[u8]>) -> String {
    Saved::parse(text.as_ref()).unwrap().starpu_display().unwrap()
}

fn demo(name: &str) -> String {
    fs::read_to_string(data(name)).unwrap()
}

/// A block of the formats before 45, whose one row has this mean.
fn block(mean: u32) -> String {
    format!("1\n0 0 0 0 nan nan 0 0 0\nnan nan nan\n2669802c 1 0 {mean} 0 0 0 10\n")
}

fn means(model: &HeapModel) -> String {
    let rows = model.series().iter().flat_map(|series| series.rows().iter().map(move |row| (series, row)));
    rows.map(|(series, row)| {
        format!("{}.{}={} ", series.arch(), series.implementation(), row.micros().unwrap())
    })
    .collect()
}

#[test]
fn files_display_as_in_starpu_also_after_any_conversion() {
    let files = files_in(&data("45"), ".demo");
    assert_eq!(files.len(), 12);
    for path in files {
        let (model, expected) =
            (parse(fs::read(&path).unwrap()), fs::read_to_string(path.with_extension("demo.txt")).unwrap());
        assert_eq!(display(fs::read(&path).unwrap()), expected, "{path:?}");
        assert_eq!(display(text_of(&reloaded(&model), Format::Starpu45)), expected, "{path:?}");
    }
    for path in files_in(&data("unversioned"), ".demo") {
        let (model, expected) = (parse(fs::read(&path).unwrap()), display(fs::read(&path).unwrap()));
        for format in [Format::Granule, Format::Starpu45, Format::Starpu2012] {
            assert_eq!(display(text_of(&model, format)), expected, "{path:?}");
        }
    }
}

#[test]
fn each_version_places_its_blocks() {
    let [a, b, c] = [1, 2, 3].map(block);
    let sections = format!("1\n2\n0\n2\n{a}{b}2\n0\n1\n1\n{c}0\n0\n1\n1\n1\n{a}");
    for (text, expected) in [
        (format!("42\n{sections}"), "cpu0x2.0=1 cpu0x2.1=2 cuda1.0=3 scc0.0=1 "),
        (format!("43\n{sections}"), "cpu0x2.0=1 cpu0x2.1=2 cuda1.0=3 scc0.0=1 "),
        (
            format!("44\n2\n2\n0\n0\n4\n1\n3\n1\n1\n{a}1\n4\n0\n1\n1\n{b}# the end"),
            "cpu0x4+cuda3.0=1 scc0.0=2 ",
        ),
        (format!("2\n0\n1\n{a}0\n1\n1\n{b}1\n1\n{c}"), "cpu0x2.0=1 opencl0.0=2 gordon0.0=3 "),
        (format!("1\n1\n{a}1\n1\n{b}0\n"), "cpu0.0=1 cuda0.0=2 "),
        (format!("45\n{}1\n{a}0\n0\n0\n", "0\n".repeat(44)), "cpu0x45.0=1 "),
    ] {
        assert_eq!(means(&parse(&text)), expected, "{text}");
    }
}

#[test]
fn imported_rows_fits_and_coefficients_predict() {
    let mut rows = parse(demo("45/qsort_linear.demo"));
    let prediction = rows.predict(CPU, 0, &Work::new().buffer::<f32>(&[1000]));
    assert_eq!(
        (prediction.basis(), prediction.micros(), prediction.spread()),
        (Basis::Measured, Some(110.1186), Some(11.0113))
    );
    assert_eq!(rows.predict(CPU, 0, &Work::new().buffer::<f64>(&[1000])).basis(), Basis::Interpolated);

    let mut sums_only = parse(demo("unversioned/memset_linear.demo"));
    assert_near(micros(&mut sums_only, 100_000), 5.846912e-5 * 1e5_f64.powf(0.9932971), 1e-9);
    sums_only.merge(&sums_only.clone()).unwrap();
    assert_near(micros(&mut sums_only, 100_000), 5.846912e-5 * 1e5_f64.powf(0.9932971), 1e-3);
    assert_eq!(predict(&mut sums_only, 1 << 40).basis(), Basis::Unknown);

    let mut gemm = parse(demo("45/gemm_mlr.demo"));
    gemm.set_kind(GEMM);
    let prediction = gemm.predict(CPU, 0, &Work::new().with_parameters(&[100.0; 3]));
    assert_near(prediction.micros().unwrap(), 2.355007 + 201.3243 + 14.76146 + 2.715933, 1e-12);
}

#[test]
fn fault_1_a_truncated_file_is_an_error_with_its_line() {
    for name in ["45/vector_scal.demo", "unversioned/transpose_history.demo"] {
        let text = demo(name);
        let (text, whole) = (text.trim_end(), display(&text));
        assert_eq!(display(text), whole, "with no final newline");
        for len in 0..text.len() {
            let error = ModelFile::parse(&text.as_bytes()[..len]).expect_err(&text[..len]);
            assert!(
                error.is_damaged()
                    && (1..=text[..len].lines().count().max(1)).contains(&error.line().unwrap())
            );
        }
    }
}

#[test]
fn fault_1_a_wrong_count_is_an_error_that_names_file_line_and_cause() {
    let (folder, text) = (tempfile::tempdir().unwrap(), demo("45/vector_scal.demo"));
    let path = folder.path().join("scal.host");
    for (sound, damaged, expected) in [
        (
            "entries\n1",
            "entries\n2",
            "line 44: expected a history row, a line of 8 fields, but this one has 1 (row 2 of 2",
        ),
        (
            "entries\n1",
            "entries\n4000000000",
            "line 31: the number of rows is 4000000000, over the limit of 1000000",
        ),
        ("entries\n1", "entries\n-1", "line 31: expected the number of rows, found \"-1\""),
        (
            "combinations\n2",
            "combinations\n99999999999",
            "line 8: the number of combinations is 99999999999, over",
        ),
        (
            "base\n0",
            "base\n2000000000",
            "line 37: the number of coefficients is 2000000000, over the limit of 17",
        ),
        (
            "d0c0d6c6",
            "\x1b[2J",
            "line 39: expected a footprint of 8 hexadecimal digits, found \"\\u{1b}[2J\"",
        ),
        ("Version\n45", "Version\n46", "since 46 is not a version from 42 to 45"),
    ] {
        fs::write(&path, text.replacen(sound, damaged, 1)).unwrap();
        let message = ModelFile::read(&path).unwrap_err().to_string();
        assert!(message.starts_with(path.to_str().unwrap()) && message.contains(expected), "{message}");
    }
}

#[test]
fn a_file_that_goes_on_after_its_model_is_an_error_at_that_line() {
    let mut models = ["45", "unversioned"]
        .map(|format| files_in(&data(format), ".demo"))
        .concat()
        .into_iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect::<Vec<_>>();
    models.extend(["42\n0\n0\n0\n0\n0\n", "43\n0\n0\n0\n0\n0\n", "44\n0\n"].map(String::from));
    for model in &models {
        parse(format!("{model}\n \t\n# a comment"));
        for rest in ["0\n", "end\n", "1\n0\n0\n1\n0\n", "2669802c 1 0 5 0 0 0 10\n"] {
            let error = ModelFile::parse(format!("{model}{rest}").as_bytes()).unwrap_err();
            assert_eq!(error.line(), Some(model.lines().count() + 1), "{error}");
            assert!(error.is_damaged() && error.to_string().contains("expected the file to end"), "{error}");
        }
        assert!(models.iter().all(|second| ModelFile::parse(format!("{model}{second}").as_bytes()).is_err()));
    }
    let utf16: Vec<_> = "\u{feff}45\n0\n".encode_utf16().flat_map(u16::to_le_bytes).chain(*b"1").collect();
    assert_eq!(ModelFile::parse(&utf16).unwrap_err().line(), Some(3));
}

#[test]
fn unannounced_combinations_are_left_out_as_in_starpu_but_must_be_whole() {
    let text = format!("44\n1\n1\n0\n0\n1\n1\n{}1\n1\n0\n1\n1\n{}", block(1), block(2));
    assert_eq!(means(&parse(&text)), "cpu0.0=1 ");
    for damaged in [&text[..text.len() - 9], &format!("{text}0")] {
        assert_eq!(ModelFile::parse(damaged.as_bytes()).unwrap_err().line(), Some(12));
    }
}

#[test]
fn faults_4_and_5_line_ends_marks_and_decimal_commas_change_nothing() {
    for name in ["45/multi_device.demo", "45/gemm_mlr.demo", "unversioned/multi_device.demo"] {
        let text = demo(name);
        let all_at_once = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace('.', ","));
        let utf16 = all_at_once.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let respaced = text.replace('\t', "  ").replace('\n', " \r").replace("nan", "NaN");
        let latin1_comment = [b"# caf\xe9\n", text.as_bytes()].concat();
        for variant in [all_at_once.into_bytes(), utf16, respaced.into_bytes(), latin1_comment] {
            assert_eq!(text_of(&parse(variant), Format::Granule), text_of(&parse(&text), Format::Granule));
        }
    }
}

#[test]
fn fault_8_a_lone_later_implementation_and_earlier_rows_survive_saving() {
    for format in [Format::Granule, Format::Starpu45, Format::Starpu2012] {
        let mut model = HeapModel::new(Kind::Power);
        for size in [10, 20, 30] {
            (0..10).for_each(|_| model.record(CPU, 2, &Work::sized(size), size as f64).unwrap());
            model = parse(text_of(&model, format));
        }
        assert_eq!(means(&model), "cpu0.2=10 cpu0.2=20 cpu0.2=30 ");
    }
}

#[test]
fn what_we_write_reads_back_with_every_row() {
    for seed in 0..100 {
        let model = random_model(&mut fastrand::Rng::with_seed(seed));
        let total = |model: &HeapModel| {
            let rows = model.series().iter().flat_map(|series| series.rows());
            rows.fold((0, 0.0), |(n, sum), row| {
                (n + row.samples(), sum + row.samples() as f64 * row.micros().unwrap())
            })
        };
        for format in [Format::Starpu45, Format::Starpu2012] {
            let Ok(text) = ModelFile::new("", model.clone()).to_text(format) else {
                assert!(matches!((model.kind(), format), (Kind::Multiple(_), Format::Starpu2012)));
                continue;
            };
            assert!(text.lines().all(|line| line.len() < 255), "StarPU's lines are short");
            assert_eq!(total(&parse(&text)).0, total(&model).0);
            assert_near(total(&parse(&text)).1, total(&model).1, 1e-12);
        }
    }
    let mut joined = HeapModel::new(Kind::History);
    joined.record("cpu+cuda".parse::<Arch>().unwrap(), 0, &Work::new(), 1.0).unwrap();
    let error = ModelFile::new("", joined).to_text(Format::Starpu2012).unwrap_err();
    assert!(error.to_string().contains("cannot hold the architecture cpu0+cuda0"));
}

#[test]
fn no_damage_is_a_panic_and_what_is_accepted_can_be_written() {
    let mut accepted = 0;
    for name in ["45/matmul_nonlinear.demo", "45/gemm_mlr.demo", "unversioned/memset_linear.demo"] {
        let text = demo(name);
        for seed in 0..500 {
            let Ok(file) = Saved::parse(&mutate(&mut fastrand::Rng::with_seed(seed), text.as_bytes())) else {
                continue;
            };
            let mut model = reloaded(file.model.as_ref().unwrap());
            assert!(
                predict(&mut model, 5_000).micros().is_none_or(|micros| micros >= 0.0 && micros.is_finite())
            );
            assert_eq!(display(text_of(&model, Format::Starpu45)), file.starpu_display().unwrap());
            accepted += 1;
        }
    }
    assert!((100..1_400).contains(&accepted));
}

#[test]
fn bus_files_give_starpus_transfer_time() {
    let folder = tempfile::tempdir().unwrap();
    let write = |extension: &str, text: &str| {
        let path = folder.path().join("my.host").with_added_extension(extension);
        fs::write(&path, text).unwrap();
        Bus::read(path)
    };
    let alone = write("bandwidth", "\u{feff}# to 0\tto 1\r\n0\t2000,0\tnan\r\n1000\t0\tnan\r\nnan\tnan\tnan")
        .unwrap();
    assert_eq!(
        (alone.node_count(), alone.bandwidth(1, 0), alone.bandwidth(0, 2), alone.latency(0, 1)),
        (2, Some(1e3), None, None)
    );
    write("latency", "#\n0 10 nan\n11 0 nan\nnan nan nan\n").unwrap();
    let bus = write("config", "# Current configuration\n8 # CPUs\n1 # CUDA\n0 # OpenCL\n").unwrap();
    assert_eq!((bus.device_counts(), bus.transfer_micros(0, 1, 4_000)), (&[8, 1, 0][..], Some(14.0)));
    assert_eq!([bus.transfer_micros(1, 1, 9), bus.transfer_micros(0, 2, 9)], [Some(0.0), None]);
    for (text, expected) in [
        ("#\n0 1\n1\n", "line 3: this row has 1 columns"),
        ("#\n0 1\n", "ends before"),
        ("0 -1\n1 0", "negative"),
        ("0 1\n1 0\n2 2\n", "line 3: expected the file to end after a square matrix"),
    ] {
        let message = write("latency", text).unwrap_err().to_string();
        assert!(message.contains("my.host.latency") && message.contains(expected), "{message}");
    }
    assert_eq!(write("latency", "0 1\n1 0\n# the end").unwrap().latency(0, 1), Some(1.0));
    let message = write("config", "8\n1 2\n0\n").unwrap_err().to_string();
    assert!(message.contains("line 2: expected a number of devices alone"), "{message}");
}
