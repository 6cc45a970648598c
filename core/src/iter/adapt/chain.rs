//! `chain`: one chain's items, then another's.

use core::ops::Range;

use super::{Discard, Halt, linked};
use crate::iter::source::ArrayIntoIter;
use crate::iter::{CallSite, Consumer, Flow, Indexed, Options, Pipeline, PoolLocator, Sharing};
use crate::raw::{after_dropping, join};

/// A parallel iterator over the items of two others, in turn.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Chain<A, B> {
    a: A,
    b: B,
}

impl<A, B> Chain<A, B> {
    #[doc(hidden)]
    #[inline]
    pub fn new(a: A, b: B) -> Self {
        Self { a, b }
    }
}

// SAFETY: with a length, each side has one and keeps its contract, and the second's indices follow the first's.
unsafe impl<A: Pipeline, B: Pipeline<Yielded = A::Yielded>> Pipeline for Chain<A, B> {
    type Yielded = A::Yielded;

    #[inline]
    fn exact_len(&self) -> Option<usize> {
        self.a.exact_len()?.checked_add(self.b.exact_len()?)
    }

    /// As two loops, so that each is as tight as it would be alone.
    fn drive<H: PoolLocator, C: Consumer<A::Yielded>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        let (Self { a, b }, inner) = (self, &consumer);
        let (offset, halt_a, halt_b) = (a.exact_len().unwrap_or(0), &Halt::new(), &Halt::new());
        let run_a = || a.drive(call, linked(inner, 0, halt_a));
        let run_b = || b.drive(call, linked(inner, offset, halt_b));
        let side_a = || halt_b.unless(run_a, |output| inner.verdict(output) == Flow::Continue);
        let side_b = || {
            (!halt_b.is_called()).then(|| halt_a.unless(run_b, |output| inner.verdict(output) != Flow::Stop))
        };
        let (first, second) = if C::CLONES {
            let share = |sharing: Sharing, op: &mut dyn FnMut()| inner.while_shared(sharing.nested(), op);
            join_as_loop(call, share, side_a, side_b)
        } else {
            join(call, side_a, side_b)
        };
        let output = match second {
            Some(second) => inner.merge(first, second),
            None => first,
        };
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
    /// The parts of `positions` on each side, in that side's own terms.
    #[inline]
    fn split(&self, positions: Range<usize>) -> (Range<usize>, Range<usize>) {
        let (Range { start, end }, seam) = (positions, self.a.span());
        (start.min(seam)..end.min(seam), start.saturating_sub(seam)..end.saturating_sub(seam))
    }
}

// SAFETY: each position is one of one side's.
unsafe impl<A: Indexed, B: Indexed<Yielded = A::Yielded>> Indexed for Chain<A, B> {
    type Local = (A::Local, B::Local);
    type Window = (A::Window, B::Window);
    share_with!(a: A, b: B);

    #[inline]
    fn span(&self) -> usize {
        self.a
            .span()
            .checked_add(self.b.span())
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
            let all_of_a = Discard(&self.a, 0..self.a.span());
            self.b.release();
            core::mem::forget(all_of_a);
        }
    }

    #[inline(always)]
    unsafe fn with_window<R>(&self, positions: Range<usize>, visit: impl FnOnce(Self::Window) -> R) -> R {
        let (in_a, in_b) = self.split(positions);
        // SAFETY: the caller's duty covers both parts.
        unsafe { self.a.with_window(in_a, |a| self.b.with_window(in_b, |b| visit((a, b)))) }
    }

    #[inline(always)]
    unsafe fn get(&self, (a, b): Self::Window, local: &mut Self::Local, position: usize) -> A::Yielded {
        // SAFETY: the caller's duty covers the position on its side.
        unsafe {
            match position.checked_sub(self.a.span()) {
                None => self.a.get(a, &mut local.0, position),
                Some(position) => self.b.get(b, &mut local.1, position),
            }
        }
    }

    #[inline]
    unsafe fn discard(&self, positions: Range<usize>) {
        let (in_a, in_b) = self.split(positions);
        let _b = Discard(&self.b, in_b);
        // SAFETY: the caller's duty covers both parts.
        unsafe { self.a.discard(in_a) }
    }
}
