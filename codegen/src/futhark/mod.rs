//! Reads Futhark's programs, and makes up for what it leaves out when it prints one, or compiles wrongly.

mod atomics;
mod c_atomic;
mod c_source;
mod histograms;
mod nested;
pub(crate) mod operands;
pub(crate) mod release;

pub use histograms::MISCOMPILED_HISTOGRAM;
pub use release::Release;

use crate::error::Error;
use crate::ir::{Program, Statement};

/// Reads a program from two outputs of one `release` of Futhark.
///
/// `text` is what `futhark dev --mc-mem --compile-imp-multicore` prints. It has a bare `AtomicOp` for each atomic, and
/// no backtraces. Those are taken from `c`, which is what `futhark multicore --library` writes. The outputs of
/// `futhark dev --seq-mem --compile-imp-seq` and `futhark c --library` go together too.
///
/// # Errors
///
/// Those of [`Program::parse`], [`MISCOMPILED_HISTOGRAM`], or that `c` does not have the atomics and assertions of `text`.
pub fn import(release: Release, text: &str, c: &str) -> Result<Program, Error> {
    let mut program = Program::parse(text)?;
    release.name_types(&mut program);
    // Loops are marked by their bare atomics, so this comes before those are completed.
    atomics::mark_loops(&mut program);
    c_source::complete(&mut program, c)?;
    avoid_miscompiled(&mut program)?;
    recover_atomics(&mut program);
    crate::check::check(&program)?;
    Ok(program)
}

/// Removes the nested versions that Futhark may have miscompiled, which leaves each result as it should be. [`import`]
/// does this itself.
///
/// # Errors
///
/// [`MISCOMPILED_HISTOGRAM`], for one that has no other version.
pub fn avoid_miscompiled(program: &mut Program) -> Result<(), Error> {
    nested::drop_faulty_versions(program);
    let histogram = bodies(program).find_map(|body| histograms::find_miscompiled(body));
    histogram.map_or(Ok(()), |histogram| Err(histogram.at.error(MISCOMPILED_HISTOGRAM)))
}

/// Removes each bare `AtomicOp` whose meaning the text around it shows, for Futhark's text without its C.
///
/// A retry loop gets its compare-exchange back. A histogram whose atomics stay unknown always fills private copies.
/// Nothing is guessed, and [`Program::generate`] refuses an `AtomicOp` that is left.
pub fn recover_atomics(program: &mut Program) {
    atomics::mark_loops(program);
    atomics::restore_retry_loops(program);
    histograms::choose_branches(program);
}

/// The initialisation, and each function's body.
fn bodies(program: &mut Program) -> impl Iterator<Item = &mut Vec<Statement>> {
    let functions = program.functions.iter_mut().map(|function| &mut function.body);
    [&mut program.initialisation].into_iter().chain(functions)
}

/// Calls `each` on every block of the program, inner ones first.
fn for_each_block(program: &mut Program, each: &mut impl FnMut(&mut Vec<Statement>)) {
    fn walk(block: &mut Vec<Statement>, each: &mut impl FnMut(&mut Vec<Statement>)) {
        let inner = block.iter_mut().flat_map(|statement| statement.action.blocks_mut());
        inner.for_each(|inner| walk(inner, each));
        each(block);
    }
    bodies(program).for_each(|body| walk(body, each));
}
