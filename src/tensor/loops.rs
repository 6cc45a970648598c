//! Views and their parts as parallel iterators.

use super::{AnyView, Element, Error, Operands, ParIter, ParParts, Parts, View, ViewMut};

/// A parallel iterator over the elements at each index of a tuple of views, the last axis fastest.
///
/// Unlike the iterators' own `zip`, this checks the shapes, and runs each row as one loop that the compiler can
/// vectorise.
///
/// ```
/// use granule::prelude::*;
/// use granule::tensor::{self, Layout, View, ViewMut};
///
/// let layout = Layout::c(&[2, 2])?;
/// let (matrix, mut sums) = (View::new(&[1, 2, 3, 4], layout)?, [0; 4]);
/// tensor::zip((ViewMut::new(&mut sums, layout)?, matrix, matrix.transpose()))?
///     .for_each(|(sum, a, b)| *sum = a + b);
/// assert_eq!(sums, [2, 5, 5, 8]);
/// # Ok::<(), tensor::Error>(())
/// ```
///
/// # Errors
///
/// If the shapes differ.
#[inline]
pub fn zip<V: Operands>(views: V) -> Result<ParIter<V>, Error> {
    granule_core::tensor::raw::zip(views)
}

parallel_iterators! {
    [V: Operands] ParIter<V>,
    [V] ParParts<V>,
}

into_parallel! {
    ['a, T: Element + Sync + ?Sized] view: View<'a, T> => ParIter<View<'a, T>>, &'a T = view;
    ['a, T: Element + Sync + ?Sized] view: &View<'a, T> => ParIter<View<'a, T>>, &'a T = *view;
    ['a, T: Element + Send + ?Sized] view: ViewMut<'a, T> => ParIter<ViewMut<'a, T>>, &'a mut T = view;
    ['a, T: Element + Sync + ?Sized] view: &'a ViewMut<'_, T> => ParIter<View<'a, T>>, &'a T = view.view();
    ['a, T: Element + Send + ?Sized] view: &'a mut ViewMut<'_, T> => ParIter<ViewMut<'a, T>>, &'a mut T = view.view_mut();
    [V: AnyView + Send] parts: Parts<V> => ParParts<V>, V = parts;
}
