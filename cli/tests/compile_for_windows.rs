//! `granule compile` with MinGW as its C compiler. `.ci/cross windows-codegen` installs that, Wine and Futhark.

#[expect(dead_code, reason = "it is shared with the tests for this machine")]
#[path = "compile/workshop.rs"]
mod workshop;

use workshop::{GRANULE, Outcome, STRICT, Workshop, library, run, shows_two_workers};

const MINGW: &str = "x86_64-w64-mingw32-gcc-win32";

fn compile(shop: &Workshop, arguments: &str) {
    let mut granule = shop.command(GRANULE);
    granule
        .arg("compile")
        .args(arguments.split(' '))
        .env("CC", MINGW)
        .env("CFLAGS", STRICT.join(" ") + " -O1");
    run(&mut granule, "").succeeds();
}

fn wine(shop: &Workshop, line: &str, input: impl AsRef<[u8]>) -> Outcome {
    let runner = std::env::var("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER").expect("it names Wine");
    run(shop.command(runner).args(line.split(' ')).env("LC_ALL", "C.UTF-8"), input)
}

#[test]
#[ignore = "needs Futhark, MinGW, Wine and the C library for Windows"]
fn executables_give_futharks_results() {
    for name in ["atomics", "combinators"] {
        let shop = Workshop::new();
        shop.fetch(&format!("tests/compile/programs/{name}.fut"));
        let mut futhark = shop.command("futhark");
        run(futhark.args(["c", "-w", &format!("{name}.fut"), "-o", "real"]).env("CFLAGS", "-O0"), "")
            .succeeds();
        compile(&shop, &format!("{name}.fut"));
        let source = shop.read(&format!("{name}.fut"));
        let cases = source.lines().filter_map(|line| line.strip_prefix("-- case ")?.split_once(": "));
        for ((entry, input), threads) in cases.zip([2, 8, 96].into_iter().cycle()) {
            let real = shop.run(&format!("./real -e {entry}"), input);
            let ours = wine(&shop, &format!("{name}.exe -e {entry} --num-threads {threads}"), input);
            assert_eq!((ours.code, ours.text()), (real.code, real.text()), "{entry} {input}: {}", ours.err);
        }
    }
}

const ECHO: &str = "def main (bytes: []u8) (x: f64) = (bytes, f64.lgamma x, f16.f64 x)
entry busy (n: i64) = i64.sum (tabulate n (\\i -> i * i % 7))";

#[test]
#[ignore = "needs Futhark, MinGW, Wine and the C library for Windows"]
fn values_keep_every_byte_and_a_server_takes_any_file_name() {
    let shop = Workshop::new();
    shop.write("echo.fut", ECHO);
    compile(&shop, "echo.fut -o echo.exe");
    let binary = shop.run("futhark dataset -b", "[13u8, 10u8, 26u8, 10u8] 3f64").succeeds().out;
    let expected = "[13u8, 10u8, 26u8, 10u8]\n0.693147180559945f64\n3.000000f16\n";
    assert_eq!(wine(&shop, "echo.exe", &binary).succeeds().text(), expected);
    let bytes = binary.len() - 15;
    assert_eq!(wine(&shop, "echo.exe -b", &binary).succeeds().out[..bytes], binary[..bytes]);

    compile(&shop, "--server echo.fut -o server");
    shop.write("λ", "70000000");
    let commands = "restore λ n i64\r\ncall busy sum n\nstore сумма sum\nreport\n";
    // A busy machine may not run the second thread in time.
    assert!((0..20).any(|_| {
        let answer = wine(&shop, "server.exe -P --num-threads 2", commands).succeeds().text();
        assert!(!answer.contains("FAILURE"), "{answer}");
        shows_two_workers(answer.lines().find(|line| line.starts_with('{')).unwrap())
    }));
    assert_eq!(std::fs::read(shop.path("сумма")).unwrap()[7..], 140_000_000_i64.to_le_bytes());
}

#[test]
#[ignore = "needs Futhark, MinGW, Wine and the C library for Windows"]
fn a_library_serves_its_client() {
    let shop = Workshop::new();
    shop.fetch("tests/compile/programs/opaque.fut");
    shop.fetch("tests/compile/client.c");
    compile(&shop, "--library opaque.fut");
    let mut gcc = shop.command(MINGW);
    gcc.args(STRICT).args(["client.c", "opaque.c", "-o", "client.exe", &library()]);
    run(gcc.args(["-lntdll", "-luserenv", "-lws2_32", "-ldbghelp"]), "").succeeds();
    wine(&shop, "client.exe 8", "").succeeds();
}
