//! Finds the loops that use atomics, and rewrites those atomics for `atomics.c`.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{self, Function, assigned_to, words};

const COMPARE_EXCHANGE: &str = "__atomic_compare_exchange_n(";

/// How a program's operations use atomics. Each set holds the names of functions.
#[derive(Default)]
pub(super) struct Atomics<'a> {
    /// The loops that the scheduler may run alone, and the versions that run them.
    pub(super) may_run_alone: BTreeSet<&'a str>,
    /// The versions that run any other loop with atomics, such as a scan that looks back. Their results may depend on
    /// the order of their subtasks.
    pub(super) racing: BTreeSet<&'a str>,
}

impl<'a> Atomics<'a> {
    /// Futhark's atomics update a histogram or an accumulator, which belongs to one call of the function that it stands
    /// in. So only a loop's own subtasks use it, unless the loop is inside another operation.
    pub(super) fn find(users: &'a str) -> Self {
        let with_atomics: BTreeMap<_, _> = code::functions(users)
            .filter(|function| function.body.contains("__atomic_"))
            .map(|function| (function.name, takes_any_ranges(&function)))
            .collect();
        let outermost = code::outermost(users);
        let mut found = Self::default();
        for version in code::functions(users).filter(Function::is_version) {
            let is_map_or_histogram =
                ["_segmap_", "_seghist_"].iter().any(|kind| version.name.contains(kind));
            for name in assigned_to("fn", version.body) {
                match with_atomics.get(name) {
                    Some(true) if is_map_or_histogram && outermost.contains(version.name) => {
                        found.may_run_alone.extend([name, version.name]);
                    }
                    Some(_) => _ = found.racing.insert(version.name),
                    None => {}
                }
            }
        }
        found
    }

    /// Rewrites the definition `text` of the function `name`. No line is added or removed.
    pub(super) fn rewrite(&self, name: &str, text: &str) -> String {
        let text: String = text.split_inclusive('\n').map(keep_whole_index).collect();
        let (may_run_alone, locks) = (self.may_run_alone.contains(name), text.lines().any(swaps_lock));
        let runs_such_a_loop = |line| {
            words(line)
                .any(|(word, _)| word.strip_suffix("_task").is_some_and(|it| self.may_run_alone.contains(it)))
        };
        let alone = if may_run_alone { "subtask_id == GRANULE_ALONE" } else { "false" };
        let rewrite_line = |line| match str::trim(line) {
            // An operator that fails jumps to `cleanup` with its bin locked. The locks are static, so other subtasks
            // and later calls would spin for ever.
            "int err = 0;" if locks => line.replace(';', "; int32_t *granule_held = NULL;"),
            "cleanup:" if locks => line.replace(':', ": granule_unlock(granule_held);"),
            // No other thread sees this flag, and keeping it in memory doubles the time of a loop that runs alone.
            flag if flag.starts_with("volatile int32_t continue_") => line.replacen("volatile ", "", 1),
            _ if swaps_lock(line) => {
                line.replace(COMPARE_EXCHANGE, &format!("GRANULE_SWAP_LOCK({alone}, &granule_held, "))
            }
            _ if !may_run_alone || line.contains('"') => line.into(),
            _ if runs_such_a_loop(line) => {
                line.replace("scheduler_execute_task(", "granule_execute_atomic_task(")
            }
            _ => UPDATES.iter().fold(line.to_string(), |line, (theirs, ours)| line.replace(theirs, ours)),
        };
        text.split_inclusive('\n').map(rewrite_line).collect()
    }
}

/// Futhark cuts an atomic's index to 32 bits, which is wrong for large arrays.
fn keep_whole_index(line: &str) -> String {
    if line.contains(" = __atomic_") { line.replacen(")[sext_i64_i32(", ")[(", 1) } else { line.into() }
}

/// The atomics that Futhark makes, each with what stands for it in a loop that may run alone.
const UPDATES: [(&str, &str); 6] = [
    (COMPARE_EXCHANGE, "GRANULE_RETRY("),
    ("__atomic_fetch_add(", "GRANULE_FETCH(add, +, "),
    ("__atomic_fetch_sub(", "GRANULE_FETCH(sub, -, "),
    ("__atomic_fetch_and(", "GRANULE_FETCH(and, &, "),
    ("__atomic_fetch_or(", "GRANULE_FETCH(or, |, "),
    ("__atomic_fetch_xor(", "GRANULE_FETCH(xor, ^, "),
];

/// Whether a loop keeps nothing by subtask. It then only declares and sets the variable for its subtask's id.
fn takes_any_ranges(function: &Function) -> bool {
    words(function.body).filter(|(word, _)| word.starts_with("flat_tid_")).count() <= 2
        && !function.name.contains("_stage_")
}

/// The result tells a lock from a retry loop. The memory's name does not, as it may be the user's.
fn swaps_lock(line: &str) -> bool {
    line.trim_start().starts_with("continue_") && line.contains(COMPARE_EXCHANGE)
}
