//! Collects items without indices: each range into a vector of its own, called a segment, and those into one.

use alloc::vec::Vec;
use core::mem::{self, MaybeUninit};
use core::slice;

use super::ForEach;
use crate::iter::adapt::zip;
use crate::iter::source::{IterMut, chunks_mut};
use crate::iter::{CallSite, Consumer, Options, Pipeline, PoolLocator, label};

/// A list of values, one for each range. The first is kept apart, so that a loop of one range allocates no list.
pub(super) struct PerRange<T> {
    pub(super) first: T,
    pub(super) rest: Vec<T>,
}

impl<T> PerRange<T> {
    #[inline]
    pub(super) fn one(first: T) -> Self {
        Self { first, rest: Vec::new() }
    }

    #[inline]
    fn last_mut(&mut self) -> &mut T {
        self.rest.last_mut().unwrap_or(&mut self.first)
    }

    pub(super) fn append(&mut self, mut later: Self) {
        self.rest.push(later.first);
        self.rest.append(&mut later.rest);
    }
}

/// Moving this much takes some microseconds, and is the unit in which threads share the moving.
const BLOCK_BYTES: usize = 32 << 10;

impl<T: Send> PerRange<Vec<T>> {
    /// The first segment of `later` replaces an empty one before it, or joins that one at once if it is short.
    #[inline(never)]
    fn concatenate(mut self, mut later: Self) -> Self {
        let last = self.last_mut();
        if last.is_empty() {
            *last = later.first;
        } else if size_of_val(&later.first[..]) < BLOCK_BYTES / 8 {
            last.append(&mut later.first);
        } else {
            self.rest.push(later.first);
        }
        self.rest.append(&mut later.rest);
        self
    }

    #[inline]
    pub(super) fn append_to<H: PoolLocator>(mut self, vec: &mut Vec<T>, call: CallSite<H>) {
        let is_new = vec.capacity() == 0;
        if is_new {
            mem::swap(vec, &mut self.first);
        }
        if self.rest.is_empty() {
            return vec.append(&mut self.first);
        }
        let rest: usize = self.rest.iter().map(Vec::len).sum();
        // Doubling pays only for a vector that is extended again and again.
        if is_new {
            vec.reserve_exact(rest);
        } else {
            vec.reserve(self.first.len() + rest);
        }
        vec.append(&mut self.first);
        if rest * size_of::<T>() < 4 * BLOCK_BYTES {
            self.rest.iter_mut().for_each(|segment| vec.append(segment));
        } else {
            move_in_parallel(&mut self.rest, vec, rest, call);
        }
    }
}

/// Empties the `segments`, which hold `len` items, into the spare capacity of `vec`.
fn move_in_parallel<T: Send, H: PoolLocator>(
    segments: &mut [Vec<T>],
    vec: &mut Vec<T>,
    len: usize,
    call: CallSite<H>,
) {
    let at = |site| call.without_options().with(Options { site: Some(site), ..Options::NONE });
    let mut room = &mut vec.spare_capacity_mut()[..len];
    let mut moves: Vec<_> = (segments.iter_mut())
        .map(|segment| {
            let len = segment.len();
            // SAFETY: the segment gives up its items, and keeps their memory until this function has returned.
            let from: &mut [MaybeUninit<T>] = unsafe {
                segment.set_len(0);
                slice::from_raw_parts_mut(segment.as_mut_ptr().cast(), len)
            };
            (from, room.split_off_mut(..len).expect("there is room for every segment"))
        })
        .collect();
    let block = BLOCK_BYTES.div_ceil(size_of::<T>().max(1));
    let move_block = |(from, to): (&mut [MaybeUninit<T>], &mut [MaybeUninit<T>])| {
        // SAFETY: the two blocks are equally long, and in different vectors.
        unsafe { to.as_mut_ptr().copy_from_nonoverlapping(from.as_ptr(), from.len()) }
    };
    let move_segment = |(from, to): &mut (&mut [_], &mut [_])| {
        let blocks = zip(chunks_mut::<_, false>(from, block), chunks_mut::<_, false>(to, block));
        blocks.drive(at(&label::MOVE_ITEMS), ForEach(move_block));
    };
    IterMut::from(&mut moves[..]).drive(at(&label::CONCATENATE), ForEach(move_segment));
    // SAFETY: the segments have filled the room.
    unsafe { vec.set_len(vec.len() + len) };
}

pub(super) struct InSegments;

impl<T: Send> Consumer<T> for InSegments {
    type Local = ();
    type Acc = Vec<T>;
    type Output = PerRange<Vec<T>>;
    const RESUMES: bool = true;

    #[inline]
    fn start(&self, _: usize) -> Vec<T> {
        Vec::new()
    }

    #[inline]
    fn resume(&self, earlier: &mut Self::Output, _: usize) -> Vec<T> {
        mem::take(earlier.last_mut())
    }

    #[inline]
    fn feed(&self, (): &mut (), mut segment: Vec<T>, items: impl Iterator<Item = T>) -> Vec<T> {
        segment.reserve(items.size_hint().0);
        items.for_each(|item| segment.push(item));
        segment
    }

    #[inline]
    fn finish(&self, (): &mut (), segment: Vec<T>) -> Self::Output {
        PerRange::one(segment)
    }

    /// `left` is empty for nearly every inner loop, which has resumed its one segment.
    #[inline]
    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output {
        if left.first.capacity() == 0 && left.rest.capacity() == 0 { right } else { left.concatenate(right) }
    }
}
