//! Changes when a histogram fills a private copy of its bins for each subtask, and finds those that Futhark miscompiles.

use std::collections::BTreeSet;

use super::code::{self, Function, captured, words};

/// How Futhark's condition for private copies, `subtasks * bins <= items`, goes on after `sle64(`.
const SUBTASKS: &str = "sext_i32_i64(nsubtasks_";

/// Rewrites the definition `text` of a version. No line is added or removed.
pub(super) fn rewrite(text: &str, takes_arrays: bool, may_run_alone: bool) -> String {
    let condition = if takes_arrays {
        // The branch with private copies never loads an array as the right operand. Its merge also puts every subtask
        // in one slot.
        "0 && sle64("
    } else if may_run_alone {
        // One subtask runs alone, without atomics. A copy saves it about 0.4 ns an item, and costs 3 ns a bin.
        "sle64((info.nsubtasks > 1 ? 1 : 8) * "
    } else {
        "sle64("
    };
    text.replace(&format!("sle64({SUBTASKS}"), &format!("{condition}{SUBTASKS}"))
}

/// The functions that run a histogram which builds its values in the memory of its bins, themselves or through others.
pub(super) fn miscompiled(users: &str) -> BTreeSet<&str> {
    code::running(users, overwrites_bins)
}

/// Whether the loop that fills private copies writes to the original bins. A correct one only reads them, before its
/// first item, to start its copy.
fn overwrites_bins(function: &Function) -> bool {
    let Some((before, items)) = function.body.split_once(" = start;") else { return false };
    let is_copied = |memory| {
        let copies = before.lines().filter(|line| line.contains("lmad_copy"));
        copies.flat_map(words).any(|(word, _)| word == memory)
    };
    let is_written = |memory| items.lines().any(|line| code::stored_to(line) == Some(memory));
    function.name.contains("_seghist_stage_1_")
        && before.lines().filter_map(captured).any(|memory| is_copied(memory) && is_written(memory))
}
