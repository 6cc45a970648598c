//! A transfer's first message: what is coming, and how it is cut into pieces.

#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::ops::Range;

use granule::tensor::{Layout, UntypedView};

use super::datatype::EAGER;
use super::in_place::suits;

const MAX_RANK: usize = Layout::MAX_RANK;

/// Up to this many bytes, even a dense view is copied into the envelope, which saves a message.
const SMALL: usize = EAGER - Envelope::LEN;
/// The bytes in a piece that the sender packs.
pub(super) const PACKED_PIECE: usize = 64 << 10;
/// The bytes in a piece that the sender does not pack. The receiver may still have to unpack it.
const DIRECT_PIECE: usize = 1 << 20;
/// A piece has whole elements, and MPI counts its bytes in an `int`.
pub(crate) const MAX_ELEMENT_SIZE: usize = 1 << 30;

#[derive(Clone, Copy, Default)]
pub(super) struct Envelope {
    rank: u8,
    shape: [usize; MAX_RANK],
    /// The axes in the order of the elements sent, slowest first.
    axes: [u8; MAX_RANK],
    pub(super) element_size: usize,
    /// The elements that follow in this message.
    pub(super) enclosed: usize,
    /// The elements in each later message.
    piece: usize,
    /// The tag of those.
    pub(super) tag: i32,
}

impl Envelope {
    /// The encoded length.
    pub(super) const LEN: usize = 24 + 9 * MAX_RANK;
    /// The same, with all that it can enclose.
    pub(super) const CAPACITY: usize = Self::LEN + PACKED_PIECE;

    /// Describes `view`, and reorders its axes so that C order walks through its memory.
    pub(super) fn seal(view: &mut UntypedView<'_>, tag: i32) -> Self {
        let (rank, element_size) = (view.shape().len(), view.element_size());
        let mut envelope = Self { rank: rank as u8, element_size, tag, ..Self::default() };
        envelope.shape[..rank].copy_from_slice(view.shape());
        envelope.axes = std::array::from_fn(|axis| axis as u8);
        envelope.axes[..rank].sort_by_key(|&axis| Reverse(view.strides()[usize::from(axis)].unsigned_abs()));
        if let Some(axes) = envelope.permutation() {
            *view = view.permute(&axes[..rank]).expect("each axis is named once");
        }

        // Equal pieces, so that no short one trails.
        let cut = |bytes: usize| view.len().div_ceil(view.len().div_ceil((bytes / element_size).max(1)));
        (envelope.enclosed, envelope.piece) = if view.size() <= SMALL {
            (view.len(), 0)
        } else if suits(view.layout(), element_size) {
            (0, cut(DIRECT_PIECE))
        } else {
            (cut(PACKED_PIECE).min(PACKED_PIECE / element_size), cut(PACKED_PIECE))
        };
        envelope
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.shape[..self.rank.into()]
    }

    /// What to `permute` a view by, so that its C order is that of the elements sent. `None` if it is already.
    pub(super) fn permutation(&self) -> Option<[usize; MAX_RANK]> {
        (!self.axes.is_sorted()).then(|| self.axes.map(usize::from))
    }

    pub(super) fn pieces(&self) -> Pieces {
        Pieces { left: self.enclosed..self.shape().iter().product(), piece: self.piece }
    }

    /// Both ends have the same byte order, as the elements' bytes are sent unconverted too.
    pub(super) fn write(&self, bytes: &mut [u8]) {
        let (words, rest) = bytes[..Self::LEN].as_chunks_mut().0.split_at_mut(3);
        let pair = |low: usize, high: usize| (low as u64 | (high as u64) << 32).to_ne_bytes();
        words[0] = pair(self.element_size, self.piece);
        words[1] = pair(self.tag as usize, self.rank.into());
        words[2] = (self.enclosed as u64).to_ne_bytes();
        rest.iter_mut().zip(self.shape).for_each(|(word, len)| *word = (len as u64).to_ne_bytes());
        bytes[Self::LEN - MAX_RANK..Self::LEN].copy_from_slice(&self.axes);
    }

    pub(super) fn read(bytes: &[u8]) -> Self {
        let words = bytes[..Self::LEN].as_chunks().0;
        let word = |index: usize| u64::from_ne_bytes(words[index]);
        let pair = |index| (word(index) as u32 as usize, (word(index) >> 32) as usize);
        let ((element_size, piece), (tag, rank)) = (pair(0), pair(1));
        Self {
            rank: rank as u8,
            shape: std::array::from_fn(|axis| word(3 + axis) as usize),
            axes: std::array::from_fn(|axis| bytes[Self::LEN - MAX_RANK + axis]),
            element_size,
            enclosed: word(2) as usize,
            piece,
            tag: tag as i32,
        }
    }
}

/// The elements of each message after the envelope, by their places in the order sent.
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
        let places = self.left.start..self.left.end.min(self.left.start + self.piece);
        self.left.start = places.end;
        (!places.is_empty()).then_some(places)
    }
}
