//! Registering data and submitting tasks.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use granule_core::model::{MAX_IMPLEMENTATIONS, Work};
use granule_core::tensor::{Layout, Order, Tensor, View, ViewMut};

use crate::context::ScopeContext;
use crate::engine::{Action, Class, ClassKey, ErasedKernel, HOST, Mode, Site, Task, Until};
use crate::handle::{RawHandle, mix};
use crate::node::{Memory, Region};
use crate::run::Locked;
use crate::{Buffer, Error, ErrorKind, Handle, Kernel, Node, Operands, Stats};

/// Where data is registered and tasks are submitted, from one thread. See [`Runtime::scope`](crate::Runtime::scope).
///
/// Tasks give the results that they would if each ran when it was submitted. Registered data is borrowed for `'env`.
///
/// Elements are of any [`Pod`] type of 1 byte to 1 MiB, such as numbers and arrays of them.
pub struct Scope<'scope, 'env: 'scope> {
    context: ScopeContext<'scope>,
    /// Both are invariant: the first ties handles to this scope, and the second keeps borrows from ending early.
    _lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// The region of a view's elements, given the address of the first.
fn borrowed<T>(first: *const u8, layout: Layout) -> Region {
    let base = first.cast_mut().wrapping_sub(layout.offset().wrapping_mul(size_of::<T>()));
    Region { memory: Arc::new(Memory::on_host(base, layout.span().end * size_of::<T>(), None)), layout }
}

impl<'scope, 'env> Scope<'scope, 'env> {
    pub(crate) fn new(context: ScopeContext<'scope>) -> Self {
        Self { context, _lifetimes: PhantomData }
    }

    /// Registers borrowed data, which is up to date again when the scope ends.
    pub fn register<T: Pod>(&self, mut view: ViewMut<'env, T>) -> Handle<'scope, T> {
        let region = borrowed::<T>(view.as_mut_ptr(), *view.layout());
        Handle::register(self.context, &region.layout.clone(), Some((HOST, region)), true)
    }

    /// Registers borrowed data that tasks may only read.
    pub fn register_read_only<T: Pod>(&self, view: View<'env, T>) -> Handle<'scope, T> {
        let region = borrowed::<T>(view.as_ptr(), *view.layout());
        let mut handle = Handle::register(self.context, view.layout(), Some((HOST, region)), false);
        handle.raw.is_read_only = true;
        handle
    }

    /// Registers a tensor, which is freed with its handle unless [`Handle::into_tensor`] takes it back.
    pub fn register_owned<T: Pod + Send + Sync>(&self, mut tensor: Tensor<T>) -> Handle<'scope, T> {
        let (layout, first, len) = (*tensor.layout(), tensor.view_mut().as_mut_ptr(), tensor.view().size());
        let memory = Arc::new(Memory::on_host(first, len, Some(Box::new(tensor))));
        Handle::register(self.context, &layout, Some((HOST, Region { memory, layout })), false)
    }

    /// Registers data that has no memory anywhere until it is first written, and is freed with its handle.
    ///
    /// # Errors
    ///
    /// If there are too many axes, or the size overflows.
    pub fn register_unwritten<T: Pod>(
        &self,
        shape: &[usize],
        order: Order,
    ) -> Result<Handle<'scope, T>, Error> {
        let layout = Layout::dense(shape, order)?;
        layout.size(size_of::<T>())?;
        Ok(Handle::register(self.context, &layout, None, false))
    }

    /// Registers the elements that `layout` names in a device's buffer, which is up to date again when the scope
    /// ends.
    ///
    /// # Errors
    ///
    /// If the buffer is another runtime's or is misaligned, or the layout reaches past its end or overlaps itself.
    pub fn register_buffer<T: Pod>(
        &self,
        buffer: &'env mut Buffer,
        layout: Layout,
    ) -> Result<Handle<'scope, T>, Error> {
        let origin = buffer.region::<T>(self.context.machine, layout)?;
        Ok(Handle::register(self.context, &layout, Some(origin), true))
    }

    /// Makes `buffer` hold the handle's replica on its device from now on, with strides of your choice. It is never
    /// evicted. Its present contents are ignored, and it is filled when the data is next needed there.
    ///
    /// This waits for the handle's tasks and brings it home, so it is best done right after registering.
    ///
    /// # Errors
    ///
    /// As [`register_buffer`](Self::register_buffer) and [`Handle::acquire`]; if the shapes differ; and if the
    /// buffer is the host's, or the handle has one on that device.
    pub fn attach<T: Pod>(
        &self,
        handle: &Handle<'scope, T>,
        buffer: &'env mut Buffer,
        layout: Layout,
    ) -> Result<(), Error> {
        let (node, region) = buffer.region::<T>(self.context.machine, layout)?;
        handle.raw.attach(node, region)
    }

    /// Submits a task, to run wherever it should end soonest. It starts after the earlier tasks that write its
    /// operands, or read those that it writes.
    ///
    /// While too many tasks are [pending](crate::RuntimeBuilder::pending_tasks), this runs some or waits.
    ///
    /// # Errors
    ///
    /// If no node can run the kernel, or an operand cannot be used so: see [`ErrorKind::Access`]. The task's own
    /// failure comes later, from [`wait`](Self::wait), from the scope, or from acquiring what it wrote.
    #[inline]
    pub fn submit<A: Operands, V: Pod>(
        &self,
        kernel: &Kernel<A, V>,
        operands: A::Handles<'_, 'scope>,
        value: V,
    ) -> Result<(), Error> {
        self.submit_within(None, kernel, operands, value)
    }

    /// Like [`submit`](Self::submit), for a task that must run on `node`.
    #[inline]
    pub fn submit_on<A: Operands, V: Pod>(
        &self,
        node: Node,
        kernel: &Kernel<A, V>,
        operands: A::Handles<'_, 'scope>,
        value: V,
    ) -> Result<(), Error> {
        self.context.machine.device(node)?;
        self.submit_within(Some(node.0), kernel, operands, value)
    }

    #[inline]
    fn submit_within<A: Operands, V: Pod>(
        &self,
        bound: Option<usize>,
        kernel: &Kernel<A, V>,
        operands: A::Handles<'_, 'scope>,
        value: V,
    ) -> Result<(), Error> {
        A::with_raw(operands, |handles| {
            let flops = kernel.count_flops(&|operand| handles[operand].shape.dense.shape(), value);
            let request = Request { kernel: &kernel.erased, handles, modes: A::MODES, flops };
            (request.submit(self.context, bound, bytemuck::bytes_of(&value)))
                .map_err(|error| error.during(format_args!("task `{}` was refused", kernel.erased.name)))
        })
    }

    /// Waits for every task that has been submitted, running CPU tasks meanwhile.
    ///
    /// # Errors
    ///
    /// The first failure since the last call. What failed tasks would have written stays failed until it is
    /// written anew; all other data can be used as before.
    pub fn wait(&self) -> Result<(), Error> {
        let (driver, _call) = (self.context.driver, self.context.enter()?);
        let mut engine = driver.wait(driver.lock(), Until::TasksLeft(0));
        let failure = engine.failure.take();
        driver.proceed(engine);
        failure.map_or(Ok(()), Err)
    }

    /// What the runtime has done so far.
    pub fn stats(&self) -> Stats {
        self.context.driver.lock().stats.clone()
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// A task without its types.
struct Request<'a, 'scope> {
    kernel: &'a Arc<ErasedKernel>,
    handles: &'a [&'a RawHandle<'scope>],
    modes: &'a [Mode],
    flops: f64,
}

impl Request<'_, '_> {
    fn submit(&self, context: ScopeContext<'_>, bound: Option<usize>, value: &[u8]) -> Result<(), Error> {
        let _call = context.enter()?;
        let operands = || self.handles.iter().zip(self.modes.iter().copied());
        let mut hash = self.flops.to_bits();
        for (number, (handle, mode)) in operands().enumerate() {
            handle.check(mode).map_err(|error| error.during(format_args!("operand {number}")))?;
            let clashes = |(other, its): (&&RawHandle<'_>, Mode)| {
                other.id == handle.id && (mode.writes() || its.writes())
            };
            if let Some(first) = operands().take(number).position(clashes) {
                let text = format!("operands {first} and {number} are the same data, and one is written");
                return Err(Error::new(ErrorKind::Access, text));
            }
            hash = mix(hash, handle.shape_hash);
        }
        let (key, mut engine) = ((Arc::as_ptr(self.kernel).addr(), hash), context.lock_for_task());
        let class = match engine.classes.find(key) {
            Some(class) => class,
            None => {
                context.driver.proceed(engine);
                let class;
                (engine, class) = self.add_class(context, key);
                class
            }
        };
        if !engine.classes[class].can_run(bound) {
            context.driver.proceed(engine);
            let target = bound.map_or("any node that runs tasks".into(), |node| {
                context.machine.devices[node].info().to_string()
            });
            return Err(Error::new(ErrorKind::NoDevice, format_args!("it cannot run on {target}")));
        }
        operands().for_each(|(handle, _)| handle.is_written.set(true));
        let action = Action::Run { class, value: smallvec::SmallVec::from_slice(value) };
        engine.submit(Task::new(bound, action, operands().map(|(handle, mode)| (handle.id, mode))));
        context.driver.proceed(engine);
        Ok(())
    }

    #[cold]
    fn add_class<'a>(
        &self,
        ScopeContext { driver, machine, .. }: ScopeContext<'a>,
        key: ClassKey,
    ) -> (Locked<'a>, usize) {
        let work = self
            .handles
            .iter()
            .fold(Work::new(), |work, handle| handle.describe(work))
            .with_flops(self.flops);
        // Getting the model may read a file, so the lock is not held.
        let (model, mut sites) = (machine.pool.model(&self.kernel.name, self.kernel.kind), Vec::new());
        for (node, device) in machine.devices.iter().enumerate().skip(usize::from(!machine.cpu_tasks)) {
            let (backend, most) = match device.info().backend {
                #[cfg(feature = "test-util")]
                crate::Backend::Simulated => (crate::Backend::Cpu, 1),
                backend => (backend, MAX_IMPLEMENTATIONS),
            };
            let suited =
                self.kernel.implementations.iter().enumerate().filter(|(_, it)| it.backend == backend);
            for (number, (implementation, _)) in suited.take(most).enumerate() {
                sites.push((Site { node, implementation }, (device.info().arch(), number)));
            }
        }
        let threads = driver.lock().nodes[HOST].width;
        let class = Class::new(Arc::clone(self.kernel), model, work, &sites, threads);

        if driver.lock().classes.is_full() {
            let mut engine = driver.wait(driver.lock(), Until::TasksLeft(0));
            let forgotten = engine.forget_classes();
            driver.proceed(engine);
            // Dropping a kernel runs the user's code, so it comes after the lock is released.
            drop(forgotten);
        }
        let mut engine = driver.lock();
        let number = engine.classes.add(key, class);
        (engine, number)
    }
}
