//! Finds the operations whose nested version must not run.
//!
//! A nested version that writes outside memory which the outer version leaves alone has scratch memory there, and
//! Futhark miscompiles two such cases. It hoists an array that a map's body updates in place, so that all
//! iterations share it. And a histogram of arrays loads only the first element of a bin into its operand's slot.
//! A nested version may also hold a miscompiled histogram, where the outer version has a sequential loop.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{self, captured, words};
use super::histograms;

/// The names of those operations' outer versions.
pub(super) fn outer_only(users: &str) -> BTreeSet<&str> {
    // For each function, what it captures and what it or anything that it runs may write. Futhark defines each before
    // its user.
    let (mut captures, mut writes) = (BTreeMap::new(), BTreeMap::<&str, BTreeSet<&str>>::new());
    for function in code::functions(users).filter(|function| function.name.starts_with("futhark_mc_")) {
        let inner = words(function.body).filter_map(|(word, _)| writes.get(word)).flatten().copied();
        let written = function.body.lines().flat_map(may_write).chain(inner).collect();
        writes.insert(function.name, written);
        captures.insert(function.name, function.body.lines().filter_map(captured).collect::<Vec<_>>());
    }

    let miscompiled = histograms::miscompiled(users);
    let (mut outer, mut found) = ("", BTreeSet::new());
    for (field, rest) in words(users).filter(|(word, _)| matches!(*word, "top_level_fn" | "nested_fn")) {
        let version = words(rest).next().map_or("", |(name, _)| name);
        let writes_to = |version, memory| writes.get(version).is_some_and(|written| written.contains(memory));
        let mut memories = captures.get(version).into_iter().flatten();
        if field == "top_level_fn" {
            outer = version;
        } else if miscompiled.contains(version)
            || memories.any(|memory| writes_to(version, memory) && !writes_to(outer, memory))
        {
            found.insert(outer);
        }
    }
    found
}

/// Names that include every block which a line writes, or passes on under another name.
fn may_write(line: &str) -> impl Iterator<Item = &str> {
    let passed = if line.contains("memblock_set(") || line.contains("futrts_") { line } else { "" };
    let stored = code::stored_to(line);
    stored.into_iter().chain(words(passed).map(|(name, _)| name).filter(move |_| stored.is_none()))
}
