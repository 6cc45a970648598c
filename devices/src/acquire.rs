//! Using registered data on the host.

use std::sync::Arc;

use bytemuck::Pod;
use granule_core::iter::label;
use granule_core::tensor::{self, Order, Tensor, View, ViewMut};

use crate::engine::{HOST, Mode};
use crate::handle::{BorrowState, RawHandle};
use crate::kernel::RawAccess;
use crate::node::Region;
use crate::{Error, Handle, Read, ReadWrite};

/// A handle's data on the host. While this lives, a task that would write it is refused.
#[derive(Debug)]
#[must_use]
pub struct Acquired<'a, 'scope, T> {
    handle: &'a Handle<'scope, T>,
    region: Arc<Region>,
}

/// A handle's data on the host. While this lives, any task on it is refused.
#[derive(Debug)]
#[must_use]
pub struct AcquiredMut<'a, 'scope, T>(Acquired<'a, 'scope, T>);

impl<'scope, T: Pod> Handle<'scope, T> {
    /// Waits for the tasks that write the data, and brings it to the host for reading.
    ///
    /// ```
    /// # use granule::{ThreadPool, devices::Runtime, tensor::Order};
    /// Runtime::new(ThreadPool::global())?.scope(|scope| {
    ///     let counts = scope.register_unwritten::<u32>(&[2, 3], Order::C)?;
    ///     counts.acquire_write_only()?.view_mut().iter_mut().for_each(|count| *count = 7);
    ///     counts.acquire_mut()?.view_mut()[[1, 2]] += 1;
    ///     assert_eq!(counts.acquire()?.view()[[1, 2]], 8);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), granule::devices::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The failure of a task that the value depends on, or of the transfer; or if the data is acquired mutably,
    /// is partitioned or was never written.
    pub fn acquire(&self) -> Result<Acquired<'_, 'scope, T>, Error> {
        Ok(Acquired { handle: self, region: self.raw.acquire(Mode::Read)? })
    }

    /// Like [`acquire`](Self::acquire), for updating. It waits for readers too, and outdates the other replicas.
    pub fn acquire_mut(&self) -> Result<AcquiredMut<'_, 'scope, T>, Error> {
        self.acquire_exclusively(Mode::ReadWrite)
    }

    /// Like [`acquire_mut`](Self::acquire_mut), but nothing is copied, so the elements' values are unspecified.
    /// It also gives a new start to data whose task failed.
    pub fn acquire_write_only(&self) -> Result<AcquiredMut<'_, 'scope, T>, Error> {
        self.acquire_exclusively(Mode::Write)
    }

    fn acquire_exclusively(&self, mode: Mode) -> Result<AcquiredMut<'_, 'scope, T>, Error> {
        Ok(AcquiredMut(Acquired { handle: self, region: self.raw.acquire(mode)? }))
    }

    /// Ends the handle, and gives its value: the very tensor that was registered, if one was, or else a copy.
    ///
    /// # Errors
    ///
    /// As [`acquire`](Self::acquire), and if there is no memory.
    pub fn into_tensor(self) -> Result<Tensor<T>, Error> {
        let guard = self.acquire()?;
        let memory = &guard.region.memory;
        // The memory may still be shared: a forgotten guard of a tile keeps its reference for ever.
        if Arc::strong_count(memory) > 1
            || !memory.owner.as_ref().is_some_and(|owner| owner.is::<Tensor<T>>())
        {
            let is_fortran =
                !self.raw.shape.dense.is_dense(Order::C) && self.raw.shape.dense.is_dense(Order::Fortran);
            let mut copy = Tensor::zeroed(self.shape(), if is_fortran { Order::Fortran } else { Order::C })?;
            let pool = self.raw.context.machine.pool.pool();
            tensor::raw::copy(label::named(&pool, &label::DEVICE_READ), &guard.view(), &mut copy.view_mut())?;
            return Ok(copy);
        }
        drop(guard);
        let region = self.raw.acquire(Mode::ReadWrite)?;
        // No task is left, so this unregisters it at once, and ours is the last reference.
        drop(self);
        let owner = Arc::into_inner(region).and_then(|region| Arc::into_inner(region.memory)?.owner);
        Ok(*owner.and_then(|owner| owner.downcast().ok()).expect("nothing else holds the tensor"))
    }
}

impl<T: Pod> Acquired<'_, '_, T> {
    /// The elements.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: earlier writers have ended, and the handle's borrow state refuses later ones. A valid replica
        // is no transfer's destination.
        unsafe { Read::<T>::view(&self.region) }
    }
}

impl<T: Pod> AcquiredMut<'_, '_, T> {
    /// The elements.
    pub fn view(&self) -> View<'_, T> {
        self.0.view()
    }

    /// The elements, for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: earlier tasks and transfers have ended, the borrow state refuses later ones, and the data is not
        // read-only. The host is the owner, so there is nothing to evict.
        unsafe { ReadWrite::<T>::view(&self.0.region) }
    }
}

impl<T> Drop for Acquired<'_, '_, T> {
    fn drop(&mut self) {
        // SAFETY: this guard stands for one `acquire`, and its views have ended.
        unsafe { self.handle.raw.release() };
    }
}

impl RawHandle<'_> {
    /// Makes the replica on the host usable in `mode`, and refuses the tasks that would conflict until `release`.
    pub fn acquire(&self, mode: Mode) -> Result<Arc<Region>, Error> {
        let _call = self.context.enter()?;
        self.check(mode)?;
        self.await_access(HOST, mode)?;
        self.is_written.set(true);
        self.borrow_state.update(|borrow_state| match borrow_state {
            BorrowState::Shared(guards) if !mode.writes() => {
                BorrowState::Shared(guards.checked_add(1).expect("too many guards were forgotten"))
            }
            _ => BorrowState::Exclusive,
        });
        Ok(self.context.driver.lock().data[self.id].region(HOST))
    }

    /// Undoes one `acquire`, and returns whether there was one.
    ///
    /// # Safety
    ///
    /// That acquisition is the caller's own, and its elements are not used again.
    pub unsafe fn release(&self) -> bool {
        let guards = match self.borrow_state.get() {
            BorrowState::Shared(0) | BorrowState::Partitioned => return false,
            BorrowState::Shared(guards) => guards,
            BorrowState::Exclusive => 1,
        };
        self.borrow_state.set(BorrowState::Shared(guards - 1));
        true
    }
}
