//! The builder's older form, which rayon-core still exports.

#![allow(deprecated, reason = "all of this is")]

use std::any::Any;
use std::error::Error;

use crate::{ThreadPool, ThreadPoolBuilder};

/// A [`ThreadPoolBuilder`] with fewer methods.
#[deprecated(note = "`ThreadPoolBuilder` has the same methods")]
#[derive(Debug, Default)]
pub struct Configuration(ThreadPoolBuilder);

/// Each row is the signature of a setter that the builder has too.
macro_rules! setters {
    ($($name:ident $(<$handler:ident: [$($bound:tt)*]>)? ($($value:ident: $type:ty)?);)*) => {$(
        #[doc = concat!("As [`ThreadPoolBuilder::", stringify!($name), "`].")]
        #[inline]
        pub fn $name $(<$handler: $($bound)*>)? (self $(, $value: $type)?) -> Self {
            Self(self.0.$name($($value)?))
        }
    )*};
}

impl Configuration {
    /// The default configuration.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`ThreadPoolBuilder::build`].
    #[inline]
    pub fn build(self) -> Result<ThreadPool, Box<dyn Error + 'static>> {
        Ok(self.0.build()?)
    }

    setters! {
        num_threads(num_threads: usize);
        stack_size(stack_size: usize);
        breadth_first();
        thread_name<F: [FnMut(usize) -> String + 'static]>(closure: F);
        start_handler<H: [Fn(usize) + Send + Sync + 'static]>(start_handler: H);
        exit_handler<H: [Fn(usize) + Send + Sync + 'static]>(exit_handler: H);
        panic_handler<H: [Fn(Box<dyn Any + Send>) + Send + Sync + 'static]>(panic_handler: H);
    }
}

impl ThreadPool {
    /// As [`Configuration::build`].
    #[deprecated(note = "`ThreadPoolBuilder::build` does the same")]
    #[inline]
    pub fn new(configuration: Configuration) -> Result<Self, Box<dyn Error>> {
        configuration.build()
    }
}

/// As [`ThreadPoolBuilder::build_global`].
#[deprecated(note = "`ThreadPoolBuilder::build_global` does the same")]
#[inline]
pub fn initialize(config: Configuration) -> Result<(), Box<dyn Error>> {
    Ok(config.0.build_global()?)
}
