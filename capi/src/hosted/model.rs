//! The models of a context's pool.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr;

use granule::model::{Arch, Prediction, Refused, SharedModel, Work};

use crate::context::{self, Context, cleared};
use crate::model::{Model, kind_of};
use crate::status::{self, Outcome, enter};

pub(crate) struct ModelState(SharedModel);

impl ModelState {
    pub(crate) fn record(
        &self,
        implementation: usize,
        work: &Work,
        micros: f64,
    ) -> Outcome<Result<(), Refused>> {
        Ok(self.0.record(Arch::CPU, implementation, work, micros))
    }

    pub(crate) fn predict(&self, implementation: usize, work: &Work) -> Outcome<Prediction> {
        Ok(self.0.predict(Arch::CPU, implementation, work))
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
        let kind = kind_of(kind)?;
        let model = state.models.get(symbol, |symbol| Model(ModelState(state.threads.model(symbol, kind))));
        *place = ptr::from_ref(model).cast_mut();
        Ok(())
    })
}
