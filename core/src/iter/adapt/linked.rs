//! Lets one consumer serve several loops, and one of them stop the others.

#![forbid(unsafe_code)]

use core::mem;

use super::labelled::{Labelled, labelled};
use crate::iter::{Consumer, Flow, label};
use crate::raw::RelaxedU32;

/// Says that some loops' further items do not matter. Seeing it late only runs a few more.
pub(crate) struct Halt(RelaxedU32);

impl Halt {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self(RelaxedU32::new(0))
    }

    #[inline]
    pub(crate) fn is_called(&self) -> bool {
        self.0.get() != 0
    }

    #[inline]
    pub(crate) fn call(&self) {
        self.0.set(1);
    }

    /// Calls `run`; and then the halt, unless that returns a result after which the work `goes_on`.
    #[inline]
    pub(super) fn unless<R>(&self, run: impl FnOnce() -> R, goes_on: impl FnOnce(&R) -> bool) -> R {
        struct CallOnDrop<'a>(&'a Halt);
        impl Drop for CallOnDrop<'_> {
            fn drop(&mut self) {
                self.0.call();
            }
        }
        let call = CallOnDrop(self);
        let result = run();
        if goes_on(&result) {
            mem::forget(call);
        }
        result
    }
}

pub(crate) struct Linked<'a, C> {
    inner: &'a C,
    offset: usize,
    halt: &'a Halt,
}

/// The consumer of one of the loops that feed `inner`. That loop's positions begin at `offset` among `inner`'s.
#[inline]
pub(crate) fn linked<'a, C>(
    inner: &'a C,
    offset: usize,
    halt: &'a Halt,
) -> Labelled<label::Part, Linked<'a, C>> {
    labelled(Linked { inner, offset, halt })
}

impl<T, C: Consumer<T>> Consumer<T> for Linked<'_, C> {
    pass_to_inner!(C, grouping, pairwise, finish);
    share_with!(inner: C);
    type Acc = C::Acc;

    #[inline]
    fn start(&self, position: usize) -> C::Acc {
        self.inner.start(self.offset.wrapping_add(position))
    }

    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        self.inner.feed(local, acc, items)
    }

    #[inline]
    fn flow(&self, acc: &C::Acc) -> Flow {
        if self.halt.is_called() { Flow::Stop } else { self.inner.flow(acc) }
    }

    #[inline]
    fn is_shut(&self) -> bool {
        self.halt.is_called() || self.inner.is_shut()
    }

    #[inline]
    fn verdict(&self, output: &C::Output) -> Flow {
        if self.halt.is_called() { Flow::Stop } else { self.inner.verdict(output) }
    }
}
