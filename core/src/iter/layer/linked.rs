//! Lets one consumer serve several loops, and one of them stop the others.

use super::StopFlag;
use super::labelled::{Labelled, labelled};
use crate::iter::{Consumer, Flow, label};

pub(crate) struct Linked<'a, C> {
    inner: &'a C,
    offset: usize,
    stop: &'a StopFlag,
}

/// The consumer of one of the loops that feed `inner`. That loop's indices begin at `offset` among `inner`'s.
#[inline]
pub(crate) fn linked<'a, C>(
    inner: &'a C,
    offset: usize,
    stop: &'a StopFlag,
) -> Labelled<label::Part, Linked<'a, C>> {
    labelled(Linked { inner, offset, stop })
}

impl<T, C: Consumer<T>> Consumer<T> for Linked<'_, C> {
    pass_to_inner!(C, grouping, pairwise, finish);
    share_with!(inner: C);
    type Acc = C::Acc;

    #[inline]
    fn start(&self, index: usize) -> C::Acc {
        self.inner.start(self.offset.wrapping_add(index))
    }

    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        self.inner.feed(local, acc, items)
    }

    #[inline]
    fn flow(&self, acc: &C::Acc) -> Flow {
        if self.stop.is_set() { Flow::Stop } else { self.inner.flow(acc) }
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.stop.is_set() || self.inner.is_stopped()
    }

    #[inline]
    fn flow_after(&self, output: &C::Output) -> Flow {
        if self.stop.is_set() { Flow::Stop } else { self.inner.flow_after(output) }
    }
}
