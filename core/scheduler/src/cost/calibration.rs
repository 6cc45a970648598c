//! A pool's `Calibration`, which all its threads read and update. An update that a race loses only delays learning.

use crate::policy::{CALIBRATION_WORDS, Calibration};
use crate::sync::RelaxedUsize;

with_initial_values! {
    pub(crate) struct SharedCalibration {
        words: [RelaxedUsize; CALIBRATION_WORDS] = [const { RelaxedUsize::new(0) }; _],
    }
}

impl SharedCalibration {
    #[inline(always)]
    pub(crate) fn get(&self) -> Calibration {
        let word = |index| self.words.get(index).map_or(0, RelaxedUsize::get);
        let (spinning, wake_latency, wake_cost) = (word(0), word(1), word(2));
        Calibration { spinning, wake_latency, wake_cost, penalty: word(3), spin_halvings: word(4) }
    }

    /// Lets `change` edit a copy, and stores the fields that it changed.
    #[inline(always)]
    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut Calibration) -> R) -> R {
        let words =
            |it: Calibration| [it.spinning, it.wake_latency, it.wake_cost, it.penalty, it.spin_halvings];
        let mut calibration = self.get();
        let (old, result, new) = (words(calibration), change(&mut calibration), words(calibration));
        (0..CALIBRATION_WORDS).for_each(|index| self.words[index].change(old[index], new[index]));
        result
    }
}
