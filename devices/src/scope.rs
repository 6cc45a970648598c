//! Registering data and submitting tasks.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{alloc, fmt};

use bytemuck::Pod;
use granule_core::model::Work;
use granule_core::tensor::{Layout, Order, Tensor, View, ViewMut};

use crate::context::ScopeContext;
use crate::engine::{HOST, Until};
use crate::handle::{Ending, RawHandle};
use crate::node::{Memory, Region};
use crate::request::Request;
use crate::{Buffer, Error, Handle, Kernel, Node, Operands, Stats};

/// Where data is registered and tasks are submitted, from one thread. See [`Runtime::scope`](crate::Runtime::scope).
///
/// Tasks give the results that they would if each ran when it was submitted. Registered data is borrowed for `'env`.
///
/// Elements are of any [`Pod`] type of 1 byte to 1 MiB, such as numbers and arrays of them.
pub struct Scope<'scope, 'env: 'scope> {
    pub(crate) context: ScopeContext<'scope>,
    /// Both are invariant: the first ties handles to this scope, and the second keeps borrows from ending early.
    _lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope, 'env> Scope<'scope, 'env> {
    pub(crate) fn new(context: ScopeContext<'scope>) -> Self {
        Self { context, _lifetimes: PhantomData }
    }

    /// Registers borrowed data, which is up to date again when the scope ends.
    pub fn register<T: Pod>(&self, mut view: ViewMut<'env, T>) -> Handle<'scope, T> {
        let region = Region::borrowed(view.as_mut_ptr(), *view.layout(), size_of::<T>());
        Handle::register(self.context, view.layout(), Some((HOST, region)), Ending::WrittenBack)
    }

    /// Registers borrowed data that tasks may only read.
    pub fn register_read_only<T: Pod>(&self, view: View<'env, T>) -> Handle<'scope, T> {
        let region = Region::borrowed(view.as_ptr(), *view.layout(), size_of::<T>());
        Handle::register(self.context, view.layout(), Some((HOST, region)), Ending::Unchanged)
    }

    /// Registers a tensor, which is freed with its handle unless [`Handle::into_tensor`] takes it back.
    pub fn register_owned<T: Pod + Send + Sync>(&self, mut tensor: Tensor<T>) -> Handle<'scope, T> {
        let (layout, first, len) = (*tensor.layout(), tensor.view_mut().as_mut_ptr(), tensor.view().size());
        let memory = Arc::new(Memory::on_host(first, len, Some(Box::new(tensor))));
        let region = Region { memory, layout, element_size: size_of::<T>() };
        Handle::register(self.context, &layout, Some((HOST, region)), Ending::Freed)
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
        Ok(Handle::register(self.context, &layout, None, Ending::Freed))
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
        let origin = buffer.region(self.context.machine, layout, alloc::Layout::new::<T>())?;
        Ok(Handle::register(self.context, &layout, Some(origin), Ending::WrittenBack))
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
        let (node, region) = buffer.region(self.context.machine, layout, alloc::Layout::new::<T>())?;
        handle.raw.attach(node, region)
    }

    /// Submits a task, to run wherever it should end soonest. It starts after the earlier tasks that write its
    /// operands, or read those that it writes.
    ///
    /// While too many tasks are [pending](crate::RuntimeBuilder::pending_tasks), this runs some or waits.
    ///
    /// # Errors
    ///
    /// If no node can run the kernel, or an operand cannot be used so: see [`ErrorKind::Access`](crate::ErrorKind::Access). The task's own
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
        self.submit_within(Some(node), kernel, operands, value)
    }

    #[inline]
    fn submit_within<A: Operands, V: Pod>(
        &self,
        node: Option<Node>,
        kernel: &Kernel<A, V>,
        operands: A::Handles<'_, 'scope>,
        value: V,
    ) -> Result<(), Error> {
        let submit = |handles: &[&RawHandle<'scope>]| {
            let flops = kernel.count_flops(&|operand| handles[operand].shape.dense.shape(), value);
            let (kernel, value) = (&kernel.raw, bytemuck::bytes_of(&value));
            let add =
                |work: Work, it: &&RawHandle<'_>| work.untyped_buffer(&it.fastest_first(), it.element_size());
            let work = &|_, _| Ok(handles.iter().fold(Work::new(), add).with_flops(flops));
            Request { kernel, handles, modes: A::MODES, value, quantities: &[flops], work, node }
                .submit(self.context)
        };
        // SAFETY: it only submits a task whose operands have the kernel's types.
        unsafe { A::with_raw(operands, submit) }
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
