//! What a runtime's one lock guards.

use std::ops::{Deref, DerefMut};
use std::sync::MutexGuard;
use std::thread::{self, ThreadId};

use crate::engine::{Engine, Until};

pub(crate) type Locked<'a> = MutexGuard<'a, State>;

/// The engine, and the threads that wait for its work. With both under one lock, a thread finds that there is no
/// work and records that it waits in one step.
pub(crate) struct State {
    pub(super) engine: Engine,
    pub(super) waiters: Waiters,
}

impl State {
    pub(crate) fn new(engine: Engine) -> Self {
        Self { waiters: Waiters::new(engine.nodes.len()), engine }
    }
}

impl Deref for State {
    type Target = Engine;

    #[inline]
    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl DerefMut for State {
    #[inline]
    fn deref_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }
}

/// The threads that are on their way to work, or wait for some.
pub(super) struct Waiters {
    /// The runners that have been spawned and have not ended.
    pub(super) runners: usize,
    /// How many of the runners have not begun.
    pub(super) starting: usize,
    /// What the submitter waits for, while it has nothing to run and has not been woken.
    pub(super) submitter: Option<Until>,
    /// The thread that waited last, or else the one that began the scope. Threads take turns with an `OpenScope`.
    pub(super) submitter_id: ThreadId,
    /// For each stream of each node: whether its thread is parked and has not been woken.
    pub(super) is_parked: Vec<[bool; 3]>,
    /// Whether the scope is ending, so that the streams' threads must return.
    pub(super) is_closing: bool,
    /// Whether the submitter has made a call since a runner last looked.
    pub(super) is_submitting: bool,
}

impl Waiters {
    pub(super) fn new(nodes: usize) -> Self {
        Self {
            runners: 0,
            starting: 0,
            submitter: None,
            submitter_id: thread::current().id(),
            is_parked: vec![[false; 3]; nodes],
            is_closing: false,
            is_submitting: false,
        }
    }
}
