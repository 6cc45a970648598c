//! Gives assertions back their locations in the Futhark source.

use std::collections::HashMap;

use super::for_each_block;
use crate::ir::{Action, Program};
use crate::text::Scanner;

/// Takes source locations from `earlier`, which is what `futhark dev --mc-mem` or `--seq-mem` prints for the same
/// program. Assertions are matched by the names of their certificate and condition; one that a later pass renamed
/// keeps its bare message.
pub fn locate_assertions(program: &mut Program, earlier: &str) {
    let places = read_locations(earlier);
    let names: Vec<_> = program.variables.iter().map(|variable| variable.name.clone()).collect();
    for_each_block(program, &mut |block| {
        for index in 1..block.len() {
            let Action::Declare(certificate) = block[index - 1].action else { continue };
            let Action::Assert { condition, locations, .. } = &mut block[index].action else { continue };
            let condition = condition.as_var().map_or("false", |var| &names[var.index()]);
            if let Some(Some(place)) = places.get(&(names[certificate.index()].as_str(), condition)) {
                *locations = vec![place.clone()];
            }
        }
    });
}

/// Each assertion's location, by its key. Numbers recur between functions, so a key that has two locations gets
/// none.
fn read_locations(earlier: &str) -> HashMap<(&str, &str), Option<String>> {
    let mut places = HashMap::new();
    let mut certificate = "";
    for line in earlier.lines().map(str::trim_start) {
        if let Some((name, _)) = line.strip_prefix("let {").and_then(|rest| rest.split_once(" : ")) {
            certificate = name;
        } else if let Some((condition, place)) = read_assertion(line) {
            let known = places.entry((certificate, condition)).or_insert_with(|| Some(place.clone()));
            known.take_if(|known| *known != place);
        }
    }
    places
}

/// `assert(CONDITION, {MESSAGE}, "PLACE")`
fn read_assertion(line: &str) -> Option<(&str, String)> {
    let (condition, rest) = line.strip_prefix("assert(")?.split_once(", {")?;
    Some((condition, Scanner::new(&rest[rest.rfind("}, \"")? + 2..]).string().ok()?))
}
