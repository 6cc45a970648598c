//! Performance models.

use core::ffi::c_int;
use core::mem::MaybeUninit;

use granule_core::model::{self, Basis, Kind, Refused, Work};

use crate::backend::ModelState;
use crate::status::{Failure, GRANULE_OUT_OF_MEMORY, Outcome, enter, given, place};

/// A model that predicts from the measured sizes on either side. It assumes the least.
pub const GRANULE_MODEL_HISTORY: c_int = 0;
/// A model that fits `alpha * n^beta`.
pub const GRANULE_MODEL_POWER: c_int = 1;
/// A model that fits `a * n^b + c`.
pub const GRANULE_MODEL_POWER_PLUS_CONSTANT: c_int = 2;

/// A prediction with too few samples behind it to have a time.
pub const GRANULE_BASIS_UNKNOWN: c_int = 0;
/// A prediction from samples of this very size.
pub const GRANULE_BASIS_MEASURED: c_int = 1;
/// A prediction from samples of smaller and larger sizes.
pub const GRANULE_BASIS_INTERPOLATED: c_int = 2;
/// A prediction from samples of only smaller or only larger sizes.
pub const GRANULE_BASIS_EXTRAPOLATED: c_int = 3;
/// A prediction from your cost function.
#[cfg(not(freestanding))]
pub const GRANULE_BASIS_GIVEN: c_int = 4;

/// How long some operation of yours takes, by its size and implementation. Any thread may use it, but no interrupt.
pub struct Model(pub(crate) ModelState);

/// How long an operation is expected to take.
#[repr(C)]
pub struct Prediction {
    /// What it rests on: a `GRANULE_BASIS_` constant.
    pub basis: c_int,
    /// The mean in microseconds, or 0 if unknown.
    pub micros: f64,
    /// One standard deviation in microseconds, or 0 if unknown.
    pub spread: f64,
    /// The samples of this very size, even if too few. Ten calibrate it.
    pub samples: u64,
    /// Room for later releases' fields. It is set to zero.
    pub reserved: [u64; 4],
}

impl From<model::Prediction> for Prediction {
    #[inline]
    fn from(prediction: model::Prediction) -> Self {
        Self {
            basis: match prediction.basis() {
                Basis::Measured => GRANULE_BASIS_MEASURED,
                Basis::Interpolated => GRANULE_BASIS_INTERPOLATED,
                Basis::Extrapolated => GRANULE_BASIS_EXTRAPOLATED,
                #[cfg(not(freestanding))]
                Basis::Given => GRANULE_BASIS_GIVEN,
                _ => GRANULE_BASIS_UNKNOWN,
            },
            micros: prediction.micros().unwrap_or(0.0),
            spread: prediction.spread().unwrap_or(0.0),
            samples: prediction.samples(),
            reserved: [0; _],
        }
    }
}

#[inline]
pub(crate) fn checked_flops(flops: f64) -> Outcome<f64> {
    if !(flops >= 0.0 && flops.is_finite()) {
        return Err(Failure::refused(cause!("the flops are negative or not finite"), flops));
    }
    Ok(flops)
}

pub(crate) fn kind_of(kind: c_int) -> Outcome<Kind> {
    match kind {
        GRANULE_MODEL_HISTORY => Ok(Kind::History),
        GRANULE_MODEL_POWER => Ok(Kind::Power),
        GRANULE_MODEL_POWER_PLUS_CONSTANT => Ok(Kind::PowerPlusConstant),
        _ => Err(Failure::refused(cause!("the kind of model is unknown"), kind)),
    }
}

fn task(
    model: Option<&Model>,
    implementation: c_int,
    size: u64,
    flops: f64,
) -> Outcome<(&ModelState, usize, Work)> {
    let implementation = given(implementation.try_into().ok(), cause!("the implementation is negative"))?;
    let flops = checked_flops(flops)?;
    Ok((&given(model, cause!("the model is null"))?.0, implementation, Work::sized(size).with_flops(flops)))
}

/// Takes in that `implementation`, numbered from 0, took `micros` at `size`, which is in any unit that you keep
/// to. `flops` is its count of operations, which predicts better than a size, or 0. A time that is not positive
/// and finite is refused. A freestanding model that is full drops sizes of few samples, or gives
/// `GRANULE_OUT_OF_MEMORY`.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_record(
    model: Option<&Model>,
    implementation: c_int,
    size: u64,
    flops: f64,
    micros: f64,
) -> c_int {
    enter(|| {
        let (model, implementation, work) = task(model, implementation, size, flops)?;
        let recorded = model.record(implementation, &work, micros)?;
        recorded.map_err(|refusal| match refusal {
            Refused::Full if cfg!(freestanding) => {
                Failure::new(GRANULE_OUT_OF_MEMORY, cause!("the model is full"), None)
            }
            _ => Failure::refused(cause!("the sample is refused"), refusal),
        })
    })
}

/// Predicts the time of `implementation` at `size` and `flops`. Knowing too little is no failure.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_predict(
    model: Option<&Model>,
    implementation: c_int,
    size: u64,
    flops: f64,
    prediction: Option<&mut MaybeUninit<Prediction>>,
) -> c_int {
    enter(|| {
        let (model, implementation, work) = task(model, implementation, size, flops)?;
        let place = place(prediction)?;
        place.write(model.predict(implementation, &work)?.into());
        Ok(())
    })
}
