//! Writes the C table from which the adapter learns how each operation may be split and nested.

use std::collections::BTreeSet;

use super::code::{self, Function};
use super::operands::SLOTS;
use super::{nested, schedules};

const HEAD: &str = "\
static const struct granule_split {
  const char *name;
  int schedule, max_subtasks;
  bool may_nest;
} granule_splits[] = {
";

/// The last row has no name, and is for every operation that is not listed.
///
/// Unless the release `is_known`, an operation might have slots that were not found, so each is held to their number.
pub(super) fn table(
    users: &str,
    with_slots: &BTreeSet<&str>,
    racing: &BTreeSet<&str>,
    is_known: bool,
) -> String {
    let limit = |has_slots| if has_slots || !is_known { SLOTS.to_string() } else { "INT32_MAX".into() };
    let usual = format!("{}, {}, true", schedules::USUAL, limit(false));
    let outer_only = nested::outer_only(users);
    let mut table = String::from(HEAD);
    for version in code::functions(users).filter(Function::is_version) {
        let limit = limit(with_slots.contains(version.name));
        let may_nest = !outer_only.contains(version.name);
        let split =
            format!("{}, {limit}, {may_nest}", schedules::choose(&version, racing.contains(version.name)));
        if split != usual {
            table += &format!("  {{\"{}\", {split}}},\n", version.name);
        }
    }
    table + &format!("  {{NULL, {usual}}}\n}};\n")
}
