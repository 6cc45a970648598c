//! Keeps tasks away from implementations that fail on a node, by exponential backoff.
//!
//! A failure gives no sample, so calibration alone would try such an implementation with every task. But the
//! fault may have been in the data, so it is only skipped for a while, and for longer after each failure in a row.
//! Failures are counted by kernel, not by class, or each new shape would fail anew.

use std::collections::BTreeMap;

use super::variant::Site;
use crate::ErrorKind;

/// How many of its kernel's tasks skip a site after one failure. Each further failure makes that four times as
/// many, up to the second figure.
const SKIPS: [u64; 2] = [64, 1 << 18];
/// The same for a lack of memory, which another program may end at any time.
const SKIPS_FOR_MEMORY: [u64; 2] = [1, 64];

#[derive(Default)]
struct Failures {
    /// Failures in a row.
    streak: u32,
    /// How many more tasks are to skip the site.
    skips: u64,
}

/// The sites that have failed, by the kernel's address.
#[derive(Default)]
pub(super) struct Backoff(BTreeMap<(usize, Site), Failures>);

impl Backoff {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[cold]
    pub(super) fn note_end(&mut self, kernel: usize, site: Site, failure: Option<ErrorKind>) {
        let first = Site { node: 0, implementation: 0 };
        for (_, failures) in self.0.range_mut((kernel, first)..).take_while(|(key, _)| key.0 == kernel) {
            failures.skips = failures.skips.saturating_sub(1);
        }
        let Some(kind) = failure else {
            self.0.remove(&(kernel, site));
            return;
        };
        let failures = self.0.entry((kernel, site)).or_default();
        let [least, most] = if kind == ErrorKind::OutOfMemory { SKIPS_FOR_MEMORY } else { SKIPS };
        *failures = match kind {
            // The source will not change, so it will never compile.
            ErrorKind::Compile => Failures { streak: u32::MAX, skips: u64::MAX },
            _ => Failures {
                streak: failures.streak.saturating_add(1),
                skips: least.saturating_mul(4_u64.saturating_pow(failures.streak)).min(most),
            },
        };
    }

    /// A task goes only to the sites whose penalty is least. Once its skips are over, a site gets one task at a
    /// time until one succeeds.
    pub(super) fn penalty(&self, kernel: usize, site: Site, is_busy: bool) -> u32 {
        let failures = self.0.get(&(kernel, site)).filter(|failures| failures.skips > 0 || is_busy);
        failures.map_or(0, |failures| failures.streak)
    }
}
