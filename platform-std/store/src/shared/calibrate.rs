//! Measures every implementation for every task of a list.

use granule_core::model::raw::RawModel;
use granule_core::model::{Arch, MAX_IMPLEMENTATIONS, Refused, Work};

use super::SharedModel;
use crate::Progress;

impl SharedModel {
    /// Measures each of the implementations `0..count` for each of `tasks`, however slow, until all are calibrated. `measure`
    /// gets the implementation and the task's index, runs the task once, and returns its microseconds.
    ///
    /// Samples that the model already has count, so a calibration that has been saved is not repeated. A frozen model, or
    /// one with a cost function, measures nothing. If standard error is a terminal, it shows a progress bar.
    ///
    /// ```
    /// # mod granule { pub mod model { pub use {granule_core::model::*, granule_store::*}; } }
    /// use granule::model::{Arch, Basis, HeapModel, Kind, SharedModel, Work};
    ///
    /// # let time_on_gpu = |_: usize, size: u64| size as f64;
    /// let scan = SharedModel::new("scan", HeapModel::new(Kind::History));
    /// let tasks = [1_000, 100_000].map(Work::sized);
    /// scan.calibrate(Arch::cuda(0), 2, &tasks, |kernel, task| time_on_gpu(kernel, tasks[task].size()))?;
    /// assert_eq!(scan.predict(Arch::cuda(0), 1, &tasks[1]).basis(), Basis::Measured);
    /// # Ok::<(), granule::model::Refused>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `count` is over [`MAX_IMPLEMENTATIONS`], or as [`record`](Self::record). The samples until then are kept.
    pub fn calibrate(
        &self,
        arch: Arch,
        count: usize,
        tasks: &[Work],
        mut measure: impl FnMut(usize, usize) -> f64,
    ) -> Result<(), Refused> {
        let work_of = |_, task| &tasks[task];
        try_calibrate(self, arch, count, tasks.len(), work_of, |implementation, task| {
            Ok(measure(implementation, task))
        })
    }
}

/// As [`SharedModel::calibrate`], for the tasks `0..tasks`, and until `measure` fails. `work_of` takes the same arguments as
/// `measure`, and describes the task to that implementation.
pub fn try_calibrate<'a, E: From<Refused>>(
    shared: &SharedModel,
    arch: Arch,
    count: usize,
    tasks: usize,
    work_of: impl Fn(usize, usize) -> &'a Work,
    mut measure: impl FnMut(usize, usize) -> Result<f64, E>,
) -> Result<(), E> {
    if count > MAX_IMPLEMENTATIONS {
        return Err(Refused::Full.into());
    }
    let missing = |implementation, task| {
        shared.state().model.missing_samples(arch, implementation, work_of(implementation, task))
    };
    let plan = |task| (0..count).map(|implementation| missing(implementation, task)).collect();
    let plans: Vec<Vec<u64>> = (0..tasks).map(plan).collect();
    let total = plans.iter().flatten().copied().fold(0, u64::saturating_add);
    shared.state().is_paused &= total == 0;
    let mut progress = Progress::new(shared.symbol(), total);
    for (task, plan) in plans.iter().enumerate() {
        // The implementations take turns, so that a slow moment of the machine does not fall on one alone.
        for round in 0..plan.iter().copied().max().unwrap_or(0) {
            for implementation in (0..count).filter(|&implementation| round < plan[implementation]) {
                // The task may be in the list twice, or another thread may have measured it.
                if missing(implementation, task) > 0 {
                    let micros = measure(implementation, task)?;
                    shared.record(arch, implementation, work_of(implementation, task), micros)?;
                }
                progress.advance(1);
            }
        }
    }
    Ok(())
}
