//! A discrete-event simulation, for tests of placement. Jobs really run, but take the time that the test says.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use granule_core::raw::RawPool;

use super::{Driver, Lanes, Locked};
use crate::engine::{Engine, HOST, Leg, Report, Until};
use crate::{Error, Link, Node};

/// Takes a kernel's name, a node, an implementation's number and the time, and gives microseconds.
type Cost = dyn Fn(&str, Node, usize, f64) -> f64 + Send + Sync;

/// The speeds of a simulated machine.
pub struct FakeClock {
    /// How many tasks the host runs at once.
    pub threads: usize,
    /// Between the host and each device.
    pub link: Link,
    /// A task's run time.
    pub cost: Box<Cost>,
}

impl fmt::Debug for FakeClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeClock").finish_non_exhaustive()
    }
}

enum Ending {
    Job(Report),
    Move(Leg, Result<u64, Error>),
}

struct Event {
    at: f64,
    /// The node and the lane that it keeps busy.
    lane: (usize, usize),
    ending: Ending,
}

struct Simulation<'a> {
    clock: &'a FakeClock,
    pool: &'a RawPool<'a>,
    engine: &'a Mutex<Engine>,
    lanes: RefCell<&'a mut [Lanes]>,
    events: RefCell<Vec<Event>>,
}

impl FakeClock {
    pub(crate) fn drive<R>(
        &self,
        pool: &RawPool<'_>,
        engine: &Mutex<Engine>,
        lanes: &mut [Lanes],
        op: impl FnOnce(&dyn Driver) -> R,
    ) -> R {
        op(&Simulation { clock: self, pool, engine, lanes: RefCell::new(lanes), events: RefCell::default() })
    }
}

impl Simulation<'_> {
    fn start(&self, engine: &mut Engine, node: usize, lane: usize) -> Option<Event> {
        let (micros, ending) = if lane == 0 {
            let job = engine.start_job(node)?;
            let micros = (self.clock.cost)(&job.kernel.name, Node(node), job.implementation, engine.now);
            let report = job.run(None);
            (micros, Ending::Job(Report { outcome: report.outcome.map(|_| micros), ..report }))
        } else {
            let next = engine.nodes[node].moves[lane - 1].pop_front()?;
            let (leg, lanes) = (next.leg, &mut self.lanes.borrow_mut()[node - 1]);
            (
                self.clock.link.transfer_micros(leg.bytes),
                Ending::Move(leg, next.run(self.pool, &mut lanes[lane])),
            )
        };
        Some(Event { at: engine.now + micros, lane: (node, lane), ending })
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
            for lane in (0..engine.nodes.len()).flat_map(|node| [(node, 0), (node, 1), (node, 2)]) {
                let width = if lane == (HOST, 0) { self.clock.threads } else { 1 };
                while events.iter().filter(|event| event.lane == lane).count() < width
                    && let Some(event) = self.start(&mut engine, lane.0, lane.1)
                {
                    events.push(event);
                }
            }
            let next = (0..events.len()).min_by(|&a, &b| events[a].at.total_cmp(&events[b].at));
            let event = events.remove(next.expect("the engine is never stuck"));
            engine.now = event.at;
            match event.ending {
                Ending::Job(report) => engine.end_job(report),
                Ending::Move(leg, outcome) => engine.end_move(leg, outcome),
            }
        }
        engine
    }
}
