//! Collects into two vectors at once.

use alloc::vec::Vec;

use super::collect::InPlace;
use super::segments::InSegments;
use crate::iter::adapt::{Apply, Mapped};
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator};

/// The first and the second halves of the pairs.
pub fn unzip<A: Send, B: Send, H: PoolLocator>(
    pairs: impl Pipeline<Yielded = (A, B)>,
    call: CallSite<H>,
) -> (Vec<A>, Vec<B>) {
    let halves = Mapped::new(pairs, Apply(|(a, b)| ([a], [b])));
    let Some(len) = halves.exact_len() else { return in_segments(halves, call) };
    let (mut a, mut b) = (Vec::new(), Vec::new());
    // SAFETY: each side is fed one item for each of the pipeline's, whose length is `len`.
    unsafe {
        let written = halves.drive(call, Both(InPlace::after(&mut a, len), InPlace::after(&mut b, len)));
        written.0.commit(&mut a, len);
        written.1.commit(&mut b, len);
    }
    (a, b)
}

/// The items that pass `test`, and those that do not.
pub fn partition<P: Pipeline, H: PoolLocator>(
    items: P,
    test: impl Fn(&P::Yielded) -> bool + Send + Sync,
    call: CallSite<H>,
) -> (Vec<P::Yielded>, Vec<P::Yielded>) {
    let side = move |item| if test(&item) { (Some(item), None) } else { (None, Some(item)) };
    in_segments(Mapped::new(items, Apply(side)), call)
}

fn in_segments<A: IntoIterator<Item: Send>, B: IntoIterator<Item: Send>, H: PoolLocator>(
    pairs: impl Pipeline<Yielded = (A, B)>,
    call: CallSite<H>,
) -> (Vec<A::Item>, Vec<B::Item>) {
    let (mut a, mut b) = (Vec::new(), Vec::new());
    let segments = pairs.drive(call, Both(InSegments, InSegments));
    segments.0.append_to(&mut a, call);
    segments.1.append_to(&mut b, call);
    (a, b)
}

/// Feeds each half of a pair, which is some number of items, to a consumer of its own.
struct Both<L, R>(L, R);

impl<A: IntoIterator, B: IntoIterator, L: Consumer<A::Item>, R: Consumer<B::Item>> Consumer<(A, B)>
    for Both<L, R>
{
    type Local = (L::Local, R::Local);
    type Acc = (L::Acc, R::Acc);
    type Output = (L::Output, R::Output);
    const RESUMES: bool = L::RESUMES && R::RESUMES;

    #[inline]
    fn start(&self, index: usize) -> Self::Acc {
        (self.0.start(index), self.1.start(index))
    }

    #[inline]
    fn resume(&self, earlier: &mut Self::Output, index: usize) -> Self::Acc {
        (self.0.resume(&mut earlier.0, index), self.1.resume(&mut earlier.1, index))
    }

    #[inline]
    fn feed(
        &self,
        local: &mut Self::Local,
        acc: Self::Acc,
        pairs: impl Iterator<Item = (A, B)>,
    ) -> Self::Acc {
        pairs.fold(acc, |acc, (a, b)| {
            (self.0.feed(&mut local.0, acc.0, a.into_iter()), self.1.feed(&mut local.1, acc.1, b.into_iter()))
        })
    }

    #[inline]
    fn finish(&self, local: &mut Self::Local, acc: Self::Acc) -> Self::Output {
        (self.0.finish(&mut local.0, acc.0), self.1.finish(&mut local.1, acc.1))
    }

    #[inline]
    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output {
        (self.0.merge(left.0, right.0), self.1.merge(left.1, right.1))
    }
}
