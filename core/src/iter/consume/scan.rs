//! Prefix scan. Each range is scanned by itself as it is collected; then the total of the ranges before it is
//! combined into each later range. A loop that ran inline is one range, and so takes one pass.

use alloc::vec::Vec;

use super::segments::PerRange;
use super::{ForEach, extend_vec};
use crate::iter::layer::labelled;
use crate::iter::source::IterMut;
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator, label};
use crate::raw::{after_dropping, in_pool};

/// Each item combined with all those before it, by the associative `op` whose neutral value `identity` makes.
#[inline]
pub fn prefix_scan<T, H, ID, OP>(
    items: impl Pipeline<Yielded = T>,
    identity: ID,
    op: OP,
    call: CallSite<H>,
) -> Vec<T>
where
    T: Clone + Send + Sync,
    H: PoolLocator,
    ID: Fn() -> T + Sync,
    OP: Fn(&T, &T) -> T + Sync,
{
    let (mut scanned, mut ranges) = (Vec::new(), None);
    extend_vec(
        &mut scanned,
        ScanRanges { base: items, identity: &identity, op: &op, ranges: &mut ranges },
        call,
    );
    if let Some(ranges) = ranges.filter(|ranges| !ranges.rest.is_empty()) {
        in_pool(call.pool, || carry(&mut scanned, ranges, &op, call.without_options()));
    }
    after_dropping((identity, op), scanned)
}

/// The second pass: combines the total of all earlier ranges into each item of each range after the first.
#[inline(never)]
fn carry<T, H>(
    scanned: &mut [T],
    ranges: PerRange<Scanned<T>>,
    op: &(impl Fn(&T, &T) -> T + Sync),
    call: CallSite<H>,
) where
    T: Send + Sync,
    H: PoolLocator,
{
    let (mut later, mut before) = (&mut scanned[ranges.first.len..], ranges.first.total);
    let mut parts = Vec::with_capacity(ranges.rest.len());
    for Scanned { len, total } in ranges.rest {
        let next = op(&before, &total);
        parts.push((later.split_off_mut(..len).expect("the ranges cover the items"), before));
        before = next;
    }
    let carry_into = |(part, before): &mut (&mut [T], T)| {
        let before = &*before;
        let each = ForEach(|item: &mut T| *item = op(before, item));
        IterMut::from(&mut **part).drive(call, labelled::<label::Carry, _>(each));
    };
    IterMut::from(&mut parts[..])
        .drive(call, labelled::<(label::Carry, label::Outer), _>(ForEach(carry_into)));
}

/// A range that has been scanned by itself.
struct Scanned<T> {
    len: usize,
    total: T,
}

/// Scans each range of `base` by itself, and lists them in `ranges`.
struct ScanRanges<'a, P: Pipeline, ID, OP> {
    base: P,
    identity: &'a ID,
    op: &'a OP,
    ranges: &'a mut Option<PerRange<Scanned<P::Yielded>>>,
}

// SAFETY: the layer passes on one item for each that it gets, and the base's indices.
unsafe impl<T, P, ID, OP> Pipeline for ScanRanges<'_, P, ID, OP>
where
    T: Clone + Send,
    P: Pipeline<Yielded = T>,
    ID: Fn() -> T + Sync,
    OP: Fn(&T, &T) -> T + Sync,
{
    type Yielded = T;

    #[inline]
    fn exact_len(&self) -> Option<usize> {
        self.base.exact_len()
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<T>>(self, call: CallSite<H>, inner: C) -> C::Output {
        let (output, ranges) = self.base.drive(call, Layer { identity: self.identity, op: self.op, inner });
        *self.ranges = Some(ranges);
        output
    }
}

struct Layer<'a, ID, OP, C> {
    identity: &'a ID,
    op: &'a OP,
    inner: C,
}

impl<T, ID, OP, C> Consumer<T> for Layer<'_, ID, OP, C>
where
    T: Clone + Send,
    ID: Fn() -> T + Sync,
    OP: Fn(&T, &T) -> T + Sync,
    C: Consumer<T>,
{
    type Local = C::Local;
    type Acc = (C::Acc, Scanned<T>);
    type Output = (C::Output, PerRange<Scanned<T>>);

    #[inline]
    fn start(&self, index: usize) -> Self::Acc {
        (self.inner.start(index), Scanned { len: 0, total: (self.identity)() })
    }

    #[inline]
    fn feed(
        &self,
        local: &mut C::Local,
        (acc, mut range): Self::Acc,
        items: impl Iterator<Item = T>,
    ) -> Self::Acc {
        let step = |item| {
            range = Scanned { len: range.len + 1, total: (self.op)(&range.total, &item) };
            range.total.clone()
        };
        (self.inner.feed(local, acc, items.map(step)), range)
    }

    #[inline]
    fn finish(&self, local: &mut C::Local, (acc, range): Self::Acc) -> Self::Output {
        (self.inner.finish(local, acc), PerRange::one(range))
    }

    fn merge(&self, (left, mut ranges): Self::Output, (right, later): Self::Output) -> Self::Output {
        ranges.append(later);
        (self.inner.merge(left, right), ranges)
    }
}
