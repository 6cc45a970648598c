//! The vector kernels on x86-64, if the processor turns out to have AVX2.

use core::arch::x86_64::*;

use super::block::{Block, Kernel};
use super::vector::{Kernels, Shuffle, Vector};
use crate::tensor::copy::Kind;

// This also checks that the operating system saves the 256-bit registers.
cpufeatures::new!(has_avx2, "avx2");

const KERNELS: Kernels = kernels!(
    #[target_feature(enable = "avx2")]
    __m256i
);

#[inline]
pub(super) fn choose(kind: Kind, block: &Block) -> Option<Kernel> {
    KERNELS.choose(kind, block).filter(|_| has_avx2::get())
}

/// Orders this thread's streamed stores before its later accesses.
#[inline]
pub(in crate::tensor) fn end_streaming() {
    // SAFETY: this target has SSE.
    unsafe { _mm_sfence() }
}

/// Calls `$set` with the elements of these numbers.
macro_rules! gathered {
    ($set:ident, $element:ty, $from:ident, $stride:ident, $($number:literal)*) => {
        $set($($from.offset($number * $stride).cast::<$element>().read_unaligned()),*)
    };
}

#[expect(
    unsafe_op_in_unsafe_fn,
    reason = "each method is the instructions that the trait's contract describes"
)]
impl Vector for __m256i {
    const BYTES: usize = 32;

    #[inline(always)]
    unsafe fn zero() -> Self {
        _mm256_setzero_si256()
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        _mm256_loadu_si256(from.cast())
    }

    #[inline(always)]
    unsafe fn load_lanes(from: *const u8, stride: isize) -> Self {
        _mm256_loadu2_m128i(from.offset(stride).cast(), from.cast())
    }

    // The gather instructions are slower than this on AMD's processors, and on Intel's that mitigate Downfall.
    #[inline(always)]
    unsafe fn gather<const W: usize>(from: *const u8, stride: isize) -> Self {
        match W {
            1 => gathered!(_mm256_setr_epi8, i8, from, stride,
                0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31),
            2 => gathered!(_mm256_setr_epi16, i16, from, stride, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
            4 => gathered!(_mm256_setr_epi32, i32, from, stride, 0 1 2 3 4 5 6 7),
            8 => gathered!(_mm256_setr_epi64x, i64, from, stride, 0 1 2 3),
            _ => Self::load_lanes(from, stride),
        }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        _mm256_storeu_si256(to.cast(), self);
    }

    #[inline(always)]
    unsafe fn store_lanes(self, to: *mut u8, stride: isize) {
        _mm256_storeu2_m128i(to.offset(stride).cast(), to.cast(), self);
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        _mm256_stream_si256(to.cast(), self);
    }

    #[inline(always)]
    unsafe fn zip<const W: usize>(self, other: Self) -> (Self, Self) {
        match W {
            1 => (_mm256_unpacklo_epi8(self, other), _mm256_unpackhi_epi8(self, other)),
            2 => (_mm256_unpacklo_epi16(self, other), _mm256_unpackhi_epi16(self, other)),
            4 => (_mm256_unpacklo_epi32(self, other), _mm256_unpackhi_epi32(self, other)),
            _ => (_mm256_unpacklo_epi64(self, other), _mm256_unpackhi_epi64(self, other)),
        }
    }

    #[inline(always)]
    unsafe fn shuffle_into(self, shuffle: &Shuffle, others: Self) -> Self {
        let shuffle = _mm256_broadcastsi128_si256(_mm_loadu_si128(shuffle.as_ptr().cast()));
        _mm256_or_si256(_mm256_shuffle_epi8(self, shuffle), others)
    }
}
