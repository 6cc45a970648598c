//! Finds the reductions, scans and histograms whose operator takes arrays.
//!
//! Futhark keeps those operands in a block that it allocates before the operation. Subtask `t` has the left operand
//! in slot `t`, and the right one in slot `t + 256`. With more subtasks they overlap, and then overrun the block.

use std::collections::BTreeSet;

use super::code::{self, words};

/// The slots for each operand, and so the most subtasks that such an operation can take.
pub(super) const SLOTS: u32 = 256;

/// The versions and loops that use slots, themselves or through what they run.
pub(super) fn functions_with_slots(users: &str) -> BTreeSet<&str> {
    code::running(users, |function| names_right_slot(function.body))
}

fn names_right_slot(body: &str) -> bool {
    let distance = format!(" + (int64_t) {SLOTS}");
    words(body).any(|(word, rest)| word.starts_with("flat_tid_") && rest.starts_with(&distance))
}
