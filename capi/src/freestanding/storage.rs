//! Lays a context out in the caller's storage.

use core::ffi::{CStr, c_void};
use core::slice;

use granule_core::platform::Timing;
use granule_core::raw::{Bump, PoolSize};
use spin::mutex::SpinMutex;

use super::platform::{Core, Cores, Platform};
use super::{Entry, Sites, State};
use crate::context::Context;
use crate::status::{Failure, GRANULE_OUT_OF_MEMORY, Outcome};

pub(super) const TOO_SMALL: &CStr = cause!("the storage is too small");

/// The first `needed` of the `bytes` at `storage`.
///
/// # Safety
///
/// `storage` is null, or those bytes are ours for as long as the context is used.
pub(super) unsafe fn bump(storage: *mut c_void, bytes: usize, needed: usize) -> Outcome<Bump<'static>> {
    if storage.is_null() {
        return Err(Failure::invalid(cause!("the storage is null")));
    }
    if needed > bytes.min(isize::MAX as usize) {
        return Err(Failure::new(GRANULE_OUT_OF_MEMORY, TOO_SMALL, None));
    }
    // SAFETY: the bytes are ours, and need not be initialised.
    Ok(Bump(unsafe { slice::from_raw_parts_mut(storage.cast(), needed) }))
}

/// How large a context is.
#[derive(Clone, Copy)]
pub(super) struct Size {
    cores: usize,
    sites: usize,
    pool: PoolSize,
}

impl Size {
    /// `None` unless there are 1 to 64 cores.
    pub(super) fn new(cores: usize, sites: usize) -> Option<Self> {
        let costs = match cores {
            ..=4 => 32,
            5..=16 => 128,
            17..=64 => 256,
            _ => return None,
        };
        Some(Self { cores, sites, pool: PoolSize::new(cores, costs)? })
    }

    /// What `place` needs. It saturates.
    pub(super) fn bytes(self) -> usize {
        let fixed = Bump::bytes_for::<Cores>(1) + Bump::bytes_for::<Context>(1);
        Bump::bytes_for::<Entry>(self.sites)
            .saturating_add(fixed + self.pool.bytes() + Bump::bytes_for::<Core>(self.cores))
    }

    /// Makes a context, if there is room.
    pub(super) fn place(
        self,
        mut memory: Bump<'static>,
        table: Platform,
        timing: Timing,
    ) -> Option<&'static Context> {
        let each = memory.fill(self.cores, Core::default)?;
        let cores = memory.put(Cores { table, timing, each })?;
        let pool = self.pool.place(cores, &mut memory)?;
        let sites = SpinMutex::new(Sites { last: None, room: memory.take(self.sites)? });
        let state =
            State { cores, sites, last_model: SpinMutex::new(None), has_loaded: SpinMutex::new(false) };
        Some(memory.put(Context { pool, state })?)
    }
}
