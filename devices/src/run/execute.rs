//! Runs one task, transfer or request for memory. Nothing here unwinds.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use granule_core::platform::{Platform, Stamp};
use granule_core::raw::{RawPool, ThreadContext};
use granule_platform_std::StdPlatform;
use smallvec::SmallVec;

use crate::engine::{
    Allocation, Body, Execution, Implementation, MemoryRequest, PendingTransfer, Report, Sample,
};
use crate::node::{Code, Grid, Memory, Region, Stream};
use crate::transfer::StagedStream;
use crate::{Error, ErrorKind};

/// Launching a kernel and waiting for it take at most about this many microseconds beside its own time. More
/// than that is not learned: it is a driver that compiles for a new size of group, or a thread that woke late.
const MOST_LAUNCH: f64 = 200.0;

fn caught<R>(kind: ErrorKind, op: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    #[cold]
    fn describe(kind: ErrorKind, payload: Box<dyn Any + Send>) -> Error {
        let text =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let error = Error::new(kind, format_args!("it panicked: {}", text.unwrap_or("with no message")));
        // Dropping a payload may panic again.
        _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
        error
    }
    // What the task wrote is poisoned, so nobody sees it half done.
    catch_unwind(AssertUnwindSafe(op)).unwrap_or_else(|payload| Err(describe(kind, payload)))
}

/// Calls `op`, which is a span in the trace if one is being taken.
#[inline]
pub(super) fn traced<R>(
    pool: &RawPool<'_>,
    names: impl FnOnce() -> [String; 2],
    op: impl FnOnce() -> R,
) -> R {
    let span = pool.tracer().map(|tracer| (tracer, names(), tracer.now()));
    let result = op();
    if let Some((tracer, [track, name], start)) = span {
        tracer.record_span(&track, &name, start, tracer.now());
    }
    result
}

/// A coarse clock may not have moved.
#[inline]
fn micros_since(start: Instant) -> f64 {
    (start.elapsed().as_secs_f64() * 1e6).max(1e-3)
}

impl Implementation {
    /// Runs a CPU implementation. `context` is this thread's in the pool, if it has one.
    #[inline]
    pub(super) fn run_on_cpu(
        &self,
        (regions, value, cores): (&[Arc<Region>], &[u8], usize),
        context: Option<ThreadContext<'_>>,
    ) -> Result<Sample, Error> {
        let Body::Cpu(run) = &self.body else { unreachable!("device code runs on a device") };
        let nested_work = || context.map_or(0, ThreadContext::nested_work);
        // Reading `Instant` twice would take a quarter of a tiny task's time.
        let clock = StdPlatform::new();
        let (before, start) = (nested_work(), Stamp(clock.now()));
        let outcome = caught(ErrorKind::Kernel, || run(regions, value, cores));
        let micros = clock.timing().between(start, Stamp(clock.now())).max(1) as f64 / 1e3;
        let work = micros + nested_work().wrapping_sub(before).cast_signed() as f64 / 1e3;
        outcome.map(|()| Sample { micros, work })
    }
}

impl Execution {
    /// As `Implementation::run_on_cpu`.
    pub(super) fn run_on_cpu(&self, context: Option<ThreadContext<'_>>) -> Report {
        let implementation = &self.kernel.implementations[self.implementation];
        let outcome = implementation.run_on_cpu((&self.regions, &self.value, self.cores), context);
        Report { task: self.task, outcome, has_run: true }
    }

    /// `stream` is that of the task's node.
    pub(super) fn run_on_device(self, stream: &mut StagedStream) -> Report {
        let Body::Device(code, grid) = &self.kernel.implementations[self.implementation].body else {
            // The device is simulated.
            return self.run_on_cpu(None);
        };
        let regions: SmallVec<[&Region; 8]> = self.regions.iter().map(|region| &**region).collect();
        let mut has_run = false;
        let outcome = caught(ErrorKind::Kernel, || {
            let grid = grid(&self.regions, &self.value, self.cores)?;
            launch(&mut *stream.inner, code, grid, &regions, &self.value, &mut has_run)
        });
        let outcome = outcome.map(|micros| Sample { micros, work: micros });
        Report { task: self.task, outcome: outcome.map_err(|error| stream.diagnose(error)), has_run }
    }
}

/// Runs a task's device code to its end, and returns the microseconds that it took.
fn launch(
    stream: &mut dyn Stream,
    code: &Code,
    grid: Grid,
    regions: &[&Region],
    value: &[u8],
    has_run: &mut bool,
) -> Result<f64, Error> {
    stream.prepare(code, regions, value)?;
    let start = Instant::now();
    if grid.size.contains(&0) {
        *has_run = true;
        return Ok(micros_since(start));
    }
    // SAFETY: whoever added the code vouched for it; the engine gave this task its operands, on this device; and it
    // ends only after `finish`.
    unsafe { stream.launch(code, grid, regions, value) }?;
    *has_run = true;
    stream.finish()?;
    let micros = micros_since(start);
    // A device without a working clock reports 0.
    let own = stream.micros_of_last_command().filter(|&own| own > 0.0);
    Ok(own.map_or(micros, |own| micros.min(own + MOST_LAUNCH)))
}

impl PendingTransfer {
    /// `stream` belongs to the device in whose queue this transfer was.
    pub(super) fn run(self, pool: &RawPool<'_>, stream: &mut StagedStream) -> Result<u64, Error> {
        // SAFETY: until a transfer ends, the engine lets nobody write its source or use its destination. A replica
        // that can be invalid is not read-only, so its elements are distinct.
        let outcome = caught(ErrorKind::Driver, || unsafe { stream.transfer(pool, &self.transfer) });
        // After a panic, a command may still be in flight.
        outcome.map_err(|error| {
            _ = caught(ErrorKind::Driver, || stream.inner.finish());
            stream.diagnose(error)
        })
    }
}

impl MemoryRequest {
    /// `stream` belongs to the device that has the request. Returns what the engine must be told, if anything.
    pub(super) fn run(self, stream: &mut StagedStream) -> Option<(Allocation, Result<Memory, Error>)> {
        match self {
            Self::Allocate(allocation) => {
                let outcome =
                    caught(ErrorKind::Driver, || stream.device.allocate(allocation.len, allocation.align));
                Some((allocation, outcome.map_err(|error| stream.diagnose(error))))
            }
            Self::Free(memory) => {
                drop(memory);
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::node::Rect;

    /// A driver that compiles for 5 ms within each launch, and gives this as the kernel's own time.
    struct Compiling(Option<f64>);

    impl Stream for Compiling {
        unsafe fn copy(&mut self, _: &Rect, _: &Memory, _: &Memory) -> Result<(), Error> {
            unreachable!("a launch copies nothing")
        }

        fn prepare(&mut self, _: &Code, _: &[&Region], _: &[u8]) -> Result<(), Error> {
            Ok(())
        }

        unsafe fn launch(&mut self, _: &Code, _: Grid, _: &[&Region], _: &[u8]) -> Result<(), Error> {
            thread::sleep(Duration::from_millis(5));
            Ok(())
        }

        fn finish(&mut self) -> Result<(), Error> {
            Ok(())
        }

        fn micros_of_last_command(&self) -> Option<f64> {
            self.0
        }
    }

    #[test]
    fn compiling_within_a_launch_is_not_learned_if_the_device_has_a_clock() {
        let learned = |own| {
            launch(&mut Compiling(own), &Code::new("", ""), Grid::new([1]), &[], &[], &mut false).unwrap()
        };
        assert_eq!(learned(Some(30.0)), 30.0 + MOST_LAUNCH);
        assert!(learned(Some(0.0)) >= 4000.0 && learned(None) >= 4000.0);
    }
}
