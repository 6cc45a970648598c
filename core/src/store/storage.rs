//! What the store needs of a flash chip, or of anything else that outlasts a reset.

/// The bytes in each read and write of a [`Storage`].
pub const BLOCK_BYTES: usize = 256;

/// Memory that outlasts a reset, in two *banks* of one size, numbered 0 and 1.
///
/// The store erases a bank, and then writes its blocks once each, in order. Power may fail at any point. The bank that was being
/// erased or written may then hold anything, but the other must be unchanged.
pub trait Storage {
    /// Why an operation failed.
    type Error;

    /// How many blocks each bank has.
    fn blocks(&self) -> usize;

    /// Reads block number `block` of `bank`. One that was never written may hold anything. The buffer is aligned to 8 bytes.
    ///
    /// # Errors
    ///
    /// If the hardware fails, or finds the block half written.
    fn read(&mut self, bank: usize, block: usize, bytes: &mut [u8; BLOCK_BYTES]) -> Result<(), Self::Error>;

    /// Readies `bank` for writing, and destroys at least its first block.
    ///
    /// # Errors
    ///
    /// If the hardware fails.
    fn erase(&mut self, bank: usize) -> Result<(), Self::Error>;

    /// Writes block number `block` of `bank`, so that it outlasts a loss of power once this has returned. The buffer is aligned
    /// to 8 bytes.
    ///
    /// # Errors
    ///
    /// If the hardware fails.
    fn write(&mut self, bank: usize, block: usize, bytes: &[u8; BLOCK_BYTES]) -> Result<(), Self::Error>;
}

impl<S: Storage + ?Sized> Storage for &mut S {
    type Error = S::Error;

    fn blocks(&self) -> usize {
        (**self).blocks()
    }

    fn read(&mut self, bank: usize, block: usize, bytes: &mut [u8; BLOCK_BYTES]) -> Result<(), S::Error> {
        (**self).read(bank, block, bytes)
    }

    fn erase(&mut self, bank: usize) -> Result<(), S::Error> {
        (**self).erase(bank)
    }

    fn write(&mut self, bank: usize, block: usize, bytes: &[u8; BLOCK_BYTES]) -> Result<(), S::Error> {
        (**self).write(bank, block, bytes)
    }
}
