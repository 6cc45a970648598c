//! Kernels: one operation, with its implementations.

mod operands;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use granule_core::model::Kind;

pub(crate) use self::operands::RawAccess;
pub use self::operands::{Access, Operands, Outcome, Read, ReadWrite, Write};
use crate::Backend;
use crate::engine::{ErasedKernel, Implementation};
use crate::node::{Code, Grid, Region};

/// An operation on the operands `A` and a value `V`, with any number of implementations that all give the same
/// result. A runtime learns what each costs, under the kernel's name.
///
/// ```
/// use granule::devices::{Grid, Kernel, Read, ReadWrite};
/// use granule::prelude::*;
///
/// const SOURCE: &str = "
///     GRANULE_KERNEL void axpy(GRANULE_GLOBAL const float *x, granule_layout xl,
///                              GRANULE_GLOBAL float *y, granule_layout yl, float a) {
///         granule_int i = GRANULE_INDEX(0);
///         if (i < xl.shape[0] && i < yl.shape[0]) y[GRANULE_AT1(yl, i)] += a * x[GRANULE_AT1(xl, i)];
///     }";
///
/// let axpy = Kernel::<(Read<f32>, ReadWrite<f32>), f32>::new("axpy")
///     .cpu(|(x, mut y), a| y.iter_mut().zip(x.iter()).for_each(|(y, x)| *y += a * x))
///     .cpu(|(x, y), a| granule::tensor::zip((x, y)).map(|pairs| pairs.for_each(|(x, y)| *y += a * x)))
///     .flops(|[x, _], _| 2.0 * x[0] as f64);
/// // SAFETY: the function has these parameters and stays within vectors, which is all that we give it.
/// let axpy = unsafe {
///     axpy.opencl(SOURCE, "axpy", |[x, _], _| Grid::new([x[0]]))
///         .cuda(SOURCE, "axpy", |[x, _], _| Grid::new([x[0]]))
/// };
/// ```
pub struct Kernel<A, V = ()> {
    pub(crate) erased: Arc<ErasedKernel>,
    flops: Option<Arc<Flops<V>>>,
    _operands: PhantomData<fn(A)>,
}

type Flops<V> = dyn for<'a> Fn(&dyn Fn(usize) -> &'a [usize], V) -> f64 + Send + Sync;
impl<A: Operands, V: Pod> Kernel<A, V> {
    /// A kernel with no implementation yet. The name is also that of its model.
    pub fn new(name: &str) -> Self {
        let erased = ErasedKernel { name: name.into(), kind: Kind::History, implementations: Vec::new() };
        Self { erased: Arc::new(erased), flops: None, _operands: PhantomData }
    }

    fn with(mut self, backend: Backend, implementation: Implementation) -> Self {
        Arc::make_mut(&mut self.erased).implementations.push((backend, implementation));
        self
    }

    /// Adds an implementation that runs on the pool, and may use parallel loops there. If it returns an error
    /// or panics, its task fails.
    ///
    /// It may run on the submitting thread, within any call that submits or waits. So it must not wait for that
    /// thread, or for another task.
    #[must_use]
    pub fn cpu<R: Outcome>(self, run: impl for<'a> Fn(A::Views<'a>, V) -> R + Send + Sync + 'static) -> Self {
        let run = move |regions: &[&Region], value: &[u8]| {
            // SAFETY: the task holds the operands, whose types its handles had, and `run` cannot keep the views.
            run(unsafe { A::views(regions) }, bytemuck::pod_read_unaligned(value)).failure()
        };
        self.with(Backend::Cpu, Implementation::Cpu(Arc::new(run)))
    }

    /// Adds the OpenCL C kernel `function` of `source`, which each device compiles when it first needs it.
    ///
    /// Its parameters are a pointer and a `granule_layout` for each operand, then the value unless that has no
    /// size. `docs/devices.md` lists the definitions that precede the source.
    ///
    /// # Safety
    ///
    /// The function has those parameters. For every task that is submitted, it touches only its operands'
    /// elements, writes none of a [`Read`] operand, and writes all of a [`Write`] operand before it reads them.
    #[must_use]
    pub unsafe fn opencl(
        self,
        source: &str,
        function: &str,
        grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid + Send + Sync + 'static,
    ) -> Self {
        self.with(Backend::OpenCl, Self::device(Code::new(source, function), grid))
    }

    /// Like [`opencl`](Self::opencl), for an `extern "C"` kernel in CUDA C.
    ///
    /// # Safety
    ///
    /// As for [`opencl`](Self::opencl).
    #[must_use]
    pub unsafe fn cuda(
        self,
        source: &str,
        function: &str,
        grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid + Send + Sync + 'static,
    ) -> Self {
        self.with(Backend::Cuda, Self::device(Code::new(source, function), grid))
    }

    fn device(
        code: Code,
        grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid + Send + Sync + 'static,
    ) -> Implementation {
        let grid = move |regions: &[&Region], value: &[u8]| {
            grid(A::shapes(&|operand| regions[operand].layout.shape()), bytemuck::pod_read_unaligned(value))
        };
        Implementation::Device(code, Arc::new(grid))
    }

    /// Gives a task's count of operations. Without one, tasks with the same shapes are taken to cost the same,
    /// and other shapes are predicted from their bytes.
    #[must_use]
    pub fn flops(self, count: impl for<'a> Fn(A::Shapes<'a>, V) -> f64 + Send + Sync + 'static) -> Self {
        Self { flops: Some(Arc::new(move |shape, value| count(A::shapes(shape), value))), ..self }
    }

    /// Chooses how its model predicts tasks that it has not measured: [`Kind::History`] unless set.
    #[must_use]
    pub fn model_kind(mut self, kind: Kind) -> Self {
        Arc::make_mut(&mut self.erased).kind = kind;
        self
    }

    /// A task's count of operations, or 0 if it is not known.
    #[inline]
    pub(crate) fn count_flops<'a>(&self, shape: &dyn Fn(usize) -> &'a [usize], value: V) -> f64 {
        self.flops.as_ref().map_or(0.0, |count| count(shape, value))
    }
}

impl<A, V> Clone for Kernel<A, V> {
    fn clone(&self) -> Self {
        Self { erased: Arc::clone(&self.erased), flops: self.flops.clone(), _operands: PhantomData }
    }
}

impl<A, V> fmt::Debug for Kernel<A, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.erased.name).finish_non_exhaustive()
    }
}
