//! A driver for the last pages of the nRF51's flash. A chip's HAL usually has one.

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};

/// `memory.x` keeps the program out of these.
const START: usize = 248 << 10;
pub const BYTES: usize = 8 << 10;

/// Registers of the flash controller.
const IS_READY: *const u32 = 0x4001_e400 as _;
const MODE: *mut u32 = 0x4001_e504 as _;
const ERASE_PAGE: *mut u32 = 0x4001_e508 as _;

enum Mode {
    Read,
    Write,
    Erase,
}

pub struct Flash;

impl Flash {
    /// # Safety
    ///
    /// Writing `word` to `address` in this mode changes only these pages.
    unsafe fn change(&mut self, mode: Mode, address: *mut u32, word: u32) {
        // SAFETY: the chip has these registers, and no reference points into the pages.
        unsafe {
            MODE.write_volatile(mode as u32);
            address.write_volatile(word);
            while IS_READY.read_volatile() == 0 {}
            MODE.write_volatile(Mode::Read as u32);
        }
    }
}

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len())?;
        for (address, byte) in (START + offset as usize..).zip(bytes) {
            // SAFETY: the address is in the flash, as just checked.
            *byte = unsafe { (address as *const u8).read_volatile() };
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        BYTES
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 1 << 10;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to)?;
        for page in (from..to).step_by(Self::ERASE_SIZE) {
            // SAFETY: it is one of these pages, as just checked.
            unsafe { self.change(Mode::Erase, ERASE_PAGE, START as u32 + page) };
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len())?;
        for (address, word) in (START + offset as usize..).step_by(4).zip(bytes.as_chunks().0) {
            // SAFETY: the word is aligned and in these pages, as just checked.
            unsafe { self.change(Mode::Write, address as *mut u32, u32::from_le_bytes(*word)) };
        }
        Ok(())
    }
}
