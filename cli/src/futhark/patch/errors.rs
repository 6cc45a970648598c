//! Keeps an error whose message was not fetched from harming later calls.
//!
//! Futhark's code assumes that the running call has failed if the context holds a message. Its allocations then fail,
//! and from 0.25.35 on its scans stop looking back and give wrong results. So each call first sets the message aside.

use anyhow::{Result, ensure};

use super::code;

const START_OF_CALL: &str = "lock_lock(&ctx->lock);";
const SET_ASIDE: &str = " granule_set_error_aside(&ctx->scheduler, &ctx->error_lock, &ctx->error);";
const FETCH: &str = "{ return granule_take_error(&ctx->scheduler, &ctx->error_lock, &ctx->error);";

/// Refuses code in which [`rewrite`] would miss a call or the message.
pub(super) fn check(users: &str) -> Result<()> {
    ensure!(users.lines().any(opens_get_error), "it does not define `futhark_context_get_error`");
    for entry in code::functions(users).filter(|function| function.name.starts_with("futhark_entry_")) {
        ensure!(entry.body.lines().any(starts_call), "`{}` does not lock the context", entry.name);
    }
    Ok(())
}

/// No line is added or removed.
pub(super) fn rewrite(text: &str) -> String {
    let rewrite_line = |line: &str| match line {
        _ if starts_call(line) => line.replace(';', &format!(";{SET_ASIDE}")),
        _ if opens_get_error(line) => line.replace('{', FETCH),
        _ => line.into(),
    };
    text.split_inclusive('\n').map(rewrite_line).collect()
}

fn starts_call(line: &str) -> bool {
    line.trim() == START_OF_CALL
}

fn opens_get_error(line: &str) -> bool {
    line.starts_with("char") && line.contains("futhark_context_get_error(") && line.trim_end().ends_with('{')
}
