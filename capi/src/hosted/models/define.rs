//! Models with terms, or with functions of the caller's.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::ptr;

use granule::model::{Arch, Kind, MAX_PARAMETERS, MAX_TERMS, Terms};
use granule::raw::{CostFunction, RawArch, new_model};

use super::arch::Architecture;
use super::work::WorkDescription;
use super::{expect_unset, list};
use crate::context::{self, Context, cleared};
use crate::hosted::ModelState;
use crate::model::{Model, kind_of};
use crate::status::{self, Data, Failure, Outcome, enter, given};
use crate::tasks::describing;

/// A model that fits a constant plus a multiple of each term. It needs `granule_model_define`, as do the next two.
pub const GRANULE_MODEL_MULTIPLE: c_int = 3;
/// A model whose cost function gives the time on one CPU core. That is divided by the cores, or by 13.33 for CUDA and 12.22
/// for OpenCL. It learns nothing.
pub const GRANULE_MODEL_COMMON: c_int = 4;
/// A model whose cost function gives the time on each architecture. It learns nothing.
pub const GRANULE_MODEL_PER_ARCH: c_int = 5;

/// The most terms that a multiple regression has, besides its constant.
pub const GRANULE_MAX_TERMS: usize = 16;
const _: () = assert!(GRANULE_MAX_TERMS == MAX_TERMS);

/// Returns the size of `work` for an implementation on an architecture, and no code.
pub type SizeFn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        arch: *const Architecture,
        implementation: c_int,
        work: *const WorkDescription,
    ) -> u64,
>;

/// Returns the microseconds of an implementation, or a negative number if they are unknown, and no code. `work` has the task's
/// size, its flops and all `GRANULE_MAX_PARAMETERS` parameters, but no buffers or tag.
pub type CostFn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        arch: *const Architecture,
        implementation: c_int,
        work: *const WorkDescription,
    ) -> f64,
>;

/// How a model predicts. Set the fields that apply, and leave the rest zero.
#[repr(C)]
pub struct ModelDefinition {
    /// A `GRANULE_MODEL_` constant.
    kind: c_int,
    /// For `GRANULE_MODEL_MULTIPLE`: for each term in turn, the exponent of each parameter in it.
    exponents: *const u8,
    /// How many terms there are: up to `GRANULE_MAX_TERMS`. With 0, each parameter is a term.
    term_count: usize,
    /// How many exponents each term has: 1 to `GRANULE_MAX_PARAMETERS`, or 0 with no terms.
    parameter_count: usize,
    /// Replaces the size of each `granule_work`, and of each task of a kernel whose name is the model's symbol.
    size: SizeFn,
    /// Required by `GRANULE_MODEL_COMMON` and `GRANULE_MODEL_PER_ARCH`, and refused by other kinds.
    cost: CostFn,
    /// Passed to `size` and `cost` for as long as the context lasts. They may call the library, but no runtime.
    data: *mut c_void,
    /// Room for later releases' fields. It must be zero.
    reserved: [u64; 8],
}

/// A size or cost function, with its data.
pub(super) struct Function<R> {
    function: unsafe extern "C" fn(*mut c_void, *const Architecture, c_int, *const WorkDescription) -> R,
    data: Data,
}

/// What a model's definition asks of the tasks that it is told about.
pub(in crate::hosted) struct Demands {
    pub(super) size: Option<Function<u64>>,
    /// How many parameters each must have.
    parameters: Option<RangeInclusive<usize>>,
}

impl Demands {
    /// Refuses a task whose missing parameters would count as zeros, and spoil the fit.
    pub(in crate::hosted) fn expect_parameters(&self, count: usize) -> Outcome {
        match &self.parameters {
            Some(wanted) if !wanted.contains(&count) => {
                let detail = match (wanted.start(), wanted.end()) {
                    (least, most) if least == most => format!("it has {count}, and the model takes {most}"),
                    (least, most) => format!("it has {count}, and the model takes {least} to {most}"),
                };
                Err(Failure::refused(c"the task has the wrong number of parameters", detail))
            }
            _ => Ok(()),
        }
    }
}

impl<R> Function<R> {
    pub(super) fn call(&self, arch: Arch, implementation: c_int, work: &WorkDescription) -> R {
        // SAFETY: the header requires the function and its data to last as long as the context, which owns `self`.
        describing(|| unsafe { (self.function)(self.data.get(), &arch.into(), implementation, work) })
    }
}

impl ModelDefinition {
    /// The kind, or the cost function that replaces it.
    fn checked(&self) -> Outcome<(Kind, Option<CostFunction>)> {
        expect_unset(&self.reserved)?;
        let needs_cost = matches!(self.kind, GRANULE_MODEL_COMMON | GRANULE_MODEL_PER_ARCH);
        let kind = match self.kind {
            GRANULE_MODEL_MULTIPLE => Kind::Multiple(self.terms()?),
            _ if needs_cost => Kind::default(),
            other => kind_of(other)?,
        };
        let has_terms = !self.exponents.is_null() || self.term_count != 0 || self.parameter_count != 0;
        if has_terms && self.kind != GRANULE_MODEL_MULTIPLE {
            return Err(Failure::invalid(c"only GRANULE_MODEL_MULTIPLE has terms"));
        }
        match (self.cost, needs_cost) {
            (None, false) => Ok((kind, None)),
            (None, true) => Err(Failure::invalid(c"the cost function is null")),
            (Some(_), false) => Err(Failure::invalid(
                c"only GRANULE_MODEL_COMMON and GRANULE_MODEL_PER_ARCH have a cost function",
            )),
            (Some(function), true) => {
                let cost = Function { function, data: Data(self.data) };
                let is_common = self.kind == GRANULE_MODEL_COMMON;
                let micros: CostFunction = Box::new(move |arch, implementation, work| {
                    let (asked, speed) = if is_common { (Arch::CPU, arch.speed()) } else { (arch, 1.0) };
                    WorkDescription::show(work, |work| cost.call(asked, implementation as c_int, work))
                        / speed
                });
                Ok((kind, Some(micros)))
            }
        }
    }

    fn terms(&self) -> Outcome<Terms> {
        let (terms, parameters) = (self.term_count, self.parameter_count);
        if terms > MAX_TERMS {
            return Err(Failure::refused(c"a regression has at most 16 terms", terms));
        }
        if terms == 0 {
            let is_empty = self.exponents.is_null() && parameters == 0;
            return given(
                is_empty.then(|| Terms::new(&[])),
                c"there are exponents but the count of terms is 0",
            );
        }
        if !(1..=MAX_PARAMETERS).contains(&parameters) {
            return Err(Failure::refused(c"a term has 1 to 8 exponents", parameters));
        }
        // SAFETY: definitions come only from C, and the header requires their pointers to be null or valid.
        let exponents = unsafe { list(self.exponents, terms * parameters, c"the exponents are null") }?;
        Ok(Terms::new(&exponents.chunks(parameters).collect::<Vec<_>>()))
    }
}

/// Like `granule_model_get`, for every kind of model. It is refused if the context has used `symbol` already, so call it
/// once, and `granule_model_get` afterwards. The definition is copied. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_define(
    context: Option<&Context>,
    symbol: *const c_char,
    definition: Option<&ModelDefinition>,
    model: Option<&mut MaybeUninit<*mut Model>>,
) -> c_int {
    enter(|| {
        let (place, state) = (cleared(model)?, &context::context(context)?.state);
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        let symbol = unsafe { status::name(symbol) }?;
        let definition = given(definition, c"the definition is null")?;
        let (kind, cost) = definition.checked()?;
        let shared = new_model(&state.threads, symbol, kind, cost)
            .ok_or_else(|| Failure::refused(c"the context has a model with this symbol already", symbol))?;
        let model = state.models.get(symbol, |_| Model(ModelState::new(shared)));
        let count = definition.parameter_count;
        model.0.demands.get_or_init(|| Demands {
            size: definition.size.map(|function| Function { function, data: Data(definition.data) }),
            parameters: matches!(kind, Kind::Multiple(_)).then_some(if count == 0 {
                1..=MAX_PARAMETERS
            } else {
                count..=count
            }),
        });
        *place = ptr::from_ref(model).cast_mut();
        Ok(())
    })
}
