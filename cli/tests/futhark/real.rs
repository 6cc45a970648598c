//! With the real Futhark and C compiler. `.ci/checks/61-futhark` installs them and builds the library.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{GRANULE, GRANULE_CC, command, fail, succeed, text};

/// A copy of the files in a folder under this one, as Futhark writes beside its programs.
fn copy_of(name: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/futhark").join(name)).unwrap()
    {
        let path = entry.unwrap().path();
        if path.is_file() {
            fs::copy(&path, folder.path().join(path.file_name().unwrap())).unwrap();
        }
    }
    folder
}

fn futhark(folder: &TempDir, arguments: &str) -> Command {
    let mut command = command("futhark", folder.path());
    command.env("CC", GRANULE_CC).args(arguments.split(' '));
    command
}

/// Runs a Futhark executable on `input`.
fn executable(folder: &TempDir, name: &str, input: &str) -> Command {
    let path = folder.path().join("input");
    fs::write(&path, input).unwrap();
    let mut command = command(folder.path().join(name), folder.path());
    command.stdin(File::open(path).unwrap());
    command
}

#[test]
#[ignore = "needs Futhark, a C compiler and the C library"]
fn the_programs_pass_at_any_number_of_threads() {
    let folder = copy_of("programs");
    let programs: Vec<_> = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()).collect();
    for threads in [1, 2, 3, 8, 96, 300] {
        let options =
            format!("test --backend=multicore --no-terminal --pass-option=--num-threads={threads} .");
        let mut test = futhark(&folder, &options);
        // Futhark's -O3 takes far longer to compile, and asks nothing more of a scheduler.
        test.env("CFLAGS", "-Og -std=c99 -fsanitize=address");
        // The first pass leaves the servers and their data behind, so the others need not make them again.
        if threads > 1 {
            test.arg("--futhark=true");
        }
        assert!(text(&succeed(&mut test).stdout).contains(&format!("{0}/{0} passed", programs.len())));
    }
    for server in programs.iter().map(|program| program.with_extension("")) {
        let symbols = text(&succeed(Command::new("nm").arg(&server)).stdout);
        assert!(
            symbols.contains(" granule_execute\n") && !symbols.contains("scheduler_worker"),
            "{server:?}"
        );
    }
    // Our scheduler also runs them: only it names sites so.
    let mut bench =
        futhark(&folder, "bench --backend=multicore --skip-compilation --runs=1 --no-convergence-phase");
    succeed(bench.arg("nested.fut").env("GRANULE_MODEL_DIR", "models"));
    let saved = succeed(command("grep", folder.path()).args([
        "-rhoE",
        "nested-[0-9a-f]{8}/futhark_mc_[a-z]+",
        "models",
    ]));
    assert!(text(&saved.stdout).contains("/futhark_mc_segmap"));
}

#[test]
#[ignore = "needs Futhark, a C compiler and the C library"]
fn a_library_survives_errors_and_can_be_reproducible() {
    let folder = copy_of(".");
    succeed(&mut futhark(&folder, "multicore --library faults.fut -o generated"));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::write(folder.path().join("generated.c"), read("generated.c") + &read("look_back.c")).unwrap();
    succeed(command(GRANULE, folder.path()).args(["futhark", "patch", "generated.c"]));
    let patched = read("generated.c");
    // The two versions of `column_sums`; two histograms of scalars and the look-back scan; and a histogram of rows.
    for (split, count) in [("COARSE, 256", 2), ("PER_THREAD, INT32_MAX", 3), ("PER_THREAD, 256", 1)] {
        assert_eq!(patched.matches(&format!("\", GRANULE_STATIC_{split},")).count(), count, "{split}");
    }
    let options = "-O1 -std=c99 -fsanitize=address faults.c generated.c -o user -lm";
    succeed(command(GRANULE_CC, folder.path()).args(options.split(' ')));

    let user = || command(folder.path().join("user"), folder.path());
    for threads in ["2", "8", "96"] {
        succeed(user().arg(threads));
    }
    let results = ["1", "2", "8", "96"]
        .map(|threads| succeed(user().arg(threads).env("GRANULE_REPRODUCIBLE", "1")).stdout);
    assert!(
        results.iter().all(|result| *result == results[0]),
        "{:?}",
        results.each_ref().map(|it| text(it))
    );
}

#[test]
#[ignore = "needs Futhark, a C compiler and the C library"]
fn what_the_compiler_writes_names_the_source_and_a_plug_in_stays_loaded() {
    let folder = copy_of("programs");
    succeed(&mut futhark(&folder, "multicore --library map.fut -o a$b"));
    let run = |program, options: &str| {
        text(&succeed(command(program, folder.path()).args(options.split(' ')).arg("a$b.c")).stdout)
    };
    let inspect =
        |program, options: [&str; 2]| text(&succeed(command(program, folder.path()).args(options)).stdout);
    for (options, file) in [
        ("-MMD -g -fPIC -c -o map.o", "map.d"),
        ("-MD -MP -MF listed -E -o map.i", "listed"),
        ("-Wp,-MMD,passed -S", "passed"),
        ("-MMD -fPIC -shared -o plug.so", "plug.d"),
    ] {
        let path = folder.path().join(file);
        run(GRANULE_CC, options);
        let rule = fs::read_to_string(path).unwrap();
        assert!(rule.contains(": a$$b.c") && !rule.contains("granule-cc"), "{options}: {rule}");
    }
    for output in ["map.o", "map.i", "a$b.s"] {
        assert!(text(&fs::read(folder.path().join(output)).unwrap()).contains("granule_prepare"), "{output}");
    }
    assert!(!inspect("strings", ["-a", "map.o"]).contains("granule-cc"));
    assert!(inspect("readelf", ["-d", "plug.so"]).contains("NODELETE"));
}

#[test]
#[ignore = "needs Futhark, a C compiler and the C library"]
fn an_executable_counts_its_threads_and_its_iterations_rightly() {
    let folder = copy_of(".");
    succeed(&mut futhark(&folder, "multicore faults.fut -o program"));
    let imports = text(&succeed(command("nm", folder.path()).args(["-u", "program"])).stdout);
    assert!(imports.contains(" cbrt"), "the system's maths functions have been replaced");
    let long = |input| {
        let mut long = executable(&folder, "program", input);
        long.args(["-e", "long"]);
        long
    };
    let output = succeed(long("5000000001").arg("--num-threads=2").env("GRANULE_PROFILE", "1"));
    assert_eq!(text(&output.stdout), "5000000000i64\n");
    assert!(text(&output.stderr).contains("/futhark_mc_segred"), "{}", text(&output.stderr));
    assert!(fail(long("300000000").arg("--num-threads=abc")).contains("needs a number up to 4096, not abc"));

    // Held to one CPU, it starts no thread.
    let cpus = text(&succeed(Command::new("grep").args(["Cpus_allowed_list", "/proc/self/status"])).stdout);
    let cpu = cpus.split(|c: char| !c.is_ascii_digit()).find(|number| !number.is_empty()).unwrap();
    let mut pinned = command("taskset", folder.path());
    pinned
        .args(["-c", cpu, "./program", "-e", "long"])
        .stdin(File::open(folder.path().join("input")).unwrap());
    let last_worker = |report: &[u8]| text(report).lines().last().unwrap().trim().chars().next();
    assert_eq!(last_worker(&succeed(pinned.env("GRANULE_PROFILE", "1")).stderr), Some('0'));
    assert_eq!(last_worker(&output.stderr), Some('1'));
}
