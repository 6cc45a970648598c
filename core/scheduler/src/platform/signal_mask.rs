//! Passes a caller's signal mask to the workers that help it.
//!
//! A worker blocks the process's signals, so that it never takes one that the program has blocked in its own threads.
//! But a process inherits the mask of the thread that starts it, and one with every signal blocked cannot be stopped or
//! wait for its own children. So a worker takes its caller's mask while it helps, and blocks the signals again before
//! the call can return.

use super::Platform;
use crate::sync::RelaxedU32;

/// A caller's mask, or none if helpers are to keep their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SignalMask([Option<u64>; cfg!(unix) as usize]);

impl SignalMask {
    pub(crate) const NONE: Self = Self([None; _]);

    /// This thread's mask, if the call `is_long` enough for helpers to take it.
    pub(crate) fn for_call(_platform: &dyn Platform, _is_long: impl Fn() -> bool) -> Self {
        cfg_select! {
            unix => Self([if _is_long() { _platform.signal_mask() } else { None }]),
            _ => Self::NONE,
        }
    }

    /// Calls `op`, which must not unwind, with this mask.
    pub(crate) fn run<R>(self, _platform: &dyn Platform, op: impl FnOnce() -> R) -> R {
        let swap = |mask: Option<u64>| {
            cfg_select! {
                unix => _platform.swap_signal_mask(mask?),
                _ => mask,
            }
        };
        let own = self.0.map(swap);
        let result = op();
        let _ = own.map(swap);
        result
    }
}

with_initial_values! {
    /// A mask that one thread writes and others read. A reader that races with a change may get a mix of both.
    pub(crate) struct SharedSignalMask {
        /// The mask's halves, complemented. No thread blocks every signal, so zeros stand for none.
        halves: [RelaxedU32; 2 * cfg!(unix) as usize] = [const { RelaxedU32::new(0) }; _],
    }
}

impl SharedSignalMask {
    pub(crate) fn get(&self) -> SignalMask {
        let bits = self.halves.iter().fold(0, |bits, half| bits << 32 | u64::from(half.get()));
        SignalMask([(bits != 0).then_some(!bits); _])
    }

    pub(crate) fn replace(&self, mask: SignalMask) -> SignalMask {
        let old = self.get();
        let bits = mask.0.into_iter().flatten().next().map_or(0, |mask| !mask);
        self.halves
            .iter()
            .zip([bits >> 32, bits])
            .for_each(|(half, bits)| half.change(half.get(), bits as u32));
        old
    }
}
