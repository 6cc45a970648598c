//! Every atomic and lock comes from here, so that loom checks the code that ships.

use core::ops::{Deref, DerefMut};

#[cfg(loom)]
pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering, fence};
#[cfg(not(loom))]
pub use portable_atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering, fence};

#[cfg(all(feature = "alloc", not(target_has_atomic = "ptr")))]
pub use crate::counted::Arc;
#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
pub use alloc::sync::Arc;

/// Declares a constructor that is `const`, except under loom, whose atomics are not.
macro_rules! const_unless_loom {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => {
        #[cfg(not(loom))]
        $(#[$meta])* $vis const fn $($rest)*
        #[cfg(loom)]
        $(#[$meta])* $vis fn $($rest)*
    };
}

macro_rules! hint {
    ($name:ident, $atomic:ident, $value:ty) => {
        /// A shared value that only steers speed. Any value, however stale, is harmless, so it orders nothing
        /// and loom need not explore it.
        pub struct $name(portable_atomic::$atomic);

        impl $name {
            pub const fn new(value: $value) -> Self {
                Self(portable_atomic::$atomic::new(value))
            }

            #[inline]
            pub fn get(&self) -> $value {
                self.0.load(Ordering::Relaxed)
            }

            #[inline]
            pub fn set(&self, value: $value) {
                self.0.store(value, Ordering::Relaxed);
            }

            /// Like `set`, but leaves the cache line shared when nothing changes.
            #[inline]
            pub fn change(&self, value: $value) {
                if self.get() != value {
                    self.set(value);
                }
            }
        }
    };
}
hint!(RelaxedUsize, AtomicUsize, usize);
hint!(RelaxedU32, AtomicU32, u32);

impl RelaxedUsize {
    #[inline]
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    /// Makes it at least `least`. The cache line stays shared if it is already.
    #[inline]
    pub fn raise(&self, least: usize) {
        if self.get() < least {
            self.0.fetch_max(least, Ordering::Relaxed);
        }
    }

    #[inline]
    pub fn saturating_sub(&self, amount: usize) {
        let _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |old| old.checked_sub(amount));
    }
}

/// A [`RelaxedUsize`] that starts at `usize::MAX` yet is all zeros, so that a static pool takes no flash.
pub struct Ceiling(RelaxedUsize);

impl Ceiling {
    pub const fn none() -> Self {
        Self(RelaxedUsize::new(0))
    }

    #[inline]
    pub fn get(&self) -> usize {
        !self.0.get()
    }

    pub fn set(&self, value: usize) {
        self.0.set(!value);
    }
}

/// A shared optional reference to a constant.
pub struct StaticRef<T: Sync + 'static>(portable_atomic::AtomicPtr<T>);

impl<T: Sync> StaticRef<T> {
    pub const fn none() -> Self {
        Self(portable_atomic::AtomicPtr::new(core::ptr::null_mut()))
    }

    pub fn set(&self, value: &'static T) {
        // Release: pairs with `get`, publishing the value.
        self.0.store(core::ptr::from_ref(value).cast_mut(), Ordering::Release);
    }

    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null or came from the `&'static T` given to `set`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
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

/// Pauses a thread that waits for another. Every wait that does not sleep must come here, as under strict priorities
/// a thread that only spins can keep the other from ever running.
#[inline]
pub fn back_off(platform: &dyn crate::platform::Platform, failures: u32) {
    // Far longer than the holder of a lock needs, so it has been preempted and wants our core.
    const SPINS_BEFORE_YIELD: u32 = 256;
    if failures < SPINS_BEFORE_YIELD { platform.relax() } else { platform.yield_now() }
}

/// A lock for a few instructions' work. It is never held across user code.
#[cfg(not(loom))]
pub struct Lock<T>(spin::mutex::SpinMutex<T>);
#[cfg(loom)]
pub struct Lock<T>(loom::sync::Mutex<T>);

#[cfg(not(loom))]
impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(spin::mutex::SpinMutex::new(value))
    }

    pub fn is_locked(&self) -> bool {
        self.0.is_locked()
    }

    #[inline]
    pub fn try_lock(&self) -> Option<impl DerefMut<Target = T>> {
        self.0.try_lock()
    }

    #[cfg_attr(feature = "std", inline)]
    pub fn lock(&self, platform: &dyn crate::platform::Platform) -> impl DerefMut<Target = T> {
        let attempt = || if self.0.is_locked() { None } else { self.0.try_lock() };
        retry(attempt, |failures| back_off(platform, failures))
    }
}

#[cfg(loom)]
impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn is_locked(&self) -> bool {
        self.0.try_lock().is_err()
    }

    pub fn try_lock(&self) -> Option<impl DerefMut<Target = T>> {
        self.0.try_lock().ok()
    }

    pub fn lock(&self, _: &dyn crate::platform::Platform) -> impl DerefMut<Target = T> {
        self.0.lock().expect("no lock is held across code that panics")
    }
}

/// Gives a value its own cache lines: 128 bytes, as x86-64 prefetches lines in pairs and Apple's are that
/// long. Microcontrollers have no coherent cache and no RAM to spare, so there it adds nothing.
#[cfg_attr(any(target_arch = "x86_64", target_arch = "aarch64", feature = "std"), repr(align(128)))]
pub struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// Starts fetching the `lines` cache lines from `address`, so that their transfers overlap.
#[inline]
pub fn prefetch(address: usize, lines: usize) {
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
