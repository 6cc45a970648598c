//! `flatten`: each item is a loop of its own, into the same consumer.

use crate::iter::layer::{Link, StopIndex, drive_after, labelled};
use crate::iter::{CallSite, Consumer, Flow, Pipeline, PoolLocator, Sharing, label};
use crate::raw::after_dropping;

/// A parallel iterator over the items of another's items, which are parallel iterators.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Flattened<I> {
    base: I,
}

impl<I> Flattened<I> {
    /// Runs each item of `base` as a loop.
    #[inline]
    pub fn new(base: I) -> Self {
        Self { base }
    }
}

// SAFETY: `exact_len` is `None`, so the contract asks nothing.
unsafe impl<I: Pipeline<Yielded: Pipeline>> Pipeline for Flattened<I> {
    type Yielded = <I::Yielded as Pipeline>::Yielded;

    fn exact_len(&self) -> Option<usize> {
        None
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<Self::Yielded>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        let layer = Layer { call, stop: StopIndex::new(), inner: consumer };
        self.base.drive(call, labelled::<label::Outer, _>(layer))
    }
}

struct Layer<H, C> {
    call: CallSite<H>,
    stop: StopIndex,
    inner: C,
}

impl<H, C> Layer<H, C> {
    /// The output of a range of the inner consumer that no loop has fed.
    #[inline]
    fn finish_empty<T>(&self, acc: C::Acc) -> C::Output
    where
        C: Consumer<T>,
    {
        let mut local = C::Local::default();
        let output = self.inner.finish(&mut local, acc);
        after_dropping(local, output)
    }
}

impl<P: Pipeline, H: PoolLocator, C: Consumer<P::Yielded>> Consumer<P> for Layer<H, C> {
    pass_to_inner!(C, grouping, pairwise);
    type Local = ();
    /// The range's index, and the output of its loops so far.
    type Acc = (usize, Option<C::Output>);
    const RESUMES: bool = C::RESUMES;
    const CLONES: bool = C::CLONES;

    #[inline]
    fn while_shared(&self, sharing: Sharing, op: &mut dyn FnMut()) {
        self.inner.while_shared(sharing.nested(), op);
    }

    #[inline]
    fn start(&self, index: usize) -> Self::Acc {
        (index, None)
    }

    #[inline]
    fn resume(&self, earlier: &mut C::Output, index: usize) -> Self::Acc {
        (index, Some(self.finish_empty(self.inner.resume(earlier, index))))
    }

    #[inline]
    fn feed(&self, (): &mut (), mut acc: Self::Acc, mut loops: impl Iterator<Item = P>) -> Self::Acc {
        while Consumer::<P>::flow(self, &acc) == Flow::Continue
            && let Some(inner_loop) = loops.next()
        {
            let (index, earlier) = acc;
            // All of this range's loops have its index, but 0 is only for what no item comes before.
            let last = index.max(1);
            let link = Link {
                stop: &self.stop,
                place: index,
                first: if earlier.is_some() { last } else { index },
                last,
            };
            // The options are cleared here, where the optimiser sees that the inner loop has none.
            let run = || drive_after(earlier, inner_loop, self.call.without_options(), &self.inner, link);
            acc = (index, Some(self.stop.run(index, run, |output| self.inner.flow_after(output))));
        }
        acc
    }

    #[inline]
    fn flow(&self, (index, output): &Self::Acc) -> Flow {
        if self.inner.is_stopped() {
            return Flow::Stop;
        }
        if self.stop.skips(*index) {
            return if self.stop.skips(0) { Flow::Stop } else { Flow::SkipLater };
        }
        output.as_ref().map_or(Flow::Continue, |output| self.inner.flow_after(output))
    }

    #[inline]
    fn finish(&self, (): &mut (), (index, output): Self::Acc) -> C::Output {
        output.unwrap_or_else(|| self.finish_empty(self.inner.start(index)))
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.stop.skips(0) || self.inner.is_stopped()
    }

    #[inline]
    fn flow_after(&self, output: &C::Output) -> Flow {
        self.inner.flow_after(output)
    }
}
