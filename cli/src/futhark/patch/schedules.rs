//! Finds the operations that pay much for each subtask.
//!
//! Futhark's interface does not say how much scratch memory a subtask takes, but its code does. A wrong guess
//! here costs time or memory, and never changes what an operation computes.

use super::code::{Function, words};

pub(super) const USUAL: &str = "GRANULE_STATIC";

/// Scalars and tuples of them, each in an array of its own.
const MOST_FINE_BYTES: u64 = 16;

/// The schedule for a version, which `is_racing` if its results may depend on the order of its subtasks.
pub(super) fn choose(version: &Function, is_racing: bool) -> &'static str {
    if is_racing || version.name.starts_with("futhark_mc_seghist_task") {
        // A reproducible context gives this schedule one subtask. Each subtask of a histogram has its own bins, or all
        // fall back to atomics if that would be too many.
        "GRANULE_STATIC_PER_THREAD"
    } else if version.body.split([';', '{']).any(allocates_arrays) {
        "GRANULE_STATIC_COARSE"
    } else {
        USUAL
    }
}

/// Whether `statement` allocates more than a scalar for each subtask.
fn allocates_arrays(statement: &str) -> bool {
    let Some((_, arguments)) = statement.split_once("alloc(") else { return false };
    let size = arguments.splitn(if statement.contains("lexical_realloc(") { 4 } else { 3 }, ',').last();
    let (mut counts_subtasks, mut bytes) = (false, 1_u64);
    for (word, _) in words(size.unwrap_or_default()) {
        match word {
            "int64_t" | "sext_i32_i64" => {}
            _ if word.starts_with("nsubtasks_") => counts_subtasks = true,
            _ => bytes = bytes.saturating_mul(word.parse().unwrap_or(u64::MAX)),
        }
    }
    counts_subtasks && bytes > MOST_FINE_BYTES
}
