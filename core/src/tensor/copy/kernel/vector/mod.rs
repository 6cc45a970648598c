//! Kernels over a [`Vector`]. Each is a [`Kernel`] for the strides that [`Kernels::choose`] asks of it.
//!
//! Every function here is inlined into one that enables the instruction set. A closure would be compiled without
//! that set, so none is used.

pub(super) mod channels;
mod register;
pub(super) mod rows;
pub(super) mod transpose;

use self::register::LANE;
pub(super) use self::register::{Shuffle, Vector};
use super::{Block, Kernel, Kind};

/// One instruction set's kernels.
pub(super) struct Kernels {
    pub(super) long_rows: Kernel,
    /// This and the next two are indexed by the logarithm of the width.
    pub(super) gathers: [Kernel; 5],
    pub(super) transposes: [Kernel; 5],
    pub(super) staged_transposes: [Kernel; 5],
    /// This and the next are indexed by the number of channels, less 2.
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
            // SAFETY: the caller meets the contract of a `Kernel`, and this one is chosen only on a processor
            // that has the instructions.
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
