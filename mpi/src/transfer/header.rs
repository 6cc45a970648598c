//! A transfer's first message: what is coming, and how it is cut into pieces.

#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::ops::Range;

use granule::tensor::{Layout, UntypedView};

use super::datatype::EAGER;
use super::in_place::suits;

const MAX_NDIM: usize = Layout::MAX_RANK;

/// Up to this many bytes, even a dense view is copied into the header, which saves a message.
const SMALL: usize = EAGER - Header::LEN;
/// The bytes in a piece that the sender packs.
pub(super) const PACKED_PIECE: usize = 64 << 10;
/// The bytes in a piece that the sender does not pack. The receiver may still have to unpack it.
const DIRECT_PIECE: usize = 1 << 20;
/// The pieces of one transfer that may be in buffers at once.
pub(super) const PACKED_WINDOW: usize = 4;
/// The pieces of one transfer that may be in flight where they need no buffer, but only a request.
pub(super) const DIRECT_WINDOW: usize = 256;
/// The most bytes in an element. A piece has whole elements, and MPI counts its bytes in an `int`.
pub(crate) const MAX_ELEMENT_SIZE: usize = 1 << 30;

#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    ndim: u8,
    shape: [usize; MAX_NDIM],
    /// The axes in the order of the elements sent, slowest first.
    axes: [u8; MAX_NDIM],
    pub(super) element_size: usize,
    /// The elements that follow in this message.
    pub(super) inline: usize,
    /// The elements in each later message.
    piece: usize,
    /// The tag of the later messages.
    pub(super) tag: i32,
}

impl Header {
    /// The encoded length.
    pub(super) const LEN: usize = 24 + 9 * MAX_NDIM;
    /// The encoded length, with the most elements that can follow inline.
    pub(super) const CAPACITY: usize = Self::LEN + PACKED_PIECE;

    /// Describes `view`, and reorders its axes so that C order walks through its memory.
    pub(super) fn describe(view: &mut UntypedView<'_>, tag: i32) -> Self {
        let (ndim, element_size) = (view.shape().len(), view.element_size());
        let mut header = Self { ndim: ndim as u8, element_size, tag, ..Self::default() };
        header.shape[..ndim].copy_from_slice(view.shape());
        header.axes = std::array::from_fn(|axis| axis as u8);
        header.axes[..ndim].sort_by_key(|&axis| Reverse(view.strides()[usize::from(axis)].unsigned_abs()));
        if let Some(axes) = header.permutation() {
            *view = view.permute(&axes[..ndim]).expect("each axis is named once");
        }

        // The pieces are made equal, so that the last is not a short one.
        let cut = |bytes: usize| view.len().div_ceil(view.len().div_ceil((bytes / element_size).max(1)));
        (header.inline, header.piece) = if view.size() <= SMALL {
            (view.len(), 0)
        } else if suits(view.layout(), element_size) {
            (0, cut(DIRECT_PIECE))
        } else {
            (cut(PACKED_PIECE).min(PACKED_PIECE / element_size), cut(PACKED_PIECE))
        };
        header
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.shape[..self.ndim.into()]
    }

    /// What to `permute` a view by, so that its C order is that of the elements sent. `None` if it is already.
    pub(super) fn permutation(&self) -> Option<[usize; MAX_NDIM]> {
        (!self.axes.is_sorted()).then(|| self.axes.map(usize::from))
    }

    pub(super) fn pieces(&self) -> Pieces {
        Pieces { left: self.inline..self.shape().iter().product(), piece: self.piece }
    }

    /// Encodes the header in native byte order. Both ends have the same, as the elements are sent unconverted
    /// too.
    pub(super) fn write(&self, bytes: &mut [u8]) {
        let (words, rest) = bytes[..Self::LEN].as_chunks_mut().0.split_at_mut(3);
        let pair = |low: usize, high: usize| (low as u64 | (high as u64) << 32).to_ne_bytes();
        words[0] = pair(self.element_size, self.piece);
        words[1] = pair(self.tag as usize, self.ndim.into());
        words[2] = (self.inline as u64).to_ne_bytes();
        rest.iter_mut().zip(self.shape).for_each(|(word, len)| *word = (len as u64).to_ne_bytes());
        bytes[Self::LEN - MAX_NDIM..Self::LEN].copy_from_slice(&self.axes);
    }

    pub(super) fn read(bytes: &[u8]) -> Self {
        let words = bytes[..Self::LEN].as_chunks().0;
        let word = |index: usize| u64::from_ne_bytes(words[index]);
        let pair = |index| (word(index) as u32 as usize, (word(index) >> 32) as usize);
        let ((element_size, piece), (tag, ndim)) = (pair(0), pair(1));
        Self {
            ndim: ndim as u8,
            shape: std::array::from_fn(|axis| word(3 + axis) as usize),
            axes: std::array::from_fn(|axis| bytes[Self::LEN - MAX_NDIM + axis]),
            element_size,
            inline: word(2) as usize,
            piece,
            tag: tag as i32,
        }
    }
}

/// The elements of each message after the header, by their indices in the order sent.
#[derive(Default)]
pub(super) struct Pieces {
    left: Range<usize>,
    piece: usize,
}

impl Pieces {
    pub(super) fn is_empty(&self) -> bool {
        self.left.is_empty()
    }
}

impl Iterator for Pieces {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let indices = self.left.start..self.left.end.min(self.left.start + self.piece);
        self.left.start = indices.end;
        (!indices.is_empty()).then_some(indices)
    }
}
