//! Reports among the other lines of firmware's log.

use granule::model::{Format, Kind, ModelFile, Report};
use granule::raw::{Contents, Form, RawSaved};

use crate::support::*;

/// A report with every kind of line.
fn everything() -> String {
    ModelFile::read(data("v1/everything.json")).unwrap().to_text(Format::Granule).unwrap()
}

/// The reports that were read, as their own text, and the note on the others.
#[track_caller]
fn read(log: impl AsRef<[u8]>) -> (Vec<String>, Option<String>) {
    let Contents { files, form, left_out } = Contents::parse(log.as_ref()).unwrap();
    assert_eq!(form, Form::Log);
    let reports = files.iter().map(|file| file.to_text(Format::Granule).unwrap()).collect();
    (reports, left_out.map(|note| note.to_string()))
}

#[test]
fn reports_are_found_among_other_text() {
    let model = model_of(Kind::Power, &[1, 2], |size| size);
    let (a, b) = (Report::new("a").model(&model), Report::new("b"));
    let log = format!("booting {{\n[0.1] {a}\nhart 3 done\n\x1b[32m{b}\x1b[0m\n{b}{b}OK\n");
    let expected = [a, b, b, b].map(|report| format!("{report}\n"));
    assert_eq!(read(log.replace('\n', "\r\n")), (expected.into(), None));
}

#[test]
fn every_line_may_have_a_timestamp() {
    let stamps: [fn(usize) -> String; 5] = [
        |line| format!("[{:12.6}] ", line as f64 * 0.7),
        |line| format!("12:00:{line:02}.123 -> "),
        |line| format!("2026-03-01T12:00:{line:02}Z\t"),
        |line| format!("\x1b[32mI ({}) main: ", 990 + line),
        |line| format!("{line},"),
    ];
    let random =
        (0..20).map(|seed| text_of(&random_model(&mut fastrand::Rng::with_seed(seed)), Format::Granule));
    for report in random.chain([everything()]) {
        let log = format!("booting \"app\"\n{report}hart 1 done\n{report}");
        for (stamp, end) in stamps.into_iter().zip(["\n", "\r\n", "\r", "\x1b[0m\n", "\n"]) {
            let stamped: String =
                log.lines().enumerate().map(|(line, text)| stamp(line) + text + end).collect();
            assert_eq!(read(stamped), (vec![report.clone(); 2], None));
        }
    }
}

#[test]
fn a_report_that_is_cut_off_anywhere_is_left_out_with_a_note() {
    let (report, last) = (everything(), format!("{}\n", Report::new("last")));
    let opening = report.find(',').unwrap();
    for len in (opening..report.trim_end().len()).step_by(3) {
        let cut = &report[..len];
        let (reports, note) = read(format!("{last}{cut}"));
        assert!(reports == [&*last] && note.unwrap().contains("left out 1 of 2 reports"), "{cut}");
        let (reports, note) = read(format!("{cut}reset\n{last}"));
        assert!(reports == [&*last] && note.unwrap().contains("left out 1 of 2 reports"), "{cut}");
        assert!(Contents::parse(format!("booting\n{cut}").as_bytes()).unwrap_err().is_damaged());
    }
}

#[test]
fn a_damaged_report_is_never_read_in_part() {
    let sound = text_of(&model_of(Kind::Power, &[1, 2], |size| size), Format::Granule);
    for (part, damage, line) in [
        ("\"size\": 2", "hart", 7),
        ("   {\"size\": 2", "hart 1 done\n   {\"size\": 2", 7),
        ("   {\"size\": 1", "// {\"size\": 1", 6),
        ("\"test\",", "\"test\"},", 3),
    ] {
        let log = format!("booting\n{}", sound.replace(part, damage));
        assert_eq!(Contents::parse(log.as_bytes()).unwrap_err().line(), Some(line), "{log}");
        let (reports, note) = read(log + &sound);
        assert!(reports == [&*sound] && note.unwrap().starts_with(&format!("line {line}: ")));
    }
}
