//! Kernels: one operation, with its implementations.

mod operands;
mod untyped;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use granule_core::model::Kind;

pub(crate) use self::operands::RawAccess;
pub use self::operands::{Access, Operands, Outcome, Read, ReadWrite, Write};
pub use self::untyped::RawKernel;
use crate::node::{Grid, Region};
use crate::{Backend, Error};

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
    pub(crate) raw: RawKernel,
    flops: Option<Arc<Flops<V>>>,
    _operands: PhantomData<fn(A)>,
}

type Flops<V> = dyn for<'a> Fn(&dyn Fn(usize) -> &'a [usize], V) -> f64 + Send + Sync;

impl<A: Operands, V: Pod> Kernel<A, V> {
    /// A kernel with no implementation yet. The name is also that of its model.
    pub fn new(name: &str) -> Self {
        Self { raw: RawKernel::new(name), flops: None, _operands: PhantomData }
    }

    /// Adds an implementation that runs on the pool, and may use parallel loops there. If it returns an error
    /// or panics, its task fails. Once its loops have been seen to use several threads, its tasks are given
    /// several cores while few others are ready.
    ///
    /// It may run on the submitting thread, within any call that submits or waits. So it must not wait for that
    /// thread, or for another task.
    #[must_use]
    pub fn cpu<R: Outcome>(self, run: impl for<'a> Fn(A::Views<'a>, V) -> R + Send + Sync + 'static) -> Self {
        self.with_cpu(false, move |views, value, _| run(views, value))
    }

    /// Like [`cpu`](Self::cpu), for an implementation that is told how many cores its task has, so that it can
    /// start that many threads of its own or of a library. No other task runs on those cores meanwhile.
    ///
    /// ```
    /// use granule::devices::{Kernel, ReadWrite};
    ///
    /// let double = Kernel::<(ReadWrite<f32>,)>::new("double").cpu_parallel(|(x,), (), cores| {
    ///     let length = x.shape()[0].div_ceil(cores);
    ///     x.tiles(&[length]).map(|parts| {
    ///         std::thread::scope(|threads| {
    ///             for mut part in parts {
    ///                 threads.spawn(move || part.iter_mut().for_each(|x| *x *= 2.0));
    ///             }
    ///         })
    ///     })
    /// });
    /// ```
    #[must_use]
    pub fn cpu_parallel<R: Outcome>(
        self,
        run: impl for<'a> Fn(A::Views<'a>, V, usize) -> R + Send + Sync + 'static,
    ) -> Self {
        self.with_cpu(true, run)
    }

    fn with_cpu<R: Outcome>(
        mut self,
        is_parallel: bool,
        run: impl for<'a> Fn(A::Views<'a>, V, usize) -> R + Send + Sync + 'static,
    ) -> Self {
        self.raw.add_cpu(is_parallel, move |regions, value, cores| {
            // SAFETY: the task holds the operands, whose types its handles had, and `run` cannot keep the views.
            run(unsafe { A::views(regions) }, bytemuck::pod_read_unaligned(value), cores).into_result()
        });
        self
    }

    /// Adds the OpenCL C kernel `function` of `source`, which each device compiles when it first needs it.
    ///
    /// Its parameters are a pointer and a `granule_layout` for each operand, then the value unless that has no
    /// size. `docs/devices.md` lists the definitions that precede the source. If the arguments have over 1,024 bytes, as
    /// with seven operands, a layout's strides may be `int`s.
    ///
    /// # Safety
    ///
    /// The function has those parameters. For every task that is submitted, it touches only its operands'
    /// elements, writes none of a [`Read`] operand, and writes all of a [`Write`] operand before it reads them.
    #[must_use]
    pub unsafe fn opencl(
        mut self,
        source: &str,
        function: &str,
        grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid + Send + Sync + 'static,
    ) -> Self {
        // SAFETY: the contract is the same.
        unsafe { self.raw.add_source(Backend::OpenCl, source, function, Self::untyped_grid(grid)) };
        self
    }

    /// Like [`opencl`](Self::opencl), for an `extern "C"` kernel in CUDA C.
    ///
    /// # Safety
    ///
    /// As for [`opencl`](Self::opencl).
    #[must_use]
    pub unsafe fn cuda(
        mut self,
        source: &str,
        function: &str,
        grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid + Send + Sync + 'static,
    ) -> Self {
        // SAFETY: the contract is the same.
        unsafe { self.raw.add_source(Backend::Cuda, source, function, Self::untyped_grid(grid)) };
        self
    }

    fn untyped_grid(
        grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid,
    ) -> impl Fn(&[Arc<Region>], &[u8]) -> Result<Grid, Error> {
        move |regions, value| {
            Ok(grid(
                A::shapes(&|operand| regions[operand].layout.shape()),
                bytemuck::pod_read_unaligned(value),
            ))
        }
    }

    /// Gives all the kernel's device code a header to `#include` as `name`.
    ///
    /// # Safety
    ///
    /// With this header, that code is as [`opencl`](Self::opencl) requires.
    #[must_use]
    pub unsafe fn header(mut self, name: &str, text: &str) -> Self {
        // SAFETY: the contract is the same.
        unsafe { self.raw.add_header(name, text) };
        self
    }

    /// Adds an option, such as `-DSIDE=16` or `-I/usr/local/cuda/include`, for one backend's compiler.
    ///
    /// # Safety
    ///
    /// With this option, the kernel's code for that backend is as [`opencl`](Self::opencl) requires.
    #[must_use]
    pub unsafe fn compiler_option(mut self, backend: Backend, option: &str) -> Self {
        // SAFETY: the contract is the same.
        unsafe { self.raw.add_option(backend, option) };
        self
    }

    /// Names the implementation that was added last, for the tables and plots of its model.
    ///
    /// # Panics
    ///
    /// If there is none yet.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        self.raw.name_last(name);
        self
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
        self.raw.set_model_kind(kind);
        self
    }

    /// A task's count of operations, or 0 if it is not known.
    #[inline]
    pub(crate) fn count_flops<'a>(&self, shape: &dyn Fn(usize) -> &'a [usize], value: V) -> f64 {
        self.flops.as_ref().map_or(0.0, |count| count(shape, value))
    }
}

#[cfg(all(feature = "test-util", feature = "cuda"))]
impl<A, V> Kernel<A, V> {
    /// Compiles each CUDA implementation as `compile_to_ptx` does, with its headers and options.
    pub fn to_ptx(&self, capability: u16) -> Result<Vec<String>, Error> {
        let sources = self.raw.erased.implementations.iter().filter_map(|it| match &it.body {
            crate::engine::Body::Device(code, _) if it.backend == Backend::Cuda => Some(&code.source),
            _ => None,
        });
        sources.map(|source| crate::node::cuda::to_ptx(source, capability)).collect()
    }
}

impl<A, V> Clone for Kernel<A, V> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), flops: self.flops.clone(), _operands: PhantomData }
    }
}

impl<A, V> fmt::Debug for Kernel<A, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.raw.erased.name).finish_non_exhaustive()
    }
}
