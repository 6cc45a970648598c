//! Chooses among a shared model's implementations.

use std::sync::atomic::Ordering;

use granule_core::model::raw::{WorkOf, choose_by, fastest_by, is_guess};
use granule_core::model::{Arch, MAX_IMPLEMENTATIONS, Work};

use super::{RawSharedModel, SharedModel};

impl SharedModel {
    /// Which of the implementations `0..count` to run and record next; see [`Model::choose`](granule_core::model::Model::choose).
    /// The first time that a frozen model has too few samples of a task to tell, it prints a warning.
    #[inline]
    pub fn choose(&self, arch: Arch, count: usize, work: &Work) -> usize {
        self.choose_by(arch, count, |_| work)
    }

    /// Which of the implementations `0..count` is expected to be fastest, if anything is known of any.
    #[inline]
    pub fn fastest(&self, arch: Arch, count: usize, work: &Work) -> Option<usize> {
        self.fastest_by(arch, count, |_| work)
    }
}

/// Choices for a task that each implementation sees in its own way. `work_of` may be called under the model's lock.
pub trait RawChoice {
    /// As [`SharedModel::choose`].
    fn choose_by<'a>(&self, arch: Arch, count: usize, work_of: impl WorkOf<'a>) -> usize;

    /// As [`SharedModel::fastest`].
    fn fastest_by<'a>(&self, arch: Arch, count: usize, work_of: impl WorkOf<'a>) -> Option<usize>;
}

impl RawChoice for SharedModel {
    #[inline]
    fn choose_by<'a>(&self, arch: Arch, count: usize, work_of: impl WorkOf<'a>) -> usize {
        if self.0.function.is_some() {
            return self.fastest_by(arch, count, work_of).unwrap_or(0);
        }
        let mut state = self.state();
        if state.is_paused {
            (0..count.min(MAX_IMPLEMENTATIONS)).for_each(|each| _ = state.predict(arch, each, work_of(each)));
        }
        let choice = match state.is_paused {
            true => fastest_by(&mut state.model, arch, count, work_of).unwrap_or(0),
            false => choose_by(&mut state.model, arch, count, work_of),
        };
        let may_warn = state.model.is_frozen() && !self.0.has_warned_of_guess.load(Ordering::Relaxed);
        if may_warn && is_guess(&mut state.model, arch, count, work_of, choice) {
            // Printing may block.
            drop(state);
            self.warn_of_guess(work_of(choice));
        }
        choice
    }

    #[inline]
    fn fastest_by<'a>(&self, arch: Arch, count: usize, work_of: impl WorkOf<'a>) -> Option<usize> {
        self.with_model(|model| fastest_by(model, arch, count, work_of)).unwrap_or_else(|| {
            let cost = |each| Some((each, self.ask_function(arch, each, work_of(each))?.micros()?));
            let known = (0..count.min(MAX_IMPLEMENTATIONS)).filter_map(cost);
            Some(known.reduce(|best, next| if next.1 < best.1 { next } else { best })?.0)
        })
    }
}
