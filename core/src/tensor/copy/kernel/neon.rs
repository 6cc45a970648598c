//! The vector kernels on 64-bit Arm.

use core::arch::aarch64::*;
use core::mem::transmute;

use super::block::{Block, Kernel};
use super::vector::{Kernels, Shuffle, Vector};
use crate::tensor::copy::Kind;

const KERNELS: Kernels = kernels!(
    #[target_feature(enable = "neon")]
    uint8x16_t
);

#[inline]
pub(super) fn choose(kind: Kind, block: &Block) -> Option<Kernel> {
    KERNELS.choose(kind, block)
}

/// Nothing is streamed: these processors notice by themselves when whole lines are overwritten.
#[inline]
pub(in crate::tensor) fn end_streaming() {}

/// Fills a vector with the elements of these numbers.
macro_rules! gathered {
    ($splat:ident, $set:ident, $to_bytes:path, $element:ty, $from:ident, $stride:ident, $($number:literal)*) => {{
        let mut vector = $splat($from.cast::<$element>().read_unaligned());
        $(vector = $set::<$number>($from.offset($number * $stride).cast::<$element>().read_unaligned(), vector);)*
        $to_bytes(vector)
    }};
}

/// Both halves of a zip, seen as vectors of another element.
macro_rules! zipped {
    ($low:ident, $high:ident, $as:ty, $first:ident, $second:ident) => {{
        let [first, second] = transmute::<[Self; 2], [$as; 2]>([$first, $second]);
        transmute::<[$as; 2], [Self; 2]>([$low(first, second), $high(first, second)]).into()
    }};
}

#[expect(
    unsafe_op_in_unsafe_fn,
    reason = "each method is the instructions that the trait's contract describes"
)]
impl Vector for uint8x16_t {
    const BYTES: usize = 16;

    #[inline(always)]
    unsafe fn zero() -> Self {
        vdupq_n_u8(0)
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        vld1q_u8(from)
    }

    #[inline(always)]
    unsafe fn load_lanes(from: *const u8, _: isize) -> Self {
        vld1q_u8(from)
    }

    #[inline(always)]
    unsafe fn gather<const W: usize>(from: *const u8, stride: isize) -> Self {
        match W {
            1 => gathered!(vdupq_n_u8, vsetq_lane_u8, Self::from, u8, from, stride,
                1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
            2 => {
                gathered!(vdupq_n_u16, vsetq_lane_u16, vreinterpretq_u8_u16, u16, from, stride, 1 2 3 4 5 6 7)
            }
            4 => gathered!(vdupq_n_u32, vsetq_lane_u32, vreinterpretq_u8_u32, u32, from, stride, 1 2 3),
            8 => gathered!(vdupq_n_u64, vsetq_lane_u64, vreinterpretq_u8_u64, u64, from, stride, 1),
            _ => vld1q_u8(from),
        }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        vst1q_u8(to, self);
    }

    #[inline(always)]
    unsafe fn store_lanes(self, to: *mut u8, _: isize) {
        vst1q_u8(to, self);
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        vst1q_u8(to, self);
    }

    #[inline(always)]
    unsafe fn zip<const W: usize>(self, other: Self) -> (Self, Self) {
        match W {
            1 => (vzip1q_u8(self, other), vzip2q_u8(self, other)),
            2 => zipped!(vzip1q_u16, vzip2q_u16, uint16x8_t, self, other),
            4 => zipped!(vzip1q_u32, vzip2q_u32, uint32x4_t, self, other),
            _ => zipped!(vzip1q_u64, vzip2q_u64, uint64x2_t, self, other),
        }
    }

    #[inline(always)]
    unsafe fn shuffle_into(self, shuffle: &Shuffle, others: Self) -> Self {
        vorrq_u8(vqtbl1q_u8(self, vld1q_u8(shuffle.as_ptr())), others)
    }
}
