//! Kernels that fill dense rows in order.

use core::ptr::copy_nonoverlapping;

use super::super::block::{Block, LINE};
use super::super::portable;
use super::register::{LANE, Shuffle, Vector};

/// The fewest bytes in a row that is streamed. The partly written lines at its ends cannot be, and in a shorter
/// row they cost more than streaming gains.
const LEAST_STREAMED: usize = 8 * LINE;

/// Copies a block whose inner axis is consecutive bytes.
#[inline(always)]
pub(in super::super) unsafe fn long<V: Vector>(block: &Block) {
    let (block, len) = (*block, block.inner.len);
    for outer in 0..block.outer.len {
        let (from, to) = block.at(0, outer);
        // SAFETY: each access is within this row. Streamed ones are of whole lines.
        unsafe {
            if len < 2 * V::BYTES {
                copy_nonoverlapping(from, to, len);
            } else if block.may_stream && len >= LEAST_STREAMED {
                let mut at = to.addr().wrapping_neg() % LINE;
                copy_nonoverlapping(from, to, at);
                while at + LINE <= len {
                    for vector in 0..LINE / V::BYTES {
                        V::load(from.add(at + vector * V::BYTES)).stream(to.add(at + vector * V::BYTES));
                    }
                    at += LINE;
                }
                copy_nonoverlapping(from.add(at), to.add(at), len - at);
            } else {
                // The first and the last move overlap the aligned ones between them.
                V::load(from).store(to);
                let mut at = V::BYTES - to.addr() % V::BYTES;
                while at + 2 * V::BYTES < len {
                    move_pair::<V>(from.add(at), to.add(at));
                    at += 2 * V::BYTES;
                }
                move_pair::<V>(from.add(len - 2 * V::BYTES), to.add(len - 2 * V::BYTES));
            }
        }
    }
}

#[inline(always)]
unsafe fn move_pair<V: Vector>(from: *const u8, to: *mut u8) {
    // SAFETY: the caller has two vectors' bytes on each side.
    unsafe {
        let (first, second) = (V::load(from), V::load(from.add(V::BYTES)));
        first.store(to);
        second.store(to.add(V::BYTES));
    }
}

/// Copies a block whose elements of `W` bytes are dense in the destination.
#[inline(always)]
pub(in super::super) unsafe fn gather<V: Vector, const W: usize>(block: &Block) {
    let (block, len, count) = (Block { width: W, ..*block }, block.inner.len, V::BYTES / W);
    if len < count {
        // SAFETY: the caller guarantees access to the block, and this kernel takes any strides.
        return unsafe { portable::moves(W)(&block) };
    }
    for outer in 0..block.outer.len {
        let row = block.part(0..len, outer..outer + 1);
        let aligned = row.steps_to_line().filter(|_| len * W >= LEAST_STREAMED).map(|steps| steps % count);
        let (head, streams) = (aligned.unwrap_or(0), block.may_stream && aligned.is_some());
        let whole = (len - head) / count;
        // SAFETY: each range is within this row. The ends overlap the middle, which alone is streamed, so
        // they go first.
        unsafe {
            for (first, vectors, streams) in [
                (0, usize::from(head > 0), false),
                (len - count, usize::from(head + whole * count < len), false),
                (head, whole, streams),
            ] {
                let (from, to) = row.at(first, 0);
                gather_vectors::<V, W>(from, row.inner.from, to, vectors, streams);
            }
        }
    }
}

#[inline(always)]
unsafe fn gather_vectors<V: Vector, const W: usize>(
    mut from: *const u8,
    stride: isize,
    to: *mut u8,
    vectors: usize,
    streams: bool,
) {
    for vector in 0..vectors {
        // SAFETY: the caller has this many elements on each side. Running backwards, a lane ends with the first.
        unsafe {
            let elements = if W < LANE && stride == -(W as isize) {
                V::load_lanes(from.sub(LANE - W), -(LANE as isize))
                    .shuffle_into(&const { reversal(W) }, V::zero())
            } else {
                V::gather::<W>(from, stride)
            };
            elements.put(to.add(vector * V::BYTES), streams);
        }
        from = from.wrapping_offset(stride.wrapping_mul((V::BYTES / W) as isize));
    }
}

const fn reversal(width: usize) -> Shuffle {
    let (mut shuffle, mut byte) = ([0; LANE], 0);
    while byte < LANE {
        shuffle[byte] = (byte ^ (LANE - width)) as u8;
        byte += 1;
    }
    shuffle
}
