//! Why a layout, a view or a copy was refused.

#![forbid(unsafe_code)]

use core::fmt::{self, Write};

use arrayvec::ArrayString;

use super::MAX_RANK;

/// A refusal. Its message names the values at fault, and nothing has been written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cause);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There are too many axes, or a list does not have one entry for each.
    Rank,
    /// A count, a size or an offset does not fit in an `isize`.
    TooLarge,
    /// A layout reaches outside its buffer, or an axis, index or range does not exist.
    OutOfBounds,
    /// Elements of a mutable view would share memory, or a copy's source and destination do.
    Overlap,
    /// Two shapes or element sizes that must agree do not.
    Shape,
    /// A packed buffer has the wrong length.
    Length,
    /// A step, a tile's side or an element's size is 0, or an axis is named twice.
    InvalidArgument,
    /// The allocator refused.
    OutOfMemory,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    TooManyAxes(usize),
    Entries {
        of: &'static str,
        given: usize,
        rank: usize,
    },
    TooLarge(&'static str),
    BeforeStart {
        offset: usize,
        needed: usize,
    },
    PastEnd {
        needed: usize,
        given: usize,
    },
    NoAxis {
        axis: usize,
        rank: usize,
    },
    Range {
        start: usize,
        end: usize,
        len: usize,
    },
    Overlap {
        axis: usize,
        stride: isize,
    },
    MayOverlap,
    SharedBytes,
    #[cfg(feature = "ndarray")]
    Interleaved,
    Shapes(ShapeText, ShapeText),
    ElementSizes(usize, usize),
    Length {
        needed: usize,
        given: usize,
    },
    PartOfElement {
        given: usize,
        element_size: usize,
    },
    Zero(&'static str),
    RepeatedAxis(usize),
    OutOfMemory(usize),
}

impl From<Cause> for Error {
    #[inline]
    fn from(cause: Cause) -> Self {
        Self(cause)
    }
}

impl Error {
    /// What kind of mistake it was.
    #[inline]
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            Cause::TooManyAxes(_) | Cause::Entries { .. } => ErrorKind::Rank,
            Cause::TooLarge(_) => ErrorKind::TooLarge,
            Cause::BeforeStart { .. }
            | Cause::PastEnd { .. }
            | Cause::NoAxis { .. }
            | Cause::Range { .. } => ErrorKind::OutOfBounds,
            Cause::Overlap { .. } | Cause::MayOverlap | Cause::SharedBytes => ErrorKind::Overlap,
            #[cfg(feature = "ndarray")]
            Cause::Interleaved => ErrorKind::Overlap,
            Cause::Shapes(..) | Cause::ElementSizes(..) => ErrorKind::Shape,
            Cause::Length { .. } | Cause::PartOfElement { .. } => ErrorKind::Length,
            Cause::Zero(_) | Cause::RepeatedAxis(_) => ErrorKind::InvalidArgument,
            Cause::OutOfMemory(_) => ErrorKind::OutOfMemory,
        }
    }

    #[cold]
    #[inline]
    pub(super) fn shapes(first: &[usize], second: &[usize]) -> Self {
        Self(Cause::Shapes(ShapeText::of(first), ShapeText::of(second)))
    }
}

impl fmt::Display for Error {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::TooManyAxes(rank) => {
                write!(f, "{rank} axes are more than the limit of {MAX_RANK}")
            }
            Cause::Entries { of, given, rank } => write!(f, "{given} {of} given for {rank} axes"),
            Cause::TooLarge(what) => write!(f, "the tensor's {what} exceeds {}", isize::MAX),
            Cause::BeforeStart { offset, needed } => {
                write!(f, "the negative strides need an offset of at least {needed}, but it is {offset}")
            }
            Cause::PastEnd { needed, given } => {
                write!(f, "the layout needs a buffer of {needed} elements, but it has {given}")
            }
            Cause::NoAxis { axis, rank } => write!(f, "there is no axis {axis} among {rank} axes"),
            Cause::Range { start, end, len } => write!(f, "{start}..{end} is not a range within 0..{len}"),
            Cause::Overlap { axis, stride } => {
                write!(f, "stride {stride} of axis {axis} makes elements of a mutable view overlap")
            }
            Cause::MayOverlap => f.write_str("the strides interleave too intricately to rule out an overlap"),
            Cause::SharedBytes => f.write_str("the source and the destination share memory"),
            #[cfg(feature = "ndarray")]
            Cause::Interleaved => f.write_str("ndarray has no mutable views whose axes interleave"),
            Cause::Shapes(first, second) => write!(f, "shape [{}] does not match [{}]", first.0, second.0),
            Cause::ElementSizes(first, second) => {
                write!(f, "elements of {first} bytes do not match elements of {second} bytes")
            }
            Cause::Length { needed, given } => {
                write!(f, "the packed length is {needed}, but the buffer's is {given}")
            }
            Cause::PartOfElement { given, element_size } => {
                write!(f, "{given} bytes are not a whole number of elements of {element_size} bytes")
            }
            Cause::Zero(what) => write!(f, "{what} must not be 0"),
            Cause::RepeatedAxis(axis) => write!(f, "axis {axis} is named twice"),
            Cause::OutOfMemory(bytes) => write!(f, "there is no memory for a tensor of {bytes} bytes"),
        }
    }
}

impl core::error::Error for Error {}

/// A shape in decimal, which keeps a `Result` small: two shapes as numbers would take over 128 bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ShapeText(ArrayString<{ Self::CAPACITY }>);

impl ShapeText {
    /// The lengths' product is bounded, and each axis adds at most a digit and a separator to its digits.
    const CAPACITY: usize = isize::MAX.ilog10() as usize + 3 * MAX_RANK;

    #[inline]
    fn of(shape: &[usize]) -> Self {
        let mut text = ArrayString::new();
        for (axis, len) in shape.iter().enumerate() {
            // It cannot fail: see `CAPACITY`.
            let _ = write!(text, "{}{len}", if axis == 0 { "" } else { ", " });
        }
        Self(text)
    }
}
