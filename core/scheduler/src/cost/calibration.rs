//! A pool's `Calibration`, which all its threads read and update. An update that a race loses only delays learning.

use crate::policy::Calibration;
use crate::sync::RelaxedUsize;

pub(crate) struct SharedCalibration([RelaxedUsize; 5]);

impl SharedCalibration {
    pub(crate) const fn new() -> Self {
        Self([const { RelaxedUsize::new(0) }; _])
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Calibration {
        let [spinning, wake_latency, wake_cost, penalty, spin_halvings] =
            self.0.each_ref().map(RelaxedUsize::get);
        Calibration { spinning, wake_latency, wake_cost, penalty, spin_halvings }
    }

    /// Lets `change` edit a copy, and stores the fields that it changed.
    #[inline(always)]
    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut Calibration) -> R) -> R {
        let old = self.get();
        let mut new = old;
        let result = change(&mut new);
        self.0[0].change(old.spinning, new.spinning);
        self.0[1].change(old.wake_latency, new.wake_latency);
        self.0[2].change(old.wake_cost, new.wake_cost);
        self.0[3].change(old.penalty, new.penalty);
        self.0[4].change(old.spin_halvings, new.spin_halvings);
        result
    }
}
