//! The loops that move bytes.
//!
//! `portable` can copy anything. `vector` has faster kernels for some strides, written once over the few
//! operations that `avx2` and `neon` supply.
//!
//! Kernels are generic or `#[inline]`, and so is all that names them. Only a crate that copies then compiles them.

mod block;
mod portable;
#[cfg(test)]
mod tests;

cfg_select! {
    all(target_arch = "x86_64", target_feature = "sse2") => {
        #[macro_use]
        mod vector;
        mod avx2;
        use self::avx2 as native;
    }
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little") => {
        #[macro_use]
        mod vector;
        mod neon;
        use self::neon as native;
    }
    _ => {
        mod native {
            pub(super) fn choose(_: super::Kind, _: &super::Block) -> Option<super::Kernel> {
                None
            }

            pub(in crate::tensor) fn end_streaming() {}
        }
    }
}

pub(super) use self::block::{Block, Kernel, LINE, STRIP_HEIGHT};
pub(super) use self::native::end_streaming;
pub(super) use self::portable::aligned_words;
use super::Kind;

/// A block of at most this many moves takes the simplest kernel, since a faster one would not repay its set-up.
const FEW: usize = 32;

/// The kernel for blocks like this one, or parts of them.
#[inline]
pub(super) fn choose(kind: Kind, block: &Block) -> Kernel {
    if block.inner.len * block.outer.len <= FEW && !matches!(kind, Kind::Memcpy | Kind::LongRows) {
        return portable::moves(block.width);
    }
    native::choose(kind, block).unwrap_or_else(|| portable::choose(kind, block))
}
