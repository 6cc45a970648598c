//! Lets one consumer serve several loops, and one of them stop the others.

use super::StopIndex;
use super::labelled::{Labelled, labelled};
use crate::iter::{Consumer, Flow, label};

/// The place of one loop among those that feed a consumer.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a> {
    /// Shared by the loops.
    pub(crate) stop: &'a StopIndex,
    /// The index by which `stop` knows this whole loop.
    pub(crate) place: usize,
    /// The consumer sees the loop's indices as beginning at `first`, and as staying at `last` once they reach it.
    pub(crate) first: usize,
    pub(crate) last: usize,
}

impl Link<'_> {
    #[inline]
    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.skips(self.place)
    }

    #[inline]
    fn outer_index(&self, index: usize) -> usize {
        self.first.saturating_add(index).min(self.last)
    }
}

pub(crate) struct Linked<'a, C> {
    inner: &'a C,
    link: Link<'a>,
}

/// The consumer of one of the loops that feed `inner`.
#[inline]
pub(crate) fn linked<'a, C>(inner: &'a C, link: Link<'a>) -> Labelled<label::Part, Linked<'a, C>> {
    labelled(Linked { inner, link })
}

impl<T, C: Consumer<T>> Consumer<T> for Linked<'_, C> {
    pass_to_inner!(C, grouping, pairwise, finish);
    share_with!(inner: C);
    type Acc = C::Acc;
    const RESUMES: bool = C::RESUMES;

    #[inline]
    fn start(&self, index: usize) -> C::Acc {
        self.inner.start(self.link.outer_index(index))
    }

    #[inline]
    fn resume(&self, earlier: &mut C::Output, index: usize) -> C::Acc {
        self.inner.resume(earlier, self.link.outer_index(index))
    }

    /// Tells the other loops of a stop at once, as this one may have to wait for a slow item before it ends.
    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        let feed = || self.inner.feed(local, acc, items);
        if C::MAY_STOP {
            self.link.stop.run(self.link.place, feed, |acc| self.inner.flow(acc))
        } else {
            feed()
        }
    }

    #[inline]
    fn flow(&self, acc: &C::Acc) -> Flow {
        if self.link.is_stopped() { Flow::Stop } else { self.inner.flow(acc) }
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.link.is_stopped() || self.inner.is_stopped()
    }

    #[inline]
    fn flow_after(&self, output: &C::Output) -> Flow {
        if self.link.is_stopped() { Flow::Stop } else { self.inner.flow_after(output) }
    }
}
