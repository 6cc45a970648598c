//! A device's primary context.

use std::ffi::c_int;
use std::ptr;

use super::driver::{Driver, Object, call};
use crate::Error;

/// A counted reference to a device's primary context.
pub(super) struct Context {
    driver: &'static Driver,
    device: c_int,
    pub(super) raw: Object,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: the driver's calls on a context are thread-safe, and the fields never change.
unsafe impl Sync for Context {}

impl Context {
    pub(super) fn retain(driver: &'static Driver, device: c_int) -> Result<Self, Error> {
        let mut raw = ptr::null_mut();
        // SAFETY: the driver checks the device's number, and `drop` releases the context.
        unsafe { call!(driver, cuDevicePrimaryCtxRetain(&mut raw, device)) }?;
        Ok(Self { driver, device, raw })
    }

    /// Calls `op` with this context current.
    pub(super) fn enter<R>(&self, op: impl FnOnce(&Driver) -> Result<R, Error>) -> Result<R, Error> {
        // SAFETY: we hold the context.
        unsafe { call!(self.driver, cuCtxPushCurrent_v2(self.raw)) }?;
        let outcome = op(self.driver);
        // SAFETY: this undoes the push, and so cannot fail. The outcome of `op` must not be lost if it did, as it
        // may own an object or tell of a command in flight.
        unsafe { (self.driver.cuCtxPopCurrent_v2)(&mut ptr::null_mut()) };
        outcome
    }

    /// Like `enter`, for a call whose failure changes nothing, as in a destructor.
    pub(super) fn attempt(&self, op: impl FnOnce(&Driver) -> c_int) {
        _ = self.enter(|driver| Ok(op(driver)));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: `retain` retained it, and all that was made in it holds this `Context`.
        unsafe { (self.driver.cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}
