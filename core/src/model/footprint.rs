//! StarPU's footprints, bit for bit: the hashes by which its history files know a task's buffers.
//!
//! Most ignore the element size, and some shapes collide, so use them only to share files with StarPU.
//!
//! ```
//! # use granule_core as granule;
//! use granule::model::footprint::{self, Buffer};
//!
//! let tile = Buffer::matrix(960, 960);
//! assert_eq!(footprint::of_task([tile]), 0x617e_5fe6);
//! assert_eq!(footprint::of_task([tile; 3]), 0x24c8_4a50);
//! ```

/// Castagnoli's. Unlike in CRC-32C, nothing is reflected or inverted.
const POLYNOMIAL: u32 = 0x1edc_6f41;

/// Four bits a step keeps the table to 64 bytes of flash.
const NIBBLES: [u32; 16] = {
    let mut table = [0; 16];
    let mut step = 0;
    while step < 16 * 4 {
        let crc = if step % 4 == 0 { (step as u32 / 4) << 28 } else { table[step / 4] };
        table[step / 4] = (crc << 1) ^ ((crc >> 31) * POLYNOMIAL);
        step += 1;
    }
    table
};

pub(crate) const fn crc(mut bytes: &[u8], mut crc: u32) -> u32 {
    while let [byte, rest @ ..] = bytes {
        crc ^= (*byte as u32) << 24;
        crc = (crc << 4) ^ NIBBLES[(crc >> 28) as usize];
        crc = (crc << 4) ^ NIBBLES[(crc >> 28) as usize];
        bytes = rest;
    }
    crc
}

/// StarPU feeds host order. This is a little-endian host's on every target, so that files can be shared.
const fn hash(value: u32, start: u32) -> u32 {
    crc(&value.to_le_bytes(), start)
}

const fn chain(mut values: &[usize], mut crc: u32) -> u32 {
    while let [value, rest @ ..] = values {
        (crc, values) = (hash(*value as u32, crc), rest);
    }
    crc
}

/// One of a task's buffers, as StarPU hashes it. Of each dimension it sees the low 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    interface: u32,
    shape_hash: u32,
}

impl Buffer {
    /// A matrix of `ny` runs of `nx` elements.
    pub const fn matrix(nx: usize, ny: usize) -> Self {
        Self { interface: 0, shape_hash: hash(nx as u32, ny as u32) }
    }

    /// A three-dimensional block, `nx` first.
    pub const fn block(shape: [usize; 3]) -> Self {
        Self { interface: 1, shape_hash: chain(&shape, 0) }
    }

    /// A vector of `len` elements.
    pub const fn vector(len: usize) -> Self {
        Self { interface: 2, shape_hash: chain(&[len], 0) }
    }

    /// A sparse matrix in compressed rows.
    pub const fn csr(non_zeros: usize) -> Self {
        Self { interface: 3, shape_hash: chain(&[non_zeros], 0) }
    }

    /// A sparse matrix of `blocks` blocks, each of `rows` by `columns`.
    pub const fn bcsr(blocks: usize, rows: usize, columns: usize) -> Self {
        Self { interface: 4, shape_hash: chain(&[blocks, columns, rows], 0) }
    }

    /// One value of `bytes` bytes.
    pub const fn variable(bytes: usize) -> Self {
        Self { interface: 5, shape_hash: chain(&[bytes], 0) }
    }

    /// A buffer with no data.
    pub const fn void() -> Self {
        Self { interface: 6, shape_hash: 0 }
    }

    /// A four-dimensional tensor, `nx` first.
    pub const fn tensor(shape: [usize; 4]) -> Self {
        Self { interface: 9, shape_hash: chain(&shape, 0) }
    }

    /// An array of any rank, fastest axis first, whose elements have `element_size` bytes.
    pub const fn ndim(shape: &[usize], element_size: usize) -> Self {
        Self { interface: 10, shape_hash: chain(shape, chain(&[element_size], 0)) }
    }

    /// What the interface's own `footprint` method returns.
    pub const fn shape_hash(self) -> u32 {
        self.shape_hash
    }

    /// The shape's hash combined with the kind of buffer.
    pub const fn footprint(self) -> u32 {
        hash(self.shape_hash, self.interface)
    }
}

/// The footprint of a task on these buffers, in order.
pub fn of_task(buffers: impl IntoIterator<Item = Buffer>) -> u32 {
    buffers.into_iter().fold(0, extend)
}

/// A task's footprint with one more buffer.
pub(super) const fn extend(task: u32, buffer: Buffer) -> u32 {
    hash(buffer.footprint(), task)
}

/// The footprint of a task whose model has a size function, which returned `size`.
pub const fn of_size(size: u64) -> u32 {
    crc(&size.to_le_bytes(), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_value_is_not_that_of_crc_32c() {
        assert_eq!(crc(b"123456789", 0), 0xc052_a8c8);
    }

    #[test]
    fn sparse_matrices_chain_their_counts() {
        assert_eq!(Buffer::csr(1000).shape_hash(), Buffer::vector(1000).shape_hash());
        assert_eq!(Buffer::bcsr(2, 4, 3).shape_hash(), Buffer::block([2, 3, 4]).shape_hash());
        assert_ne!(Buffer::csr(1000).footprint(), Buffer::vector(1000).footprint());
    }
}
