//! Runs a plan: on the calling thread if the copy is small, and otherwise in tiles on the pool.

use super::Plan;
use super::nest::LoopNest;
use super::tiles::{TILE, Tiles};
use crate::iter::{CallSite, PoolLocator};

impl Plan {
    /// Copies from the buffer at `from` to that at `to`, on the pool if that pays.
    ///
    /// # Safety
    ///
    /// The pointers are position 0 of the planned layouts. The source's elements are initialised bytes, and
    /// the destination's are distinct and can be written. The two have no byte in common, and nothing else
    /// writes either or reads the destination meanwhile.
    pub unsafe fn run(&self, call: CallSite<impl PoolLocator>, from: *const u8, to: *mut u8) {
        let size = self.size();
        // SAFETY: both branches copy exactly the planned elements, to which the caller guarantees access.
        unsafe {
            if size > TILE {
                Tiles::new(&LoopNest::new(self, size, from, to)).run(call);
            } else if size > 0 {
                self.run_here(size, from, to);
            }
        }
    }

    /// # Safety
    ///
    /// As `run`.
    #[inline]
    unsafe fn run_here(&self, size: usize, from: *const u8, to: *mut u8) {
        let nest = LoopNest::new(self, size, from, to);
        // SAFETY: the kernel was chosen for this block, and the blocks together are the planned elements, to
        // which the caller guarantees access.
        unsafe {
            match nest.blocks() {
                1 => (nest.kernel)(&nest.block),
                blocks => nest.run_blocks(nest.block, 0..blocks),
            }
        }
    }
}
