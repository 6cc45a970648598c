//! Choosing among implementations, and calibrating them.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use granule::model::{MAX_IMPLEMENTATIONS, Variants};
use granule::raw::{RawChoice, RawVariants, try_calibrate};

use super::arch::Architecture;
use super::samples::{ImplementationFn, runner};
use super::work::WorkDescription;
use super::{OnArch, PerImplementation, list, outcome, place};
use crate::model::Model;
use crate::status::{Failure, Outcome, enter, given};

/// Runs an implementation once on the task at `index`, on the calling thread, and sets `micros` to what it took.
pub type MeasureFn = Option<
    unsafe extern "C" fn(data: *mut c_void, implementation: c_int, index: usize, micros: *mut f64) -> c_int,
>;

/// Makes an input of `size` for the next run, on the calling thread.
pub type InputFn = Option<unsafe extern "C" fn(data: *mut c_void, size: usize) -> c_int>;

fn checked_count(count: c_int) -> Outcome<usize> {
    let checked = count.try_into().ok().filter(|count| (1..=MAX_IMPLEMENTATIONS).contains(count));
    checked.ok_or_else(|| Failure::refused(c"the count of implementations is not from 1 to 256", count))
}

/// The model, how many implementations there are to choose from, and the task as each sees it.
fn candidates<'a>(
    model: Option<&'a Model>,
    arch: Option<&Architecture>,
    count: c_int,
    work: Option<&WorkDescription>,
) -> Outcome<(OnArch<'a>, usize, PerImplementation)> {
    let (model, count) = (OnArch::new(model, arch)?, checked_count(count)?);
    model.tasks(count, work).map(|tasks| (model, count, tasks))
}

/// Says which of `count` implementations to run and record next. Each is tried until it is calibrated or clearly slow. From
/// then on the answer is the fastest, but for a rare recheck. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_choose(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    count: c_int,
    work: Option<&WorkDescription>,
    implementation: Option<&mut MaybeUninit<c_int>>,
) -> c_int {
    enter(|| {
        let (place, (model, count, tasks)) = (place(implementation)?, candidates(model, arch, count, work)?);
        place.write(model.shared.choose_by(model.arch, count, |each| tasks.of(each)) as c_int);
        Ok(())
    })
}

/// Says which of `count` implementations is expected to be fastest, or -1 if nothing is known of any. A tie goes to the
/// lowest. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_fastest(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    count: c_int,
    work: Option<&WorkDescription>,
    implementation: Option<&mut MaybeUninit<c_int>>,
) -> c_int {
    enter(|| {
        let (place, (model, count, tasks)) = (place(implementation)?, candidates(model, arch, count, work)?);
        let fastest = model.shared.fastest_by(model.arch, count, |each| tasks.of(each));
        place.write(fastest.map_or(-1, |fastest| fastest as c_int));
        Ok(())
    })
}

/// Has `measure` take the samples that each of `count` implementations lacks for each of `works`. A frozen model, or one with
/// a cost function, measures nothing. A code or a refused sample stops it, and the samples until then are kept. If standard
/// error is a terminal, it shows a progress bar. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_calibrate(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    count: c_int,
    works: *const WorkDescription,
    work_count: usize,
    measure: MeasureFn,
    data: *mut c_void,
) -> c_int {
    enter(|| {
        let (model, count) = (OnArch::new(model, arch)?, checked_count(count)?);
        let measure = given(measure, c"the function that measures is null")?;
        // SAFETY: the header requires the list to be null or valid.
        let works = unsafe { list(works, work_count, c"the works are null") }?;
        let tasks = works.iter().map(|work| model.tasks(count, Some(work))).collect::<Outcome<Vec<_>>>()?;
        let work_of = |implementation, index: usize| tasks[index].of(implementation);
        try_calibrate(model.shared, model.arch, count, tasks.len(), work_of, |implementation, index| {
            // A callback that sets no time has its sample refused.
            let mut micros = f64::NAN;
            // SAFETY: the header requires a callback to take its data during the call.
            outcome(unsafe { measure(data, implementation as c_int, index, &mut micros) }).map(|()| micros)
        })
    })
}

fn variants(model: Option<&Model>, count: c_int) -> Outcome<Variants> {
    let model = OnArch::new(model, None)?;
    model.demands.map_or(Ok(()), |demands| demands.expect_parameters(0))?;
    if model.has_size_function() {
        return Err(Failure::invalid(c"variants share one size, so their model cannot have a size function"));
    }
    Ok(Variants::new(model.shared.clone(), checked_count(count)?))
}

/// Chooses one of `count` implementations on the CPU, calls `run` with it, and records the time unless that returns a code.
/// Sizes share their samples in four classes for each doubling. The model must have no size function. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_variants_run(
    model: Option<&Model>,
    count: c_int,
    size: usize,
    run: ImplementationFn,
    data: *mut c_void,
) -> c_int {
    // SAFETY: the header requires a callback to take its data during the call.
    enter(|| variants(model, count)?.try_run(size, unsafe { runner(run, data) }?))
}

/// Says which implementation is expected to be fastest in `granule_variants_run` at `size`, or 0 if nothing is known.
/// Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_variants_fastest(
    model: Option<&Model>,
    count: c_int,
    size: usize,
    implementation: Option<&mut MaybeUninit<c_int>>,
) -> c_int {
    enter(|| {
        place(implementation)?.write(variants(model, count)?.choice(size) as c_int);
        Ok(())
    })
}

/// Like `granule_model_calibrate`, for `granule_variants_run` at each of `sizes`. It calls `input` before each `run`, and
/// times only `run`. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_variants_calibrate(
    model: Option<&Model>,
    count: c_int,
    sizes: *const usize,
    size_count: usize,
    input: InputFn,
    run: ImplementationFn,
    data: *mut c_void,
) -> c_int {
    enter(|| {
        let (variants, input) =
            (variants(model, count)?, given(input, c"the function that makes an input is null")?);
        // SAFETY: the header requires the list to be null or valid, and a callback to take its data during the call.
        let (sizes, run, input) = unsafe {
            (list(sizes, size_count, c"the sizes are null")?, runner(run, data)?, |size| {
                outcome(input(data, size))
            })
        };
        variants.try_calibrate(sizes.iter().copied(), input, |implementation, ()| run(implementation))
    })
}
