//! Reads the latest state from one bank, and writes the next to the other, a block at a time.

use core::ops::Range;

use super::bank::{self, END_BYTES, HEADER_BYTES, Header, RECORD_HEAD_BYTES, VERSION, tag};
use super::bytes::{Sink, Source};
use super::{BLOCK_BYTES, Error, Storage};
use crate::model::footprint::crc;

/// Some flash controllers move whole words.
#[repr(align(8))]
struct Block([u8; BLOCK_BYTES]);

/// As a `Source`, it gives the bytes of the current record of the latest state.
pub(super) struct Reader<'a, S: Storage> {
    storage: &'a mut S,
    /// The bank that is read.
    bank: usize,
    /// That bank's header, if it holds a state.
    header: Option<Header>,
    /// The positions that are left of the current record.
    left: Range<usize>,
    block: Block,
    /// The number of the block in `block`.
    cached: Option<usize>,
    failure: Option<Error<S::Error>>,
}

impl<'a, S: Storage> Reader<'a, S> {
    pub(super) fn new(storage: &'a mut S) -> Self {
        let block = Block([0; _]);
        Self { storage, bank: 0, header: None, left: 0..0, block, cached: None, failure: None }
    }

    /// Turns to the bank of the latest state, and returns that bank's number. If there is no state, it is a bank that can be read, so
    /// that a save never spoils the only such bank.
    pub(super) fn find_latest(&mut self) -> Result<usize, Error<S::Error>> {
        // Flash with error correction fails to read a block whose write was cut off, but only one bank can have such a block. A
        // bank is read again before it counts as that one, since the next save erases it.
        let [first, second] = [0, 1].map(|bank| self.check(bank).or_else(|_| self.check(bank)));
        let is_second_unreadable = second.is_err();
        let first = match (first, second) {
            (Err(failure), Err(_)) => return Err(failure),
            (first, _) => first.unwrap_or(None),
        };
        let second = self.header;
        if is_second_unreadable || first.map(|header| header.sequence) > second.map(|header| header.sequence)
        {
            (self.bank, self.header, self.cached) = (0, first, None);
        }
        Ok(self.bank)
    }

    /// Like `find_latest`, for a state that this release can read.
    pub(super) fn open(&mut self) -> Result<(), Error<S::Error>> {
        self.find_latest()?;
        if self.header.is_some_and(|header| header.version != VERSION) { Err(Error::Newer) } else { Ok(()) }
    }

    /// Turns to `bank`, and gives its header if it holds a state.
    fn check(&mut self, bank: usize) -> Result<Option<Header>, Error<S::Error>> {
        (self.bank, self.left, self.cached) = (bank, 0..self.bank_bytes(), None);
        self.header = bank::check(self);
        self.outcome(Some(self.header))
    }

    fn bank_bytes(&self) -> usize {
        self.storage.blocks().saturating_mul(BLOCK_BYTES)
    }

    /// Goes back to before the first record.
    pub(super) fn rewind(&mut self) {
        self.left = HEADER_BYTES..HEADER_BYTES;
    }

    /// Goes to the next record that has the tag `wanted`, and returns the positions of its contents.
    pub(super) fn next(&mut self, wanted: u8) -> Option<Range<usize>> {
        self.header?;
        loop {
            self.left = self.left.end..self.bank_bytes();
            let source: &mut dyn Source = self;
            let (tag, len) = (source.u8().filter(|&tag| tag != tag::END)?, source.u32()?);
            self.left.end = self.left.start.checked_add(len as usize).filter(|&end| end <= self.left.end)?;
            if tag == wanted {
                return Some(self.left.clone());
            }
        }
    }

    /// Goes back to the start of the current `record`.
    pub(super) fn return_to(&mut self, record: &Range<usize>) {
        self.left.clone_from(record);
    }

    /// `decoded`, unless reading has failed. If it is `None` otherwise, the record was damaged.
    pub(super) fn outcome<T>(&mut self, decoded: Option<T>) -> Result<T, Error<S::Error>> {
        self.failure.take().map_or(decoded.ok_or(Error::Damaged), Err)
    }
}

impl<S: Storage> Source for Reader<'_, S> {
    fn take(&mut self, bytes: &mut [u8]) -> Option<()> {
        for byte in bytes {
            let position = self.left.next().filter(|_| self.failure.is_none())?;
            let number = position / BLOCK_BYTES;
            if self.cached.replace(number) != Some(number)
                && let Err(error) = self.storage.read(self.bank, number, &mut self.block.0)
            {
                (self.failure, self.cached) = (Some(Error::Storage(error)), None);
                return None;
            }
            *byte = self.block.0[position % BLOCK_BYTES];
        }
        Some(())
    }
}

/// As a `Sink`, it appends to the bank that its reader does not read.
pub(super) struct Writer<'a, 'b, S: Storage> {
    /// It also keeps the first failure to write, after which nothing more is written.
    pub(super) old: &'a mut Reader<'b, S>,
    position: usize,
    checksum: u32,
    block: Block,
}

impl<'a, 'b, S: Storage> Writer<'a, 'b, S> {
    /// Erases the other bank than that of `old`, which is open, and starts the next state there.
    pub(super) fn begin(old: &'a mut Reader<'b, S>) -> Self {
        old.failure = old.storage.erase(1 - old.bank).map_err(Error::Storage).err();
        let sequence = old.header.map_or(0, |header| header.sequence.saturating_add(1));
        let mut writer = Self { old, position: 0, checksum: 0, block: Block([0; _]) };
        bank::put_header(&mut writer, sequence);
        writer
    }

    /// Whether a record of `len` bytes would leave room for the last one.
    pub(super) fn has_room_for(&self, len: usize) -> bool {
        self.position + RECORD_HEAD_BYTES + len + END_BYTES <= self.old.bank_bytes()
    }

    /// Copies the current `record` of the old state, which has this `tag`.
    pub(super) fn copy(&mut self, tag: u8, record: &Range<usize>) {
        self.put(&[tag]);
        self.put(&(record.len() as u32).to_le_bytes());
        self.old.return_to(record);
        let mut byte = [0];
        while self.old.take(&mut byte).is_some() {
            self.put(&byte);
        }
    }

    /// Ends the state, which makes it the latest, and reads it back. Returns how many bytes it has.
    pub(super) fn finish(&mut self) -> Result<usize, Error<S::Error>> {
        self.put(&[tag::END, 4, 0, 0, 0]);
        self.put(&self.checksum.to_le_bytes());
        let len = self.position;
        (len..len.next_multiple_of(BLOCK_BYTES)).for_each(|_| self.put(&[0xff]));
        self.old.outcome(Some(()))?;
        self.old.check(1 - self.old.bank)?.map(|_| len).ok_or(Error::Damaged)
    }
}

impl<S: Storage> Sink for Writer<'_, '_, S> {
    fn put(&mut self, bytes: &[u8]) {
        self.checksum = crc(bytes, self.checksum);
        for &byte in bytes {
            self.block.0[self.position % BLOCK_BYTES] = byte;
            self.position += 1;
            if self.position.is_multiple_of(BLOCK_BYTES) && self.old.failure.is_none() {
                let (Reader { storage, bank, failure, .. }, number) =
                    (&mut *self.old, self.position / BLOCK_BYTES - 1);
                *failure = match number < storage.blocks() {
                    true => storage.write(1 - *bank, number, &self.block.0).map_err(Error::Storage).err(),
                    false => Some(Error::Full),
                };
            }
        }
    }
}
