//! What the two programs do with their arguments. `echo` stands in for the C compiler.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use tempfile::TempDir;

use super::{GRANULE, GRANULE_CC, command, fail, succeed, text};

const SAMPLE: &str = include_str!("../../src/futhark/patch/sample.c");

/// A folder with some sources, and `granule-cc` laid out as in a release archive.
struct Archive(TempDir);

impl Archive {
    fn new() -> Self {
        // Beside the program, so that it can be linked: a copy might still be open for writing in another test's child.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let path = |name: &str| folder.path().join(name);
        ["bin", "lib"].iter().for_each(|name| fs::create_dir(path(name)).unwrap());
        fs::hard_link(GRANULE_CC, path("bin/granule-cc")).unwrap();
        for (name, content) in
            [("lib/libgranule.a", ""), ("prog.c", SAMPLE), ("plain.c", "int main(void) {}")]
        {
            fs::write(path(name), content).unwrap();
        }
        Self(folder)
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn cc(&self, arguments: &str) -> Command {
        let mut command = command(self.path("bin/granule-cc"), self.0.path());
        command.env("GRANULE_CC", "echo").env_remove("GRANULE_LIBRARY").args(arguments.split(' '));
        command
    }

    fn passed_on(&self, arguments: &str) -> String {
        text(&succeed(&mut self.cc(arguments)).stdout).trim_end().into()
    }

    fn patch(&self, arguments: &str) -> Command {
        let mut command = command(GRANULE, self.0.path());
        command.args(["futhark", "patch"]).args(arguments.split(' '));
        command
    }
}

#[test]
fn other_command_lines_pass_through_untouched() {
    let archive = Archive::new();
    fs::remove_file(archive.path("lib/libgranule.a")).unwrap();
    for arguments in [
        "plain.c -o plain -O3 -lm",
        "missing.c",
        "plain.c -o prog.c",
        "plain.c -include prog.c",
        "-MM prog.c",
    ] {
        assert_eq!(archive.passed_on(arguments), arguments);
    }
    assert_eq!(archive.cc("plain.c").env("GRANULE_CC", "false").status().unwrap().code(), Some(1));
}

#[test]
fn a_patched_copy_is_compiled_and_linked_with_the_library() {
    let archive = Archive::new();
    let passed = archive.passed_on("prog.c -o prog -O3");
    let (copy, rest) = passed.split_once(' ').unwrap();
    assert!(copy.ends_with("/prog.c") && !fs::exists(copy).unwrap());
    assert!(rest.starts_with("-o prog -O3 -lm /") && rest.contains("/bin/../lib/libgranule.a"), "{rest}");
    assert_eq!(fs::read_to_string(archive.path("prog.c")).unwrap(), SAMPLE);
}

#[test]
fn the_library_is_added_at_a_separate_link_step() {
    let archive = Archive::new();
    assert!(archive.passed_on("prog.c -c").ends_with("/prog.c -c"));
    fs::write(archive.path("prog.o"), "futhark_context_new\0granule_context_new").unwrap();
    assert!(archive.passed_on("plain.c prog.o").contains("libgranule.a"));
}

#[test]
fn the_library_is_found_through_a_link_or_a_variable() {
    let archive = Archive::new();
    symlink(archive.path("bin/granule-cc"), archive.path("link")).unwrap();
    let mut linked = command(archive.path("link"), archive.0.path());
    assert!(
        text(&succeed(linked.env("GRANULE_CC", "echo").env_remove("GRANULE_LIBRARY").arg("prog.c")).stdout)
            .contains("libgranule.a")
    );

    fs::rename(archive.path("lib/libgranule.a"), archive.path("moved.a")).unwrap();
    assert!(
        text(&succeed(archive.cc("prog.c").env("GRANULE_LIBRARY", "moved.a")).stdout).contains("/moved.a")
    );
    assert!(fail(archive.cc("prog.c").env("GRANULE_LIBRARY", "gone.a")).contains("gone.a is not a file"));
}

/// `.ci/package` runs the command too.
#[test]
fn a_missing_library_is_explained_in_one_line_that_ends_in_a_command() {
    let archive = Archive::new();
    fs::create_dir_all(archive.path("it's here/bin")).unwrap();
    let prefix = archive.path("it's here").canonicalize().unwrap();
    for (built, name, arguments) in
        [(GRANULE_CC, "granule-cc", "prog.c"), (GRANULE, "granule", "compile --executable sum.fut")]
    {
        let program = prefix.join("bin").join(name);
        fs::hard_link(built, &program).unwrap();
        let mut program = command(program, archive.0.path());
        let error = fail(program.env_remove("GRANULE_LIBRARY").args(arguments.split(' ')));
        assert_eq!(error.lines().count(), 1, "{error}");
        let (_, quoted) =
            error.split_once(": cargo build --release -p granule-capi && capi/install ").unwrap();
        let unquoted = succeed(Command::new("sh").arg("-c").arg(format!("printf %s {quoted}")));
        assert_eq!(text(&unquoted.stdout), prefix.to_str().unwrap());
    }
}

#[test]
fn a_missing_or_circular_compiler_is_explained() {
    let archive = Archive::new();
    assert!(
        fail(archive.cc("plain.c").env("GRANULE_CC", "./no-such-cc")).contains("cannot run the C compiler")
    );
    assert!(fail(archive.cc("plain.c").env("GRANULE_CC", GRANULE_CC)).contains("granule-cc itself"));
}

#[test]
fn patching_twice_is_patching_once() {
    let archive = Archive::new();
    succeed(&mut archive.patch("prog.c -o copy.c"));
    assert_eq!(fs::read_to_string(archive.path("prog.c")).unwrap(), SAMPLE);
    assert!(text(&succeed(&mut archive.patch("prog.c")).stdout).contains("is now"));
    assert!(text(&succeed(&mut archive.patch("prog.c")).stdout).contains("was already"));
    assert_eq!(fs::read(archive.path("prog.c")).unwrap(), fs::read(archive.path("copy.c")).unwrap());
    assert!(archive.passed_on("prog.c").starts_with("prog.c -lm /"));
}

#[test]
fn what_cannot_be_patched_is_refused_and_left_as_it_was() {
    let archive = Archive::new();
    let unknown = SAMPLE.replace("info.nsubtasks", "info.nthreads");
    fs::write(archive.path("prog.c"), &unknown).unwrap();
    assert!(fail(&mut archive.patch("prog.c")).contains("it uses `info.nthreads`"));
    assert!(fail(&mut archive.cc("prog.c")).contains("it uses `info.nthreads`"));
    assert_eq!(fs::read_to_string(archive.path("prog.c")).unwrap(), unknown);
    assert!(
        fail(&mut archive.patch("plain.c")).contains("plain.c is not C that `futhark multicore` generated")
    );
    assert!(fail(&mut archive.patch("missing.c")).contains("cannot read missing.c"));
}

#[test]
fn patch_replaces_only_its_input_or_an_earlier_result() {
    let archive = Archive::new();
    fs::write(archive.path("other.c"), SAMPLE).unwrap();
    for name in ["plain.c", "other.c"] {
        let before = fs::read(archive.path(name)).unwrap();
        let error = fail(&mut archive.patch(&format!("prog.c -o {name}")));
        assert!(error.contains(&format!("{name} was not generated by Granule")), "{error}");
        assert_eq!(fs::read(archive.path(name)).unwrap(), before);
    }
    for arguments in ["prog.c -o copy.c", "other.c -o copy.c", "prog.c -o ./prog.c"] {
        succeed(&mut archive.patch(arguments));
    }
    assert!(fs::read_to_string(archive.path("copy.c")).unwrap().contains("granule_program[] = \"other-"));
}

#[test]
fn a_source_is_never_the_compilers_output() {
    let archive = Archive::new();
    symlink("prog.c", archive.path("link")).unwrap();
    for output in ["-o prog.c", "-c -o ./prog.c", "-E -oprog.c", "--output prog.c", "--output=link"] {
        let error = fail(&mut archive.cc(&format!("prog.c {output}")));
        assert!(error.contains("prog.c is both an input and the output"), "{output}: {error}");
    }
}
