//! Keeps tasks away from variants that fail, by exponential backoff.
//!
//! A failure gives no sample, so calibration alone would try such a variant with every task. But the fault may
//! have been in the data, so the variant is only skipped for a while, and for longer after each failure in a row.
//! Failures are counted by kernel, not by class, or each new shape would fail anew.

use std::collections::BTreeMap;

use crate::ErrorKind;

/// How many of its kernel's tasks skip a variant after one failure. Each further failure makes that four times as
/// many, up to the second figure.
const SKIPS: [u64; 2] = [64, 1 << 18];

#[derive(Default)]
struct Failures {
    /// Failures in a row.
    streak: u32,
    /// How many more tasks are to skip the variant.
    skips: u64,
}

/// The variants that have failed, by the kernel's address and the variant's number, which is the same in all its
/// classes.
#[derive(Default)]
pub(super) struct Backoff(BTreeMap<(usize, usize), Failures>);

impl Backoff {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[cold]
    pub(super) fn note_end(&mut self, kernel: usize, variant: usize, failure: Option<ErrorKind>) {
        for (_, failures) in self.0.range_mut((kernel, 0)..=(kernel, usize::MAX)) {
            failures.skips = failures.skips.saturating_sub(1);
        }
        let Some(kind) = failure else {
            self.0.remove(&(kernel, variant));
            return;
        };
        let failures = self.0.entry((kernel, variant)).or_default();
        *failures = match kind {
            // The source will not change, so it will never compile.
            ErrorKind::Compile => Failures { streak: u32::MAX, skips: u64::MAX },
            _ => Failures {
                streak: failures.streak.saturating_add(1),
                skips: SKIPS[0].saturating_mul(4_u64.saturating_pow(failures.streak)).min(SKIPS[1]),
            },
        };
    }

    /// A task goes only to the variants whose penalty is least. Once its skips are over, a variant gets one task
    /// at a time until one succeeds.
    pub(super) fn penalty(&self, kernel: usize, variant: usize, is_busy: bool) -> u32 {
        let failures = self.0.get(&(kernel, variant)).filter(|failures| failures.skips > 0 || is_busy);
        failures.map_or(0, |failures| failures.streak)
    }
}
