//! A [`Storage`] on a driver for `embedded-storage`.

use core::ops::Range;
use core::{error, fmt};

use embedded_storage::nor_flash::NorFlash;

use super::{BLOCK_BYTES, Storage};

/// A region of NOR flash, whose halves are the two banks. The driver's read and write sizes must divide [`BLOCK_BYTES`], or the
/// program does not compile.
#[derive(Debug)]
pub struct FlashRegion<F> {
    flash: F,
    start: u32,
    bank_bytes: u32,
}

impl<F: NorFlash> FlashRegion<F> {
    /// The part of `flash` at these `offsets`, which nothing else may use.
    ///
    /// # Errors
    ///
    /// Unless that is inside the flash, and each half is whole sectors and whole blocks.
    pub fn new(flash: F, offsets: Range<u32>) -> Result<Self, BadRegion> {
        const {
            let sizes_fit =
                BLOCK_BYTES.is_multiple_of(F::READ_SIZE) && BLOCK_BYTES.is_multiple_of(F::WRITE_SIZE);
            assert!(sizes_fit, "the flash's read and write sizes must divide 256");
        }
        let (start, len) = (offsets.start as usize, offsets.len());
        let is_whole = |unit: usize| start.is_multiple_of(unit) && len.is_multiple_of(2 * unit);
        let fits = len > 0 && offsets.end as usize <= flash.capacity();
        if !(fits && is_whole(F::ERASE_SIZE) && is_whole(BLOCK_BYTES)) {
            return Err(BadRegion { sector: F::ERASE_SIZE, capacity: flash.capacity() });
        }
        Ok(Self { flash, start: offsets.start, bank_bytes: (len / 2) as u32 })
    }

    /// Gives the driver back.
    pub fn into_inner(self) -> F {
        self.flash
    }

    fn offset(&self, bank: usize, block: usize) -> u32 {
        self.start + bank as u32 * self.bank_bytes + (block * BLOCK_BYTES) as u32
    }
}

impl<F: NorFlash> Storage for FlashRegion<F> {
    type Error = F::Error;

    fn blocks(&self) -> usize {
        self.bank_bytes as usize / BLOCK_BYTES
    }

    fn read(&mut self, bank: usize, block: usize, bytes: &mut [u8; BLOCK_BYTES]) -> Result<(), F::Error> {
        self.flash.read(self.offset(bank, block), bytes)
    }

    fn erase(&mut self, bank: usize) -> Result<(), F::Error> {
        self.flash.erase(self.offset(bank, 0), self.offset(bank + 1, 0))
    }

    fn write(&mut self, bank: usize, block: usize, bytes: &[u8; BLOCK_BYTES]) -> Result<(), F::Error> {
        self.flash.write(self.offset(bank, block), bytes)
    }
}

/// Offsets that cannot be a [`FlashRegion`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadRegion {
    sector: usize,
    capacity: usize,
}

impl fmt::Display for BadRegion {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, capacity) = (self.sector.max(BLOCK_BYTES), self.capacity);
        write!(
            f,
            "each half of the region must be whole units of {unit} bytes, within the flash's {capacity}"
        )
    }
}

impl error::Error for BadRegion {}
