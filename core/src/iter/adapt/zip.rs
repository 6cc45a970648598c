//! `zip`: two chains in step.

use core::mem;
use core::ops::Range;

use super::Discard;
use crate::iter::source::indexed_pipeline;
use crate::iter::{Indexed, Options};

/// A parallel iterator over pairs of items, as long as the shorter of its two sides.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Zip<A, B> {
    a: A,
    b: B,
}

impl<A, B> Zip<A, B> {
    #[doc(hidden)]
    #[inline]
    pub fn new(a: A, b: B) -> Self {
        Self { a, b }
    }
}

indexed_pipeline!([A: Indexed, B: Indexed] Zip<A, B> => (A::Yielded, B::Yielded));

// SAFETY: each position is the same one on both sides, and is used up on both or on neither.
unsafe impl<A: Indexed, B: Indexed> Indexed for Zip<A, B> {
    type Local = (A::Local, B::Local);
    type Window = (A::Window, B::Window);
    share_with!(a: A, b: B);

    #[inline]
    fn span(&self) -> usize {
        self.a.span().min(self.b.span())
    }

    #[inline]
    fn options(&self) -> Options {
        self.a.options().and(self.b.options())
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: this is our one release. No position of ours reaches the longer side's tail.
        unsafe {
            self.a.release();
            let all_of_a = Discard(&self.a, 0..self.a.span());
            self.b.release();
            mem::forget(all_of_a);
            let unless_a_drop_panics = Discard(&*self, 0..self.span());
            drop((
                Discard(&self.a, self.span()..self.a.span()),
                Discard(&self.b, self.span()..self.b.span()),
            ));
            mem::forget(unless_a_drop_panics);
        }
    }

    #[inline(always)]
    unsafe fn with_window<R>(&self, positions: Range<usize>, visit: impl FnOnce(Self::Window) -> R) -> R {
        // SAFETY: the caller's duty covers both sides.
        unsafe { self.a.with_window(positions.clone(), |a| self.b.with_window(positions, |b| visit((a, b)))) }
    }

    #[inline(always)]
    unsafe fn get(&self, (a, b): Self::Window, local: &mut Self::Local, position: usize) -> Self::Yielded {
        let unless_a_panics = Discard(&self.b, position..position + 1);
        // SAFETY: the caller's duty covers both sides.
        unsafe {
            let a = self.a.get(a, &mut local.0, position);
            mem::forget(unless_a_panics);
            (a, self.b.get(b, &mut local.1, position))
        }
    }

    #[inline]
    unsafe fn discard(&self, positions: Range<usize>) {
        let _b = Discard(&self.b, positions.clone());
        // SAFETY: the caller's duty covers both sides.
        unsafe { self.a.discard(positions) }
    }
}
