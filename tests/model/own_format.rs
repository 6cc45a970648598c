//! Granule's own format.

use granule::model::{Format, HeapModel, Kind, MAX_FILE_BYTES, ModelFile, Report, Work};
use granule::raw::{Contents, ExportFits, UnparsedModel};

use crate::support::*;

#[test]
fn a_reloaded_model_goes_on_exactly_as_the_original_does() {
    for seed in 0..150 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut original = random_model(random);
        let text = text_of(&original, Format::Granule);
        serde_json::from_str::<serde_json::Value>(&text).unwrap();
        let mut copy = parse(&text);
        for series in original.clone().series() {
            let (arch, number) = (series.arch(), series.implementation());
            for row in series.rows().iter().cycle().take(20) {
                let sample = row.micros().unwrap() * [0.5, 1.0, 2.0, 400.0][seed as usize % 4];
                for model in [&mut original, &mut copy] {
                    model.record(arch, number, row.work(), sample).unwrap();
                }
                assert_eq!(
                    copy.predict(arch, number, row.work()),
                    original.predict(arch, number, row.work())
                );
            }
        }
        assert_eq!(text_of(&copy, Format::Granule), text_of(&original, Format::Granule), "seed {seed}");
    }
}

#[test]
fn fault_6_saving_keeps_a_small_spread_and_a_narrow_fit() {
    for format in [Format::Granule, Format::Starpu45, Format::Starpu2012] {
        let mut model = HeapModel::new(Kind::History);
        feed(&mut model, 1, [1e6 - 10.0, 1e6 + 10.0].repeat(10));
        let mut model = parse(text_of(&model, format));
        feed(&mut model, 1, [1e6 + 10.0]);
        assert_near(predict(&mut model, 1).spread().unwrap(), 10.0, 0.002);

        let narrow = model_of(Kind::Power, &[1_000_000, 1_120_000], |size| size / 7.0);
        let mut narrow = parse(text_of(&narrow, format));
        feed(&mut narrow, 1_000_000, [1e6 / 7.0]);
        assert_near(narrow.fits_to_export(0).power[1], 1.0, 1e-10);
    }
}

#[test]
fn any_text_is_a_symbol() {
    let symbol = "a\"b\\c\n\t\0\x1b[2J\u{9b}\u{202e}é🦀 {\"format\": \"granule-model\"";
    let text = Report::new(symbol).to_string();
    assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']));
    assert_eq!(Contents::parse(format!("booting\n{text}").as_bytes()).unwrap().files[0].symbol, symbol);
}

#[test]
fn it_is_read_however_an_editor_saved_it() {
    let text = text_of(&model_of(GEMM, &[1, 20, 300], |size| size / 8.0), Format::Granule);
    let sorted_and_indented = format!("{:#}", serde_json::from_str::<serde_json::Value>(&text).unwrap());
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        sorted_and_indented.into_bytes(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        utf16,
        text.replace("\"samples\": 10", "\"samples\": 10.0").into_bytes(),
    ] {
        assert_eq!(text_of(&parse(variant), Format::Granule), text);
    }
}

#[test]
fn invalid_utf_16_is_an_error_at_its_line_except_among_the_other_output_of_a_log() {
    let report = Report::new("a?").to_string();
    let with_a_lone_surrogate = |text: String| {
        let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
        units
            .map(|unit| if unit == u16::from(b'?') { 0xd800 } else { unit })
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>()
    };
    assert_eq!(ModelFile::parse(&with_a_lone_surrogate(report)).unwrap_err().line(), Some(2));
    let mut log = with_a_lone_surrogate(format!("booting?\n{}\n", Report::new("é")));
    log.push(0);
    assert_eq!(Contents::parse(&log).unwrap().files[0].symbol, "é");
}

#[test]
fn an_error_gives_the_line_and_the_cause() {
    let text = text_of(&model_of(Kind::History, &[1, 2], |size| size), Format::Granule);
    for (sound, damaged, line, cause) in [
        ("\"mean\": 2.0", "\"mean\": -2.0", 6, "a mean must be positive"),
        ("\"mean\": 2.0", "\"maen\": 2.0", 6, "unknown field \"maen\""),
        ("\"mean\": 2.0, ", "", 6, "missing field `mean`"),
        ("\"size\": 1,", "\"size\": 1, \"size\": 1,", 5, "duplicate field `size`"),
        (
            "\"size\": 1,",
            "\"size\": 1.5,",
            5,
            "expected a whole number from 0 to 18446744073709551615, found 1.5",
        ),
        ("\"size\": 1,", "\"size\": -1,", 5, "found -1"),
        ("\"implementation\": 0", "\"implementation\": 256", 4, "from 0 to 255, found 256"),
        ("\"mean\": 2.0", "\"mean\": \"2\"", 6, "expected a number, found the string \"2\""),
        ("\"mean\": 2.0", "\"mean\": 1e999", 6, "out of range"),
        ("\"rows\": [", "\"rows\": [null, ", 4, "expected a row, found null"),
        ("\"mean\": 2.0,", "\"mean\": 2.0", 6, "expected `,` or `}` at \"\\\"variance"),
        ("\"mean\": 2.0", "\"mean\": 2.", 6, "expected a digit"),
        ("\"test\"", "\"test", 2, "expected the end of the string"),
        ("\"test\"", "\"\\ud83e\"", 2, "half of a surrogate pair"),
        ("cpu0", "gpu", 6, "expected an architecture"),
        ("history", "lore", 6, "unknown kind \"lore\""),
        ("granule-model", "other", 6, "not a file of Granule's"),
        ("]}]}}", "]}]}} x", 6, "trailing characters"),
    ] {
        let error = ModelFile::parse(text.replace(sound, damaged).as_bytes()).unwrap_err();
        assert!(
            error.is_damaged() && error.line() == Some(line) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn the_syntax_that_is_accepted_is_that_of_serde_json() {
    const SOUND: &str = r#"{"symbol": "a\"\\\/\b\f\n\r\té\u00E9\ud83e\udd80", "format": "granule-model", "version": 1,
        "model": {"a": [0, -0.5, 10E+1, 2e-1, true, false, null, [], {}, ["\u0041", {"": 1}]]}}"#;
    const BYTES: &[u8] = b"{}[]:,\"\\/ \t\n\r\0\x7f\xff\xc3-+.019deEu";
    // Only the syntax of this file's model is checked.
    let symbol =
        |text: &[u8]| granule_cost_store::Saved::<UnparsedModel>::parse(text).map(|file| file.symbol);
    assert_eq!(symbol(SOUND.as_bytes()).unwrap(), "a\"\\/\x08\x0c\n\r\téé🦀");
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut text = SOUND.as_bytes().to_vec();
        for _ in 0..random.usize(1..3) {
            let start = random.usize(..text.len() - 1);
            let new = random.choice(BYTES).filter(|_| random.u8(..4) > 0);
            text.splice(start..start + random.usize(..2), new.copied());
        }
        let expected = match serde_json::from_slice::<serde_json::Value>(&text) {
            Err(error) if error.to_string().contains("out of range") => continue,
            file => file.ok().filter(|file| {
                let has_its_fields = file["symbol"].is_string() && file["model"].is_object();
                let has_no_others = file.as_object().is_some_and(|fields| fields.len() == 4);
                has_its_fields
                    && has_no_others
                    && file["format"] == "granule-model"
                    && [1.0, 2.0].iter().any(|&version| file["version"] == version)
            }),
        };
        let expected = expected.as_ref().and_then(|file| file["symbol"].as_str());
        assert_eq!(symbol(&text).ok().as_deref(), expected, "{}", text.escape_ascii());
        accepted += usize::from(expected.is_some());
    }
    assert!((2_000..18_000).contains(&accepted), "{accepted}");
    let deep = SOUND.replace("null", &"[".repeat(1_000_000));
    assert!(symbol(deep.as_bytes()).unwrap_err().to_string().contains("nest too deep"));
}

#[test]
fn a_newer_version_is_not_damaged_whatever_it_holds() {
    for text in [
        r#"{"format": "granule-model", "version": 3, ???"#,
        r#"{"extra": [{}], "version": 9, "format": "granule-model"}"#,
    ] {
        let error = ModelFile::parse(text.as_bytes()).unwrap_err();
        assert!(!error.is_damaged() && error.to_string().contains("newer release"), "{error}");
    }
}

#[test]
fn every_truncation_is_an_error_and_no_damage_is_a_panic() {
    let text = std::fs::read(data("v1/everything.json")).unwrap();
    assert!((0..text.len() - 1).step_by(7).all(|len| ModelFile::parse(&text[..len]).is_err()));
    let mut accepted = 0;
    for seed in 0..1_000 {
        let damaged = mutate(&mut fastrand::Rng::with_seed(seed), &text);
        let files = Contents::parse(&damaged).into_iter().flat_map(|contents| contents.files);
        for mut model in files.filter_map(|file| file.model) {
            assert!(model.predict(CPU, 0, &Work::sized(3_000)).micros().is_none_or(f64::is_finite));
            reloaded(&model);
            accepted += 1;
        }
    }
    assert!((1..900).contains(&accepted));
}

#[test]
fn a_file_beyond_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_FILE_BYTES + 1).unwrap();
    let error = ModelFile::read(file.path()).unwrap_err();
    assert!(error.path() == Some(file.path()) && error.to_string().contains("limit of 256 MiB"), "{error}");
}
