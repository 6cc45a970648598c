//! The models of a context's pool.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use granule::model::{Arch, Prediction, Refused, SharedModel, Work};

use super::models::{GRANULE_MODEL_MULTIPLE, GRANULE_MODEL_PER_ARCH, SizeFunction};
use crate::context::{self, Context, cleared};
use crate::model::{Model, kind_of};
use crate::status::{self, Failure, Outcome, enter};

pub(crate) struct ModelState {
    pub(super) shared: SharedModel,
    /// It is set once the model is in its context, since another thread's `granule_model_get` may put it there first.
    pub(super) size: OnceLock<SizeFunction>,
}

impl ModelState {
    pub(super) fn new(shared: SharedModel) -> Self {
        Self { shared, size: OnceLock::new() }
    }

    pub(crate) fn record(
        &self,
        implementation: usize,
        work: &Work,
        micros: f64,
    ) -> Outcome<Result<(), Refused>> {
        Ok(self.shared.record(Arch::CPU, implementation, work, micros))
    }

    pub(crate) fn predict(&self, implementation: usize, work: &Work) -> Outcome<Prediction> {
        Ok(self.shared.predict(Arch::CPU, implementation, work))
    }
}

/// Finds the model called `symbol`, which is UTF-8, or loads or makes it; only then does `kind` count. It lasts as
/// long as the context. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_get(
    context: Option<&Context>,
    symbol: *const c_char,
    kind: c_int,
    model: Option<&mut MaybeUninit<*mut Model>>,
) -> c_int {
    enter(|| {
        let (place, state) = (cleared(model)?, &context::context(context)?.state);
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        let symbol = unsafe { status::name(symbol) }?;
        if (GRANULE_MODEL_MULTIPLE..=GRANULE_MODEL_PER_ARCH).contains(&kind) {
            return Err(Failure::refused(c"this kind of model needs granule_model_define", kind));
        }
        let kind = kind_of(kind)?;
        let model =
            state.models.get(symbol, |symbol| Model(ModelState::new(state.threads.model(symbol, kind))));
        *place = ptr::from_ref(model).cast_mut();
        Ok(())
    })
}
