//! Loading and saving what a context has learned, on a table of C callbacks.

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;

use granule_core::raw::{Bump, LoopPrior, Priors, digest};
use granule_core::store::{self, BLOCK_BYTES, Error, Item, Store};

use super::model::{ModelState, models};
use super::storage::{TOO_SMALL, bump};
use crate::context::{self, Context};
use crate::model::Model;
use crate::status::{Failure, GRANULE_FILE_ERROR, GRANULE_OUT_OF_MEMORY, Outcome, enter, given};

/// The bytes in each read and write of a `granule_flash`.
pub const GRANULE_BLOCK_BYTES: usize = 256;
const _: () = assert!(GRANULE_BLOCK_BYTES == BLOCK_BYTES);

/// Memory that outlasts a reset, in two banks of one size, numbered 0 and 1. A bank is erased, and then its blocks are written
/// once each, in order. If power fails meanwhile, the other bank must be unchanged. Each callback is required, runs on the
/// calling core, and returns 0 on success. Buffers have `GRANULE_BLOCK_BYTES` bytes, and are aligned to 8.
#[repr(C)]
pub struct Flash {
    /// Passed to each callback.
    pub data: *mut c_void,
    /// How many blocks each bank has.
    pub blocks: usize,
    /// Reads one block.
    pub read:
        Option<unsafe extern "C" fn(data: *mut c_void, bank: usize, block: usize, bytes: *mut u8) -> c_int>,
    /// Readies a bank for writing, and destroys at least its first block.
    pub erase: Option<unsafe extern "C" fn(data: *mut c_void, bank: usize) -> c_int>,
    /// Writes one block, so that it outlasts a loss of power once this has returned.
    pub write:
        Option<unsafe extern "C" fn(data: *mut c_void, bank: usize, block: usize, bytes: *const u8) -> c_int>,
    /// Room for later releases' fields. It must be zero.
    pub reserved: [u64; 4],
}

/// A table that has been checked.
struct Banks<'a>(&'a Flash);

impl<'a> Banks<'a> {
    fn of(flash: Option<&'a Flash>) -> Outcome<Self> {
        let flash = given(flash, cause!("the flash is null"))?;
        if flash.reserved != [0; _] {
            return Err(Failure::invalid(cause!("the flash is not zeroed, or is from a later release")));
        }
        given(flash.read.and(flash.erase).and(flash.write), cause!("the flash lacks a callback"))
            .map(|_| Self(flash))
    }
}

fn outcome(status: Option<c_int>) -> Result<(), ()> {
    if status == Some(0) { Ok(()) } else { Err(()) }
}

impl store::Storage for Banks<'_> {
    type Error = ();

    fn blocks(&self) -> usize {
        self.0.blocks
    }

    fn read(&mut self, bank: usize, block: usize, bytes: &mut [u8; BLOCK_BYTES]) -> Result<(), ()> {
        // SAFETY: the header lets us call the table's functions with its `data` and a block.
        outcome(self.0.read.map(|read| unsafe { read(self.0.data, bank, block, bytes.as_mut_ptr()) }))
    }

    fn erase(&mut self, bank: usize) -> Result<(), ()> {
        // SAFETY: as in `read`.
        outcome(self.0.erase.map(|erase| unsafe { erase(self.0.data, bank) }))
    }

    fn write(&mut self, bank: usize, block: usize, bytes: &[u8; BLOCK_BYTES]) -> Result<(), ()> {
        // SAFETY: as in `read`.
        outcome(self.0.write.map(|write| unsafe { write(self.0.data, bank, block, bytes.as_ptr()) }))
    }
}

fn failure(error: Error<()>) -> Failure {
    let (status, cause) = match error {
        Error::Storage(()) => (GRANULE_FILE_ERROR, cause!("a callback of the flash failed")),
        Error::Full => (GRANULE_OUT_OF_MEMORY, cause!("a bank is too small for what is to be saved")),
        Error::Model(_) => (GRANULE_OUT_OF_MEMORY, cause!("a model has no room for all that was saved")),
        Error::Newer => (GRANULE_FILE_ERROR, cause!("the saved state is from a newer release")),
        _ => (GRANULE_FILE_ERROR, cause!("the flash does not hold what was written to it")),
    };
    Failure::new(status, cause, None)
}

/// The bytes of room, at any alignment, for the saved costs of so many `loops`. A site has one cost for each power of two of
/// its length. Freestanding only.
#[unsafe(no_mangle)]
pub extern "C" fn granule_load_bytes(loops: usize) -> usize {
    Bump::bytes_for::<LoopPrior>(loops).saturating_add(Bump::bytes_for::<Priors<'_>>(1))
}

/// Starts the context from the state in `flash`, if there is one: its kappas, each site that has not run yet, and each model that
/// has been placed. `room` takes the costs of the most recently run loops, as many as fit, and belongs to the context from then on.
/// Once those are loaded, a further call ignores `room`, and loads only the models that have not been. Freestanding only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_context_load(
    context: Option<&'static Context>,
    flash: Option<&Flash>,
    room: *mut c_void,
    bytes: usize,
) -> c_int {
    enter(|| {
        let (Context { pool, state }, mut banks) = (context::context(context)?, Banks::of(flash)?);
        let mut has_loaded = state.cores.lock(&state.has_loaded)?;
        if !*has_loaded {
            let loops =
                bytes.min(isize::MAX as usize).saturating_sub(granule_load_bytes(0)) / size_of::<LoopPrior>();
            // SAFETY: the header's contract gives us these bytes for as long as the context is used.
            let mut room = unsafe { bump(room, bytes, granule_load_bytes(loops)) }?;
            let places = room.take::<Priors<'_>>(1).zip(room.fill(loops, || LoopPrior::NONE));
            let Some(([priors], table)) = places else {
                return Err(Failure::new(GRANULE_OUT_OF_MEMORY, TOO_SMALL, None));
            };
            let table = store::raw::load_pool(&mut banks, pool, table).map_err(failure)?;
            pool.load_priors(priors.write(Priors::new(table, digest)));
            *has_loaded = true;
        }
        load_models(&mut banks, *state.cores.lock(&state.last_model)?)
    })
}

/// Adds its saved samples to each model that has not had them. The caller holds the lock of `has_loaded`.
fn load_models(banks: &mut Banks<'_>, last: Option<&'static Model>) -> Outcome<()> {
    let load = |model: &ModelState| {
        let loaded = Store::new(&mut *banks).load_model(model.symbol, &mut *model.lock()?);
        // A model that is too small has all that it can hold.
        model.is_loaded.store(matches!(loaded, Ok(_) | Err(Error::Model(_))), Relaxed);
        loaded.map_err(failure)
    };
    let not_loaded = models(last).filter(|model| !model.is_loaded.load(Relaxed));
    // One model's failure does not keep the others from loading.
    not_loaded.map(load).reduce(Result::and).map_or(Ok(()), |outcome| outcome.map(drop))
}

/// Saves the context's loop costs, kappas and models in one step: if power fails, the next load finds the old state or the new.
/// A model that has not been loaded is loaded first. All else that was saved is saved again, but if the bank is full,
/// loops that have not run since the reset are dropped, oldest first. It erases a bank. Freestanding only.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_save(context: Option<&'static Context>, flash: Option<&Flash>) -> c_int {
    enter(|| {
        let (Context { pool, state }, mut banks) = (context::context(context)?, Banks::of(flash)?);
        let (_alone, last) = (state.cores.lock(&state.has_loaded)?, *state.cores.lock(&state.last_model)?);
        load_models(&mut banks, last)?;
        let saved = store::raw::save(&mut banks, &|visit| {
            visit(&Item::pool(pool.into_pool()));
            // Locking fails only in an interrupt, and this call is in none.
            models(last)
                .for_each(|model| _ = model.lock().map(|tables| visit(&Item::model(model.symbol, &*tables))));
        });
        saved.map(drop).map_err(failure)
    })
}
