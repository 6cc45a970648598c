//! Programs written for Futhark's output drive ours.

use serde_json::Value;

use crate::workshop::{GRANULE, SANITIZED, STRICT, Workshop, fixture, library, run};

#[test]
#[ignore = "needs Futhark, gcc and the C library"]
fn one_c_client_suits_both_compilers_libraries_and_an_arena() {
    let shop = Workshop::new();
    shop.fetch("tests/compile/programs/opaque.fut");
    shop.fetch("tests/compile/client.c");
    shop.run("futhark multicore -w --library opaque.fut -o real", "").succeeds();
    let library = library();
    let forms =
        [("--freestanding", ["-DGRANULE_SINGLE_CORE", "-lm"]), ("--library", [&*library, "-pthread"])];
    for (form, flags) in forms {
        shop.compile(&format!("{form} opaque.fut")).succeeds();
        let mut gcc = shop.command("gcc");
        gcc.args(STRICT).args(SANITIZED).args(["client.c", "opaque.c", "-o", "client", "-lm"]).args(flags);
        run(&mut gcc, "").succeeds();
        // The freestanding client has one core, and ignores the count.
        for threads in [2, 8, 96] {
            shop.run(&format!("./client {threads}"), "").succeeds();
        }
    }
    // The manual's way to link. The sanitizers' libraries would hide a missing system library.
    run(shop.command(env!("CARGO_BIN_EXE_granule-cc")).args(["client.c", "opaque.c", "-o", "client"]), "")
        .succeeds();
    shop.run("./client 2", "").succeeds();

    let [real, ours] = ["real.json", "opaque.json"].map(|name| shop.read(name).parse::<Value>().unwrap());
    ["backend", "entry_points", "types"].into_iter().for_each(|key| assert_eq!(ours[key], real[key]));
    // Two declarations of one function must agree, and C++ must take the header.
    shop.write("both.cpp", "#include \"opaque.h\"\n#include \"real.h\"\n");
    shop.run("clang -fsyntax-only -Wall -Werror both.cpp", "").succeeds();
    let declared = shop.read("opaque.h");
    for word in shop.read("real.h").split([' ', '*', '(', ';']).filter(|word| word.starts_with("futhark_")) {
        assert!(declared.contains(word), "{word} is missing");
    }
}

#[test]
#[ignore = "needs Futhark, gcc, the C library, and Python with futhark-server and futhark-ffi"]
fn futhark_bench_and_the_python_packages_drive_it() {
    let shop = Workshop::new();
    shop.fetch("tests/futhark/programs/entries_and_errors.fut");
    shop.compile("--server entries_and_errors.fut").succeeds();
    let options =
        "--backend=multicore --skip-compilation --no-convergence-phase -r 3 --profile --json times.json";
    shop.run(&format!("futhark bench {options} entries_and_errors.fut"), "").succeeds();
    let times: Value = shop.read("times.json").parse().unwrap();
    let datasets = times["entries_and_errors.fut:cube_of"]["datasets"].as_object().unwrap();
    assert!(datasets.values().next().unwrap()["runtimes"].as_array().unwrap().len() >= 3);
    shop.run("futhark profile times.json", "").succeeds();

    run(shop.command(GRANULE).args(["compile", "--library", "entries_and_errors.fut", "-o", "boxes"]), "")
        .succeeds();
    // The package puts these flags before its object file, so the archive must be taken whole.
    let flags = format!("-lm -Wl,--whole-archive {} -Wl,--no-whole-archive", library());
    run(shop.command("build_futhark_ffi").arg("boxes").env("LDFLAGS", flags).env("CFLAGS", "-O0"), "")
        .succeeds();
    run(shop.command("python3").arg(fixture("tests/compile/clients.py")).env("PYTHONPATH", "."), "")
        .succeeds();
}
