//! A scope that stays open between calls, for the C library, whose programs have no closure to run inside one.
//!
//! A scope's state is on the stack of the thread that began it. So a thread is started for that alone, and sleeps
//! inside `Runtime::scope` until the scope is closed. Whichever thread has the `OpenScope` is the submitter.

use std::ffi::c_void;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::{alloc, ptr};

use granule_core::platform::FloatMode;
use granule_core::tensor::Layout;
use granule_platform_std::with_signals_blocked;

use crate::engine::{HOST, Shape};
use crate::handle::{Ending, RawHandle};
use crate::node::{Native, Region};
use crate::request::Request;
use crate::transfer::{PIECE, StagedStream, ordered};
use crate::{Buffer, DeviceInfo, Error, ErrorKind, Node, Runtime, Scope};

/// The most that the runtime aligns elements whose type it does not know: enough for any vector register.
const MOST_ALIGNMENT: usize = 64;

/// A runtime and its one scope.
pub struct OpenScope {
    scope: ScopeAddress,
    /// Dropping this ends the scope.
    closer: Sender<()>,
    thread: JoinHandle<Result<(), Error>>,
    /// Each node's stream for `copy_on`, once it has needed one.
    streams: Vec<Option<StagedStream>>,
}

struct ScopeAddress(*const ());

// SAFETY: the thread that began the scope does not use it until it is closed, and nothing in it is tied to a thread.
unsafe impl Send for ScopeAddress {}

/// Elements in the user's own memory on some node.
#[derive(Clone, Copy, Debug)]
pub struct UserTensor {
    /// Whose memory it is.
    pub node: Node,
    /// An address of the host's, a `cl_mem` or a `CUdeviceptr`.
    pub buffer: *mut c_void,
    /// The buffer's length.
    pub bytes: usize,
    /// Where the elements are in the buffer.
    pub layout: Layout,
    /// The bytes in one element.
    pub element_size: usize,
}

fn checked_shape(layout: &Layout, element_size: usize) -> Result<Shape, Error> {
    if !(1..=PIECE).contains(&element_size) {
        let text = format_args!("an element has 1 byte to 1 MiB, not {element_size} bytes");
        return Err(Error::new(ErrorKind::Layout, text));
    }
    // Strides may make the span either larger or smaller than the elements together.
    layout.size(element_size).and(Layout::c(&[layout.span().end])?.size(element_size))?;
    Ok(Shape::new(layout, element_size, MOST_ALIGNMENT.min(1 << element_size.trailing_zeros())))
}

impl OpenScope {
    /// Begins a scope, whose tasks get this thread's floating-point mode and signal mask.
    ///
    /// # Errors
    ///
    /// If a thread cannot be started.
    ///
    /// # Safety
    ///
    /// Every handle is dropped before the result is closed or dropped. One thread at a time uses the result and its
    /// handles, and no task does.
    pub unsafe fn new(mut runtime: Runtime<'static>) -> Result<Self, Error> {
        let ((opener, opened), (closer, closed)) = (mpsc::channel(), mpsc::channel());
        let (float_mode, streams) = (FloatMode::current(), runtime.nodes().map(|_| None).collect());
        let keep_open = move |scope: &Scope<'_, '_>| {
            with_signals_blocked(|| {
                _ = opener.send(ScopeAddress(ptr::from_ref(scope).cast()));
                _ = closed.recv();
            });
            Ok(())
        };
        let thread = thread::Builder::new().name("granule-scope".into());
        let thread = thread.spawn(move || float_mode.run(|| runtime.scope(keep_open))).map_err(|error| {
            Error::new(ErrorKind::Driver, format_args!("the runtime's thread could not start: {error}"))
        })?;
        match opened.recv() {
            Ok(scope) => Ok(Self { scope, closer, thread, streams }),
            Err(_) => Err(join(thread).expect_err("a scope that did not begin has failed")),
        }
    }

    #[inline]
    fn scope(&self) -> &Scope<'static, 'static> {
        // SAFETY: the scope lasts until `closer` is dropped. Our users keep no handle beyond that, and keep the
        // memory that they register for as long as it is in use.
        unsafe { &*self.scope.0.cast() }
    }

    /// Waits for every task, and ends the scope and the runtime.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    pub fn close(self) -> Result<(), Error> {
        let outcome = self.wait();
        drop(self.closer);
        outcome.and(join(self.thread))
    }

    /// As [`Scope::wait`].
    #[inline]
    pub fn wait(&self) -> Result<(), Error> {
        self.scope().wait()
    }

    /// As [`Scope::submit`].
    ///
    /// # Safety
    ///
    /// The request's handles are this scope's. They, their modes and the value are as the kernel's code expects.
    #[inline]
    pub unsafe fn submit(&self, request: &Request<'_, 'static>) -> Result<(), Error> {
        request.submit(self.scope().context)
    }

    /// As [`Scope::stats`].
    pub fn stats(&self) -> crate::Stats {
        self.scope().stats()
    }

    /// What each node is, and how its driver names it.
    pub fn nodes(&self) -> impl Iterator<Item = (&DeviceInfo, Option<Native>)> {
        self.scope().context.machine.devices.iter().map(|device| (device.info(), device.native()))
    }

    /// As [`Runtime::is_lost`].
    pub fn is_lost(&self, node: Node) -> bool {
        self.scope().context.driver.lock().nodes[node.0].loss.is_some()
    }

    /// Registers elements in the host's memory, given the address of the one of index 0 on each axis.
    ///
    /// # Errors
    ///
    /// If the elements have a size that is out of range.
    ///
    /// # Safety
    ///
    /// They are the handle's until it is unregistered. Unless it is read-only they are distinct, and can be written.
    pub unsafe fn register(
        &self,
        (first, layout, element_size): (*const u8, Layout, usize),
        is_read_only: bool,
    ) -> Result<RawHandle<'static>, Error> {
        let shape = checked_shape(&layout, element_size)?;
        Ok(self.add(shape, (HOST, Region::borrowed(first, layout, element_size)), is_read_only))
    }

    /// As [`Scope::register_buffer`].
    ///
    /// # Safety
    ///
    /// As [`Runtime::buffer_from_raw`], until the handle is unregistered.
    pub unsafe fn register_buffer(
        &self,
        tensor: UserTensor,
        is_read_only: bool,
    ) -> Result<RawHandle<'static>, Error> {
        // SAFETY: our own contract says more.
        let origin = unsafe { self.region(tensor) }?;
        Ok(self.add(checked_shape(&tensor.layout, tensor.element_size)?, origin, is_read_only))
    }

    /// As [`Scope::register_unwritten`].
    pub fn register_unwritten(
        &self,
        layout: Layout,
        element_size: usize,
    ) -> Result<RawHandle<'static>, Error> {
        Ok(RawHandle::register(
            self.scope().context,
            checked_shape(&layout, element_size)?,
            None,
            Ending::Freed,
        ))
    }

    fn add(&self, shape: Shape, origin: (usize, Region), is_read_only: bool) -> RawHandle<'static> {
        let ending = if is_read_only { Ending::Unchanged } else { Ending::WrittenBack };
        RawHandle::register(self.scope().context, shape, Some(origin), ending)
    }

    /// # Safety
    ///
    /// As `Buffer::borrowed`.
    unsafe fn region(
        &self,
        UserTensor { node, buffer, bytes, layout, element_size }: UserTensor,
    ) -> Result<(usize, Region), Error> {
        let (machine, shape) = (self.scope().context.machine, checked_shape(&layout, element_size)?);
        let element = alloc::Layout::from_size_align(shape.element_size, 1).expect("an element is small");
        // SAFETY: the contract is the same.
        unsafe { Buffer::borrowed(machine.device(node)?.clone(), buffer, bytes) }?
            .region(machine, layout, element)
    }

    /// Copies a tensor after the commands that are on `queue`, and before those that are added later. `queue` is a
    /// `cl_command_queue` or a `CUstream` of the device that has one or both tensors.
    ///
    /// # Errors
    ///
    /// If the tensors do not fit their buffers or each other, there is no such single device, or its driver fails.
    ///
    /// # Safety
    ///
    /// The queue is live or null. Until it has run the copy, both buffers stay, and only its other commands use the
    /// elements.
    pub unsafe fn copy_on(
        &mut self,
        queue: *mut c_void,
        to: UserTensor,
        from: UserTensor,
    ) -> Result<(), Error> {
        let [source, target] = [&from, &to].map(|it| (it.layout.shape(), it.element_size));
        if source != target {
            let text = format!("the tensors differ in shape or element size: from {source:?} to {target:?}");
            return Err(Error::new(ErrorKind::Layout, text));
        }
        // SAFETY: by our own contract, both buffers are live.
        let ((source, from), (target, to)) = unsafe { (self.region(from)?, self.region(to)?) };
        let node = match (source, target) {
            (HOST, node) | (node, HOST) => node,
            _ if source == target => source,
            _ => {
                return Err(Error::new(
                    ErrorKind::Access,
                    "the tensors are on two devices, and a queue serves one",
                ));
            }
        };
        if node == HOST {
            return Err(Error::new(ErrorKind::Access, "both tensors are on the host, which has no queue"));
        }
        let machine = self.scope().context.machine;
        // SAFETY: the contract is the same, and `region` has checked that the elements are distinct.
        unsafe {
            ordered::copy(
                &machine.pool.pool(),
                (&machine.devices[node], &mut self.streams[node]),
                queue,
                from,
                to,
            )
        }
    }
}

fn join(thread: JoinHandle<Result<(), Error>>) -> Result<(), Error> {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
