//! Kernels over a [`Vector`]. Each is a [`Kernel`] for the strides that [`Kernels::choose`] asks of it.
//!
//! All is inlined into functions that enable the instructions, and so uses no closures, which would not have them.

pub(super) mod channels;
pub(super) mod rows;
pub(super) mod transpose;

use super::{Block, Kernel, Kind};

/// The bytes in a lane.
const LANE: usize = 16;

/// For each byte of a lane, which byte to put there; [`ZERO`] for none.
pub(super) type Shuffle = [u8; LANE];
const ZERO: u8 = 0x80;

/// A register of one or more lanes. Only loads and stores cross lanes.
///
/// Each method requires that the processor has the instructions, and that the bytes it names can be accessed.
/// They need no alignment unless it says so.
pub(super) trait Vector: Copy {
    const BYTES: usize;

    unsafe fn zero() -> Self;
    unsafe fn load(from: *const u8) -> Self;
    /// Loads each lane from `stride` bytes after the last.
    unsafe fn load_lanes(from: *const u8, stride: isize) -> Self;
    /// Loads each element of `W` bytes from `stride` bytes after the last.
    unsafe fn gather<const W: usize>(from: *const u8, stride: isize) -> Self;
    unsafe fn store(self, to: *mut u8);
    unsafe fn store_lanes(self, to: *mut u8, stride: isize);
    /// Stores at a multiple of `BYTES`, bypassing the cache if that helps. See `Block::may_stream`.
    unsafe fn stream(self, to: *mut u8);
    /// Alternates the elements of `W` bytes, below 16, of two vectors: those of the lanes' low halves, then high.
    unsafe fn zip<const W: usize>(self, other: Self) -> (Self, Self);
    /// Shuffles each lane, and adds the result to `others` by bitwise or.
    unsafe fn shuffle_into(self, shuffle: &Shuffle, others: Self) -> Self;

    #[inline(always)]
    unsafe fn put(self, to: *mut u8, streams: bool) {
        // SAFETY: the caller's duty.
        unsafe { if streams { self.stream(to) } else { self.store(to) } }
    }
}

/// One instruction set's kernels.
pub(super) struct Kernels {
    pub(super) long_rows: Kernel,
    /// By the logarithm of the width, as are the next.
    pub(super) gathers: [Kernel; 5],
    pub(super) transposes: [Kernel; 5],
    pub(super) staged_transposes: [Kernel; 5],
    /// By the number of channels, from 2, as are the next.
    pub(super) splits: [Kernel; 3],
    pub(super) joins: [Kernel; 3],
}

/// The [`Kernels`] for a vector type, each with the given attribute.
macro_rules! kernels {
    (#[$enable:meta] $vector:ty) => {{
        use super::vector::{Kernels, channels, rows, transpose};
        kernels!(@each #[$enable] long_rows<N> = rows::long::<$vector>);
        kernels!(@each #[$enable] gather<N> = rows::gather::<$vector, N>);
        kernels!(@each #[$enable] transpose<N> = transpose::in_strips::<$vector, N, false>);
        kernels!(@each #[$enable] staged<N> = transpose::in_strips::<$vector, N, true>);
        kernels!(@each #[$enable] split<N> = channels::split::<$vector, N>);
        kernels!(@each #[$enable] join<N> = channels::join::<$vector, N>);
        Kernels {
            long_rows: long_rows::<1>,
            gathers: [gather::<1>, gather::<2>, gather::<4>, gather::<8>, gather::<16>],
            transposes: [transpose::<1>, transpose::<2>, transpose::<4>, transpose::<8>, transpose::<16>],
            staged_transposes: [staged::<1>, staged::<2>, staged::<4>, staged::<8>, staged::<16>],
            splits: [split::<2>, split::<3>, split::<4>],
            joins: [join::<2>, join::<3>, join::<4>],
        }
    }};
    (@each #[$enable:meta] $name:ident <$number:ident> = $generic:expr) => {
        #[$enable]
        unsafe fn $name<const $number: usize>(block: &Block) {
            // SAFETY: the caller's duty is the same, and includes having the instructions.
            unsafe { $generic(block) }
        }
    };
}

impl Kernels {
    /// A kernel for blocks with these strides, if one beats the portable ones. None scatters: neither AVX2 nor
    /// NEON has such a store, and a wider one would touch the padding.
    #[inline]
    pub(super) fn choose(&self, kind: Kind, block: &Block) -> Option<Kernel> {
        let Block { width, inner, outer, .. } = *block;
        if !width.is_power_of_two() || width > LANE || inner.to != width as isize {
            return None;
        }
        let (by_width, step) = (width.ilog2() as usize, width as isize);
        let interleaves =
            |channels, stride| (2..=4).contains(&channels) && stride == channels as isize * step;
        match kind {
            Kind::Memcpy if !block.may_stream => None,
            Kind::Memcpy | Kind::LongRows => Some(self.long_rows),
            Kind::Elements if inner.len * width >= 4 * LANE => Some(self.gathers[by_width]),
            Kind::Transpose(_) if outer.from != step => None,
            Kind::Transpose(_) if interleaves(outer.len, inner.from) => Some(self.splits[outer.len - 2]),
            Kind::Transpose(_) if interleaves(inner.len, outer.to) => Some(self.joins[inner.len - 2]),
            Kind::Transpose(_) if transpose::rows_collide(block) => Some(self.staged_transposes[by_width]),
            Kind::Transpose(_) => Some(self.transposes[by_width]),
            Kind::Elements | Kind::ShortRows => None,
        }
    }
}
