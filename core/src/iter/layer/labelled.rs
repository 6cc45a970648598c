//! Adds a label to the saved key of a loop.

use core::marker::PhantomData;

use crate::iter::Consumer;

/// The consumer `C`, with the type `L` from [`label`](crate::iter::label) in its type name.
pub(crate) struct Labelled<L, C> {
    inner: C,
    label: PhantomData<fn() -> L>,
}

#[inline]
pub(crate) fn labelled<L, C>(inner: C) -> Labelled<L, C> {
    Labelled { inner, label: PhantomData }
}

impl<T, L, C: Consumer<T>> Consumer<T> for Labelled<L, C> {
    pass_to_inner!(C, grouping, pairwise, start, flow, finish, flow_after);
    share_with!(inner: C);

    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        self.inner.feed(local, acc, items)
    }
}
