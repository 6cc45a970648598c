//! Prefix scan. Each run is scanned by itself as it is collected; then the total of the runs before it is
//! combined into each later run. A loop that ran inline is one run, and so takes one pass.

use alloc::vec::Vec;

use super::segments::PerRun;
use super::{ForEach, extend_vec};
use crate::iter::adapt::labelled;
use crate::iter::source::IterMut;
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator, label};
use crate::raw::after_dropping;
use crate::raw::charge_epilogue;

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
    let (mut scanned, mut runs) = (Vec::new(), None);
    extend_vec(&mut scanned, InRuns { base: items, identity: &identity, op: &op, runs: &mut runs }, call);
    if let Some(runs) = runs.filter(|runs| !runs.rest.is_empty()) {
        charge_epilogue(call.pool, || carry(&mut scanned, runs, &op, call.without_options()));
    }
    after_dropping((identity, op), scanned)
}

#[inline(never)]
fn carry<T, H>(scanned: &mut [T], runs: PerRun<Run<T>>, op: &(impl Fn(&T, &T) -> T + Sync), call: CallSite<H>)
where
    T: Send + Sync,
    H: PoolLocator,
{
    let (mut later, mut before) = (&mut scanned[runs.first.len..], runs.first.total);
    let mut parts = Vec::with_capacity(runs.rest.len());
    for Run { len, total } in runs.rest {
        let next = op(&before, &total);
        parts.push((later.split_off_mut(..len).expect("the runs cover the items"), before));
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

struct Run<T> {
    len: usize,
    total: T,
}

/// Scans each run of `base` by itself, and lists them in `runs`.
struct InRuns<'a, P: Pipeline, ID, OP> {
    base: P,
    identity: &'a ID,
    op: &'a OP,
    runs: &'a mut Option<PerRun<Run<P::Yielded>>>,
}

// SAFETY: the layer passes on one item for each that it gets, and the base's positions.
unsafe impl<T, P, ID, OP> Pipeline for InRuns<'_, P, ID, OP>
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
        let (output, runs) = self.base.drive(call, Layer { identity: self.identity, op: self.op, inner });
        *self.runs = Some(runs);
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
    type Acc = (C::Acc, Run<T>);
    type Output = (C::Output, PerRun<Run<T>>);

    #[inline]
    fn start(&self, position: usize) -> Self::Acc {
        (self.inner.start(position), Run { len: 0, total: (self.identity)() })
    }

    #[inline]
    fn feed(
        &self,
        local: &mut C::Local,
        (acc, mut run): Self::Acc,
        items: impl Iterator<Item = T>,
    ) -> Self::Acc {
        let step = |item| {
            run = Run { len: run.len + 1, total: (self.op)(&run.total, &item) };
            run.total.clone()
        };
        (self.inner.feed(local, acc, items.map(step)), run)
    }

    #[inline]
    fn finish(&self, local: &mut C::Local, (acc, run): Self::Acc) -> Self::Output {
        (self.inner.finish(local, acc), PerRun::one(run))
    }

    fn merge(&self, (left, mut runs): Self::Output, (right, later): Self::Output) -> Self::Output {
        runs.append(later);
        (self.inner.merge(left, right), runs)
    }
}
