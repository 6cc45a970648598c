//! Consumers that take every item.

#![forbid(unsafe_code)]

use core::any::TypeId;
use core::iter;
use core::marker::PhantomData;

use crate::iter::Consumer;

/// Calls a function on each item.
pub struct ForEach<F>(pub F);

impl<T, F: Fn(T) + Sync> Consumer<T> for ForEach<F> {
    type Local = ();
    type Acc = ();
    type Output = ();
    const MERGES: bool = false;

    #[inline]
    fn start(&self, _: usize) {}

    #[inline]
    fn feed(&self, (): &mut (), (): (), items: impl Iterator<Item = T>) {
        items.for_each(&self.0);
    }

    #[inline]
    fn finish(&self, (): &mut (), (): ()) {}

    #[inline]
    fn merge(&self, (): (), (): ()) {}
}

/// Combines the items with an associative operation, the second field, whose identity the first makes.
pub struct Reduce<ID, OP>(pub ID, pub OP);

impl<T: Send, ID: Fn() -> T + Sync, OP: Fn(T, T) -> T + Sync> Consumer<T> for Reduce<ID, OP> {
    type Local = ();
    type Acc = T;
    type Output = T;

    #[inline]
    fn start(&self, _: usize) -> T {
        (self.0)()
    }

    #[inline]
    fn feed(&self, (): &mut (), acc: T, items: impl Iterator<Item = T>) -> T {
        items.fold(acc, &self.1)
    }

    #[inline]
    fn finish(&self, (): &mut (), acc: T) -> T {
        acc
    }

    #[inline]
    fn merge(&self, left: T, right: T) -> T {
        (self.1)(left, right)
    }
}

/// Combines the items with an associative operation that has no identity.
pub struct ReduceWith<OP>(pub OP);

impl<T: Send, OP: Fn(T, T) -> T + Sync> Consumer<T> for ReduceWith<OP> {
    type Local = ();
    type Acc = Option<T>;
    type Output = Option<T>;

    #[inline]
    fn start(&self, _: usize) -> Option<T> {
        None
    }

    #[inline]
    fn feed(&self, (): &mut (), acc: Option<T>, mut items: impl Iterator<Item = T>) -> Option<T> {
        let first = acc.or_else(|| items.next())?;
        Some(items.fold(first, &self.0))
    }

    #[inline]
    fn finish(&self, (): &mut (), acc: Option<T>) -> Option<T> {
        acc
    }

    #[inline]
    fn merge(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        self.feed(&mut (), left, right.into_iter())
    }
}

/// Defines the consumer behind the iterator method `$method`, whose trait has the same name as it.
macro_rules! arithmetic {
    ($(#[$doc:meta])* $name:ident, $method:ident, { $($more:item)* }) => {
        $(#[$doc])*
        pub struct $name<S>(PhantomData<fn() -> S>);

        impl<S> Default for $name<S> {
            #[inline]
            fn default() -> Self {
                Self(PhantomData)
            }
        }

        impl<T, S: Send + iter::$name<T> + iter::$name<S>> Consumer<T> for $name<S> {
            type Local = ();
            type Acc = S;
            type Output = S;
            $($more)*

            #[inline]
            fn start(&self, _: usize) -> S {
                iter::empty::<T>().$method()
            }

            #[inline]
            fn feed(&self, (): &mut (), acc: S, items: impl Iterator<Item = T>) -> S {
                Consumer::<T>::merge(self, acc, items.$method())
            }

            #[inline]
            fn finish(&self, (): &mut (), acc: S) -> S {
                acc
            }

            #[inline]
            fn merge(&self, left: S, right: S) -> S {
                iter::once(left).chain(iter::once(right)).$method()
            }
        }
    };
}

arithmetic! {
    /// Adds the items up; floats along a fixed tree.
    Sum, sum, {
        // Stable Rust cannot compare types in a constant. So sums of 4- and 8-byte integers instantiate the pairwise body
        // too, until the optimiser has folded `is_pairwise` and drops it.
        const MAY_BE_PAIRWISE: bool = size_of::<S>() == size_of::<f32>() || size_of::<S>() == size_of::<f64>();

        #[inline]
        fn is_pairwise(&self) -> bool {
            typeid::of::<S>() == TypeId::of::<f32>() || typeid::of::<S>() == TypeId::of::<f64>()
        }
    }
}

arithmetic! {
    /// Multiplies the items.
    Product, product, {}
}
