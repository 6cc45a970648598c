//! The layout of a bank: a header, records, and a checksum. Every version of the format keeps this layout, so that an earlier
//! release can tell a newer state from a damaged one.

use super::bytes::{Sink, Source};
use crate::model::footprint::crc;

pub(super) const MAGIC: [u8; 8] = *b"\x89GRANULE";
pub(super) const VERSION: u32 = 1;

/// The first byte of a record. Its length follows, and then that many bytes.
pub(super) mod tag {
    /// The last record. It holds the checksum of all the bytes before that.
    pub const END: u8 = 0;
    pub const KAPPA: u8 = 1;
    pub const LOOP: u8 = 2;
    pub const MODEL: u8 = 3;
}

/// The bytes before the first record.
pub(super) const HEADER_BYTES: usize = 16;
/// The bytes of a record's tag and length.
pub(super) const RECORD_HEAD_BYTES: usize = 5;
/// The bytes of the last record.
pub(super) const END_BYTES: usize = RECORD_HEAD_BYTES + 4;

/// What a whole bank says of itself.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) version: u32,
    /// Each save's is one more than that of the state before it.
    pub(super) sequence: u32,
}

/// Keeps the checksum of the bytes that pass through it.
struct Checked<'a>(&'a mut dyn Source, u32);

impl Source for Checked<'_> {
    #[inline]
    fn take(&mut self, bytes: &mut [u8]) -> Option<()> {
        self.0.take(bytes).map(|()| self.1 = crc(bytes, self.1))
    }
}

/// Reads a bank from its start, and gives its header if all of it was written.
#[inline]
pub(super) fn check(bank: &mut dyn Source) -> Option<Header> {
    let mut checked = Checked(bank, 0);
    let source: &mut dyn Source = &mut checked;
    source.array().filter(|&magic| magic == MAGIC)?;
    let header = Header { version: source.u32()?, sequence: source.u32()? };
    while let Some(len) = source.u8().zip(source.u32()).map(|(tag, len)| (tag != tag::END).then_some(len))? {
        (0..len).try_for_each(|_| source.take(&mut [0]))?;
    }
    let Checked(bank, checksum) = checked;
    (bank.u32()? == checksum).then_some(header)
}

#[inline]
pub(super) fn put_header(sink: &mut dyn Sink, sequence: u32) {
    sink.put(&MAGIC);
    sink.u32(VERSION);
    sink.u32(sequence);
}

/// Writes a record. `contents` is called twice, and must write the same each time.
#[inline]
pub(super) fn put_record(sink: &mut dyn Sink, tag: u8, contents: &dyn Fn(&mut dyn Sink)) {
    let mut len = 0;
    contents(&mut len);
    sink.put(&[tag]);
    sink.u32(len);
    contents(sink);
}
