//! Spare buffers, so that a repeated transfer allocates none.

#![forbid(unsafe_code)]

use super::header::Header;

/// The bytes kept between transfers: enough for a 3-D exchange with all 26 neighbours.
const KEPT: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Buffers {
    /// The most recently used buffer is last, and is the likeliest to be in cache.
    spare: Vec<Vec<u8>>,
    bytes: usize,
}

impl Buffers {
    /// A buffer of more than `len` bytes, with any values.
    pub(super) fn take(&mut self, len: usize) -> Vec<u8> {
        match self.spare.iter().rposition(|buffer| buffer.len() > len) {
            Some(index) => {
                self.bytes -= self.spare[index].len();
                self.spare.remove(index)
            }
            None => vec![0; (len.max(Header::CAPACITY) + 1).next_multiple_of(16 << 10)],
        }
    }

    pub(super) fn give(&mut self, buffer: Vec<u8>) {
        if !buffer.is_empty() && self.bytes + buffer.len() <= KEPT {
            self.bytes += buffer.len();
            self.spare.push(buffer);
        }
    }
}
