//! A spin lock that yields.

#[cfg(loom)]
use loom::sync::{Mutex, MutexGuard};
#[cfg(not(loom))]
use spin::mutex::{SpinMutex as Mutex, SpinMutexGuard as MutexGuard};

use crate::platform::{Panic, Platform};

/// A lock for a few instructions' work. It is never held across user code or an allocation. Under loom, which cannot
/// explore a spin lock, it is loom's mutex.
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    const_unless_loom! {
        /// An open lock around `value`.
        pub fn new(value: T) -> Self {
            Self(Mutex::new(value))
        }
    }

    pub(crate) fn is_locked(&self) -> bool {
        #[cfg(loom)]
        return self.0.try_lock().is_err();
        #[cfg(not(loom))]
        self.0.is_locked()
    }

    #[cfg(not(loom))]
    pub(crate) fn as_spin_mutex(&self) -> &Mutex<T> {
        &self.0
    }

    /// Takes the lock, unless another thread holds it.
    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        #[cfg(loom)]
        return self.0.try_lock().ok();
        #[cfg(not(loom))]
        self.0.try_lock()
    }

    /// Keeps the lock for good, and gives its value.
    #[cfg(not(loom))]
    pub fn keep(guard: MutexGuard<'_, T>) -> &mut T {
        MutexGuard::leak(guard)
    }

    /// Waits for the lock.
    #[cfg_attr(loom, expect(unreachable_code, unused_variables, reason = "loom's mutex blocks"))]
    pub fn lock(&self, platform: &dyn Platform) -> MutexGuard<'_, T> {
        #[cfg(loom)]
        return self.0.lock().expect("no lock is held across code that panics");
        let attempt = || if self.is_locked() { None } else { self.try_lock() };
        crate::sync::retry(attempt, |failures| crate::platform::back_off(platform, failures))
    }
}

/// The first panic of a loop or a scope, kept for its caller.
pub(crate) struct FirstPanic(Lock<Option<Panic>>);

impl FirstPanic {
    pub(crate) fn none() -> Self {
        Self(Lock::new(None))
    }

    /// Keeps `panic` if it is the first, and otherwise discards it.
    #[cold]
    pub(crate) fn store(&self, platform: &dyn Platform, panic: Panic) {
        let mut first = self.0.lock(platform);
        let surplus = if first.is_some() { Some(panic) } else { first.replace(panic) };
        drop(first);
        if let Some(panic) = surplus {
            discard_panic(platform, panic);
        }
    }

    pub(crate) fn take(&self, platform: &dyn Platform) -> Option<Panic> {
        self.0.lock(platform).take()
    }
}

/// Drops `panic`. This never unwinds, even if that drop panics.
pub(crate) fn discard_panic(platform: &dyn Platform, panic: Panic) {
    let mut surplus = Some(panic);
    while surplus.is_some() {
        surplus = platform.catch_panic(&mut || surplus = None).err();
    }
}
