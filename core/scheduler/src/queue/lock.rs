//! A spin lock that yields.

use core::ops::DerefMut;

use crate::platform::{Panic, Platform};

/// A lock for a few instructions' work. It is never held across user code or an allocation.
#[cfg(not(loom))]
pub struct Lock<T>(spin::mutex::SpinMutex<T>);
/// Loom's mutex, as loom cannot explore a spin lock.
#[cfg(loom)]
pub struct Lock<T>(loom::sync::Mutex<T>);

#[cfg(not(loom))]
impl<T> Lock<T> {
    /// An open lock around `value`.
    pub const fn new(value: T) -> Self {
        Self(spin::mutex::SpinMutex::new(value))
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.0.is_locked()
    }

    /// Takes the lock, unless another thread holds it.
    #[inline]
    pub fn try_lock(&self) -> Option<impl DerefMut<Target = T>> {
        self.0.try_lock()
    }

    /// Waits for the lock.
    pub fn lock(&self, platform: &dyn Platform) -> impl DerefMut<Target = T> {
        let attempt = || if self.0.is_locked() { None } else { self.0.try_lock() };
        crate::sync::retry(attempt, |failures| crate::platform::back_off(platform, failures))
    }
}

#[cfg(loom)]
#[expect(missing_docs, reason = "they are documented above")]
impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.0.try_lock().is_err()
    }

    pub fn try_lock(&self) -> Option<impl DerefMut<Target = T>> {
        self.0.try_lock().ok()
    }

    pub fn lock(&self, _: &dyn Platform) -> impl DerefMut<Target = T> {
        self.0.lock().expect("no lock is held across code that panics")
    }
}

/// The first panic of a loop or a scope, kept for its caller.
pub(crate) struct FirstPanic(Lock<Option<Panic>>);

impl FirstPanic {
    pub(crate) fn none() -> Self {
        Self(Lock::new(None))
    }

    /// Keeps `panic` if it is the first, and otherwise drops it. This never unwinds, even if that drop panics.
    #[cold]
    pub(crate) fn store(&self, platform: &dyn Platform, panic: Panic) {
        let mut first = self.0.lock(platform);
        let mut surplus = if first.is_some() { Some(panic) } else { first.replace(panic) };
        drop(first);
        while surplus.is_some() {
            surplus = platform.catch_panic(&mut || surplus = None).err();
        }
    }

    pub(crate) fn take(&self, platform: &dyn Platform) -> Option<Panic> {
        self.0.lock(platform).take()
    }
}
