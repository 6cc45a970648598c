//! The operations that an instruction set supplies to the vector kernels.

/// The bytes in a lane: the 128 bits within which shuffles and zips work.
pub(super) const LANE: usize = 16;

/// For each byte of a lane, which byte to put there; [`ZERO`] for none.
pub(in super::super) type Shuffle = [u8; LANE];
pub(super) const ZERO: u8 = 0x80;

/// A register of one or more lanes. Only loads and stores cross lanes.
///
/// Each method requires that the processor has the instructions, and that the bytes it names can be accessed.
/// They need no alignment unless it says so.
pub(in super::super) trait Vector: Copy {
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
        // SAFETY: the caller guarantees the instructions and a vector's bytes at `to`, aligned if `streams`.
        unsafe { if streams { self.stream(to) } else { self.store(to) } }
    }
}
