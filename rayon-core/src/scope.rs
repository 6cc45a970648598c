//! Rayon's two types of scope. They wrap the scheduler's `Scope`, so that `spawn_broadcast` can tell the runtime that the
//! program contains a broadcast. `granule-broadcast-mark` says why it must know.

#![allow(unsafe_code)]

use std::{fmt, ptr};

use granule_scheduler::{BroadcastContext, Scope as Inner, raw};

use crate::tasks::mark_broadcast;

/// Starts tasks that may borrow anything that outlives `'scope`.
#[repr(transparent)]
pub struct Scope<'scope>(Inner<'scope>);

/// A [`Scope`] whose tasks start in the order in which they were spawned.
#[repr(transparent)]
pub struct ScopeFifo<'scope>(Scope<'scope>);

impl<'scope> Scope<'scope> {
    #[inline]
    pub(crate) fn of<'a>(inner: &'a Inner<'scope>) -> &'a Self {
        // SAFETY: the two types have one layout, and the same lifetime.
        unsafe { &*ptr::from_ref(inner).cast() }
    }

    #[inline]
    pub(crate) fn in_order(&self) -> &ScopeFifo<'scope> {
        // SAFETY: as above.
        unsafe { &*ptr::from_ref(self).cast() }
    }

    /// Starts a task, which may spawn more. It runs on any of the pool's threads, before the scope returns.
    pub fn spawn<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        self.0.spawn(|inner| body(Self::of(inner)));
    }

    /// Starts a task on each of the pool's own threads, as [`broadcast`](crate::broadcast) does.
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&Scope<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        mark_broadcast();
        self.0.spawn_broadcast(move |inner, context| body(Self::of(inner), context));
    }
}

impl<'scope> ScopeFifo<'scope> {
    /// Like [`Scope::spawn`], but the task starts no sooner than those that were spawned before it.
    pub fn spawn_fifo<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&ScopeFifo<'scope>) + Send + 'scope,
    {
        let Self(Scope(inner)) = self;
        raw::spawn_in_order(inner, |inner| body(Scope::of(inner).in_order()));
    }

    /// As [`Scope::spawn_broadcast`].
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&ScopeFifo<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        self.0.spawn_broadcast(move |scope, context| body(scope.in_order(), context));
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for ScopeFifo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeFifo").finish_non_exhaustive()
    }
}
