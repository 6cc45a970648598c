//! Adapters that turn each item into one other.

use super::Init;
use crate::iter::{CallSite, Consumer, Indexed, Options, Pipeline, PoolLocator};

/// What a [`Mapped`] does to each item.
pub trait Mapping<T>: Send + Sync {
    /// The new item.
    type Out: Send;
    /// What each thread keeps for the length of a loop.
    type Local: Default;

    sharing_defaults!();

    /// Maps one item.
    fn apply(&self, local: &mut Self::Local, item: T) -> Self::Out;
}

/// Calls a function.
#[derive(Clone)]
pub struct Apply<F>(pub F);

impl<T, R: Send, F: Fn(T) -> R + Send + Sync> Mapping<T> for Apply<F> {
    type Out = R;
    type Local = ();

    #[inline(always)]
    fn apply(&self, (): &mut (), item: T) -> R {
        (self.0)(item)
    }
}

/// Shows each item to a function.
#[derive(Clone)]
pub struct Inspecting<F>(pub F);

impl<T: Send, F: Fn(&T) + Send + Sync> Mapping<T> for Inspecting<F> {
    type Out = T;
    type Local = ();

    #[inline(always)]
    fn apply(&self, (): &mut (), item: T) -> T {
        (self.0)(&item);
        item
    }
}

/// Calls a function with its thread's state, which is made at that thread's first item.
#[derive(Clone)]
pub struct WithState<S, F>(pub S, pub F);

impl<T, R: Send, S: Init, F: Fn(&mut S::State, T) -> R + Send + Sync> Mapping<T> for WithState<S, F> {
    type Out = R;
    type Local = Option<S::State>;
    share_with!(0: S);

    #[inline(always)]
    fn apply(&self, state: &mut Self::Local, item: T) -> R {
        (self.1)(state.get_or_insert_with(|| self.0.make()), item)
    }
}

/// Copies out of a reference.
#[derive(Clone)]
pub struct Copying;

impl<T: Copy + Send> Mapping<&T> for Copying {
    type Out = T;
    type Local = ();

    #[inline(always)]
    fn apply(&self, (): &mut (), item: &T) -> T {
        *item
    }
}

/// Clones out of a reference.
#[derive(Clone)]
pub struct Cloning;

impl<T: Clone + Send> Mapping<&T> for Cloning {
    type Out = T;
    type Local = ();

    #[inline(always)]
    fn apply(&self, (): &mut (), item: &T) -> T {
        item.clone()
    }
}

/// A parallel iterator that turns each item of another into one new item.
#[derive(Clone)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Mapped<I, M> {
    base: I,
    mapping: M,
}

impl<I, M> Mapped<I, M> {
    /// Applies `mapping` to each item of `base`.
    #[inline]
    pub fn new(base: I, mapping: M) -> Self {
        Self { base, mapping }
    }
}

debug_shows_base!(Mapped<M>);

// SAFETY: the layer passes on one item for each that it gets, and the base's indices.
unsafe impl<I: Pipeline, M: Mapping<I::Yielded>> Pipeline for Mapped<I, M> {
    type Yielded = M::Out;

    #[inline]
    fn exact_len(&self) -> Option<usize> {
        self.base.exact_len()
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<M::Out>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        self.base.drive(call, Layer { mapping: self.mapping, inner: consumer })
    }
}

// SAFETY: each index is the base's, which has given up its item before the mapping can panic.
unsafe impl<I: Indexed, M: Mapping<I::Yielded>> Indexed for Mapped<I, M> {
    indices_of_base!(I);
    share_with!(base: I, mapping: M);
    type Local = (I::Local, M::Local);

    #[inline]
    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: I::ChunkPtr, (base, own): &mut Self::Local, index: usize) -> M::Out {
        // SAFETY: the indices are the base's own, so what the caller promises of them holds for the base.
        self.mapping.apply(own, unsafe { self.base.get(chunk_ptr, base, index) })
    }
}

struct Layer<M, C> {
    mapping: M,
    inner: C,
}

impl<T, M: Mapping<T>, C: Consumer<M::Out>> Consumer<T> for Layer<M, C> {
    pass_to_inner!(C, grouping, pairwise, start, flow, flow_after);
    share_with!(mapping: M, inner: C);
    type Local = (M::Local, C::Local);

    #[inline]
    fn feed(&self, (own, inner): &mut Self::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        self.inner.feed(inner, acc, items.map(|item| self.mapping.apply(own, item)))
    }

    #[inline]
    fn finish(&self, (_, inner): &mut Self::Local, acc: C::Acc) -> C::Output {
        self.inner.finish(inner, acc)
    }
}
