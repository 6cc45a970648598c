//! Transfers that run while the caller does something else.
//!
//! The engine holds each transfer, and a [`Request`] only names it. What ends the borrow of a view is the return
//! from [`Ranks::scope`], which no caller can skip as it can skip a destructor.

use std::marker::PhantomData;
use std::{fmt, mem};

use granule::tensor::{UntypedView, UntypedViewMut, View, ViewMut};

use crate::transfer::{Engine, Route, ScopeId, TransferId};
use crate::{Error, Payload, Ranks};

/// Starts transfers that need not be done until [`Ranks::scope`] returns.
pub struct Scope<'scope, 'env: 'scope> {
    ranks: &'env Ranks,
    scope_id: ScopeId,
    /// Invariant, so that neither can shrink to the life of one of the closure's locals.
    _lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// A transfer that has been started. If it is dropped or forgotten, its scope waits for it and reports its error.
pub struct Request<'scope, R = ()> {
    engine: &'scope Engine,
    id: TransferId,
    /// What `wait` returns. The user cannot reach it until the transfer is done.
    result: R,
}

impl Ranks {
    /// Calls `op`, which can start transfers, and then waits for them all.
    ///
    /// ```
    /// use granule::tensor::{Layout, View, ViewMut};
    /// # use granule_mpi::{Ranks, mpi};
    /// # let universe = mpi::initialize().unwrap();
    /// # let ranks = Ranks::new(&universe.world())?;
    ///
    /// // Each rank passes a matrix to the next, which stores it by columns.
    /// let (next, previous) = ((ranks.rank() + 1) % ranks.size(), (ranks.rank() + ranks.size() - 1) % ranks.size());
    /// let (rows, mut columns) = ([1, 2, 3, 4, 5, 6], [0; 6]);
    /// ranks.scope(|scope| {
    ///     let arrival = scope.receive(ViewMut::new(&mut columns, Layout::fortran(&[2, 3])?)?, previous, 0)?;
    ///     scope.send(View::new(&rows, Layout::c(&[2, 3])?)?, next, 0)?;
    ///     assert_eq!(arrival.wait()?[[1, 0]], 4);
    ///     Ok(())
    /// })?;
    /// assert_eq!(columns, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), granule_mpi::Error>(())
    /// ```
    ///
    /// Transfers advance whenever their thread is in this crate, and only partly otherwise. So `op` must not
    /// block in an MPI call of its own on a rank that is waiting for one of them.
    ///
    /// A view must outlive the scope, whatever becomes of its request:
    ///
    /// ```compile_fail,E0597
    /// # use granule::tensor::{Layout, ViewMut};
    /// # fn misuse(ranks: granule_mpi::Ranks) {
    /// ranks.scope(|scope| {
    ///     let mut local = [0; 4];
    ///     std::mem::forget(scope.receive(ViewMut::new(&mut local, Layout::c(&[4])?)?, 0, 0)?);
    ///     Ok(())
    /// });
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// That of `op`, or else one of a request that was not waited for.
    ///
    /// If `op` fails, receives that do not begin within a second are withdrawn: their views are not written, and
    /// what is sent later goes to the next receive with that tag. MPI cannot withdraw a send, so those are still
    /// waited for. If the transfers take over 30 seconds the whole job is aborted, since the peers may have failed too.
    ///
    /// # Panics
    ///
    /// If `op` does. Receives that have not begun are then withdrawn, and the other transfers are finished
    /// first. If that takes over five seconds the whole job is aborted, since MPI still has their views.
    pub fn scope<'env, R>(
        &'env self,
        op: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.run_scope(op, |error| format!("an error ({error})"))
    }

    /// Like [`scope`](Self::scope), for an `op` that has errors of its own.
    pub fn try_scope<'env, R, E: From<Error>>(
        &'env self,
        op: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, E>,
    ) -> Result<R, E> {
        self.run_scope(op, |_| "an error".into())
    }

    /// `describe` names an error of `op`, in case the job is aborted before that can be returned.
    fn run_scope<'env, R, E: From<Error>>(
        &'env self,
        op: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, E>,
        describe: fn(&E) -> String,
    ) -> Result<R, E> {
        struct Unwinding<'a>(&'a Engine, ScopeId);

        impl Drop for Unwinding<'_> {
            fn drop(&mut self) {
                self.0.abandon(self.1);
            }
        }

        let scope = Scope { ranks: self, scope_id: self.engine().new_scope_id(), _lifetimes: PhantomData };
        let unwinding = Unwinding(self.engine(), scope.scope_id);
        let result = op(&scope);
        let finished = match &result {
            Ok(_) => self.engine().finish(scope.scope_id),
            Err(error) => {
                self.engine().give_up(scope.scope_id, &describe(error));
                Ok(())
            }
        };
        mem::forget(unwinding);
        finished?;
        result
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a [`Ranks::send`], and fails as that does.
    pub fn send<T: Payload + ?Sized>(
        &'scope self,
        view: View<'scope, T>,
        to: usize,
        tag: mpi::Tag,
    ) -> Result<Request<'scope>, Error> {
        let route = self.ranks.route(to, tag)?;
        crate::ranks::expect_sendable(view.element_size())?;
        self.send_on(route, T::untyped(view)).map(|id| self.request(id, ()))
    }

    /// Starts a [`Ranks::receive`]. The request gives the view back, or the mismatch.
    ///
    /// # Errors
    ///
    /// If there is no such rank or tag.
    pub fn receive<T: Payload + ?Sized>(
        &'scope self,
        mut view: ViewMut<'scope, T>,
        from: usize,
        tag: mpi::Tag,
    ) -> Result<Request<'scope, ViewMut<'scope, T>>, Error> {
        let route = self.ranks.route(from, tag)?;
        let bytes = T::untyped_mut(view.view_mut());
        // SAFETY: `view` has these elements for `'scope`, and is not used again until the transfer is done.
        let bytes = unsafe { mem::transmute::<UntypedViewMut<'_>, UntypedViewMut<'scope>>(bytes) };
        self.receive_on(route, bytes).map(|id| self.request(id, view))
    }

    /// Advances this thread's transfers as far as it can without waiting. Call it now and then during a long
    /// computation, so that large ones keep moving.
    pub fn advance(&self) {
        self.ranks.engine().advance();
    }

    /// Starts a send on `route`, which must come from this scope's `Ranks`.
    pub(crate) fn send_on(&self, route: Route, view: UntypedView<'scope>) -> Result<TransferId, Error> {
        // SAFETY: `'scope` lasts until `Ranks::scope` has ended this scope's transfers.
        unsafe {
            let view = mem::transmute::<UntypedView<'scope>, UntypedView<'static>>(view);
            self.ranks.engine().send(self.scope_id, view, route)
        }
    }

    pub(crate) fn receive_on(&self, route: Route, view: UntypedViewMut<'scope>) -> Result<TransferId, Error> {
        // SAFETY: as in `send_on`, and the view is given up.
        unsafe {
            let view = mem::transmute::<UntypedViewMut<'scope>, UntypedViewMut<'static>>(view);
            self.ranks.engine().receive(self.scope_id, view, route)
        }
    }

    fn request<R>(&'scope self, id: TransferId, result: R) -> Request<'scope, R> {
        Request { engine: self.ranks.engine(), id, result }
    }
}

impl<R> Request<'_, R> {
    /// Advances this thread's transfers, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        self.engine.advance();
        self.engine.is_done(&self.id)
    }

    /// Waits until the transfer is done. A receive gives its view back.
    ///
    /// # Errors
    ///
    /// As [`Ranks::receive`].
    pub fn wait(self) -> Result<R, Error> {
        self.engine.wait(self.id).map(|()| self.result)
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("ranks", self.ranks).finish_non_exhaustive()
    }
}

impl<R> fmt::Debug for Request<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").finish_non_exhaustive()
    }
}
