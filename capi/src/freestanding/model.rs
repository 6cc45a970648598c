//! Models in the caller's storage.

use core::alloc::Layout;
use core::ffi::{c_char, c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicBool;

use granule_core::memory::{AllocError, Allocator};
use granule_core::model::raw::{heap_bytes, with_room};
use granule_core::model::{Arch, Heap, MAX_IMPLEMENTATIONS, Model as RustModel, Prediction, Refused, Work};
use granule_core::raw::Bump;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::platform::Cores;
use super::storage::{TOO_SMALL, bump};
use crate::context::{self, Context, cleared};
use crate::model::{Model, kind_of};
use crate::status::{self, Failure, GRANULE_OUT_OF_MEMORY, Outcome, enter, given};

/// What is left of a model's storage. Its lock is only ever taken under the model's.
pub(super) struct Room(SpinMutex<Bump<'static>>);

// SAFETY: each block is a part of the storage that is given out once, and lasts as long as the context.
unsafe impl Allocator for Room {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let block = self
            .0
            .try_lock()
            .ok_or(AllocError)?
            .take_bytes(1, layout.size(), layout.align())
            .ok_or(AllocError)?;
        Ok(NonNull::slice_from_raw_parts(NonNull::from(block).cast(), layout.size()))
    }

    unsafe fn deallocate(&self, _: NonNull<u8>, _: Layout) {}

    /// A table that grew would take the room of another implementation's.
    unsafe fn grow(&self, _: NonNull<u8>, _: Layout, _: Layout) -> Result<NonNull<[u8]>, AllocError> {
        Err(AllocError)
    }
}

type Tables = RustModel<Heap<&'static Room>>;

pub(crate) struct ModelState {
    tables: SpinMutex<Tables>,
    cores: &'static Cores,
    pub(super) symbol: &'static str,
    /// Whether it has had its saved samples. Relaxed: the context's lock of `has_loaded` orders it.
    pub(super) is_loaded: AtomicBool,
    /// The model that was placed before this one in the same context.
    previous: Option<&'static Model>,
}

impl ModelState {
    pub(super) fn lock(&self) -> Outcome<SpinMutexGuard<'_, Tables>> {
        self.cores.lock(&self.tables)
    }

    pub(crate) fn record(
        &self,
        implementation: usize,
        work: &Work,
        micros: f64,
    ) -> Outcome<Result<(), Refused>> {
        Ok(self.lock()?.record(Arch::CPU, implementation, work, micros))
    }

    pub(crate) fn predict(&self, implementation: usize, work: &Work) -> Outcome<Prediction> {
        Ok(self.lock()?.predict(Arch::CPU, implementation, work))
    }
}

/// `last`, and the models that were placed before it.
pub(super) fn models(last: Option<&'static Model>) -> impl Iterator<Item = &'static ModelState> {
    core::iter::successors(last, |model| model.0.previous).map(|model| &model.0)
}

/// The bytes of storage, at any alignment, for a model of 1 to 256 `implementations` with up to `sizes` sizes each; or 0 if
/// there can be no such model. Freestanding only.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_bytes(implementations: usize, sizes: usize) -> usize {
    let fixed = Bump::bytes_for::<Room>(1) + Bump::bytes_for::<Model>(1);
    let bytes = heap_bytes::<&Room>(implementations, sizes).saturating_add(fixed);
    let is_possible = (1..=MAX_IMPLEMENTATIONS).contains(&implementations) && sizes > 0;
    if is_possible && isize::try_from(bytes).is_ok() { bytes } else { 0 }
}

/// Makes an empty model in `storage`, which belongs to the context from then on. `symbol` is UTF-8, is not copied, and must
/// differ from those of the context's other models. Freestanding only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_place(
    storage: *mut c_void,
    bytes: usize,
    context: Option<&'static Context>,
    symbol: *const c_char,
    kind: c_int,
    implementations: usize,
    sizes: usize,
    model: Option<&mut MaybeUninit<*mut Model>>,
) -> c_int {
    enter(|| {
        let (place, state, kind) = (cleared(model)?, &context::context(context)?.state, kind_of(kind)?);
        // SAFETY: the header requires the symbol to be null or a C string that lasts as long as the context.
        let symbol = unsafe { status::name(symbol) }?;
        let needed = Some(granule_model_bytes(implementations, sizes)).filter(|&needed| needed > 0);
        let needed = given(needed, cause!("there are 1 to 256 implementations, and at least 1 size"))?;
        // SAFETY: the header's contract gives us these bytes for as long as the context is used.
        let mut memory = unsafe { bump(storage, bytes, needed) }?;
        let mut last = state.cores.lock(&state.last_model)?;
        if models(*last).any(|other| other.symbol == symbol) {
            return Err(Failure::invalid(cause!("the context has a model with this symbol already")));
        }
        let places = memory.take::<Room>(1).zip(memory.take::<Model>(1));
        let Some(([room], [model])) = places else {
            return Err(Failure::new(GRANULE_OUT_OF_MEMORY, TOO_SMALL, None));
        };
        let tables = SpinMutex::new(with_room(
            kind,
            implementations,
            sizes,
            &*room.write(Room(SpinMutex::new(memory))),
        ));
        let model = model.write(Model(ModelState {
            tables,
            cores: state.cores,
            symbol,
            is_loaded: false.into(),
            previous: *last,
        }));
        *place = ptr::from_ref(*last.insert(model)).cast_mut();
        Ok(())
    })
}
