//! Programs are read as editors save them.

use std::fs;

use crate::commands::TWICE;
use crate::workshop::{GRANULE, Workshop, run};

/// The text in each encoding, and with each kind of line end.
fn saved_forms(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    [
        text.into(),
        text.replace('\n', "\r").into(),
        text.replacen('\n', "\r", 1).into(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        windows.clone().into(),
    ]
}

#[test]
fn ir_gives_the_same_code_and_the_same_places() {
    let shop = Workshop::new();
    let text = format!("-- Doubles.\n{}", TWICE.replace("  ", "\t"));
    let sources = saved_forms(&text).map(|bytes| {
        shop.write("twice.imp", bytes);
        shop.compile("--library twice.imp").succeeds();
        shop.read("twice.c")
    });
    assert!(sources.iter().all(|source| *source == sources[0]));
    for bytes in saved_forms(&text.replace("(x) (x)", "(x) (z)")) {
        shop.write("twice.imp", bytes);
        shop.compile("--library twice.imp").fails_with(1, "twice.imp:9:18: ");
    }
}

#[test]
fn the_extension_may_have_any_case() {
    let shop = Workshop::new();
    shop.write("one.FUT", "def main = 1i32");
    let mut command = shop.command(GRANULE);
    command.args(["compile", "--library", "--sequential", "one.FUT"]).env("PATH", shop.path(""));
    run(&mut command, "").fails_with(1, "needs Futhark 0.25.27 or 0.25.32 on the PATH");
}

#[test]
fn an_empty_futhark_file_is_no_program() {
    let shop = Workshop::new();
    for bytes in saved_forms("\n") {
        shop.write("blank.fut", bytes);
        shop.compile("--library blank.fut").fails_with(1, "blank.fut is empty");
    }
}

const PICK: &str = "-- Picks an item.\nimport \"../lib\"\ndef main (xs: []i32) (i: i64) = scale xs[i]\n";

fn with_library(text: &str) -> Workshop {
    let shop = Workshop::new();
    fs::create_dir(shop.path("src")).unwrap();
    shop.write("lib.fut", text);
    shop
}

#[test]
#[ignore = "needs Futhark"]
fn a_futhark_program_gives_the_same_code_and_the_same_places() {
    let shop = with_library("def scale (x: i32) = 3 * x\n");
    let compile = |name: &str, bytes: Vec<u8>| {
        shop.write(name, bytes);
        let outcome = shop.compile(&format!("--ir {name} -o out"));
        // No copy is left beside it.
        fs::remove_file(shop.path(name)).unwrap();
        assert_eq!(fs::read_dir(shop.path("src")).unwrap().count(), 0);
        outcome
    };
    let texts = saved_forms(PICK).map(|bytes| {
        assert_eq!(compile("src/pick.fut", bytes).succeeds().err, "");
        shop.read("out.imp")
    });
    assert!(
        texts[0].contains("src/pick.fut:3:39-44") && texts.iter().all(|text| *text == texts[0]),
        "{texts:?}"
    );
    compile("src/pick.FUT", PICK.into()).succeeds();
    assert_eq!(shop.read("out.imp"), texts[0].replace(".fut", ".FUT"));
    compile("src/pick.Fut", PICK.replace("scale", "absent").into())
        .fails_with(1, "Error at src/pick.Fut:3:33");
}

#[test]
#[ignore = "needs Futhark"]
fn an_import_that_futhark_misreads_is_refused() {
    let shop = with_library("def scale (x: i32) = x\r-- The one that counts.\rdef scale (x: i32) = 3 * x\r");
    shop.write("src/pick.fut", PICK);
    shop.compile("--ir src/pick.fut").fails_with(1, "lib.fut has lines that end in a bare carriage return");
}
