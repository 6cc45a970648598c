//! The command line, as far as it goes without a C compiler.

use crate::workshop::{GRANULE, Workshop, run};

pub const TWICE: &str = "Function twice:\n Inputs: i32 x\n Outputs: i32 y\n Entry: Name: \"main\"\n \
                     Arguments: x : i32 x\n Results: i32 y\n Body:\n  y <- add32 (x) (x)\n";

#[test]
fn a_library_is_three_files_named_after_the_input_or_the_option() {
    let shop = Workshop::new();
    shop.write("twice.imp", TWICE);
    for (arguments, stem) in
        [("--library twice.imp", "twice"), ("--freestanding twice.imp -o chip.v2", "chip.v2")]
    {
        assert_eq!(shop.compile(arguments).succeeds().err, "");
        let entry = "int futhark_entry_main(struct futhark_context *ctx, int32_t *out0, const int32_t in0)";
        assert!(
            shop.read(&format!("{stem}.h")).contains(entry)
                && shop.read(&format!("{stem}.c")).contains(entry)
        );
        assert!(shop.read(&format!("{stem}.json")).contains(r#""cfun": "futhark_entry_main""#));
    }
}

#[test]
fn bad_input_gets_file_line_column_and_cause_and_writes_nothing() {
    let shop = Workshop::new();
    let cases: [(Vec<u8>, &str); 4] = [
        (TWICE.replace("(x) (x)", "(x) (1.5f32)").into(), "bad.imp:8:19: expected a value of type i32"),
        (TWICE.replace("y <- add32 (x) (x)", "AtomicOp").into(), "bad.imp:8:3: Futhark printed this atomic"),
        (b"Function f:\n Bod\xff".into(), "bad.imp:2:5: this is not UTF-8"),
        (vec![], "bad.imp:1:1: there is no program"),
    ];
    for (text, message) in cases {
        shop.write("bad.imp", text);
        shop.compile("--library bad.imp").fails_with(1, message);
        assert!(!shop.path("bad.c").exists() && !shop.path("bad.h").exists());
    }
    shop.compile("--library absent.imp").fails_with(1, "cannot read absent.imp");
}

#[test]
fn bad_usage_is_refused_and_the_input_is_never_overwritten() {
    let shop = Workshop::new();
    let program = if cfg!(windows) { "twice.exe" } else { "twice" };
    for (name, arguments) in
        [(program, program), ("twice.h", "--library twice.h"), ("twice.imp", "--ir twice.imp")]
    {
        shop.write(name, TWICE);
        shop.compile(arguments).fails_with(2, "is the input");
        assert_eq!(shop.read(name), TWICE);
    }
    shop.compile("--library --server twice.imp").fails_with(2, "cannot be used with");
    shop.compile("--library --sequential twice.imp").fails_with(2, "needs a .fut file");
}

#[test]
fn a_missing_futhark_is_named() {
    let shop = Workshop::new();
    shop.write("one.fut", "def main = 1i32");
    let outcome =
        run(shop.command(GRANULE).args(["compile", "--library", "one.fut"]).env("PATH", shop.path("")), "");
    outcome.fails_with(1, "needs Futhark 0.25.27 or 0.25.32 on the PATH");
}
