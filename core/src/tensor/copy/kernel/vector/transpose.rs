//! The general transpose: the source is dense along the outer axis, and the destination along the inner.
//!
//! The kernel goes in strips that are one of the destination's cache lines wide. Each line is then written at
//! once and in full, while the source is read as a few sequential streams. This is faster than square blocks or a
//! staging buffer, both in and out of cache, unless the destination's rows conflict in the cache.

use core::mem::MaybeUninit;

use super::super::block::{Block, LINE, STRIP_HEIGHT};
use super::super::portable;
use super::register::{LANE, Vector};

/// Aligning the strips to cache lines adds one strip, which pays if there are at least this many.
const LEAST_ALIGNED: usize = 8;
/// The rows of the staging buffer. Whole tiles of any width must fill it, and a strip must be at least as high.
const STAGED_ROWS: usize = LANE;
const _: () = assert!(STAGED_ROWS <= STRIP_HEIGHT);

/// A staging buffer for two cache lines of each of some destination rows.
#[repr(C, align(64))]
struct Stage([[u8; 2 * LINE]; STAGED_ROWS]);

/// Whether the destination's rows conflict in the cache so much that a staging buffer pays.
#[inline]
pub(super) fn rows_collide(block: &Block) -> bool {
    let pitch = block.outer.to.unsigned_abs();
    if block.may_stream && pitch.is_multiple_of(LINE) {
        // Lone lines that are a multiple of 512 apart stream at half speed. At any long pitch, a tile of single
        // bytes leaves too many lines half written.
        pitch.is_multiple_of(512) || (block.width == 1 && pitch > 512)
    } else {
        // Their lines share one set of the first cache, and a tile of narrow elements has many rows.
        pitch.is_multiple_of(4096) && block.width <= 4
    }
}

#[inline(always)]
pub(in super::super) unsafe fn in_strips<V: Vector, const W: usize, const STAGED: bool>(block: &Block) {
    let block = Block { width: W, ..*block };
    let (inner, outer, across, down) = (block.inner.len, block.outer.len, V::BYTES / W, LANE / W);
    if inner < across || outer < down {
        // SAFETY: the caller guarantees access to the block, and this kernel takes any strides.
        return unsafe { portable::in_strips(&block) };
    }
    let rows_align = block.outer.to.unsigned_abs().is_multiple_of(LINE);
    let head =
        block.steps_to_line().filter(|&head| rows_align && (head == 0 || inner * W >= LEAST_ALIGNED * LINE));
    let line_streams = block.may_stream && head.is_some();
    let mut top = 0;
    while top < outer {
        // The last strips also take any rows that are too few for strips of their own.
        let bottom = if outer - top < STRIP_HEIGHT + STAGED_ROWS { outer } else { top + STRIP_HEIGHT };
        // A short strip at either end is widened to whole vectors, over its neighbour. That may be streamed, so
        // both ends go first.
        let first = head.unwrap_or(0);
        let lines = (inner - first) / (LINE / W);
        let tail = (inner - first - lines * (LINE / W)).div_ceil(across);
        let pairs = if STAGED && outer >= STAGED_ROWS { lines / 2 } else { 0 };
        let singles = lines - 2 * pairs;
        for strip in 0..singles + 3 {
            let (left, vectors, streams) = match strip {
                0 => (0, first.div_ceil(across), false),
                1 => (inner - across, tail.min(1), false),
                2 => (first + lines * (LINE / W), tail.saturating_sub(1), false),
                _ => (first + (strip - 3) * (LINE / W), LINE / V::BYTES, line_streams),
            };
            if vectors > 0 {
                // SAFETY: the strip is within the block, and is aligned if it streams.
                unsafe { copy_strip::<V, W>(&block.part(left..left, top..bottom), vectors, streams) };
            }
        }
        for pair in 0..pairs {
            let left = first + (singles + 2 * pair) * (LINE / W);
            // SAFETY: as above; no strip is shorter than the staging buffer.
            unsafe { copy_strip_staged::<V, W>(&block.part(left..left, top..bottom), line_streams) };
        }
        top = bottom;
    }
}

/// Covers `len` rows, `side` at a time, as two triples of (first row, count, whether it streams). An incomplete last
/// group is moved up, over the one before. So it is not streamed, and goes first.
#[inline(always)]
fn groups(len: usize, side: usize, streams: bool) -> [(usize, usize, bool); 2] {
    [(len - side, (len % side).min(1), false), (0, len / side, streams)]
}

/// Copies a strip that is `vectors` wide, and at least a lane's elements long.
#[inline(always)]
unsafe fn copy_strip<V: Vector, const W: usize>(strip: &Block, vectors: usize, streams: bool) {
    let (len, down) = (strip.outer.len, LANE / W);
    let (from_stride, to_stride) = (strip.inner.from, strip.outer.to);
    let across = V::BYTES / W;
    for (top, tiles, streams) in groups(len, down, streams) {
        let (mut from, mut to) = strip.at(0, top);
        for _ in 0..tiles {
            for vector in 0..LINE / V::BYTES {
                if vector < vectors {
                    // SAFETY: the tile is within the strip.
                    unsafe {
                        let from = from.offset((vector * across) as isize * from_stride);
                        tile::<V, W>(from, from_stride, to.add(vector * V::BYTES), to_stride, streams);
                    }
                }
            }
            (from, to) = (from.wrapping_add(LANE), to.wrapping_offset(to_stride.wrapping_mul(down as isize)));
        }
    }
}

/// Copies a strip that is two lines wide, and at least `STAGED_ROWS` long. By way of the stage, each row's two
/// lines are written in one go, before other rows can push them out.
#[inline(always)]
unsafe fn copy_strip_staged<V: Vector, const W: usize>(strip: &Block, streams: bool) {
    const PITCH: usize = 2 * LINE;
    let mut stage = MaybeUninit::<Stage>::uninit();
    let stage = stage.as_mut_ptr().cast::<u8>();
    let (len, from_stride, to_stride) = (strip.outer.len, strip.inner.from, strip.outer.to);
    let (across, down) = (V::BYTES / W, LANE / W);
    for (top, stages, streams) in groups(len, STAGED_ROWS, streams) {
        for number in 0..stages {
            let (from, to) = strip.at(0, top + number * STAGED_ROWS);
            // SAFETY: these rows are within the strip, and start on lines if it streams. The tiles fill the stage
            // before it is read.
            unsafe {
                for vector in 0..PITCH / V::BYTES {
                    let from = from.offset((vector * across) as isize * from_stride);
                    for square in 0..STAGED_ROWS / down {
                        let to = stage.add(square * down * PITCH + vector * V::BYTES);
                        tile::<V, W>(from.add(square * LANE), from_stride, to, PITCH as isize, false);
                    }
                }
                for row in 0..STAGED_ROWS {
                    let (from, to) = (stage.add(row * PITCH), to.offset(row as isize * to_stride));
                    for vector in 0..PITCH / V::BYTES {
                        V::load(from.add(vector * V::BYTES)).put(to.add(vector * V::BYTES), streams);
                    }
                }
            }
        }
    }
}

/// Transposes one square for each lane. Zipping row `k` with row `k + n / 2` rotates the bits of (row, column) by
/// one, so `log n` rounds swap the two.
#[inline(always)]
unsafe fn tile<V: Vector, const W: usize>(
    from: *const u8,
    from_stride: isize,
    to: *mut u8,
    to_stride: isize,
    streams: bool,
) {
    let side = LANE / W;
    // SAFETY: the caller has a vector's elements of source rows, and `side` destination rows.
    unsafe {
        let mut rows = [V::zero(); LANE];
        for (number, row) in rows[..side].iter_mut().enumerate() {
            *row = V::load_lanes(
                from.offset(number as isize * from_stride),
                from_stride.wrapping_mul(side as isize),
            );
        }
        for _ in 0..side.ilog2() {
            let before = rows;
            for pair in 0..side / 2 {
                (rows[2 * pair], rows[2 * pair + 1]) = before[pair].zip::<W>(before[pair + side / 2]);
            }
        }
        if streams {
            for (number, row) in rows[..side].iter().enumerate() {
                row.stream(to.offset(number as isize * to_stride));
            }
        } else {
            for (number, row) in rows[..side].iter().enumerate() {
                row.store(to.offset(number as isize * to_stride));
            }
        }
    }
}
