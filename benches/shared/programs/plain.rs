//! Rayon's spelling for plain iterators.

use std::slice::{Chunks, Iter, IterMut, Windows};

#[inline(always)]
pub fn join<A, B>(a: impl FnOnce() -> A, b: impl FnOnce() -> B) -> (A, B) {
    (a(), b())
}

pub trait Plain<T> {
    fn par_iter(&self) -> Iter<'_, T>;
    fn par_iter_mut(&mut self) -> IterMut<'_, T>;
    fn par_chunks(&self, len: usize) -> Chunks<'_, T>;
    fn par_windows(&self, len: usize) -> Windows<'_, T>;
}

impl<T> Plain<T> for [T] {
    fn par_iter(&self) -> Iter<'_, T> {
        self.iter()
    }

    fn par_iter_mut(&mut self) -> IterMut<'_, T> {
        self.iter_mut()
    }

    fn par_chunks(&self, len: usize) -> Chunks<'_, T> {
        self.chunks(len)
    }

    fn par_windows(&self, len: usize) -> Windows<'_, T> {
        self.windows(len)
    }
}
