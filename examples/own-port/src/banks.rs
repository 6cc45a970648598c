//! The storage for what was learned.

use core::convert::Infallible;
use granule::embedded::store::{BLOCK_BYTES, Storage};

/// A store's two banks, in memory that outlives the store, such as a mapped file.
pub struct Banks<'a, const BLOCKS: usize>(pub &'a mut [[[u8; BLOCK_BYTES]; BLOCKS]; 2]);

impl<const BLOCKS: usize> Storage for Banks<'_, BLOCKS> {
    type Error = Infallible;

    fn blocks(&self) -> usize {
        BLOCKS
    }

    fn read(&mut self, bank: usize, block: usize, bytes: &mut [u8; BLOCK_BYTES]) -> Result<(), Infallible> {
        *bytes = self.0[bank][block];
        Ok(())
    }

    fn erase(&mut self, bank: usize) -> Result<(), Infallible> {
        self.0[bank].as_flattened_mut().fill(0);
        Ok(())
    }

    fn write(&mut self, bank: usize, block: usize, bytes: &[u8; BLOCK_BYTES]) -> Result<(), Infallible> {
        self.0[bank][block] = *bytes;
        Ok(())
    }
}
