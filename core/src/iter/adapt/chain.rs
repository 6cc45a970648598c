//! `chain`: one chain's items, then another's.

use core::ops::Range;

use super::{Discard, Halt, linked};
use crate::iter::{CallSite, Consumer, Flow, Indexed, Options, Pipeline, PoolLocator};
use crate::raw::after_dropping;
use crate::raw::join;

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
        let (first, second) = join(
            call,
            || halt_b.unless(run_a, |output| inner.verdict(output) == Flow::Continue),
            || {
                (!halt_b.is_called())
                    .then(|| halt_a.unless(run_b, |output| inner.verdict(output) != Flow::Stop))
            },
        );
        let output = match second {
            Some(second) => inner.merge(first, second),
            None => first,
        };
        after_dropping(consumer, output)
    }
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
