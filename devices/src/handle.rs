//! A registered tensor, as its submitter sees it.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use granule_core::tensor::Layout;

use crate::context::ScopeContext;
use crate::engine::{Action, DataId, HOST, Mode, Shape, Task, Until};
use crate::node::Region;
use crate::transfer::{self, PIECE};
use crate::{Error, ErrorKind, Node, ReplicaState};

/// A tensor of `T`s that has a replica on each node that needs one.
///
/// Dropping it does not wait. Its tasks still run, and then it is brought home and its replicas are freed.
pub struct Handle<'scope, T> {
    pub(crate) raw: RawHandle<'scope>,
    _elements: PhantomData<T>,
}

/// Whether guards or tiles keep tasks from using the data. It works like a `RefCell`'s flag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BorrowState {
    /// This many guards, perhaps none, read the data.
    Shared(usize),
    Exclusive,
    Partitioned,
}

/// A handle without the type of its elements.
pub struct RawHandle<'scope> {
    pub(crate) context: ScopeContext<'scope>,
    pub(crate) id: DataId,
    pub(crate) shape: Shape,
    pub(crate) shape_hash: u64,
    pub(crate) borrow_state: Cell<BorrowState>,
    /// Whether the data will have a value once the submitted tasks have run.
    pub(crate) is_written: Cell<bool>,
    pub(crate) is_read_only: bool,
    /// Dropping a tile does not unregister it. Joining its parent does.
    pub(crate) is_tile: bool,
    _invariant: PhantomData<&'scope mut &'scope ()>,
}

/// What becomes of registered data when its handle ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    WrittenBack,
    /// It is the same as before, as tasks may only read it.
    Unchanged,
    Freed,
}

#[inline]
pub(crate) fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(26) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl<'scope, T: Pod> Handle<'scope, T> {
    pub(crate) fn new(raw: RawHandle<'scope>) -> Self {
        Self { raw, _elements: PhantomData }
    }

    pub(crate) fn register(
        context: ScopeContext<'scope>,
        layout: &Layout,
        origin: Option<(usize, Region)>,
        ending: Ending,
    ) -> Self {
        const { assert!(size_of::<T>() >= 1 && size_of::<T>() <= PIECE, "an element has 1 byte to 1 MiB") };
        let shape = Shape::new(layout, size_of::<T>(), align_of::<T>());
        Self::new(RawHandle::register(context, shape, origin, ending))
    }

    /// Each axis's length.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// What `node` has at this moment, whatever tasks are still to run.
    pub fn state(&self, node: Node) -> ReplicaState {
        self.raw.state(node)
    }

    /// Has the data copied to `node` once the earlier tasks have written it, and returns at once.
    ///
    /// # Errors
    ///
    /// If there is no such node, or a task could not read the data now. A failed transfer is reported as a failed
    /// task is.
    pub fn prefetch(&self, node: Node) -> Result<(), Error> {
        self.raw.prefetch(node)
    }

    /// Like [`prefetch`](Self::prefetch), but it waits, and also fails if the data's task or the transfer does.
    pub fn fetch(&self, node: Node) -> Result<(), Error> {
        self.raw.fetch(node)
    }
}

impl<'scope> RawHandle<'scope> {
    pub(crate) fn register(
        context: ScopeContext<'scope>,
        shape: Shape,
        origin: Option<(usize, Region)>,
        ending: Ending,
    ) -> Self {
        let is_written = origin.is_some();
        let id = context.driver.lock().register(shape, origin, ending == Ending::WrittenBack);
        let mut handle = Self::new(context, id, shape, is_written);
        handle.is_read_only = ending == Ending::Unchanged;
        handle
    }

    pub(crate) fn new(context: ScopeContext<'scope>, id: DataId, shape: Shape, is_written: bool) -> Self {
        let axes = shape.dense.shape().iter().zip(shape.dense.strides());
        let with_axis = |hash, (&len, &stride)| mix(mix(hash, len as u64), stride as u64);
        Self {
            context,
            id,
            shape,
            shape_hash: axes.fold(mix(0, shape.element_size as u64), with_axis),
            borrow_state: Cell::new(BorrowState::Shared(0)),
            is_written: Cell::new(is_written),
            is_read_only: false,
            is_tile: false,
            _invariant: PhantomData,
        }
    }

    /// Each axis's length.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.shape.dense.shape()
    }

    /// The bytes in one element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.shape.element_size
    }

    /// As [`Handle::state`].
    pub fn state(&self, node: Node) -> ReplicaState {
        let engine = self.context.driver.lock();
        if node.0 < engine.nodes.len() { engine.data[self.id].state(node.0) } else { ReplicaState::Invalid }
    }

    /// As [`Handle::prefetch`].
    pub fn prefetch(&self, node: Node) -> Result<(), Error> {
        let (context, _call) = (self.context, self.context.enter()?);
        context.machine.device(node).and(self.check(Mode::Read))?;
        let mut engine = context.lock_for_task();
        engine.submit(Task::on(node.0, Action::Fetch { is_awaited: false }, [(self.id, Mode::Read)]));
        context.driver.proceed(engine);
        Ok(())
    }

    /// As [`Handle::fetch`].
    pub fn fetch(&self, node: Node) -> Result<(), Error> {
        let _call = self.context.enter()?;
        self.context.machine.device(node).and(self.check(Mode::Read))?;
        self.await_access(node.0, Mode::Read)
    }

    /// Ends a handle that is no tile. Unlike dropping it, this waits until nothing uses the memory that was registered.
    ///
    /// # Errors
    ///
    /// If the data's value could not be written back, or comes from a task that failed.
    pub fn unregister(self) -> Result<(), Error> {
        let (context, id) = (self.context, self.id);
        let _call = context.enter()?;
        let home = context.driver.lock().data[id].home;
        let outcome = home.map_or(Ok(()), |home| self.await_access(home, Mode::Read));
        drop(self);
        context.driver.proceed(context.driver.wait(context.driver.lock(), Until::Removed(id)));
        outcome
    }

    /// Fails unless a task or a guard may use the data in `mode`. The answer holds while the caller has its
    /// `CallGuard`.
    #[inline]
    pub(crate) fn check(&self, mode: Mode) -> Result<(), Error> {
        self.check_borrow(mode)?;
        if mode.writes() && self.is_read_only {
            return Err(Error::new(ErrorKind::Access, "the data was registered as read-only"));
        }
        if mode.reads() && !self.is_written.get() {
            return Err(Error::new(
                ErrorKind::Access,
                "the data has never been written; its first access must be write-only",
            ));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_borrow(&self, mode: Mode) -> Result<(), Error> {
        match self.borrow_state.get() {
            BorrowState::Shared(guards) if guards == 0 || !mode.writes() => Ok(()),
            BorrowState::Partitioned => {
                Err(Error::new(ErrorKind::Access, "the data is partitioned; join its tiles first"))
            }
            _ => Err(Error::new(ErrorKind::Access, "the data is acquired on the host; release it first")),
        }
    }

    /// Waits until a task that uses the data in `mode` could run on `node`.
    pub(crate) fn await_access(&self, node: usize, mode: Mode) -> Result<(), Error> {
        let (driver, mut engine) = (self.context.driver, self.context.driver.lock());
        engine.submit(Task::on(node, Action::Fetch { is_awaited: true }, [(self.id, mode)]));
        let mut engine = driver.wait(engine, Until::Awaited);
        let outcome = engine.awaited.take().expect("the task has ended");
        driver.proceed(engine);
        outcome
    }

    pub(crate) fn attach(&self, node: usize, region: Region) -> Result<(), Error> {
        let (driver, shape) = (self.context.driver, self.shape.dense.shape());
        let _call = self.context.enter()?;
        self.check_borrow(Mode::ReadWrite)?;
        if region.layout.shape() != shape {
            let text =
                format!("the buffer's shape is {:?}, but the data's is {shape:?}", region.layout.shape());
            return Err(Error::new(ErrorKind::Layout, text));
        }
        if node == HOST || driver.lock().data[self.id].has_buffer(node) {
            return Err(Error::new(ErrorKind::Access, "the data already has its memory on that node"));
        }
        if self.is_written.get() {
            // Access for writing frees every other replica, including any on `node`.
            let home = driver.lock().data[self.id].home;
            self.await_access(home.unwrap_or(HOST), Mode::ReadWrite)?;
        }
        driver.lock().data[self.id].attach(node, region);
        Ok(())
    }

    /// Its lengths as models take them: that of the axis which varies fastest comes first.
    pub fn fastest_first(&self) -> Vec<usize> {
        transfer::slowest_first(&self.shape.dense).iter().rev().map(|&axis| self.shape()[axis]).collect()
    }
}

impl Drop for RawHandle<'_> {
    fn drop(&mut self) {
        if !self.is_tile {
            let mut engine = self.context.driver.lock();
            engine.unregister(self.id);
            self.context.driver.proceed(engine);
        }
    }
}

impl<T> fmt::Debug for Handle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("shape", &self.raw.shape.dense.shape()).finish_non_exhaustive()
    }
}
