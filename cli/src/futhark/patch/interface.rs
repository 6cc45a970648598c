//! Checks that a file asks no more of its scheduler than the adapter gives.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::code::{self, words};

const FUNCTIONS: [&str; 7] = [
    "scheduler_init",
    "scheduler_destroy",
    "scheduler_prepare_task",
    "scheduler_execute_task",
    "num_processors",
    "fast_srand",
    "determine_kappa",
];

const OPERATION_FIELDS: &[&str] =
    &["args", "iterations", "name", "nested_fn", "sched", "task_iter", "task_time", "top_level_fn"];
const LOOP_FIELDS: &[&str] = &["args", "fn", "info", "iterations", "name"];

const VERSION_PARAMETERS: &str = "void *args, int64_t iterations, int tid, struct scheduler_info info";
const LOOP_PARAMETERS: &str = "void *args, int64_t start, int64_t end, int subtask_id, int tid";

/// The arguments are the code before Futhark's scheduler, the scheduler itself, and the code after it.
pub(super) fn check(before: &str, scheduler: &str, users: &str) -> Result<()> {
    let earlier: BTreeSet<&str> = words(before).map(|(word, _)| word).collect();
    if !earlier.contains("FUTHARK_BACKEND_multicore") {
        let backend = earlier.iter().find_map(|word| word.strip_prefix("FUTHARK_BACKEND_"));
        bail!("its back end is {}", backend.unwrap_or("not named"));
    }

    let defined: BTreeSet<&str> = code::functions(scheduler).map(|function| function.name).collect();
    let called: BTreeSet<&str> =
        words(users).filter_map(|(word, rest)| rest.starts_with('(').then_some(word)).collect();
    if let Some(name) =
        defined.intersection(&called).find(|name| !FUNCTIONS.contains(name) && !earlier.contains(*name))
    {
        bail!("it calls `{name}`");
    }
    ensure!(called.contains("scheduler_init"), "it never calls `scheduler_init`");

    check_fields(users)?;
    for function in code::functions(users).filter(|function| function.name.starts_with("futhark_mc_")) {
        let is =
            |expected: &str| words(function.parameters).map(|it| it.0).eq(words(expected).map(|it| it.0));
        ensure!(
            is(VERSION_PARAMETERS) || is(LOOP_PARAMETERS),
            "`{}` takes ({})",
            function.name,
            function.parameters
        );
    }
    Ok(())
}

/// The code declares one of our structs, sets its fields by name, and passes it on before it declares another.
fn check_fields(users: &str) -> Result<()> {
    let (mut variable, mut fields): (&str, &[&str]) = ("", &[]);
    for (word, rest) in words(users) {
        let declared = || words(rest).next().map_or("", |(name, _)| name);
        let allowed = match word {
            "scheduler_segop" | "scheduler_parloop" => {
                variable = declared();
                fields = if word == "scheduler_segop" { OPERATION_FIELDS } else { LOOP_FIELDS };
                continue;
            }
            "scheduler" => &["workers"],
            "info" => &["nsubtasks"],
            _ if word == variable => fields,
            _ => continue,
        };
        if let Some(field) = code::member(rest).filter(|field| !allowed.contains(field)) {
            bail!("it uses `{word}.{field}`");
        }
    }
    Ok(())
}
