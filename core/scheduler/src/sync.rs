//! Every atomic comes from here, so that loom checks the code that ships.

use core::ops::Deref;

#[cfg(loom)]
pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering, fence};
#[cfg(not(loom))]
pub use portable_atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering, fence};

#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
pub(crate) use alloc::sync::Arc;
#[cfg(all(feature = "alloc", not(target_has_atomic = "ptr")))]
pub(crate) use portable_atomic_util::Arc;

/// Declares a constructor that is `const`, except under loom, whose atomics are not.
macro_rules! const_unless_loom {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => {
        #[cfg(not(loom))]
        $(#[$meta])* $vis const fn $($rest)*
        #[cfg(loom)]
        $(#[$meta])* $vis fn $($rest)*
    };
}

/// Declares a struct whose fields each have an initial value, and a `new` that gives them those.
macro_rules! with_initial_values {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty = $value:expr,)*
    }) => {
        $(#[$meta])* $vis struct $name { $($(#[$field_meta])* $field_vis $field: $type,)* }

        #[allow(clippy::new_without_default, reason = "`new` is `const`")]
        impl $name {
            const_unless_loom! {
                /// The initial state.
                #[allow(unused_doc_comments, reason = "a field's `cfg` comes with its comment")]
                $vis fn new() -> Self { Self { $($(#[$field_meta])* $field: $value,)* } }
            }
        }
    };
}

macro_rules! relaxed {
    ($name:ident, $atomic:ident, $value:ty) => {
        /// An atomic that affects only speed. It orders nothing, and loom does not explore it, so it must never decide
        /// whether a thread is woken or whether memory may be touched.
        pub struct $name(portable_atomic::$atomic);

        impl $name {
            /// An atomic that holds `value`.
            pub const fn new(value: $value) -> Self {
                Self(portable_atomic::$atomic::new(value))
            }

            /// Loads the value, which may be stale.
            #[inline]
            pub fn get(&self) -> $value {
                self.0.load(Ordering::Relaxed)
            }

            /// Stores `value`.
            #[inline]
            pub fn set(&self, value: $value) {
                self.0.store(value, Ordering::Relaxed);
            }

            /// Stores `new` unless it equals `old`, which was loaded before. Leaving out the store keeps the cache line
            /// shared among the threads that read it.
            #[inline]
            pub fn change(&self, old: $value, new: $value) {
                if old != new {
                    self.set(new);
                }
            }
        }
    };
}
relaxed!(RelaxedUsize, AtomicUsize, usize);
relaxed!(RelaxedU32, AtomicU32, u32);
relaxed!(RelaxedU16, AtomicU16, u16);
relaxed!(RelaxedU8, AtomicU8, u8);

impl RelaxedUsize {
    pub(crate) fn add(&self, amount: usize) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub(crate) fn decrement_unless_zero(&self) {
        let _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |old| old.checked_sub(1));
    }
}

/// An atomic `Option<&'static T>`.
pub(crate) struct StaticRef<T: Sync + 'static>(portable_atomic::AtomicPtr<T>);

impl<T: Sync> StaticRef<T> {
    pub(crate) const fn none() -> Self {
        Self(portable_atomic::AtomicPtr::new(core::ptr::null_mut()))
    }

    pub(crate) fn set(&self, value: &'static T) {
        // Release: pairs with `get`, publishing the value.
        self.0.store(core::ptr::from_ref(value).cast_mut(), Ordering::Release);
    }

    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null or came from the `&'static T` given to `set`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }
}

/// A value on the heap that threads can replace. The older ones live on until this is dropped, as threads may still use
/// them.
#[cfg(feature = "alloc")]
pub(crate) struct Newest<T: Send + Sync>(AtomicPtr<(T, Newest<T>)>);

#[cfg(feature = "alloc")]
impl<T: Send + Sync> Newest<T> {
    pub(crate) fn none() -> Self {
        Self(AtomicPtr::new(core::ptr::null_mut()))
    }

    pub(crate) fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null or came from a box that only `drop` frees. Acquire: pairs with `set`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }.map(|(value, _)| value)
    }

    /// The newest value that is `wanted`. While another thread is in `set`, the older ones may be missed.
    pub(crate) fn find(&self, wanted: fn(&T) -> bool) -> Option<&T> {
        let mut link = self;
        loop {
            // SAFETY: as in `get`.
            let (value, older) = unsafe { link.0.load(Ordering::Acquire).as_ref() }?;
            if wanted(value) {
                return Some(value);
            }
            link = older;
        }
    }

    pub(crate) fn set(&self, value: T) -> &T {
        let node = alloc::boxed::Box::into_raw(alloc::boxed::Box::new((value, Self::none())));
        // Release, here and below: pairs with `get` and `find`, publishing the value. Acquire: pairs with the last `set`,
        // whose value the link passes on.
        let older = self.0.swap(node, Ordering::AcqRel);
        // SAFETY: as in `get`.
        let (value, link) = unsafe { &*node };
        link.0.store(older, Ordering::Release);
        value
    }
}

#[cfg(feature = "alloc")]
impl<T: Send + Sync> Drop for Newest<T> {
    fn drop(&mut self) {
        // Relaxed: no other thread has the value any more.
        let node = self.0.load(Ordering::Relaxed);
        if !node.is_null() {
            // SAFETY: the pointer came from a box, and nothing borrows from it any more.
            drop(unsafe { alloc::boxed::Box::from_raw(node) });
        }
    }
}

/// Repeats `attempt` until it succeeds. After each failure it tells `back_off` how many there have been before.
#[inline]
pub fn retry<R>(mut attempt: impl FnMut() -> Option<R>, back_off: impl Fn(u32)) -> R {
    let mut failures = 0;
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        back_off(failures);
        failures = failures.wrapping_add(1);
    }
}

/// Compiles only if threads may share a `T`.
pub(crate) const fn assert_sync<T: Sync>() {}

/// Gives a value its own cache lines: 128 bytes, as x86-64 prefetches lines in pairs and Apple's are that
/// long. Microcontrollers have no coherent cache and no RAM to spare, so there it adds nothing.
#[cfg_attr(any(target_arch = "x86_64", target_arch = "aarch64", not(target_os = "none")), repr(align(128)))]
pub struct CachePadded<T>(pub T);

impl<T> Deref for CachePadded<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// Starts fetching the `lines` cache lines from `address`, so that their transfers overlap.
#[inline]
pub(crate) fn prefetch(address: usize, lines: usize) {
    for line in 0..lines {
        let _address = address.wrapping_add(line * 64);
        #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
        // SAFETY: a prefetch accesses no memory and cannot fault; SSE is enabled.
        unsafe {
            use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(core::ptr::without_provenance(_address));
        }
    }
}
