//! Changes when a histogram fills a private copy of its bins for each subtask, rather than update them in place.

/// The start of Futhark's condition, `subtasks * bins <= items`.
const AFFORDS_COPIES: &str = "sle64(sext_i32_i64(nsubtasks_";

/// Rewrites the definition `text` of a version. No line is added or removed.
pub(super) fn rewrite(text: &str, takes_arrays: bool, may_run_alone: bool) -> String {
    let condition = if takes_arrays {
        // The branch with private copies never loads an array as the right operand. Its merge also puts every subtask
        // in one slot.
        "0 && "
    } else if may_run_alone {
        // One subtask runs alone, so it needs neither a copy nor atomics.
        "info.nsubtasks > 1 && "
    } else {
        ""
    };
    text.replace(AFFORDS_COPIES, &format!("{condition}{AFFORDS_COPIES}"))
}
