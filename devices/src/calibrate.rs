//! Measures every implementation ahead of time.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use granule_store::Progress;

use crate::Runtime;

/// Each case's part of the progress bar has so many steps.
const STEPS: u64 = 100;

impl Runtime<'_> {
    /// Calls `run` with each of `cases`, again and again, until every task that it submits has been measured with
    /// every implementation, on every node and number of cores that can run it. That includes those that placement
    /// would give up as too slow. A progress bar shows meanwhile, if standard error is a terminal.
    ///
    /// Use a pool with a store to keep the results. A frozen run then has nothing to guess, and measures nothing.
    ///
    /// ```
    /// # use granule::{ThreadPool, devices::*, tensor::Order};
    /// let fill = Kernel::<(Write<f32>,)>::new("fill").cpu(|(mut x,), ()| x.iter_mut().for_each(|x| *x = 1.0));
    /// Runtime::new(ThreadPool::global())?.calibrate(&[100, 10_000], |runtime, &len| {
    ///     runtime.scope(|scope| scope.submit(&fill, (&scope.register_unwritten(&[len], Order::C)?,), ()))
    /// })?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first error of `run`.
    pub fn calibrate<C, E>(
        &mut self,
        cases: &[C],
        mut run: impl FnMut(&mut Self, &C) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut progress = Progress::new("calibrating", STEPS * cases.len() as u64);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            cases.iter().try_for_each(|case| self.calibrate_case(&mut progress, |runtime| run(runtime, case)))
        }));
        self.engine().calibration = None;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn calibrate_case<E>(
        &mut self,
        progress: &mut Progress,
        mut run: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.engine().calibration = Some(Default::default());
        let (mut before, mut shown) = (0, 0);
        while shown < STEPS {
            run(self)?;
            let (taken, missing) = self.engine().calibration_progress();
            // A run that adds nothing shows that the rest cannot be measured, as when a source does not compile.
            let done = if taken == std::mem::replace(&mut before, taken) {
                STEPS
            } else {
                STEPS * taken / (taken + missing)
            };
            progress.advance(done.saturating_sub(shown));
            shown = shown.max(done);
        }
        Ok(())
    }
}
