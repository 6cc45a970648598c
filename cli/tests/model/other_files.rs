//! Files that are not a model and nothing else. No command deletes one, or rewrites it in place.

use std::fs;

use crate::{Home, assert_has, data};

fn text(name: &str) -> String {
    fs::read_to_string(data(name)).unwrap()
}

/// Expects each command that could destroy the file to refuse, naming it and `cause`.
#[track_caller]
fn assert_kept(contents: &str, cause: &str) {
    let home = Home::new();
    fs::write(home.path("file.svg"), contents).unwrap();
    for (command, cause) in [
        ("remove ./file.svg", cause),
        ("convert --to granule file.svg ./file.svg", cause),
        ("merge ./file.svg -o file.svg", cause),
        ("embed file.svg -o ./file.svg", "also an input"),
        ("plot file.svg -o ./file.svg", "also an input"),
    ] {
        let arguments: Vec<_> = ["model"].into_iter().chain(command.split(' ')).collect();
        assert_has(&home.fail(1, &arguments), &["file.svg", cause]);
        assert_eq!(fs::read_to_string(home.path("file.svg")).unwrap(), contents, "{command}");
    }
}

#[test]
fn tables_of_numbers_that_start_like_an_empty_model() {
    for table in ["0 0 0 0\n1 2 3 4\n", "0 1 0\n0 0 1\n1 1 0\n", "45\t0\n46\t1\n", "45\t0\n1\t0\n0\t1\n0\n"] {
        assert_kept(table, "expected the file to end");
    }
}

#[test]
fn tables_of_numbers_that_are_an_empty_model() {
    for table in ["0 0 0 0\n", "0\n0\n0\n", "45\t0\n", "45 1\n1 0\n0 1\n0\n"] {
        assert_kept(table, "it has no samples");
    }
}

#[test]
fn two_models_in_one_file() {
    assert_kept(&text("45/vector_scal.demo").repeat(2), "expected the file to end");
    assert_kept(&(text("v1/gemm_mlr.json") + &text("v1/everything.json")), "it is a log");
}

#[test]
fn a_dump_of_a_chip() {
    let (home, dump) = (Home::new(), fs::read(data("store/v1.bin")).unwrap());
    fs::write(home.path("chip.bin"), &dump).unwrap();
    assert_has(
        &home.run(&["model", "show", "./chip.bin"]),
        &["fft", "85.00 µs", "blur rows", "src/main.rs:7"],
    );
    assert_has(&home.fail(1, &["model", "remove", "./chip.bin"]), &["chip.bin", "it is a dump"]);
    assert_eq!(fs::read(home.path("chip.bin")).unwrap(), dump);
}

#[test]
fn a_log() {
    assert_kept(&format!("booting\n{}", text("v1/everything.json")), "it is a log");
    assert_kept(&format!("{}done\n", text("v1/everything.json")), "it is a log");
}

#[test]
fn a_model_with_a_combination_that_it_does_not_announce() {
    let surplus = text("45/vector_scal.demo").replace("combinations\n2", "combinations\n1");
    assert_kept(&surplus, "left out the combinations");
    let home = Home::new();
    fs::write(home.path("scal.host"), surplus).unwrap();
    assert_has(&home.fail(0, &["model", "show", "scal.host"]), &["scal.host: line 44: left out"]);
}

#[test]
fn a_stored_file_with_more_after_its_model_is_damaged_but_can_be_removed() {
    let home = Home::new();
    home.learn("op");
    let path = home.json(&["model", "list", "op"])[0]["path"].as_str().unwrap().to_owned();
    fs::write(&path, fs::read_to_string(&path).unwrap().repeat(2)).unwrap();
    assert_has(&home.fail(1, &["model", "show", "op"]), &["trailing characters"]);
    home.run(&["model", "remove", "op"]);
    assert!(!fs::exists(path).unwrap());
}
