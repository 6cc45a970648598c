//! Kernels for any processor. Each has the safety contract of a [`Kernel`].

use core::ptr::copy_nonoverlapping;

use super::block::{Block, Kernel, STRIP_HEIGHT};
use crate::tensor::copy::Kind;

/// On other processors a move of unknown alignment becomes a move for each byte. Those also tend to have too
/// little flash for a kernel of each width.
const HAS_UNALIGNED_MOVES: bool = cfg!(any(
    target_arch = "x86",
    target_arch = "x86_64",
    target_arch = "aarch64",
    target_arch = "wasm32",
    target_arch = "powerpc64",
    target_arch = "s390x",
));

/// An inner loop shorter than this costs more to start than to run.
const SHORT_LOOP: usize = 8;

#[inline]
pub(super) fn choose(kind: Kind, block: &Block) -> Kernel {
    match kind {
        Kind::Memcpy | Kind::LongRows => long_rows,
        Kind::Elements | Kind::ShortRows if block.inner.len >= SHORT_LOOP => moves(block.width),
        _ => in_strips,
    }
}

/// The kernel that runs the two loops in their given order. It takes any strides.
#[inline]
pub(super) fn moves(width: usize) -> Kernel {
    if !HAS_UNALIGNED_MOVES {
        return aligned_words;
    }
    match width {
        1 => fixed::<1, false>,
        2 => fixed::<2, false>,
        3 => fixed::<2, true>,
        4 => fixed::<4, false>,
        5..8 => fixed::<4, true>,
        8 => fixed::<8, false>,
        9..16 => fixed::<8, true>,
        16 => fixed::<16, false>,
        17..=32 => fixed::<16, true>,
        33..=64 => fixed::<32, true>,
        65..=128 => fixed::<64, true>,
        _ => aligned_words,
    }
}

/// Copies a block whose inner axis is consecutive bytes.
#[inline]
unsafe fn long_rows(block: &Block) {
    for outer in 0..block.outer.len {
        let (from, to) = block.at(0, outer);
        // SAFETY: this is a row of the block.
        unsafe { copy_nonoverlapping(from, to, block.inner.len) }
    }
}

/// Moves the first `N` bytes of each row and, if `TWICE`, the last `N`, which may overlap them.
unsafe fn fixed<const N: usize, const TWICE: bool>(block: &Block) {
    let Block { width, inner, outer, .. } = *block;
    for step in 0..outer.len {
        let (mut from, mut to) = block.at(0, step);
        for _ in 0..inner.len {
            // SAFETY: this is a row of the block, of `N` bytes or more.
            unsafe {
                copy_nonoverlapping(from, to, N);
                if TWICE {
                    copy_nonoverlapping(from.add(width - N), to.add(width - N), N);
                }
            }
            (from, to) = (from.wrapping_offset(inner.from), to.wrapping_offset(inner.to));
        }
    }
}

/// One small kernel for all widths: short rows go by the widest unit that their alignment allows.
#[inline]
pub(in crate::tensor) unsafe fn aligned_words(block: &Block) {
    let Block { width, inner, outer, .. } = *block;
    for step in 0..outer.len {
        let (mut from, mut to) = block.at(0, step);
        let misalignment = from.addr() | to.addr() | width | (inner.from | inner.to) as usize;
        for _ in 0..inner.len {
            // SAFETY: this is a row of the block, and each unit is used only where it is aligned.
            unsafe {
                match width {
                    1 => *to = *from,
                    2 if misalignment.is_multiple_of(2) => *to.cast::<u16>() = *from.cast(),
                    4 if misalignment.is_multiple_of(4) => *to.cast::<u32>() = *from.cast(),
                    8 if misalignment.is_multiple_of(4) => *to.cast::<[u32; 2]>() = *from.cast(),
                    _ => copy_nonoverlapping(from, to, width),
                }
            }
            (from, to) = (from.wrapping_offset(inner.from), to.wrapping_offset(inner.to));
        }
    }
}

/// Copies a block with any strides, in strips whose cache lines are used up before they are evicted. If the inner
/// axis is short, the outer one is run innermost.
#[inline]
pub(super) unsafe fn in_strips(block: &Block) {
    let (kernel, inner, outer) = (moves(block.width), block.inner.len, block.outer.len);
    let swaps = inner < SHORT_LOOP && outer > inner;
    let (across, down) =
        if swaps { (inner, STRIP_HEIGHT / 8) } else { (if block.width < 4 { 32 } else { 16 }, STRIP_HEIGHT) };
    let mut top = 0;
    while top < outer {
        let mut left = 0;
        while left < inner {
            let mut strip = block.part(left..inner.min(left + across), top..outer.min(top + down));
            if swaps {
                (strip.inner, strip.outer) = (strip.outer, strip.inner);
            }
            // SAFETY: the strip is a part of the block, and this kernel takes any strides.
            unsafe { kernel(&strip) };
            left += across;
        }
        top += down;
    }
}
