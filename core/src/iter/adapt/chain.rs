//! `chain`: one chain's items, then another's.

use core::ops::Range;

use crate::iter::drive::Discard;
use crate::iter::layer::{Link, StopIndex, linked};
use crate::iter::source::ArrayIntoIter;
use crate::iter::{CallSite, Consumer, Indexed, Options, Pipeline, PoolLocator, Sharing};
use crate::raw::{after_dropping, in_pool, join};

/// A parallel iterator over the items of two others, in turn.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Chain<A, B> {
    a: A,
    b: B,
}

/// The items of `a`, and then those of `b`.
#[inline]
pub fn chain<A, B>(a: A, b: B) -> Chain<A, B> {
    Chain { a, b }
}

// SAFETY: with a length, each side has one and keeps its contract, and the second's indices follow the first's.
unsafe impl<A: Pipeline, B: Pipeline<Yielded = A::Yielded>> Pipeline for Chain<A, B> {
    type Yielded = A::Yielded;

    #[inline]
    fn exact_len(&self) -> Option<usize> {
        self.a.exact_len()?.checked_add(self.b.exact_len()?)
    }

    /// Runs the sides as two loops, so that each is as tight as it would be alone.
    fn drive<H: PoolLocator, C: Consumer<A::Yielded>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        let (Self { a, b }, inner) = (self, &consumer);
        // Without a length the indices only tell the order of ranges, so each side may have half of them.
        let (seam, stop) = (a.exact_len().unwrap_or(usize::MAX / 2), &StopIndex::new());
        let link_a = Link { stop, place: 0, first: 0, last: seam.min(StopIndex::LAST) };
        let link_b = Link { stop, place: 1, first: seam, last: StopIndex::LAST };
        let flow = |output: &C::Output| inner.flow_after(output);
        let side_a = || stop.run(link_a.place, || a.drive(call, linked(inner, link_a)), flow);
        let side_b = || {
            (!link_b.is_stopped())
                .then(|| stop.run(link_b.place, || b.drive(call, linked(inner, link_b)), flow))
        };
        let output = in_pool(call.pool, || {
            // After an empty side the second starts at index 0 too. They then run in order, as a `fold` makes an item even
            // of an empty side.
            let (first, second) = if seam == 0 {
                (side_a(), side_b())
            } else if C::CLONES {
                let share = |sharing: Sharing, op: &mut dyn FnMut()| inner.while_shared(sharing.nested(), op);
                join_as_loop(call, share, side_a, side_b)
            } else {
                join(call, side_a, side_b)
            };
            match second {
                Some(second) => inner.merge(first, second),
                None => first,
            }
        });
        after_dropping(consumer, output)
    }
}

/// Like `join`, but calls `share` round the part that other threads may help with. A loop says when it is about to be
/// shared and a `join` does not, so this spares a tiny chain the clones for threads that never come.
fn join_as_loop<RA: Send, RB: Send>(
    call: CallSite<impl PoolLocator>,
    share: impl Fn(Sharing, &mut dyn FnMut()) + Sync,
    a: impl FnOnce() -> RA + Send,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    let (mut a, mut b, mut first, mut second) = (Some(a), Some(b), None, None);
    let sides: [Side<'_>; 2] =
        [&mut || first = a.take().map(|a| a()), &mut || second = b.take().map(|b| b())];
    ArrayIntoIter::from(sides).drive(call.without_options(), CallSides(share));
    first.zip(second).expect("both sides have run")
}

type Side<'a> = &'a mut (dyn FnMut() + Send);

/// Calls each item. The field is its `while_shared`.
struct CallSides<F>(F);

impl<'a, F: Fn(Sharing, &mut dyn FnMut()) + Sync> Consumer<Side<'a>> for CallSides<F> {
    type Local = ();
    type Acc = ();
    type Output = ();
    const MERGES: bool = false;
    const CLONES: bool = true;

    fn while_shared(&self, sharing: Sharing, op: &mut dyn FnMut()) {
        (self.0)(sharing, op);
    }

    fn start(&self, _: usize) {}

    fn feed(&self, (): &mut (), (): (), sides: impl Iterator<Item = Side<'a>>) {
        sides.for_each(|side| side());
    }

    fn finish(&self, (): &mut (), (): ()) {}

    fn merge(&self, (): (), (): ()) {}
}

impl<A: Indexed, B: Indexed> Chain<A, B> {
    /// The parts of `indices` on each side, in that side's own terms.
    #[inline]
    fn split(&self, indices: Range<usize>) -> (Range<usize>, Range<usize>) {
        let (Range { start, end }, seam) = (indices, self.a.index_count());
        (start.min(seam)..end.min(seam), start.saturating_sub(seam)..end.saturating_sub(seam))
    }
}

// SAFETY: each index is one of one side's.
unsafe impl<A: Indexed, B: Indexed<Yielded = A::Yielded>> Indexed for Chain<A, B> {
    type Local = (A::Local, B::Local);
    type ChunkPtr = (A::ChunkPtr, B::ChunkPtr);
    share_with!(a: A, b: B);

    #[inline]
    fn index_count(&self) -> usize {
        self.a
            .index_count()
            .checked_add(self.b.index_count())
            .expect("a chain of over `usize::MAX` items cannot be indexed")
    }

    #[inline]
    fn options(&self) -> Options {
        self.a.options().and(self.b.options())
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: this is our one release. If the first side's panics, the second still owns its items.
        unsafe {
            self.a.release();
            let all_of_a = Discard(&self.a, 0..self.a.index_count());
            self.b.release();
            core::mem::forget(all_of_a);
        }
    }

    #[inline(always)]
    unsafe fn with_chunk<R>(&self, indices: Range<usize>, visit: impl FnOnce(Self::ChunkPtr) -> R) -> R {
        let (in_a, in_b) = self.split(indices);
        // SAFETY: the indices are unused, and `split` gives each side its own part of them.
        unsafe { self.a.with_chunk(in_a, |a| self.b.with_chunk(in_b, |b| visit((a, b)))) }
    }

    #[inline(always)]
    unsafe fn get(&self, (a, b): Self::ChunkPtr, local: &mut Self::Local, index: usize) -> A::Yielded {
        // SAFETY: the index is unused and in the chunk, and so it is on its own side.
        unsafe {
            match index.checked_sub(self.a.index_count()) {
                None => self.a.get(a, &mut local.0, index),
                Some(index) => self.b.get(b, &mut local.1, index),
            }
        }
    }

    #[inline]
    unsafe fn discard(&self, indices: Range<usize>) {
        let (in_a, in_b) = self.split(indices);
        let _b = Discard(&self.b, in_b);
        // SAFETY: the indices are unused, and `split` gives each side its own part of them.
        unsafe { self.a.discard(in_a) }
    }
}
