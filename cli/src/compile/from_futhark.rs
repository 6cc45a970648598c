//! Gets a Futhark program's IR from the Futhark compiler.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use granule_codegen::futhark::{VERSION, drop_faulty_nested_versions, locate_assertions};

use super::futhark_input::Input;
use super::{Source, as_operand};
use crate::terminal::note;

/// A pipeline of `futhark dev`, and the action that prints its result as ImpCode.
const PARALLEL: [&str; 2] = ["--mc-mem", "--compile-imp-multicore"];
const SEQUENTIAL: [&str; 2] = ["--seq-mem", "--compile-imp-seq"];

pub(super) fn compile(path: &Path, sequential: bool) -> Result<Source> {
    let input = &Input::open(path)?;
    check_version()?;
    let (lowered, imports) = thread::scope(|scope| {
        let imports = scope.spawn(|| run(&["imports"], input));
        (lower(input, if sequential { SEQUENTIAL } else { PARALLEL }), imports.join())
    });
    let (source, warnings) = lowered?;
    if let Ok(Ok((imports, _))) = imports {
        // The list ends with the program itself.
        imports.lines().rev().skip(1).map(Path::new).try_for_each(check_line_ends)?;
    }
    warnings.lines().filter(|line| !line.is_empty()).for_each(note);
    if source.recovery.left == 0 {
        return Ok(source);
    }
    note(format!(
        "{}: Futhark prints its atomics as a bare AtomicOp, and one here cannot be restored; \
         compiling the sequential text instead, so the program will use one thread",
        path.display()
    ));
    Ok(lower(input, SEQUENTIAL)?.0)
}

/// Refuses any other release of Futhark. Its ImpCode text is a debugging aid, whose meaning changes between releases.
fn check_version() -> Result<()> {
    let (banner, _) = futhark(Command::new("futhark").arg("--version"))?;
    let found = banner.split_whitespace().nth(1).unwrap_or("unknown").trim_end_matches('.');
    ensure!(found == VERSION, "a .fut file needs Futhark {VERSION}, but the one on the PATH is {found}");
    Ok(())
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

/// Returns the program's IR, and Futhark's warnings.
fn lower(input: &Input, [pipeline, action]: [&str; 2]) -> Result<(Source, String)> {
    // Only the form before ImpCode has the places of assertions.
    let (text, earlier) = thread::scope(|scope| {
        let earlier = scope.spawn(|| run(&["dev", pipeline], input));
        (run(&["dev", pipeline, action], input), earlier.join())
    });
    let (text, warnings) = text?;
    let name = format!("`futhark dev {pipeline} {action} {}`", input.original.display());
    let mut source = Source::parse(&text, name)?;
    drop_faulty_nested_versions(&mut source.program);
    if let Ok(Ok((earlier, _))) = earlier {
        locate_assertions(&mut source.program, &earlier);
    }
    Ok((source, warnings))
}

/// Runs a command of Futhark's on the program. What it prints names the user's file.
fn run(arguments: &[&str], input: &Input) -> Result<(String, String)> {
    match futhark(Command::new("futhark").args(arguments).arg(as_operand(&input.path()))) {
        Ok((output, warnings)) => Ok((input.rename_in(output), input.rename_in(warnings))),
        Err(error) => bail!(input.rename_in(format!("{error:#}"))),
    }
}

/// Runs Futhark, and returns its standard output and standard error.
fn futhark(command: &mut Command) -> Result<(String, String)> {
    let output = command.stdin(Stdio::null()).output();
    let output = output
        .with_context(|| format!("cannot run `futhark`; a .fut file needs Futhark {VERSION} on the PATH"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "Futhark failed ({}):\n{}", output.status, complaint.trim_end());
    Ok((String::from_utf8(output.stdout).context("Futhark's output is not UTF-8")?, complaint.into()))
}
