//! What is taken from Futhark besides the program, and what is said when that cannot be read.

use std::collections::BTreeSet;

use granule_codegen::Program;

use crate::workshop::{GRANULE, Outcome, Workshop, run};

/// Compiles with a stand-in for Futhark, which claims to be `release` and prints `text` for any program.
fn with_stand_in(release: &str, text: &str) -> Outcome {
    let shop = Workshop::new();
    shop.write("one.fut", "def main = 1i32");
    let cases = format!("--version) echo Futhark {release}.;; dev) echo '{text}';; multicore) : >\"$4.c\";;");
    shop.write("script", format!("#!/bin/sh\ncase $1 in {cases} esac\n"));
    // Another process makes the executable copy, as one of our threads might fork while this one has it open.
    shop.run("install script futhark", "").succeeds();
    run(shop.command(GRANULE).args(["compile", "--library", "one.fut"]).env("PATH", shop.path("")), "")
}

const OTHER_WAY: &str = "CC=granule-cc futhark multicore one.fut";

#[test]
fn an_unknown_release_is_refused_with_the_way_that_works() {
    let outcome = with_stand_in("0.27.1", "");
    assert!(outcome.err.contains("reads Futhark 0.25.27 or 0.25.32, but the one on the PATH is 0.27.1"));
    outcome.fails_with(1, OTHER_WAY);
}

#[test]
fn an_error_in_futharks_text_names_the_users_file_and_function() {
    let outcome = with_stand_in("0.25.32", "Function entry_main:\n Body:\n  var x: i32\n  x <- odd32 (x)");
    let cause = "one.fut: cannot compile what Futhark makes of `main`: `odd32` is no operator";
    assert!(outcome.err.contains(cause), "{outcome:?}");
    outcome.fails_with(1, OTHER_WAY);
}

#[test]
#[ignore = "needs Futhark"]
fn warnings_of_every_stage_are_passed_on_once() {
    let shop = Workshop::new();
    shop.write("w.fut", "def main (n: i32) (idle: i32) : i32 = #[unroll] loop x = 1 for i < n do x * 3 + i");
    for form in ["--ir", "--ir --sequential"] {
        let remarks = shop.compile(&format!("{form} w.fut")).succeeds().err;
        assert_eq!(["#[unroll]", "\"idle\""].map(|part| remarks.matches(part).count()), [1, 1], "{remarks}");
    }
}

#[test]
#[ignore = "needs Futhark, gcc and the C library"]
fn a_backtrace_has_every_caller_and_the_files_name_as_it_is() {
    let shop = Workshop::new();
    let name = "é\"1\\%s#.fut";
    let calls: String = (1..12).map(|depth| format!("def f{depth} xs = 1 + f{} xs\n", depth - 1)).collect();
    shop.write(name, format!("def f0 (xs: []i32) = xs[5]\n{calls}def main xs = f11 xs"));
    shop.compile(&format!("{name} -o deep")).succeeds();
    let error = shop.run("./deep", "[1]").err;
    assert!(
        error.contains(&format!("-> #0   {name}:1:")) && error.contains(&format!("   #12  {name}:13:")),
        "{error}"
    );
}

#[test]
#[ignore = "needs Futhark, gcc and the C library"]
fn a_histogram_that_futhark_miscompiles_is_refused_every_way_and_the_remedy_works() {
    let shop = Workshop::new();
    let program = "def main (n: i64) (is: [n]i64) =
        let add (a, b) (c, d) = (a + c, i64.max b d)
        in unzip (flatten (hist (map2 add) [(0, 0), (0, 0)] 2 is (id (tabulate n (\\i -> [(i, 1), (2, i)])))))";
    shop.write("p.fut", program);
    let refusal = shop.compile("p.fut");
    assert!(!refusal.err.contains("granule-cc"), "{refusal:?}");
    refusal.fails_with(1, "Pass `opaque values`");
    let text = shop.run("futhark dev --mc-mem --compile-imp-multicore p.fut", "").succeeds().text();
    shop.write("printed.imp", text);
    shop.compile("printed.imp").fails_with(1, "Pass `opaque values`");
    shop.run("futhark multicore --library p.fut -o theirs", "").succeeds();
    run(shop.command(GRANULE).args(["futhark", "patch", "theirs.c"]), "")
        .fails_with(1, "Pass `opaque values`");

    shop.write("p.fut", program.replace("(id ", "(opaque "));
    shop.compile("p.fut").succeeds();
    let bins = shop.run("./p", "5 [0, 1, 0, 1, 0]").succeeds().text();
    assert_eq!(bins, "[6i64, 6i64, 4i64, 4i64]\n[1i64, 4i64, 1i64, 3i64]\n");
}

/// Futhark's C defines a function or a macro for each operator that its text may hold.
#[test]
#[ignore = "needs Futhark"]
fn every_operator_of_futharks_is_known() {
    let shop = Workshop::new();
    shop.write("one.fut", "def main = 1i32");
    shop.run("futhark c --library one.fut", "").succeeds();
    let c = shop.read("one.c");
    let scalars =
        c.split_once("// Start of scalar.h").unwrap().1.split_once("// End of scalar_f16.h").unwrap().0;
    let definitions =
        scalars.lines().filter(|line| line.starts_with("SCALAR_FUN_ATTR") || line.starts_with("#define"));
    let names: BTreeSet<&str> =
        definitions.filter_map(|line| line.split_once('(')?.0.split_whitespace().next_back()).collect();
    // Only the C's other functions call this one.
    let names: Vec<&str> = names.into_iter().filter(|name| !name.starts_with("futrts_isfinite")).collect();
    let is_unknown = |name: &&str| {
        // Some are spelt otherwise in the text.
        let name = name.trim_start_matches("futrts_").replace("cmpl", "l").replace("zz", "z");
        let error = Program::parse(&format!("Function f: Body: trace ({{{name} (true) : bool}})")).err();
        error.is_some_and(|error| error.cause().contains("is no operator"))
    };
    assert!(names.len() > 400, "{names:?}");
    assert_eq!(names.into_iter().filter(is_unknown).collect::<Vec<_>>(), [""; 0]);
}
