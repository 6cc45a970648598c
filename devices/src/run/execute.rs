//! Runs one task or transfer. Nothing here unwinds.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use granule_core::raw::RawPool;
use smallvec::SmallVec;

use crate::engine::{Execution, Implementation, PendingTransfer, Report};
use crate::node::{Region, Stream};
use crate::transfer::StagedStream;
use crate::{Error, ErrorKind};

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

impl Execution {
    /// `stream` is that of the task's node, unless that is the host.
    pub(super) fn run(self, stream: Option<&mut (dyn Stream + '_)>) -> Report {
        let regions: SmallVec<[&Region; 8]> = self.regions.iter().map(|region| &**region).collect();
        let mut start = None;
        let outcome =
            caught(ErrorKind::Kernel, || match &self.kernel.implementations[self.implementation].1 {
                Implementation::Cpu(run) => {
                    start = Some(Instant::now());
                    run(&regions, &self.value).map_or(Ok(()), |text| Err(Error::new(ErrorKind::Kernel, text)))
                }
                Implementation::Device(code, grid) => {
                    let (stream, grid) =
                        (stream.expect("device code runs on a device"), grid(&regions, &self.value));
                    stream.prepare(code)?;
                    start = Some(Instant::now());
                    if grid.size.contains(&0) {
                        return Ok(());
                    }
                    // SAFETY: whoever added the code vouched for it; the engine gave this task its operands, on this
                    // device; and it ends only after `finish`.
                    unsafe { stream.launch(code, grid, &regions, &self.value) }.and(stream.finish())
                }
            });
        // A coarse clock may not have moved.
        let micros = start.map_or(0.0, |start| start.elapsed().as_secs_f64() * 1e6).max(1e-3);
        Report { task: self.task, outcome: outcome.map(|()| micros), has_run: start.is_some() }
    }
}

impl PendingTransfer {
    /// `stream` belongs to the device in whose queue this transfer was.
    pub(super) fn run(self, pool: &RawPool<'_>, stream: &mut StagedStream) -> Result<u64, Error> {
        // SAFETY: until a transfer ends, the engine lets nobody write its source or use its destination. A replica
        // that can be invalid is not read-only, so its elements are distinct.
        let outcome = caught(ErrorKind::Driver, || unsafe { stream.transfer(pool, &self.transfer) });
        // After a panic, a command may still be in flight.
        outcome.inspect_err(|_| _ = caught(ErrorKind::Driver, || stream.inner.finish()))
    }
}
