//! Lets the small policy leave out fields that only the full one needs.

use super::WATCHES;

/// An `Option` that takes neither memory nor code under a policy without a watcher, where it is always `None`.
#[derive(Clone, Copy)]
pub(crate) struct IfWatches<T>([Option<T>; WATCHES as usize]);

impl<T> IfWatches<T> {
    pub(crate) const NONE: Self = Self([const { None }; _]);

    #[inline(always)]
    pub(crate) fn new(make: impl FnOnce() -> Option<T>) -> Self {
        let mut this = Self::NONE;
        if WATCHES && let Some(place) = this.0.first_mut() {
            *place = make();
        }
        this
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&T> {
        if WATCHES { self.0.first()?.as_ref() } else { None }
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        if WATCHES { self.0.first_mut()?.as_mut() } else { None }
    }
}
