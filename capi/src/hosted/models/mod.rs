//! What only the hosted library has of performance models. `docs/c-models.md` is the manual.

// In the order of the header.
mod arch;

mod work;

mod define;

mod settings;

mod samples;

mod choice;

mod kappas;

use std::ffi::c_int;

use granule::model::{Arch, MAX_IMPLEMENTATIONS, Refused, SharedModel, Work};

pub(crate) use self::arch::{Architecture, GRANULE_CPU, GRANULE_CUDA, GRANULE_OPENCL};
pub(super) use self::define::{Demands, GRANULE_MODEL_MULTIPLE, GRANULE_MODEL_PER_ARCH};
use self::work::WorkDescription;
pub(crate) use self::work::work_of_task;
use super::ModelState;
use super::arguments::{expect_unset, list, outcome};
use crate::model::Model;
use crate::status::{Failure, Outcome, given, place};

/// A model on one architecture, which is what most calls are about.
struct OnArch<'a> {
    shared: &'a SharedModel,
    demands: Option<&'a Demands>,
    arch: Arch,
}

impl<'a> OnArch<'a> {
    fn new(model: Option<&'a Model>, arch: Option<&Architecture>) -> Outcome<Self> {
        let ModelState { shared, demands } = state(model)?;
        Ok(Self { shared, demands: demands.get(), arch: arch.map_or(Ok(Arch::CPU), Architecture::checked)? })
    }

    fn has_size_function(&self) -> bool {
        self.demands.is_some_and(|demands| demands.size.is_some())
    }

    /// The number of `implementation`, and the task as that sees it.
    fn task(&self, implementation: c_int, work: Option<&WorkDescription>) -> Outcome<(usize, Work)> {
        let (number, work) = (number(implementation)?, given(work, c"the work is null")?);
        Ok((number, work.checked(self.demands, self.arch, implementation)?))
    }

    /// The task as each of the implementations `0..count` sees it.
    fn tasks(&self, count: usize, work: Option<&WorkDescription>) -> Outcome<PerImplementation> {
        let distinct = if self.has_size_function() { count } else { 1 };
        let tasks = (0..distinct as c_int).map(|implementation| Ok(self.task(implementation, work)?.1));
        tasks.collect::<Outcome<_>>().map(PerImplementation)
    }
}

/// A task for each implementation, or one that they all share.
struct PerImplementation(Vec<Work>);

impl PerImplementation {
    fn of(&self, implementation: usize) -> &Work {
        self.0.get(implementation).unwrap_or(&self.0[0])
    }
}

fn state(model: Option<&Model>) -> Outcome<&ModelState> {
    Ok(&given(model, c"the model is null")?.0)
}

fn number(implementation: c_int) -> Outcome<usize> {
    let number = implementation.try_into().ok().filter(|&number| number < MAX_IMPLEMENTATIONS);
    number.ok_or_else(|| Failure::refused(c"the implementation is not from 0 to 255", implementation))
}

impl From<Refused> for Failure {
    fn from(refusal: Refused) -> Self {
        Self::refused(c"the sample is refused", refusal)
    }
}
