//! Runs one job or transfer. Nothing here unwinds.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use granule_core::raw::RawPool;
use smallvec::SmallVec;

use crate::engine::{Job, Move, Report};
use crate::kernel::Implementation;
use crate::node::{Place, Stream};
use crate::transfer::Lane;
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
    // What the job wrote is poisoned, so nobody sees it half done.
    catch_unwind(AssertUnwindSafe(op)).unwrap_or_else(|payload| Err(describe(kind, payload)))
}

/// Calls `op`, which is a slice of the trace if one is being taken.
#[inline]
pub(super) fn traced<R>(
    pool: &RawPool<'_>,
    names: impl FnOnce() -> [String; 2],
    op: impl FnOnce() -> R,
) -> R {
    let span = pool.tracer().map(|observer| (observer, names(), observer.now()));
    let result = op();
    if let Some((observer, [track, name], start)) = span {
        observer.record_span(&track, &name, start, observer.now());
    }
    result
}

impl Job {
    /// `stream` is that of the job's node, unless that is the host.
    pub(super) fn run(self, stream: Option<&mut (dyn Stream + '_)>) -> Report {
        let places: SmallVec<[&Place; 8]> = self.places.iter().map(|place| &**place).collect();
        let mut start = None;
        let outcome =
            caught(ErrorKind::Kernel, || match &self.kernel.implementations[self.implementation].1 {
                Implementation::Cpu(run) => {
                    start = Some(Instant::now());
                    run(&places, &self.value).map_or(Ok(()), |text| Err(Error::new(ErrorKind::Kernel, text)))
                }
                Implementation::Device(code, grid) => {
                    let (stream, grid) =
                        (stream.expect("device code runs on a device"), grid(&places, &self.value));
                    stream.prepare(code)?;
                    start = Some(Instant::now());
                    if grid.size.contains(&0) {
                        return Ok(());
                    }
                    // SAFETY: whoever added the code vouched for it; the engine gave this job its operands, on this
                    // device; and it ends only after `finish`.
                    unsafe { stream.launch(code, grid, &places, &self.value) }.and(stream.finish())
                }
            });
        // A coarse clock may not have moved.
        let micros = start.map_or(0.0, |start| start.elapsed().as_secs_f64() * 1e6).max(1e-3);
        Report { task: self.task, outcome: outcome.map(|()| micros), has_run: start.is_some() }
    }
}

impl Move {
    /// `lane` belongs to the device in whose list this was.
    pub(super) fn run(self, pool: &RawPool<'_>, lane: &mut Lane) -> Result<u64, Error> {
        // SAFETY: until a move ends, the engine lets nobody write its source or use its destination. A replica
        // that can be invalid is not read-only, so its elements are distinct.
        let outcome = caught(ErrorKind::Driver, || unsafe { lane.transfer(pool, &self.transfer) });
        // After a panic, a command may still be in flight.
        outcome.inspect_err(|_| _ = caught(ErrorKind::Driver, || lane.stream.finish()))
    }
}
