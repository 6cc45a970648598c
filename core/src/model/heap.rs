//! A model's tables in an allocator.

use super::fit::Point;
use super::storage::{List, Tables};
use super::{Kind, Model, Refused, Row, Series};
use crate::memory::{Allocator, Global, VecIn};
use crate::raw::Bump;

/// Tables that grow, in an allocator of `allocator-api2`'s. If it fails, the model refuses new tasks. Predicting never
/// allocates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap<A = Global> {
    allocator: A,
    /// How many series, and how many rows in each, get their room at once.
    series: usize,
    rows: usize,
}

impl<A> Heap<A> {
    pub(super) fn new(allocator: A, series: usize, rows: usize) -> Self {
        Self { allocator, series, rows }
    }
}

/// Like [`Model::new_in`]. The model takes room for so many `series` and `rows` at once, so that it need not grow.
pub fn with_room<A: Allocator + Clone>(
    kind: Kind,
    series: usize,
    rows: usize,
    allocator: A,
) -> Model<Heap<A>> {
    Model::with_storage(kind, Heap::new(allocator, series, rows))
}

/// The bytes that a model from `with_room` asks of its allocator, at any alignment, until that room is used up. It saturates.
pub fn heap_bytes<A: Allocator + Clone>(series: usize, rows: usize) -> usize {
    let points = Bump::bytes_for::<Point>(rows).saturating_mul(2);
    let each = Bump::bytes_for::<Row>(rows).saturating_add(points);
    each.saturating_mul(series).saturating_add(Bump::bytes_for::<Series<Heap<A>>>(series))
}

impl<A: Allocator + Clone> Tables for Heap<A> {
    type SeriesList = VecIn<Series<Self>, A>;
    type PerRow<T: Copy> = VecIn<T, A>;
    // `hashbrown` makes a program need a global allocator.
    #[cfg(feature = "alloc")]
    type Index = hashbrown::HashTable<usize, A>;
    #[cfg(not(feature = "alloc"))]
    type Index = super::storage::Scan;
    type Label = VecIn<u8, A>;

    fn label(&self) -> Self::Label {
        VecIn::new(self.allocator.clone())
    }

    fn series_list(&self) -> Self::SeriesList {
        VecIn::new(self.allocator.clone())
    }

    fn add_series(&self, list: &mut Self::SeriesList) -> Result<(), Refused> {
        list.make_room(self.series.max(list.len() + 1)).map_err(|_| Refused::Full)?;
        let index = cfg_select! {
            feature = "alloc" => hashbrown::HashTable::new_in(self.allocator.clone()),
            _ => super::storage::Scan,
        };
        let series = Series::new(self.label(), self.per_row()?, index, self.per_row()?, self.per_row()?);
        list.push(series).map_err(|_| Refused::Full)
    }
}

impl<A: Allocator + Clone> Heap<A> {
    fn per_row<T: Copy>(&self) -> Result<VecIn<T, A>, Refused> {
        let mut list = VecIn::new(self.allocator.clone());
        List::make_room(&mut list, self.rows).map(|()| list)
    }
}

impl<T: Copy, A: Allocator + Clone> List<T> for VecIn<T, A> {
    fn make_room(&mut self, total: usize) -> Result<(), Refused> {
        Self::make_room(self, total).map_err(|_| Refused::Full)
    }

    fn try_push(&mut self, item: T) -> Result<(), Refused> {
        self.push(item).map_err(|_| Refused::Full)
    }

    fn truncate(&mut self, len: usize) {
        Self::truncate(self, len);
    }
}

#[cfg(feature = "alloc")]
mod hashed {
    use hashbrown::HashTable;

    use crate::memory::Allocator;
    use crate::model::storage::Index;
    use crate::model::work::Identity;
    use crate::model::{Refused, Row};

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
