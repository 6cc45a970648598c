//! The models of a context's pool.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use granule::model::{Arch, Kind, Prediction, Refused, SharedModel, Work};

use super::models::{Demands, GRANULE_MODEL_MULTIPLE, GRANULE_MODEL_PER_ARCH};
use crate::context::{self, Context, cleared};
use crate::model::{GRANULE_MODEL_HISTORY, Model, kind_of};
use crate::status::{self, Failure, Outcome, enter};

pub(crate) struct ModelState {
    pub(super) shared: SharedModel,
    /// It is set once the model is in its context, since another thread's `granule_model_get` may put it there first.
    pub(super) demands: OnceLock<Demands>,
}

impl ModelState {
    pub(super) fn new(shared: SharedModel) -> Self {
        Self { shared, demands: OnceLock::new() }
    }

    fn expect_no_parameters(&self) -> Outcome {
        self.demands.get().map_or(Ok(()), |demands| demands.expect_parameters(0))
    }

    pub(crate) fn record(
        &self,
        implementation: usize,
        work: &Work,
        micros: f64,
    ) -> Outcome<Result<(), Refused>> {
        self.expect_no_parameters()?;
        Ok(self.shared.record(Arch::CPU, implementation, work, micros))
    }

    pub(crate) fn predict(&self, implementation: usize, work: &Work) -> Outcome<Prediction> {
        self.expect_no_parameters()?;
        Ok(self.shared.predict(Arch::CPU, implementation, work))
    }
}

/// A kind of model that needs no definition.
pub(crate) fn plain_kind(kind: c_int) -> Outcome<Kind> {
    match kind {
        GRANULE_MODEL_MULTIPLE..=GRANULE_MODEL_PER_ARCH => {
            Err(Failure::refused(c"this kind of model needs granule_model_define", kind))
        }
        _ => kind_of(kind),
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
        let model = match state.models.find(symbol) {
            Some(model) if (GRANULE_MODEL_HISTORY..=GRANULE_MODEL_PER_ARCH).contains(&kind) => model,
            _ => {
                let kind = plain_kind(kind)?;
                state.models.get(symbol, |symbol| Model(ModelState::new(state.threads.model(symbol, kind))))
            }
        };
        *place = ptr::from_ref(model).cast_mut();
        Ok(())
    })
}
