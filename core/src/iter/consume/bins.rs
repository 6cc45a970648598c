//! What every histogram needs to know of its bins.

use portable_atomic::AtomicUsize;

/// An atomic count costs about eight times as much as clearing and adding a private bin, and far more where
/// threads meet in a few bins.
#[inline]
pub(super) fn prefers_private_bins(bins: usize, keys: Option<usize>, threads: usize) -> bool {
    const FEW_BINS: usize = 1 << 12;
    const LIKELY_KEYS: usize = 1 << 18;
    bins <= FEW_BINS || bins.saturating_mul(threads - 1) / 8 <= keys.unwrap_or(LIKELY_KEYS)
}

/// `key`, which must be below `bins`.
#[inline]
pub(super) fn bin(key: usize, bins: usize) -> usize {
    #[cold]
    fn refuse(key: usize, bins: usize) -> ! {
        panic!("the key {key} is outside a histogram of {bins} bins")
    }
    if key < bins { key } else { refuse(key, bins) }
}

/// `counts`, for several threads to add to.
#[inline]
pub(super) fn as_atomic(counts: &mut [usize]) -> &[AtomicUsize] {
    const { assert!(align_of::<AtomicUsize>() == align_of::<usize>()) };
    // SAFETY: the two types have the same layout, and nothing else reaches the counts meanwhile.
    unsafe { &*(core::ptr::from_mut(counts) as *const [AtomicUsize]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn atomics_are_for_many_bins_with_few_keys() {
        assert!(prefers_private_bins(256, Some(10), 64));
        assert!(prefers_private_bins(1 << 20, Some(1 << 24), 64));
        assert!(prefers_private_bins(1 << 24, Some(10), 1));
        assert!(!prefers_private_bins(1 << 24, Some(1 << 16), 2));
        assert!(!prefers_private_bins(1 << 24, None, 2));
    }
}
