//! Has a function's large scratch arrays kept for its next call, by `scratch.c`.
//!
//! Futhark reuses the memory of results, but gives scratch arrays back to `malloc` at the end of each function. Faulting
//! them in again can take longer than the program's work, and does not get faster with more threads.

use std::collections::BTreeMap;

/// Rewrites the definition `text` of a function. No line is added or removed. A block is `malloc`'s either way, so a line
/// that is not recognised loses only speed.
pub(super) fn rewrite(text: &str) -> String {
    let sizes: BTreeMap<&str, &str> = text.lines().filter_map(array_and_size).collect();
    let clears_caches = text.contains("\nint futhark_context_clear_caches(");
    let rewrite_line = |line: &str| {
        let freed = line.trim().strip_prefix("free(").and_then(|rest| rest.strip_suffix(");"));
        match freed.and_then(|array| sizes.get_key_value(array)) {
            Some((array, size)) => line.replace(
                line.trim(),
                &format!("granule_free_scratch(&ctx->scheduler.spares, {array}, {size});"),
            ),
            None if array_and_size(line).is_some() => line.replacen("lexical_realloc", "GRANULE_SCRATCH", 1),
            None if clears_caches => {
                line.replace("lock_unlock(", "granule_free_spares(&ctx->scheduler.spares); lock_unlock(")
            }
            None => line.into(),
        }
    };
    text.split_inclusive('\n').map(rewrite_line).collect()
}

/// The variables that a line which allocates a scratch array sets.
fn array_and_size(line: &str) -> Option<(&str, &str)> {
    let (array, rest) = line.trim_start().strip_prefix("err = lexical_realloc(ctx, &")?.split_once(", &")?;
    Some((array, rest.split_once(',')?.0))
}
