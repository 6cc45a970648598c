//! Recording and predicting, for any architecture and task.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use granule::model::Axis;
use granule::raw::RawSharedModel;

use super::arch::Architecture;
use super::work::WorkDescription;
use super::{OnArch, number, outcome, place};
use crate::model::{Model, Prediction};
use crate::status::{Failure, Outcome, enter, given};

/// The fit that predicts from sizes.
pub const GRANULE_AXIS_SIZE: c_int = 0;
/// The fit that predicts from flops.
pub const GRANULE_AXIS_FLOPS: c_int = 1;

/// Runs an implementation once, on the calling thread.
pub type ImplementationFn = Option<unsafe extern "C" fn(data: *mut c_void, implementation: c_int) -> c_int>;

/// `run`, as a function of an implementation's number.
///
/// # Safety
///
/// `run` may be called with `data` for as long as the result lasts.
pub(super) unsafe fn runner(run: ImplementationFn, data: *mut c_void) -> Outcome<impl Fn(usize) -> Outcome> {
    let run = given(run, c"the function that runs an implementation is null")?;
    // SAFETY: by this function's contract.
    Ok(move |implementation| outcome(unsafe { run(data, implementation as c_int) }))
}

/// Like `granule_model_record`, for any architecture and task. Implementations are numbered from 0 to 255 on each
/// architecture. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_record_work(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    implementation: c_int,
    work: Option<&WorkDescription>,
    micros: f64,
) -> c_int {
    enter(|| {
        let model = OnArch::new(model, arch)?;
        let (implementation, work) = model.task(implementation, work)?;
        Ok(model.shared.record(model.arch, implementation, &work, micros)?)
    })
}

/// Calls `run`, and records how long it took unless it returns a code. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_time(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    implementation: c_int,
    work: Option<&WorkDescription>,
    run: ImplementationFn,
    data: *mut c_void,
) -> c_int {
    enter(|| {
        // SAFETY: the header requires a callback to take its data during the call.
        let (model, run) = (OnArch::new(model, arch)?, unsafe { runner(run, data) }?);
        let (implementation, work) = model.task(implementation, work)?;
        model.shared.time_scaled(model.arch, implementation, &work, 1.0, || run(implementation))
    })
}

/// Like `granule_model_predict`, for any architecture and task. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_predict_work(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    implementation: c_int,
    work: Option<&WorkDescription>,
    prediction: Option<&mut MaybeUninit<Prediction>>,
) -> c_int {
    enter(|| {
        let (place, model) = (place(prediction)?, OnArch::new(model, arch)?);
        let (implementation, work) = model.task(implementation, work)?;
        place.write(model.shared.predict(model.arch, implementation, &work).into());
        Ok(())
    })
}

/// Gives the hash by which StarPU knows the task: that of its size if it has one or the model has a size function, and
/// otherwise that of its buffers. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_footprint(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    implementation: c_int,
    work: Option<&WorkDescription>,
    footprint: Option<&mut MaybeUninit<u32>>,
) -> c_int {
    enter(|| {
        place(footprint)?.write(OnArch::new(model, arch)?.task(implementation, work)?.1.footprint());
        Ok(())
    })
}

/// Predicts the measured task that has `footprint`, or of several the one with the most samples. A cost function does not
/// answer this. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_predict_footprint(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    implementation: c_int,
    footprint: u32,
    prediction: Option<&mut MaybeUninit<Prediction>>,
) -> c_int {
    enter(|| {
        let OnArch { shared, arch, .. } = OnArch::new(model, arch)?;
        place(prediction)?.write(shared.predict_footprint(arch, number(implementation)?, footprint).into());
        Ok(())
    })
}

/// Writes the coefficients of the fit along a `GRANULE_AXIS_`, and their `count`, which is 0 if there is no fit. A curve has
/// a, b and c of `a * n^b + c`, and a multiple regression its constant and each term's factor. A `capacity` of
/// `GRANULE_MAX_TERMS + 1` holds any; too little is refused. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_coefficients(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    implementation: c_int,
    axis: c_int,
    coefficients: *mut f64,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    enter(|| {
        let (count, OnArch { shared, arch, .. }) = (place(count)?, OnArch::new(model, arch)?);
        let room = given(ptr::NonNull::new(coefficients), c"the place for the coefficients is null")?;
        let axis = match axis {
            GRANULE_AXIS_SIZE => Axis::Size,
            GRANULE_AXIS_FLOPS => Axis::Flops,
            _ => return Err(Failure::refused(c"the axis is unknown", axis)),
        };
        let fit = shared.coefficients(arch, number(implementation)?, axis).unwrap_or_default();
        if fit.len() > capacity {
            return Err(Failure::refused(c"the capacity is less than the count of coefficients", fit.len()));
        }
        // SAFETY: the header requires room for `capacity` numbers, which is at least as many as `fit` has in its own memory.
        unsafe { ptr::copy_nonoverlapping(fit.as_ptr(), room.as_ptr(), fit.len()) };
        count.write(fit.len());
        Ok(())
    })
}
