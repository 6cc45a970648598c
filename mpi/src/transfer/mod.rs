//! Moves views between ranks, as MPI messages.
//!
//! A transfer is a *header* and then some *pieces*. The header has the user's tag, so MPI's matching and ordering
//! hold for whole transfers. It gives the shape and element size, which the receiver checks before it writes
//! anything, and it carries a small tensor whole. The pieces go on a second communicator, under a tag that no
//! other unfinished transfer of the sender's has. Each side keeps a window of them in flight, and decides for
//! itself whether MPI uses the view's memory or a buffer.
//!
//! # A transfer's states
//!
//! 1. *Sending*: the header is posted at once, and pieces as the window has room. The last piece is a synchronous
//!    send, so when it completes all have been matched, and their tag is free again.
//! 2. *Receiving*: at first only the header's receive is posted, and the transfer can still be withdrawn. Once
//!    the header has come, the pieces' receives are posted as the window has room. After a mismatch the pieces
//!    are still received, and dropped, so that the sender can finish.
//! 3. *Done*, with an outcome. The slot is freed by `wait`, or when the scope ends.
//!
//! # Why no wait is stuck
//!
//! Nothing parks, so there is no wake-up to lose: a wait polls MPI. A thread has one [`Engine`], and any wait
//! advances all of the thread's transfers. So the order in which ranks wait for their transfers cannot cause a
//! deadlock. Collective calls are non-blocking and polled in the same way, or else follow a barrier that is.
//!
//! # Prior work
//!
//! MPI libraries work in this way inside: a polling progress engine, an eager protocol for small messages, and a
//! pipeline of fragments for large ones. Unlike in their rendezvous protocol, the sender needs no reply to its
//! header.

mod buffers;
mod datatype;
mod exchange;
mod header;
mod in_place;
mod incoming;
mod message;
mod outgoing;

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::rc::{Rc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use granule::tensor::{UntypedView, UntypedViewMut};
use mpi::traits::Communicator;

use self::buffers::Buffers;
pub(crate) use self::exchange::{Exchange, message_limit};
pub(crate) use self::header::MAX_ELEMENT_SIZE;
use self::incoming::Incoming;
use self::message::Message;
pub(crate) use self::message::{Address, Channel, Route, max_tag};
use self::outgoing::Outgoing;
use crate::Error;
use crate::error::ensure;
use crate::threads::expect_running;

/// After this many rounds of polling, some hundreds of microseconds, a wait yields its CPU between rounds.
const SPINS: u32 = 2048;

/// After a scope's closure has failed, its receives get this long to begin. A peer that is only a little behind is
/// then not left with a send that nobody takes.
const LINGER: Duration = Duration::from_secs(1);

/// The time that a panic or an error has to finish the messages that it cannot withdraw. MPI cannot be made to let go of
/// their views, so the whole job is aborted if they do not end in time.
struct GracePeriod<'a> {
    end: Instant,
    cause: &'a str,
}

impl<'a> GracePeriod<'a> {
    fn after_panic() -> Self {
        Self { end: Instant::now() + Duration::from_secs(5), cause: "a panic" }
    }

    /// It is longer, as a program may go on after an error, and its peer may only be behind.
    fn after_error(cause: &'a str) -> Self {
        Self { end: Instant::now() + Duration::from_secs(30), cause }
    }

    fn abort_if_over(&self) {
        if Instant::now() > self.end {
            let _ = writeln!(
                io::stderr(),
                "granule: ending the job, as {} left transfers unfinished",
                self.cause
            );
            message::abort_job();
        }
    }
}

/// Names the transfers of one scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ScopeId(u64);

/// Names a transfer, until its outcome is taken or its scope ends.
pub(crate) struct TransferId(usize);

enum State {
    Sending(Outgoing),
    Receiving(Incoming),
    Done(Result<(), Error>),
}

/// A thread's progress engine: all its unfinished transfers.
#[derive(Default)]
pub(crate) struct Engine {
    /// No user code runs while this is borrowed.
    table: RefCell<Table>,
    next_scope_id: Cell<u64>,
}

#[derive(Default)]
struct Table {
    /// The transfers, indexed by `TransferId`.
    slots: Vec<Option<(ScopeId, State)>>,
    buffers: Buffers,
}

impl Engine {
    pub(crate) fn of_this_thread() -> Rc<Self> {
        thread_local!(static SHARED: RefCell<Weak<Engine>> = const { RefCell::new(Weak::new()) });
        SHARED.with_borrow_mut(|shared| {
            let engine = shared.upgrade().unwrap_or_default();
            *shared = Rc::downgrade(&engine);
            engine
        })
    }

    pub(crate) fn new_scope_id(&self) -> ScopeId {
        ScopeId(self.next_scope_id.replace(self.next_scope_id.get() + 1))
    }

    /// Starts to send a view.
    ///
    /// # Safety
    ///
    /// The view and the route's channels stay valid until `wait` has returned for the transfer, or `finish`,
    /// `give_up` or `abandon` for the scope.
    pub(crate) unsafe fn send(
        &self,
        scope_id: ScopeId,
        view: UntypedView<'static>,
        route: Route,
    ) -> Result<TransferId, Error> {
        let id = self
            .start(scope_id, route, |route, buffers| State::Sending(Outgoing::start(view, route, buffers)))?;
        // MPI may use the view only once the table has the transfer, so that a panic still waits for it.
        let Table { slots, buffers } = &mut *self.table.borrow_mut();
        if let Some((_, State::Sending(outgoing))) = &mut slots[id.0] {
            outgoing.fill_window(buffers);
        }
        Ok(id)
    }

    /// Starts to fill a view.
    ///
    /// # Safety
    ///
    /// As `send`, and nothing else uses the view until then.
    pub(crate) unsafe fn receive(
        &self,
        scope_id: ScopeId,
        view: UntypedViewMut<'static>,
        route: Route,
    ) -> Result<TransferId, Error> {
        self.start(scope_id, route, |route, buffers| State::Receiving(Incoming::start(view, route, buffers)))
    }

    fn start(
        &self,
        scope_id: ScopeId,
        mut route: Route,
        begin: impl FnOnce(Route, &mut Buffers) -> State,
    ) -> Result<TransferId, Error> {
        expect_running()?;
        let Table { slots, buffers } = &mut *self.table.borrow_mut();
        let index = slots.iter().position(Option::is_none).unwrap_or(slots.len());
        ensure!(index < route.max_tag as usize, InvalidArgument, "{index} transfers at once are the limit");
        route.pieces.tag = index as i32 + 1;
        if index == slots.len() {
            slots.push(None);
        }
        slots[index] = Some((scope_id, begin(route, buffers)));
        Ok(TransferId(index))
    }

    /// Advances every transfer as far as it can go without waiting.
    pub(crate) fn advance(&self) {
        if expect_running().is_ok() {
            self.table.borrow_mut().advance();
        }
    }

    /// Whether `wait` would return at once.
    pub(crate) fn is_done(&self, id: &TransferId) -> bool {
        self.table.borrow().is_done(id) || expect_running().is_err()
    }

    pub(crate) fn wait(&self, id: TransferId) -> Result<(), Error> {
        let mut table = self.table.borrow_mut();
        table.advance_until(|table| table.is_done(&id))?;
        let Some((_, State::Done(outcome))) = table.slots[id.0].take() else { unreachable!("it is done") };
        outcome
    }

    /// Waits for what is left of a scope, and gives its first error.
    pub(crate) fn finish(&self, scope_id: ScopeId) -> Result<(), Error> {
        let mut table = self.table.borrow_mut();
        let waited =
            table.advance_until(|table| table.states(scope_id).all(|state| matches!(state, State::Done(_))));
        table.remove(scope_id).and(waited)
    }

    /// Ends a scope after an error, when its peers may never do their part. Receives that do not begin within
    /// [`LINGER`] are withdrawn, and the rest get their [`GracePeriod`].
    #[cold]
    pub(crate) fn give_up(&self, scope_id: ScopeId, cause: &str) {
        self.wind_down(scope_id, LINGER, GracePeriod::after_error(cause));
    }

    /// Like `give_up`, during a panic. Receives do not linger.
    #[cold]
    pub(crate) fn abandon(&self, scope_id: ScopeId) {
        self.wind_down(scope_id, Duration::ZERO, GracePeriod::after_panic());
    }

    fn wind_down(&self, scope_id: ScopeId, linger: Duration, grace: GracePeriod<'_>) {
        let start = Instant::now();
        let mut table = self.table.borrow_mut();
        let is_underway = |state: &mut State| match state {
            State::Sending(_) => true,
            State::Receiving(incoming) => incoming.has_begun(),
            State::Done(_) => false,
        };
        // If MPI has ended, so has its use of the views.
        let _ = table.advance_until(|table| {
            grace.abort_if_over();
            // Receives stay open until our other transfers have ended, as the peer's sends may have to end before
            // it receives ours.
            if start.elapsed() >= linger && !table.states(scope_id).any(is_underway) {
                for state in table.states(scope_id) {
                    if let State::Receiving(incoming) = state {
                        incoming.withdraw();
                    }
                }
            }
            table.states(scope_id).all(|state| matches!(state, State::Done(_)))
        });
        let _ = table.remove(scope_id);
    }

    /// Waits for something else, and advances the transfers meanwhile. It fails only if MPI has ended.
    fn advance_until(&self, mut is_over: impl FnMut() -> bool) -> Result<(), Error> {
        self.table.borrow_mut().advance_until(|_| is_over())
    }

    /// Waits until all ranks have come here. None of them then waits for a transfer of ours, so a blocking
    /// collective call can follow.
    pub(crate) fn barrier(&self, communicator: &(impl Communicator + ?Sized)) -> Result<(), Error> {
        expect_running()?;
        let mut message = Message::barrier(communicator);
        self.advance_until(|| message.test())
    }

    /// Every rank's `own` bytes, in order. All ranks must give the same number.
    pub(crate) fn all_gather(&self, channel: &Channel, own: &[u8]) -> Result<Vec<u8>, Error> {
        expect_running()?;
        let mut message = Message::all_gather(channel, own);
        self.advance_until(|| message.test())?;
        let mut all = message.into_buffer();
        all.truncate(all.len() - own.len());
        Ok(all)
    }
}

impl Table {
    fn advance(&mut self) {
        for (_, state) in self.slots.iter_mut().flatten() {
            let outcome = match state {
                State::Sending(outgoing) => outgoing.advance(&mut self.buffers).then_some(Ok(())),
                State::Receiving(incoming) => incoming.advance(&mut self.buffers),
                State::Done(_) => None,
            };
            if let Some(outcome) = outcome {
                *state = State::Done(outcome);
            }
        }
    }

    /// Advances the transfers until `is_over`. It fails only if MPI has ended.
    fn advance_until(&mut self, mut is_over: impl FnMut(&mut Self) -> bool) -> Result<(), Error> {
        expect_running()?;
        let mut rounds = 0;
        while !is_over(self) {
            if rounds < SPINS {
                rounds += 1
            } else {
                thread::yield_now()
            }
            self.advance();
        }
        Ok(())
    }

    fn is_done(&self, id: &TransferId) -> bool {
        matches!(self.slots[id.0], Some((_, State::Done(_))))
    }

    fn states(&mut self, scope_id: ScopeId) -> impl Iterator<Item = &mut State> {
        self.slots.iter_mut().flatten().filter(move |slot| slot.0 == scope_id).map(|slot| &mut slot.1)
    }

    fn remove(&mut self, scope_id: ScopeId) -> Result<(), Error> {
        let mut first = Ok(());
        for slot in &mut self.slots {
            match slot {
                Some((owner, _)) if *owner != scope_id => continue,
                Some((_, State::Done(Err(error)))) if first.is_ok() => first = Err(error.clone()),
                _ => {}
            }
            *slot = None;
        }
        self.slots.truncate(self.slots.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        first
    }
}
