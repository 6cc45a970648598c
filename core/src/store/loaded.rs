//! The room for loops that have been loaded.

use core::fmt;

use arrayvec::ArrayVec;

use super::{Error, Storage, Store};
use crate::pool::Pool;
use crate::raw::{Lock, LoopPrior, Priors, RawPool, digest};

/// Room for the saved costs of up to `N` loops, at 32 bytes each, until each loop first runs. A loop has one cost for each power
/// of two of its length. Keep this in a `static`, and give it to [`Store::load_pool`](super::Store::load_pool) once.
pub struct LoadedLoops<const N: usize>(Lock<Room<N>>);

/// This is all zeros while it is empty, so that it takes no flash.
struct Room<const N: usize> {
    table: [LoopPrior; N],
    priors: ArrayVec<Priors<'static>, 1>,
}

impl<const N: usize> LoadedLoops<N> {
    /// Empty room.
    pub const fn new() -> Self {
        Self(Lock::new(Room { table: [LoopPrior::NONE; N], priors: ArrayVec::new_const() }))
    }
}

impl<const N: usize> Default for LoadedLoops<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> fmt::Debug for LoadedLoops<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadedLoops").finish_non_exhaustive()
    }
}

impl<S: Storage> Store<S> {
    /// Gives `pool` the saved kappas, and has each loop that has not yet run start from its saved cost. Returns how many costs
    /// `room` has taken: those of the loops that ran most recently. If there are any, they replace those of an embedded table.
    ///
    /// # Errors
    ///
    /// If the storage fails, the state is from a newer release, or `room` holds costs already.
    pub fn load_pool<const N: usize>(
        &mut self,
        pool: Pool<'_>,
        room: &'static LoadedLoops<N>,
    ) -> Result<usize, Error<S::Error>> {
        let (pool, mut room) = (RawPool::of(&pool), room.0.try_lock().ok_or(Error::AlreadyLoaded)?);
        let len = super::raw::load_pool(&mut self.0, pool, &mut room.table)?.len();
        if len > 0 {
            let Room { table, priors } = Lock::keep(room);
            priors.push(Priors::new(&table[..len], digest));
            pool.load_priors(&priors[0]);
        }
        Ok(len)
    }
}
