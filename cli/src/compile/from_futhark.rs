//! Gets a Futhark program's IR from the Futhark compiler.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};
use granule_codegen::futhark::{self, Release};
use granule_codegen::{Error, Program};

use super::as_operand;
use super::futhark_input::Input;
use crate::terminal::note;

/// A back end, its pipeline in `futhark dev`, and the action that prints the pipeline's result as text.
const PARALLEL: [&str; 3] = ["multicore", "--mc-mem", "--compile-imp-multicore"];
const SEQUENTIAL: [&str; 3] = ["c", "--seq-mem", "--compile-imp-seq"];

pub(super) fn compile(path: &Path, sequential: bool) -> Result<Program> {
    let input = &Input::open(path)?;
    let release = find_release(path)?;
    let [back_end, pipeline, action] = if sequential { SEQUENTIAL } else { PARALLEL };
    let (text, c, imports) = thread::scope(|scope| {
        let imports = scope.spawn(|| run(&["imports"], input));
        let c = scope.spawn(|| generate_c(back_end, input));
        (run(&["dev", "-w", pipeline, action], input), c.join(), imports.join())
    });
    let ((c, warnings), (text, _)) = (c.expect("it does not panic")?, text?);
    if let Ok(Ok((imports, _))) = imports {
        // The list ends with the program itself.
        imports.lines().rev().skip(1).map(Path::new).try_for_each(check_line_ends)?;
    }
    warnings.lines().filter(|line| !line.is_empty()).for_each(note);
    futhark::import(release, &text, &c).map_err(|error| match error.cause() {
        futhark::MISCOMPILED_HISTOGRAM => anyhow!("{}: {}", path.display(), explain(&error, &text)),
        _ => refusal(path, &explain(&error, &text)),
    })
}

/// Says why a program cannot be compiled, and how it can.
pub(super) fn refusal(path: &Path, cause: &str) -> anyhow::Error {
    let path = path.display();
    anyhow!(
        "{path}: {cause}\nTo run it on Granule's scheduler all the same: CC=granule-cc futhark multicore {path}"
    )
}

/// The user never sees Futhark's `text`, so an error in it is placed by the function that it is in.
fn explain(error: &Error, text: &str) -> String {
    let before = text.lines().take(error.position().map_or(0, |(line, _)| line as usize));
    let function = before.filter_map(|line| line.strip_prefix("Function ")?.strip_suffix(':')).last();
    let part =
        function.map_or("this program".into(), |name| format!("`{}`", name.trim_start_matches("entry_")));
    format!("cannot compile what Futhark makes of {part}: {}", error.cause())
}

fn find_release(path: &Path) -> Result<Release> {
    let known = Release::ALL.map(|release| release.to_string()).join(" or ");
    let (banner, _) = futhark(Command::new("futhark").arg("--version"))
        .with_context(|| format!("a .fut file needs Futhark {known} on the PATH"))?;
    let found = banner.split_whitespace().nth(1).unwrap_or("unknown").trim_end_matches('.');
    let cause = || format!("`granule compile` reads Futhark {known}, but the one on the PATH is {found}");
    Release::named(found).ok_or_else(|| refusal(path, &cause()))
}

/// Futhark reads imports itself. To it, a comment that ends in a bare carriage return hides the lines after it.
fn check_line_ends(import: &Path) -> Result<()> {
    let text = fs::read_to_string(import).unwrap_or_default();
    ensure!(
        !text
            .lines()
            .any(|line| line.split_once("--").is_some_and(|(_, comment)| comment.trim_end().contains('\r'))),
        "{} has lines that end in a bare carriage return, which Futhark misreads; save it with line feeds",
        import.display()
    );
    Ok(())
}

/// Returns Futhark's own C for the program, and its warnings. `futhark dev` prints only some of those.
fn generate_c(back_end: &str, input: &Input) -> Result<(String, String)> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let stem = folder.path().join("program");
    let (_, warnings) =
        run(&[back_end.as_ref(), "--library".as_ref(), "-o".as_ref(), stem.as_os_str()], input)?;
    let c = fs::read(stem.with_extension("c")).context("cannot read the C that Futhark wrote")?;
    Ok((input.rename_in(String::from_utf8_lossy(&c).into()), warnings))
}

/// Runs a command of Futhark's on the program. What it prints names the user's file.
fn run(arguments: &[impl AsRef<OsStr>], input: &Input) -> Result<(String, String)> {
    match futhark(Command::new("futhark").args(arguments).arg(as_operand(&input.path()))) {
        Ok((output, warnings)) => Ok((input.rename_in(output), input.rename_in(warnings))),
        Err(error) => bail!(input.rename_in(format!("{error:#}"))),
    }
}

/// Runs Futhark, and returns its standard output and standard error.
fn futhark(command: &mut Command) -> Result<(String, String)> {
    let output = command.stdin(Stdio::null()).output().context("cannot run `futhark`")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "Futhark failed ({}):\n{}", output.status, complaint.trim_end());
    Ok((String::from_utf8(output.stdout).context("Futhark's output is not UTF-8")?, complaint.into()))
}
