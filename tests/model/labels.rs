//! Names and units.

use std::fs;

use granule::model::{Arch, Format, HeapModel, InlineModel, Kind, Report, Store, Unit, Variants, Work};
use granule::raw::UnparsedModel;

use crate::support::*;

const AWKWARD: &str = "a \"b\"\\\n<é>\u{1b}[0m";

fn names(model: &HeapModel) -> Vec<Option<&str>> {
    model.series().iter().map(|series| series.name()).collect()
}

#[test]
fn names_and_units_are_saved_and_outlast_a_run_that_sets_none() {
    let dir = tempfile::tempdir().unwrap();
    let first = pool(dir.path());
    let variants = Variants::named(first.model("op", Kind::History), &["plain", AWKWARD]);
    variants.model().set_unit(Unit::Joules);
    variants.model().set_size_unit(AWKWARD);
    first.save().unwrap();
    assert!(Store::new(dir.path()).symbols().unwrap().is_empty(), "names alone make no file");
    record(&first, "op", 1, 1.0);
    drop(first);
    record(&pool(dir.path()), "op", 1, 1.0);
    let model = saved(dir.path(), "op");
    assert_eq!(names(&model), [Some("plain"), Some(AWKWARD)]);
    assert_eq!((model.unit(), model.size_unit()), (Unit::Joules, Some(AWKWARD)));

    pool(dir.path()).model("op", Kind::History).set_name(CPU, 0, "renamed");
    assert_eq!(names(&saved(dir.path(), "op")), [Some("renamed"), Some(AWKWARD)]);
    assert_eq!(samples(dir.path(), "op"), 2);
}

#[test]
fn only_a_model_that_needs_version_2_is_written_in_it() {
    let changes: [(fn(&mut HeapModel), _); 5] = [
        (|_| (), 1),
        (|model| model.set_name(CPU, 0, "").unwrap(), 1),
        (|model| model.set_name(CPU, 0, "plain").unwrap(), 2),
        (|model| model.set_size_unit("keys").unwrap(), 2),
        (|model| model.set_unit(Unit::Joules), 2),
    ];
    for (change, version) in changes {
        let mut model = model_of(Kind::History, &[1], |_| 1.0);
        change(&mut model);
        let text = text_of(&model, Format::Granule);
        assert!(text.contains(&format!("\"version\": {version},")), "{text}");
        assert_eq!(format!("{}\n", Report::new("test").model(&model)), text);
        // A pool rewrites its file of loop costs like this.
        let unparsed = granule_cost_store::Saved::<UnparsedModel>::parse(text.as_bytes()).unwrap();
        assert_eq!(unparsed.to_json().unwrap(), text);
    }
}

#[test]
fn a_file_of_version_2_is_read_whole() {
    let text = fs::read_to_string(data("v2/energy.json")).unwrap();
    let model = parse(&text);
    assert_eq!(names(&model), [Some("tiled <4×4>"), None]);
    assert_eq!((model.unit(), model.size_unit()), (Unit::Joules, Some("pixels")));
    assert_eq!(text_of(&model, Format::Granule), text);
}

#[test]
fn a_merge_keeps_names_and_adds_those_that_are_missing() {
    let [mut ours, mut theirs] = [(); 2].map(|()| model_of(Kind::History, &[1], |_| 1.0));
    ours.set_name(CPU, 0, "ours").unwrap();
    theirs.set_name(CPU, 0, "theirs").unwrap();
    theirs.set_name(Arch::cuda(0), 0, "kernel").unwrap();
    ours.merge(&theirs).unwrap();
    assert_eq!(names(&ours), [Some("ours"), Some("kernel")]);

    let mut inline = InlineModel::<2, 1>::new(Kind::History);
    inline.merge(&ours).unwrap();
    assert_eq!((inline.predict(CPU, 0, &Work::sized(1)).samples(), inline.series()[0].name()), (20, None));
}
