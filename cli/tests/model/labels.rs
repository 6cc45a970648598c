//! Names and units in what the commands print.

use std::fs;

use crate::{Home, assert_has, data};

#[test]
fn tables_plots_and_source_show_names_and_units() {
    let (home, file) = (Home::new(), data("v2/energy.json"));
    let shown = home.run(&["model", "show", &file]);
    assert_has(&shown, &["cpu0, implementation 0: tiled <4×4>", "^1.000 J", "pixels mean", "1000 2.000 mJ"]);
    let series = &home.json(&["model", "show", &file])["series"][0];
    assert_eq!((&series["name"], &series["rows"][0]["mean_j"]), (&"tiled <4×4>".into(), &0.002.into()));

    let predict = ["model", "predict", &file, "--size", "1000", "--impl", "tiled <4×4>"];
    assert_has(&home.run(&predict), &["name energy spread", "cpu0 0 tiled <4×4> 2.000 mJ 100.0 µJ measured"]);
    let predicted = home.json(&predict);
    assert_eq!((predicted.as_array().unwrap().len(), &predicted[0]["mean_j"]), (1, &0.002.into()));

    let svg = home.run(&["model", "plot", &file, "-o", "-"]);
    assert_has(&svg, &["cpu0, tiled &lt;4×4&gt;", "cpu0, impl 1", "size (pixels)", "> energy <", "100 mJ"]);
    assert_has(&home.run(&["model", "embed", &file]), &["// tiled <4\\u{d7}4> series(\"cpu0\", 0,"]);
}

#[test]
fn a_name_stays_text() {
    let (home, text) = (Home::new(), fs::read_to_string(data("v2/energy.json")).unwrap());
    let awkward = r"\n<a/>\u001b";
    fs::write(home.path("m.json"), text.replace("tiled <4×4>", awkward).replace("pixels", awkward)).unwrap();
    for command in
        [&["show"][..], &["show", "--json"], &["predict", "--size", "9"], &["embed"], &["plot", "-o", "-"]]
    {
        let output = home.run(&[&["model"], command, &["m.json"]].concat());
        assert!(!output.contains('\u{1b}') && !output.contains("\n<a"), "{output}");
        assert_eq!(output.contains("<a/>"), command[0] != "plot", "{output}");
    }
}

#[test]
fn the_size_of_buffers_is_in_bytes() {
    let home = Home::new();
    home.learn("op");
    for (model, label) in [(&*data("45/vector_scal.demo"), "size (bytes)"), ("op", "size (in the program")] {
        assert_has(&home.run(&["model", "plot", model, "-o", "-"]), &[label]);
    }
}

#[test]
fn an_energy_model_of_starpus_is_known_by_its_name_or_a_flag_and_never_pooled_with_times() {
    let (home, file) = (Home::new(), data("45/scal_energy.demo"));
    let shown = home.run(&["model", "show", &file]);
    assert!(shown.contains("J ") && !shown.contains("ns") && !shown.contains("µs"), "{shown}");
    assert_has(&home.fail(0, &["model", "show", &file]), &["taken by its name to be in joules"]);
    assert!(!home.run(&["model", "show", &file, "--unit", "microseconds"]).contains('J'));

    fs::copy(&file, home.path("scal.host")).unwrap();
    // The option also says what the store's entry is in.
    home.run(&["model", "merge", "scal.host", "--into", "older"]);
    home.run(&["model", "merge", "scal.host", "--unit", "joules", "--into", "older"]);
    home.run(&["model", "merge", "scal.host", "--unit", "joules", "--into", "scal"]);
    assert_eq!(home.run(&["model", "show", "scal"]), shown.replace("scal_energy", "scal"));
    assert_has(
        &home.fail(1, &["model", "merge", "scal.host", "--into", "scal"]),
        &["in microseconds", "in joules"],
    );
    let convert = ["model", "convert", "--to", "starpu-45", &data("v2/energy.json"), "out"];
    assert_has(&home.fail(0, &convert), &["names and units are left out"]);
}
