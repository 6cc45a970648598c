//! What a loop runs over: one view, or a tuple of them.

use core::slice;

use crate::iter::exclusively;
use crate::tensor::region::Region;
use crate::tensor::{Element, Layout, View, ViewMut};

/// A [`View`] or a [`ViewMut`].
pub trait AnyView: Lend {}

impl<V: Lend> AnyView for V {}

/// A shared or a mutable view, from which a loop borrows disjoint elements or parts.
pub trait Lend: Sized {
    type Element: Element + ?Sized;
    type Reference;

    fn lent(&self) -> &Region;

    /// # Safety
    ///
    /// `layout` has some of the elements, each once. None of them is lent in any other way.
    unsafe fn lend_part(&self, layout: Layout) -> Self;

    /// # Safety
    ///
    /// It is an element of the view, and is not lent in any other way.
    unsafe fn lend_element(element: *mut Self::Element) -> Self::Reference;

    /// Passes on `first`, with what the optimiser may assume about the `bytes` from there.
    ///
    /// # Safety
    ///
    /// Those are elements that only `visit` will lend.
    #[inline(always)]
    unsafe fn with_row<R>(first: *mut u8, bytes: usize, visit: impl FnOnce(*mut u8) -> R) -> R {
        let _ = bytes;
        visit(first)
    }
}

impl<'a, T: Element + ?Sized> Lend for View<'a, T> {
    type Element = T;
    type Reference = &'a T;

    #[inline(always)]
    fn lent(&self) -> &Region {
        self.region()
    }

    #[inline(always)]
    unsafe fn lend_part(&self, layout: Layout) -> Self {
        // SAFETY: the caller guarantees that `layout` names elements of this view, which can be read for `'a`.
        unsafe { Self::from_region(self.region().with(layout)) }
    }

    #[inline(always)]
    unsafe fn lend_element(element: *mut T) -> &'a T {
        // SAFETY: the caller guarantees an element of the view, and those can be read for `'a`.
        unsafe { &*element }
    }
}

impl<'a, T: Element + ?Sized> Lend for ViewMut<'a, T> {
    type Element = T;
    type Reference = &'a mut T;

    #[inline(always)]
    fn lent(&self) -> &Region {
        self.region()
    }

    #[inline(always)]
    unsafe fn lend_part(&self, layout: Layout) -> Self {
        // SAFETY: the caller guarantees that `layout` names distinct elements of this view, which nothing else
        // borrows.
        unsafe { Self::from_region(self.region().with(layout)) }
    }

    #[inline(always)]
    unsafe fn lend_element(element: *mut T) -> &'a mut T {
        // SAFETY: the caller guarantees an element of the view, which nothing else borrows.
        unsafe { &mut *element }
    }

    #[inline(always)]
    unsafe fn with_row<R>(first: *mut u8, bytes: usize, visit: impl FnOnce(*mut u8) -> R) -> R {
        // SAFETY: the bytes are the caller's alone, and may have any value in this type.
        let row = unsafe { slice::from_raw_parts_mut(first.cast::<core::mem::MaybeUninit<u8>>(), bytes) };
        exclusively(row, |first| visit(first.cast()))
    }
}

/// A view, or a tuple of two to eight, whose items are then tuples too.
pub trait Operands: Group {}

impl<G: Group> Operands for G {}

pub trait Group {
    /// A reference to an element of each view.
    type Item;
    /// An array with a number for each view.
    type Each: Copy + Default + Send + Sync + AsRef<[isize]> + AsMut<[isize]>;

    /// Shows each view in turn.
    fn layouts(&self) -> impl Iterator<Item = &Layout>;

    /// The elements at these positions of the views' layouts.
    ///
    /// # Safety
    ///
    /// As `Lend::lend_element`.
    unsafe fn item(&self, positions: Self::Each) -> Self::Item;

    /// Shows `visit` the `len` consecutive elements from each of these positions.
    ///
    /// # Safety
    ///
    /// As `item`, for each of them.
    unsafe fn with_dense_row<V: Visitor<Self::Item>>(
        &self,
        first: Self::Each,
        len: usize,
        visit: V,
    ) -> V::Output;
}

/// A closure that takes any iterator.
pub trait Visitor<T> {
    type Output;

    fn visit(self, items: impl Iterator<Item = T>) -> Self::Output;
}

/// Lends the element `steps` after that at `address`.
///
/// # Safety
///
/// As `Lend::lend_element`; and `address` is in the view's allocation.
#[inline(always)]
unsafe fn lend<V: Lend>(address: *mut u8, steps: usize, size: usize) -> V::Reference {
    use crate::tensor::element::Sealed;
    // SAFETY: the caller guarantees that `address` and the element are in one allocation, and that nothing else
    // borrows the element.
    unsafe { V::lend_element(V::Element::at(address.add(steps * V::Element::SIZE.unwrap_or(size)), size)) }
}

/// Wraps `$body` in a `with_row` for each view, whose first element's address it then has under the view's name.
macro_rules! within_rows {
    ($len:ident, $body:expr,) => { $body };
    ($len:ident, $body:expr, $view:ident $name:ident $size:ident, $($rest:tt)*) => {
        $view::with_row($name, $len * $size, move |$name| within_rows!($len, $body, $($rest)*))
    };
}

/// Implements `Group`. Each line has the group's type, its number of views, and for each view its type, names for
/// its address and element size, and its number in the tuple.
macro_rules! groups {
    ($($group:ty, $count:literal: $($view:ident $name:ident $size:ident $number:literal $(.$field:tt)?),*;)*) => {$(
        #[allow(unused_parens, reason = "a lone view is not a tuple")]
        impl<$($view: Lend),*> Group for $group {
            type Item = ($($view::Reference),*);
            type Each = [isize; $count];

            #[inline]
            fn layouts(&self) -> impl Iterator<Item = &Layout> {
                [$(&self$(.$field)?.lent().layout),*].into_iter()
            }

            #[inline(always)]
            unsafe fn item(&self, positions: Self::Each) -> Self::Item {
                $(let $name = self$(.$field)?.lent();)*
                // SAFETY: each `base` is position 0 of its view, and the caller guarantees an element at each
                // position that nothing else borrows.
                unsafe { ($(lend::<$view>($name.base, positions[$number] as usize, $name.element_size)),*) }
            }

            #[inline(always)]
            unsafe fn with_dense_row<V: Visitor<Self::Item>>(&self, first: Self::Each, len: usize, visit: V) -> V::Output {
                $(
                    let $size = self$(.$field)?.lent().size_of::<$view::Element>();
                    let $name = self$(.$field)?.lent().address::<$view::Element>(first[$number] as usize);
                )*
                // SAFETY: the caller guarantees `len` elements from each address that nothing else borrows.
                // `0..len` gives each once.
                unsafe {
                    within_rows!(
                        len,
                        visit.visit((0..len).map(move |step| ($(lend::<$view>($name, step, $size)),*))),
                        $($view $name $size,)*
                    )
                }
            }
        }
    )*};
}

groups! {
    A, 1: A a sa 0;
    (A, B), 2: A a sa 0 .0, B b sb 1 .1;
    (A, B, C), 3: A a sa 0 .0, B b sb 1 .1, C c sc 2 .2;
    (A, B, C, D), 4: A a sa 0 .0, B b sb 1 .1, C c sc 2 .2, D d sd 3 .3;
    (A, B, C, D, E), 5: A a sa 0 .0, B b sb 1 .1, C c sc 2 .2, D d sd 3 .3, E e se 4 .4;
    (A, B, C, D, E, F), 6: A a sa 0 .0, B b sb 1 .1, C c sc 2 .2, D d sd 3 .3, E e se 4 .4, F f sf 5 .5;
    (A, B, C, D, E, F, G), 7: A a sa 0 .0, B b sb 1 .1, C c sc 2 .2, D d sd 3 .3, E e se 4 .4, F f sf 5 .5, G g sg 6 .6;
    (A, B, C, D, E, F, G, H), 8:
        A a sa 0 .0, B b sb 1 .1, C c sc 2 .2, D d sd 3 .3, E e se 4 .4, F f sf 5 .5, G g sg 6 .6, H h sh 7 .7;
}
