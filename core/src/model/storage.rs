//! Where a model keeps its tables: within itself, or in an allocator.

use core::ops::{Deref, DerefMut};

use arrayvec::ArrayVec;

use super::work::Identity;
use super::{Refused, Row, Series};

/// A model's memory: [`Inline`] or [`Heap`](super::Heap).
pub trait Storage: Tables {}

impl<T: Tables> Storage for T {}

/// The containers that a kind of storage provides. Its module is private, which seals `Storage`.
pub trait Tables: Clone {
    type SeriesList: DerefMut<Target = [Series<Self>]> + Clone;
    type PerRow<T: Copy>: List<T>;
    type Index: Index;
    /// The UTF-8 of a name.
    type Label: List<u8>;

    fn label(&self) -> Self::Label;
    fn series_list(&self) -> Self::SeriesList;
    /// Adds an empty series at the end of `list`.
    fn add_series(&self, list: &mut Self::SeriesList) -> Result<(), Refused>;
}

/// A vector whose growth may fail.
pub trait List<T: Copy>: DerefMut<Target = [T]> + Clone {
    /// Sees to it that pushing succeeds until there are `total` items.
    fn make_room(&mut self, total: usize) -> Result<(), Refused>;
    fn try_push(&mut self, item: T) -> Result<(), Refused>;
    fn truncate(&mut self, len: usize);

    fn keep(&mut self, mut wanted: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for next in 0..self.len() {
            if wanted(&self[next]) {
                self.copy_within(next..=next, kept);
                kept += 1;
            }
        }
        self.truncate(kept);
    }
}

/// Finds a row's position.
pub trait Index: Clone {
    fn find(&self, rows: &[Row], identity: Identity) -> Option<usize>;
    /// Adds the last of `rows` to the index.
    fn insert_last(&mut self, rows: &[Row]) -> Result<(), Refused>;
    /// Indexes `rows` from scratch. There are no more of them than before, so this needs no memory.
    fn rebuild(&mut self, rows: &[Row]);
}

/// Room, with no allocator, for `SERIES` pairs of architecture and implementation, each with `ROWS` tasks.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Inline<const SERIES: usize, const ROWS: usize>;

/// The series of inline storage. Those beyond `len` are there too, and empty, as a new one would not fit on a small stack.
#[derive(Clone)]
pub struct InlineSeries<const SERIES: usize, const ROWS: usize> {
    all: [Series<Inline<SERIES, ROWS>>; SERIES],
    len: usize,
}

impl<const SERIES: usize, const ROWS: usize> InlineSeries<SERIES, ROWS> {
    pub(super) const EMPTY: Self = Self {
        all: [const {
            Series::new(
                ArrayVec::new_const(),
                ArrayVec::new_const(),
                Scan,
                ArrayVec::new_const(),
                ArrayVec::new_const(),
            )
        }; _],
        len: 0,
    };
}

impl<const SERIES: usize, const ROWS: usize> Deref for InlineSeries<SERIES, ROWS> {
    type Target = [Series<Inline<SERIES, ROWS>>];

    fn deref(&self) -> &Self::Target {
        &self.all[..self.len]
    }
}

impl<const SERIES: usize, const ROWS: usize> DerefMut for InlineSeries<SERIES, ROWS> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.all[..self.len]
    }
}

impl<const SERIES: usize, const ROWS: usize> Tables for Inline<SERIES, ROWS> {
    type SeriesList = InlineSeries<SERIES, ROWS>;
    type PerRow<T: Copy> = ArrayVec<T, ROWS>;
    type Index = Scan;
    type Label = ArrayVec<u8, 0>;

    fn label(&self) -> Self::Label {
        ArrayVec::new()
    }

    fn series_list(&self) -> Self::SeriesList {
        InlineSeries::EMPTY
    }

    fn add_series(&self, list: &mut Self::SeriesList) -> Result<(), Refused> {
        list.len = Some(list.len + 1).filter(|&len| len <= SERIES).ok_or(Refused::Full)?;
        Ok(())
    }
}

impl<T: Copy, const N: usize> List<T> for ArrayVec<T, N> {
    fn make_room(&mut self, total: usize) -> Result<(), Refused> {
        if total <= N { Ok(()) } else { Err(Refused::Full) }
    }

    fn try_push(&mut self, item: T) -> Result<(), Refused> {
        Self::try_push(self, item).map_err(|_| Refused::Full)
    }

    fn truncate(&mut self, len: usize) {
        Self::truncate(self, len);
    }
}

/// The index that searches the rows one by one.
#[derive(Clone)]
pub struct Scan;

impl Index for Scan {
    #[inline]
    fn find(&self, rows: &[Row], identity: Identity) -> Option<usize> {
        rows.iter().position(|row| row.work.identity() == identity)
    }

    fn insert_last(&mut self, _: &[Row]) -> Result<(), Refused> {
        Ok(())
    }

    fn rebuild(&mut self, _: &[Row]) {}
}
