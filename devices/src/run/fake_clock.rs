//! A discrete-event simulation, for tests of placement. Tasks really run, but take the time that the test says.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use granule_core::raw::RawPool;

use super::{Driver, Locked, State, Streams};
use crate::engine::{Engine, Execution, HOST, Report, Sample, TransferInfo, Until};
use crate::{Error, Link, Node};

/// A task that starts on a simulated machine.
#[derive(Clone, Copy, Debug)]
pub struct FakeTask<'a> {
    /// Its kernel's name.
    pub kernel: &'a str,
    /// Where it runs.
    pub node: Node,
    /// The implementation's index among the kernel's.
    pub implementation: usize,
    /// How many of the host's threads it has.
    pub cores: usize,
    /// The time in microseconds.
    pub now: f64,
}

/// The speeds of a simulated machine.
pub struct FakeClock {
    /// How many tasks the host runs at once.
    pub threads: usize,
    /// The link between the host and each device.
    pub link: Link,
    /// A task's run time in microseconds.
    pub cost: Box<dyn Fn(FakeTask<'_>) -> f64 + Send + Sync>,
}

impl fmt::Debug for FakeClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeClock").finish_non_exhaustive()
    }
}

enum Ending {
    Task(Report),
    Transfer(TransferInfo, Result<u64, Error>),
}

struct Event {
    at: f64,
    /// The node, and which of its three streams the event keeps busy.
    stream: (usize, usize),
    ending: Ending,
}

struct Simulation<'a> {
    clock: &'a FakeClock,
    pool: &'a RawPool<'a>,
    engine: &'a Mutex<State>,
    streams: RefCell<&'a mut [Streams]>,
    events: RefCell<Vec<Event>>,
}

impl FakeClock {
    pub(crate) fn drive<R>(
        &self,
        pool: &RawPool<'_>,
        engine: &Mutex<State>,
        streams: &mut [Streams],
        op: impl FnOnce(&dyn Driver) -> R,
    ) -> R {
        op(&Simulation {
            clock: self,
            pool,
            engine,
            streams: RefCell::new(streams),
            events: RefCell::default(),
        })
    }
}

impl Simulation<'_> {
    /// Allocating and freeing take no time. Returns whether there was a request.
    fn serve_memory_request(&self, engine: &mut Engine) -> bool {
        let next = (1..engine.nodes.len())
            .find_map(|node| Some((node, engine.nodes[node].cache.requests.pop_front()?)));
        let Some((node, request)) = next else { return false };
        if let Some((allocation, outcome)) = request.run(&mut self.streams.borrow_mut()[node - 1][1]) {
            engine.end_allocation(node, allocation, outcome);
        }
        true
    }

    fn start(&self, engine: &mut Engine, node: usize, kind: usize) -> Option<Event> {
        let (micros, ending) = if kind == 0 {
            let execution = engine.start_task(node)?;
            let Execution { ref kernel, implementation, cores, .. } = execution;
            let task =
                FakeTask { kernel: &kernel.name, node: Node(node), implementation, cores, now: engine.now };
            let micros = (self.clock.cost)(task);
            let report = execution.run_on_cpu(None);
            let outcome = report.outcome.map(|_| Sample { micros, work: micros });
            (micros, Ending::Task(Report { outcome, ..report }))
        } else {
            let next = engine.nodes[node].transfers[kind - 1].pop_front()?;
            let (info, streams) = (next.info, &mut self.streams.borrow_mut()[node - 1]);
            (
                self.clock.link.transfer_micros(info.bytes),
                Ending::Transfer(info, next.run(self.pool, &mut streams[kind])),
            )
        };
        Some(Event { at: engine.now + micros, stream: (node, kind), ending })
    }
}

impl Driver for Simulation<'_> {
    fn lock(&self) -> Locked<'_> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn proceed(&self, _: Locked<'_>) {}

    fn wait<'a>(&'a self, mut engine: Locked<'a>, until: Until) -> Locked<'a> {
        let mut events = self.events.borrow_mut();
        while !engine.has_reached(until) {
            if self.serve_memory_request(&mut engine) {
                continue;
            }
            for stream in (0..engine.nodes.len()).flat_map(|node| [(node, 0), (node, 1), (node, 2)]) {
                let width = if stream == (HOST, 0) { self.clock.threads } else { 1 };
                while events.iter().filter(|event| event.stream == stream).count() < width
                    && let Some(event) = self.start(&mut engine, stream.0, stream.1)
                {
                    events.push(event);
                }
            }
            let next = (0..events.len()).min_by(|&a, &b| events[a].at.total_cmp(&events[b].at));
            let event = events.remove(next.expect("the engine is never stuck"));
            engine.now = event.at;
            match event.ending {
                Ending::Task(report) => engine.end_task(report),
                Ending::Transfer(info, outcome) => engine.end_transfer(info, outcome),
            }
        }
        engine
    }
}
