//! The part of `portable-atomic` that the core and its dependencies use. Each operation first tells the
//! simulation, which returns at the virtual moment when it takes effect.

use std::cell::Cell;
use std::sync::atomic;
pub use std::sync::atomic::{Ordering, compiler_fence};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Load,
    Store,
    Update,
    Fence,
}

thread_local! {
    /// Is given each access's address.
    pub static WATCHER: Cell<fn(usize, Access)> = const { Cell::new(|_, _| {}) };
}

pub fn fence(ordering: Ordering) {
    if ordering == Ordering::SeqCst {
        WATCHER.get()(0, Access::Fence);
    }
}

macro_rules! watched {
    ($($method:ident($($argument:ident: $type:ty),*) -> $result:ty = $access:ident;)*) => {$(
        pub fn $method(&self, $($argument: $type),*) -> $result {
            WATCHER.get()(std::ptr::from_ref(self).addr(), Access::$access);
            self.0.$method($($argument),*)
        }
    )*};
}

macro_rules! atomic {
    ($name:ident $(<$pointee:ident>)?, $value:ty, $($update:ident),*) => {
        #[repr(transparent)]
        pub struct $name$(<$pointee>)?(atomic::$name$(<$pointee>)?);

        impl$(<$pointee>)? $name$(<$pointee>)? {
            pub const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            pub fn get_mut(&mut self) -> &mut $value {
                self.0.get_mut()
            }

            watched! {
                load(order: Ordering) -> $value = Load;
                store(value: $value, order: Ordering) -> () = Store;
                compare_exchange(old: $value, new: $value, yes: Ordering, no: Ordering) -> Result<$value, $value> = Update;
                $($update(value: $value, order: Ordering) -> $value = Update;)*
            }

            /// Never fails spuriously, which keeps a run repeatable.
            pub fn compare_exchange_weak(
                &self,
                old: $value,
                new: $value,
                yes: Ordering,
                no: Ordering,
            ) -> Result<$value, $value> {
                self.compare_exchange(old, new, yes, no)
            }

            /// A load and then attempts, each of which other cores can foil.
            pub fn fetch_update(
                &self,
                yes: Ordering,
                no: Ordering,
                mut change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut old = self.load(no);
                while let Some(new) = change(old) {
                    match self.compare_exchange(old, new, yes, no) {
                        Ok(old) => return Ok(old),
                        Err(seen) => old = seen,
                    }
                }
                Err(old)
            }
        }
    };
}

atomic!(AtomicBool, bool, swap);
atomic!(AtomicPtr<T>, *mut T, swap);
atomic!(AtomicU8, u8, swap);
atomic!(AtomicU16, u16, swap);
atomic!(AtomicU32, u32, swap, fetch_add, fetch_sub, fetch_and, fetch_or);
atomic!(AtomicUsize, usize, swap, fetch_add, fetch_sub, fetch_and, fetch_or, fetch_min, fetch_max);

impl AtomicUsize {
    pub fn add(&self, value: usize, order: Ordering) {
        self.fetch_add(value, order);
    }
}
