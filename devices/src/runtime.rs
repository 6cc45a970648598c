//! A set of nodes, and what has been learned about them.

use std::cell::Cell;
use std::ffi::c_void;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::Pod;

use crate::context::{Machine, ScopeContext};
use crate::engine::Until;
#[cfg(feature = "test-util")]
use crate::run::FakeClock;
use crate::run::{self, Driver, Locked, State, Streams};
use crate::{Buffer, DeviceInfo, Error, ErrorKind, Link, Node, Scope, Stats, notes};

/// The host and some devices, ready to run tasks. It has no thread outside [`scope`](Self::scope).
pub struct Runtime<'pool> {
    pub(crate) engine: Mutex<State>,
    /// The streams of each node but the host.
    pub(crate) streams: Vec<Streams>,
    pub(crate) machine: Machine<'pool>,
    #[cfg(feature = "test-util")]
    pub(crate) fake_clock: Option<FakeClock>,
}

impl Runtime<'_> {
    /// Calls `op` with a [`Scope`] in which to register data and submit tasks.
    ///
    /// Before this returns or unwinds, every task and transfer has ended and all borrowed data is up to date,
    /// even if `op` failed or forgot a handle. That is what makes borrowing safe:
    ///
    /// ```compile_fail,E0499
    /// # use granule::{ThreadPool, devices::Runtime, tensor::{Layout, ViewMut}};
    /// let mut data = vec![0.0_f32; 8];
    /// Runtime::new(ThreadPool::global())?.scope(|scope| {
    ///     std::mem::forget(scope.register(ViewMut::new(&mut data, Layout::c(&[8])?)?));
    ///     data.clear();
    ///     Ok(())
    /// })?;
    /// # Ok::<(), granule::devices::Error>(())
    /// ```
    ///
    /// Nor can a handle leave:
    ///
    /// ```compile_fail
    /// # use granule::{ThreadPool, devices::Runtime, tensor::Order};
    /// let mut runtime = Runtime::new(ThreadPool::global())?;
    /// let handle = runtime.scope(|scope| scope.register_unwritten::<f32>(&[8], Order::C))?;
    /// # Ok::<(), granule::devices::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `op`'s error; or else the first failure that [`Scope::wait`] has not returned.
    pub fn scope<'env, R>(
        &mut self,
        op: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.try_scope(op)
    }

    /// Like [`scope`](Self::scope), for an `op` that has errors of its own.
    ///
    /// ```
    /// # use granule::{ThreadPool, devices::Runtime, tensor::Order};
    /// let outcome = Runtime::new(ThreadPool::global())?.try_scope(|scope| -> Result<_, Box<dyn std::error::Error>> {
    ///     let counts = scope.register_unwritten::<u32>(&["eight".parse()?], Order::C)?;
    ///     Ok(counts.shape().len())
    /// });
    /// assert!(outcome.unwrap_err().is::<std::num::ParseIntError>());
    /// # Ok::<(), granule::devices::Error>(())
    /// ```
    pub fn try_scope<'env, R, E: From<Error>>(
        &mut self,
        op: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, E>,
    ) -> Result<R, E> {
        // The tasks left by an earlier scope would use data that is no longer borrowed.
        if !self.engine().is_empty() {
            let text = "a panic kept an earlier scope of this runtime from ending; build another runtime";
            return Err(Error::new(ErrorKind::Driver, text).into());
        }
        let (machine, pool) = (&self.machine, self.machine.pool.pool());
        let is_in_call = &Cell::new(false);
        let drive = |driver: &dyn Driver| {
            let scope = Scope::new(ScopeContext { driver, machine, is_in_call });
            // A panic is resumed below, once nothing uses the borrowed data.
            let outcome = catch_unwind(AssertUnwindSafe(|| op(&scope)));
            let mut engine = driver.lock();
            engine.unregister_all();
            drop(driver.wait(engine, Until::TasksLeft(0)));
            Ok(outcome)
        };
        let outcome = match self {
            #[cfg(feature = "test-util")]
            Self { fake_clock: Some(clock), .. } => {
                clock.drive(&pool, &self.engine, &mut self.streams, drive)
            }
            _ => run::with_threads(&pool, &self.engine, &mut self.streams, drive),
        }?;
        let mut engine = self.engine();
        let (spares, failure, new_notes) =
            (engine.end_scope(), engine.failure.take(), engine.notes.take_new());
        // A driver may wait before it frees memory.
        drop(engine);
        drop(spares);
        notes::print(new_notes);
        outcome
            .unwrap_or_else(|panic| resume_unwind(panic))
            .and_then(|value| failure.map_or(Ok(value), |failure| Err(failure.into())))
    }

    pub(crate) fn engine(&self) -> Locked<'_> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The host, then each device.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> + use<> {
        (0..self.machine.devices.len()).map(Node)
    }

    /// What a node is.
    ///
    /// # Panics
    ///
    /// If this runtime has no such node.
    pub fn info(&self, node: Node) -> &DeviceInfo {
        self.machine.devices[node.0].info()
    }

    /// The speed that placement assumes from one node to another. Between two devices it is inferred from their
    /// links to the host.
    ///
    /// # Panics
    ///
    /// If this runtime has no such node.
    pub fn link(&self, from: Node, to: Node) -> Link {
        self.engine().nodes[to.0].links[from.0]
    }

    /// What it has worked around so far: devices that it left out or has lost, and tasks that it moved because a
    /// device could not run them. Each note is also printed on standard error, once in a process.
    pub fn notes(&self) -> Vec<String> {
        self.engine().notes.all.clone()
    }

    /// Whether a device has stopped working, so that no task goes there any more.
    ///
    /// # Panics
    ///
    /// If this runtime has no such node.
    pub fn is_lost(&self, node: Node) -> bool {
        self.engine().nodes[node.0].loss.is_some()
    }

    /// What it has done so far.
    pub fn stats(&self) -> Stats {
        self.engine().stats.clone()
    }

    /// A buffer on `node` with a copy of `contents`.
    ///
    /// # Errors
    ///
    /// If there is no such node, or it has no room.
    pub fn buffer<T: Pod>(&self, node: Node, contents: &[T]) -> Result<Buffer, Error> {
        Buffer::with_contents(Arc::clone(self.machine.device(node)?), contents)
    }

    /// A node's `cl_context` or `CUcontext`, in which to make buffers of your own. CUDA's is the device's primary
    /// context, which its runtime API uses too. It lives as long as this runtime.
    pub fn raw_context(&self, node: Node) -> Option<*mut c_void> {
        Some(self.machine.device(node).ok()?.native()?.context)
    }

    /// Wraps a `cl_mem` or a `CUdeviceptr` of your own, which you still have to free.
    ///
    /// # Errors
    ///
    /// If `node` is not an OpenCL or CUDA device, or a `cl_mem` is too short or is in another context.
    ///
    /// # Safety
    ///
    /// It has `len` initialised bytes that can be read and written, belongs to the node's
    /// [context](Self::raw_context) and outlives the result. While that is borrowed, nothing else uses those
    /// bytes, so your own commands on them have ended.
    pub unsafe fn buffer_from_raw(&self, node: Node, raw: *mut c_void, len: usize) -> Result<Buffer, Error> {
        let device = Arc::clone(self.machine.device(node)?);
        let not_driven = || Error::new(ErrorKind::NoDevice, format_args!("{} has no driver", device.info()));
        device.native().ok_or_else(not_driven)?;
        // SAFETY: our own contract says more.
        unsafe { Buffer::borrowed(device, raw, len) }
    }
}

#[cfg(feature = "test-util")]
impl Runtime<'_> {
    /// The microseconds that have passed on the fake clock.
    pub fn fake_micros(&self) -> f64 {
        self.engine().now
    }

    /// How often the engine has checked whether an operand has arrived.
    pub fn operand_visits(&self) -> u64 {
        self.engine().operand_visits
    }
}

impl fmt::Debug for Runtime<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes: Vec<_> = self.nodes().map(|node| self.info(node)).collect();
        f.debug_struct("Runtime").field("nodes", &nodes).finish_non_exhaustive()
    }
}
