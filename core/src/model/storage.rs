//! Where a model keeps its tables: within itself, or on a heap.

use core::ops::DerefMut;

use arrayvec::ArrayVec;

use super::work::Identity;
use super::{Refused, Row};

/// A model's memory: [`Inline`] or, with the `alloc` feature, `Heap`.
pub trait Storage: Tables {}

impl<T: Tables> Storage for T {}

/// The containers that a kind of storage provides. Its module is private, which seals `Storage`.
pub trait Tables: Clone {
    type PerSeries<T: Clone>: List<T>;
    type PerRow<T: Clone>: List<T>;
    type Index: Index;

    fn per_series<T: Clone>(&self) -> Self::PerSeries<T>;
    fn per_row<T: Clone>(&self) -> Self::PerRow<T>;
    fn index(&self) -> Self::Index;
}

/// A vector whose growth may fail.
pub trait List<T>: DerefMut<Target = [T]> + Clone {
    fn try_push(&mut self, item: T) -> Result<(), Refused>;
    fn keep(&mut self, wanted: impl FnMut(&T) -> bool);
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

impl<const SERIES: usize, const ROWS: usize> Tables for Inline<SERIES, ROWS> {
    type PerSeries<T: Clone> = ArrayVec<T, SERIES>;
    type PerRow<T: Clone> = ArrayVec<T, ROWS>;
    type Index = Scan;

    fn per_series<T: Clone>(&self) -> Self::PerSeries<T> {
        ArrayVec::new_const()
    }

    fn per_row<T: Clone>(&self) -> Self::PerRow<T> {
        ArrayVec::new_const()
    }

    fn index(&self) -> Scan {
        Scan
    }
}

impl<T: Clone, const N: usize> List<T> for ArrayVec<T, N> {
    fn try_push(&mut self, item: T) -> Result<(), Refused> {
        Self::try_push(self, item).map_err(|_| Refused::Full)
    }

    fn keep(&mut self, mut wanted: impl FnMut(&T) -> bool) {
        self.retain(|item| wanted(item));
    }
}

/// The index of inline storage, which searches the rows one by one.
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

#[cfg(feature = "alloc")]
pub use self::heap::Heap;

#[cfg(feature = "alloc")]
mod heap {
    use allocator_api2::alloc::{Allocator, Global};
    use allocator_api2::vec::Vec;
    use hashbrown::HashTable;

    use super::{Identity, Index, List, Refused, Row, Tables};

    /// Tables that grow, in an allocator of `allocator-api2`'s. If it fails, the model refuses new tasks.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Heap<A = Global>(pub(in crate::model) A);

    impl<A: Allocator + Clone> Tables for Heap<A> {
        type PerSeries<T: Clone> = Vec<T, A>;
        type PerRow<T: Clone> = Vec<T, A>;
        type Index = HashTable<usize, A>;

        fn per_series<T: Clone>(&self) -> Vec<T, A> {
            Vec::new_in(self.0.clone())
        }

        fn per_row<T: Clone>(&self) -> Vec<T, A> {
            Vec::new_in(self.0.clone())
        }

        fn index(&self) -> Self::Index {
            HashTable::new_in(self.0.clone())
        }
    }

    impl<T: Clone, A: Allocator + Clone> List<T> for Vec<T, A> {
        fn try_push(&mut self, item: T) -> Result<(), Refused> {
            self.try_reserve(1).map_err(|_| Refused::Full)?;
            self.push(item);
            Ok(())
        }

        fn keep(&mut self, wanted: impl FnMut(&T) -> bool) {
            self.retain(wanted);
        }
    }

    fn hasher(rows: &[Row]) -> impl Fn(&usize) -> u64 {
        |&position| rows[position].work.identity().hash()
    }

    impl<A: Allocator + Clone> Index for HashTable<usize, A> {
        #[inline]
        fn find(&self, rows: &[Row], identity: Identity) -> Option<usize> {
            self.find(identity.hash(), |&position| rows[position].work.identity() == identity).copied()
        }

        fn insert_last(&mut self, rows: &[Row]) -> Result<(), Refused> {
            if self.len() == self.capacity() {
                // Growing by itself, the table would visit the rows at random, and miss the cache for each.
                self.clear();
                let grown = self.try_reserve(rows.len(), hasher(rows));
                self.rebuild(&rows[..rows.len() - 1]);
                grown.map_err(|_| Refused::Full)?;
            }
            self.insert_unique(hasher(rows)(&(rows.len() - 1)), rows.len() - 1, hasher(rows));
            Ok(())
        }

        fn rebuild(&mut self, rows: &[Row]) {
            self.clear();
            for position in 0..rows.len() {
                self.insert_unique(hasher(rows)(&position), position, hasher(rows));
            }
        }
    }
}
