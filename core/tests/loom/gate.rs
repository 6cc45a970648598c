//! What each step through a gate publishes. Inside the pool, other fences can hide a fault here.

use std::sync::Arc;

use granule_core::raw::queue::Gate;

use crate::model::{Cells, check, spawn};

/// Both sides get the gate, and a cell that stands for the loop behind it.
fn with_helper(helper: fn(&Gate, &Cells), caller: fn(&Gate, &Cells)) {
    check(3, move || {
        let shared = Arc::new((Gate::drained(), Cells::new(1)));
        let other = Arc::clone(&shared);
        let thread = spawn(move || helper(&other.0, &other.1));
        caller(&shared.0, &shared.1);
        thread.join().unwrap();
    });
}

#[test]
fn whoever_sees_a_vacancy_sees_the_header() {
    with_helper(
        |gate, cell| _ = (gate.vacancies() > 0).then(|| cell.assert_all(1)),
        |gate, cell| {
            cell.bump(0);
            gate.open(1);
        },
    );
}

#[test]
fn whoever_enters_by_a_new_vacancy_sees_the_new_width() {
    with_helper(
        |gate, cell| _ = gate.enter().then(|| cell.assert_all(1)),
        |gate, cell| {
            gate.open(0);
            cell.bump(0);
            gate.add_vacancies(1);
        },
    );
}

#[test]
fn a_loop_outlives_the_reads_of_a_helper_that_backs_out() {
    with_helper(
        |gate, cell| {
            if gate.enter() {
                cell.assert_all(0);
                gate.back_out();
            }
        },
        |gate, cell| {
            gate.open(1);
            gate.close();
            if gate.is_drained() {
                cell.bump(0);
            }
        },
    );
}
