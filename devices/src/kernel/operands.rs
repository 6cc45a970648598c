//! A kernel's operands as types, so that a task cannot be given the wrong ones.

use std::convert::Infallible;
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use granule_core::tensor::{View, ViewMut};

use crate::engine::Mode;
use crate::handle::RawHandle;
use crate::node::Region;
use crate::{Error, ErrorKind, Handle};

/// An operand of `T`s that a kernel only reads. Its CPU implementations get a [`View`].
#[derive(Debug)]
pub struct Read<T>(Infallible, PhantomData<T>);

/// An operand of `T`s that a kernel fills, so that nothing need be copied first. Its CPU implementations get a
/// [`ViewMut`] with unspecified values.
#[derive(Debug)]
pub struct Write<T>(Infallible, PhantomData<T>);

/// An operand of `T`s that a kernel updates. Its CPU implementations get a [`ViewMut`].
#[derive(Debug)]
pub struct ReadWrite<T>(Infallible, PhantomData<T>);

/// [`Read`], [`Write`] or [`ReadWrite`].
pub trait Access: RawAccess + 'static {
    /// The type of the operand's elements.
    type Element: Pod;
    /// What a CPU implementation gets.
    type View<'a>;
}

/// What the runtime needs of an [`Access`]. Users cannot name this trait, which seals that one.
pub trait RawAccess {
    const MODE: Mode;

    /// # Safety
    ///
    /// The region holds such elements, in memory that the CPU can address, and they are ours in this mode for `'a`.
    unsafe fn view<'a>(region: &Region) -> Self::View<'a>
    where
        Self: Access;
}

macro_rules! access {
    ($($access:ident => $view:ident,)*) => {$(
        impl<T: Pod> Access for $access<T> {
            type Element = T;
            type View<'a> = $view<'a, T>;
        }

        impl<T: Pod> RawAccess for $access<T> {
            const MODE: Mode = Mode::$access;

            #[inline]
            unsafe fn view<'a>(region: &Region) -> <Self as Access>::View<'a> {
                let (first, layout) = (region.first().cast(), &region.layout);
                // SAFETY: the caller guarantees that these are `T`s which the CPU can address, and that we may
                // borrow them in this mode for `'a`.
                unsafe { $view::from_raw_parts(first, layout.shape(), layout.strides()) }
                    .expect("a layout is checked when it is registered")
            }
        }
    )*};
}

access! { Read => View, Write => ViewMut, ReadWrite => ViewMut, }

/// A tuple of up to eight [`Access`]es.
pub trait Operands: RawOperands + 'static {
    /// A tuple of views: what a CPU implementation gets.
    type Views<'a>;
    /// A tuple of references to handles: what a task is given.
    type Handles<'a, 'scope: 'a>;
    /// An array with each operand's shape.
    type Shapes<'a>;
}

/// What the runtime needs of [`Operands`]. Users cannot name this trait, which seals that one.
pub trait RawOperands {
    const MODES: &'static [Mode];

    /// # Safety
    ///
    /// As `RawAccess::view`, for each region.
    unsafe fn views<'a>(regions: &[Arc<Region>]) -> Self::Views<'a>
    where
        Self: Operands;

    fn shapes<'a>(shape: &dyn Fn(usize) -> &'a [usize]) -> Self::Shapes<'a>
    where
        Self: Operands;

    /// Calls `op` with the handles, without the types of their elements.
    ///
    /// # Safety
    ///
    /// `op` does nothing with them that a `Handle` would not allow.
    unsafe fn with_raw<'a, 'scope: 'a, R>(
        handles: Self::Handles<'a, 'scope>,
        op: impl FnOnce(&[&RawHandle<'scope>]) -> R,
    ) -> R
    where
        Self: Operands;
}

macro_rules! operands {
    ($($count:literal: ($($access:ident $index:tt)*))*) => {$(
        impl<$($access: Access),*> Operands for ($($access,)*) {
            type Views<'a> = ($($access::View<'a>,)*);
            type Handles<'a, 'scope: 'a> = ($(&'a Handle<'scope, $access::Element>,)*);
            type Shapes<'a> = [&'a [usize]; $count];
        }

        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "for the empty tuple")]
        impl<$($access: Access),*> RawOperands for ($($access,)*) {
            const MODES: &'static [Mode] = &[$($access::MODE),*];

            #[inline]
            unsafe fn views<'a>(regions: &[Arc<Region>]) -> <Self as Operands>::Views<'a> {
                // SAFETY: the caller guarantees that each region holds its operand's elements, which we may
                // borrow in that operand's mode for `'a`.
                unsafe { ($($access::view(&regions[$index]),)*) }
            }

            #[inline]
            fn shapes<'a>(shape: &dyn Fn(usize) -> &'a [usize]) -> <Self as Operands>::Shapes<'a> {
                std::array::from_fn(shape)
            }

            #[inline]
            unsafe fn with_raw<'a, 'scope: 'a, R>(
                handles: <Self as Operands>::Handles<'a, 'scope>,
                op: impl FnOnce(&[&RawHandle<'scope>]) -> R,
            ) -> R {
                op(&[$(&handles.$index.raw),*])
            }
        }
    )*};
}

operands! {
    0: ()
    1: (A 0)
    2: (A 0 B 1)
    3: (A 0 B 1 C 2)
    4: (A 0 B 1 C 2 D 3)
    5: (A 0 B 1 C 2 D 3 E 4)
    6: (A 0 B 1 C 2 D 3 E 4 F 5)
    7: (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    8: (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

/// What a CPU implementation returns: `()`, or a `Result<(), E>` whose error fails the task.
pub trait Outcome: RawOutcome {}

impl Outcome for () {}
impl<E: Display> Outcome for Result<(), E> {}

/// What the runtime needs of an [`Outcome`]. Users cannot name this trait, which seals that one.
pub trait RawOutcome {
    fn into_result(self) -> Result<(), Error>;
}

impl RawOutcome for () {
    #[inline]
    fn into_result(self) -> Result<(), Error> {
        Ok(())
    }
}

impl<E: Display> RawOutcome for Result<(), E> {
    #[inline]
    fn into_result(self) -> Result<(), Error> {
        self.map_err(|error| Error::new(ErrorKind::Kernel, error))
    }
}
