//! Keeps loop costs, kappas and models across resets, with no file system and no heap.
//!
//! Each save writes a whole *state* to the bank that does not hold the latest one, and ends it with a checksum. So if power
//! fails at any point, the next load finds the old state or the new one.

#![forbid(unsafe_code)]

mod bank;
mod bytes;
mod cursor;
#[cfg(feature = "alloc")]
mod dump;
mod error;
#[cfg(not(loom))]
mod loaded;
#[cfg(feature = "embedded-storage")]
mod nor_flash;
mod records;
mod save;
mod storage;

use self::bank::tag;
pub(crate) use self::bytes::{Sink, Source};
use self::cursor::Reader;
pub use self::error::Error;
#[cfg(not(loom))]
pub use self::loaded::LoadedLoops;
#[cfg(feature = "embedded-storage")]
pub use self::nor_flash::{BadRegion, FlashRegion};
use self::records::{decode_cost, decode_kappa};
pub use self::save::Item;
pub use self::storage::{BLOCK_BYTES, Storage};
use crate::model::{self, Model, binary};
use crate::raw::{LoopPrior, RawPool};

/// What Granule's own crates need. Any release may change it.
pub mod raw {
    #[cfg(feature = "alloc")]
    pub use super::dump::{BadDump, Dump};
    pub use super::save::save;
    use super::*;

    /// Gives `pool` the saved kappas, and fills the start of `table` with the saved costs, in order. Returns that part.
    ///
    /// # Errors
    ///
    /// As [`Store::load_pool`].
    pub fn load_pool<'a, S: Storage>(
        storage: &mut S,
        pool: &RawPool<'_>,
        table: &'a mut [LoopPrior],
    ) -> Result<&'a [LoopPrior], Error<S::Error>> {
        let (mut saved, mut len) = (Reader::new(storage), 0);
        saved.open()?;
        saved.rewind();
        if saved.next(tag::KAPPA).is_some() {
            let kappa = decode_kappa(&mut saved);
            pool.set_kappa(saved.outcome(kappa)?);
        }
        saved.rewind();
        while len < table.len() && saved.next(tag::LOOP).is_some() {
            let cost = decode_cost(&mut saved);
            let cost = saved.outcome(cost)?;
            let place = table[..len].partition_point(|earlier| *earlier < cost);
            table.copy_within(place..len, place + 1);
            (table[place], len) = (cost, len + 1);
        }
        saved.outcome(Some(&table[..len]))
    }
}

/// Loads from and saves to a [`Storage`]. Each call takes about 1 KB of stack, and reads both banks to find the latest state.
///
/// ```
/// # mod granule { pub use granule_core::model; pub mod embedded { pub use granule_core::{pool::Pool, store}; } }
/// use granule::embedded::Pool;
/// use granule::embedded::store::{Error, Item, LoadedLoops, Storage, Store};
/// use granule::model::InlineModel;
///
/// fn run<S: Storage>(flash: S, pool: Pool<'_>, fft: &mut InlineModel<1, 8>) -> Result<(), Error<S::Error>> {
///     static LOOPS: LoadedLoops<16> = LoadedLoops::new();
///     let mut store = Store::new(flash);
///     store.load_pool(pool, &LOOPS)?;
///     store.load_model("fft", fft)?;
///     // Run loops and record samples.
///     store.save([Item::pool(pool), Item::model("fft", fft)])?;
///     Ok(())
/// }
/// ```
#[derive(Debug)]
pub struct Store<S>(S);

impl<S: Storage> Store<S> {
    /// The store on `storage`. Whatever that holds besides a whole state counts as empty, so it needs no formatting.
    pub const fn new(storage: S) -> Self {
        Self(storage)
    }

    /// Gives the storage back.
    pub fn into_inner(self) -> S {
        self.0
    }

    /// Adds the samples that were saved under `symbol` to `model`, whose kind stays. Returns whether there is such a symbol.
    ///
    /// # Errors
    ///
    /// If the storage fails, the state is from a newer release, or `model` is too small.
    pub fn load_model<T: model::Storage>(
        &mut self,
        symbol: &str,
        model: &mut Model<T>,
    ) -> Result<bool, Error<S::Error>> {
        let mut saved = Reader::new(&mut self.0);
        saved.open()?;
        saved.rewind();
        while saved.next(tag::MODEL).is_some() {
            if <dyn Source>::is_text(&mut saved, symbol) {
                let loaded = binary::decode_settings(&mut saved)
                    .and_then(|_| binary::decode_samples(&mut saved, model));
                return saved.outcome(loaded)?.map(|()| true).map_err(Error::Model);
            }
        }
        saved.outcome(Some(false))
    }

    /// Saves `items` in one step, and returns how many bytes of a bank the new state takes. Other threads may go on running
    /// loops, but one that first runs meanwhile may have no saved cost until the next save. It erases a bank, so call it as seldom as the flash's endurance demands.
    ///
    /// A model replaces the one that has its symbol, so load that first. All else that was saved is saved again, whether or not
    /// it was loaded. The exception is loops that have not run since the reset, of which the least recently run are dropped if the
    /// bank is full.
    ///
    /// # Errors
    ///
    /// If the storage fails or is too small, or the state is from a newer release. The old state is then still the latest,
    /// unless only reading the new one back has failed.
    pub fn save<'a>(
        &mut self,
        items: impl IntoIterator<Item = Item<'a>, IntoIter: Clone>,
    ) -> Result<usize, Error<S::Error>> {
        let items = items.into_iter();
        save::save(&mut self.0, &|visit| items.clone().for_each(|item| visit(&item)))
    }

    /// Erases all that was saved.
    ///
    /// # Errors
    ///
    /// If the storage fails.
    pub fn clear(&mut self) -> Result<(), Error<S::Error>> {
        // The older state goes first, or a loss of power could bring it back.
        let latest = Reader::new(&mut self.0).find_latest().unwrap_or(0);
        [1 - latest, latest].into_iter().try_for_each(|bank| self.0.erase(bank)).map_err(Error::Storage)
    }
}
