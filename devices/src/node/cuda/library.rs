//! Loads NVIDIA's libraries at run time.
//!
//! No crate of bindings is used. Those choose a CUDA version and a way of linking by Cargo features, which would
//! conflict with the choice of the program that uses Granule.

/// Declares a structure of a library's functions, each of which returns a status, and its `load`.
macro_rules! library {
    ($(#[$doc:meta])* $library:ident { $(fn $function:ident($($name:ident: $type:ty),*);)* }) => {
        $(#[$doc])*
        #[allow(non_snake_case, reason = "these are NVIDIA's names")]
        pub(super) struct $library {
            $(pub(super) $function: unsafe extern "system" fn($($name: $type),*) -> std::ffi::c_int,)*
        }

        impl $library {
            /// Returns `None` if the file cannot be loaded, and an error if it lacks a function. The library is never
            /// unloaded, as it has threads and exit handlers of its own.
            fn load(file: &str) -> Option<Result<Self, String>> {
                // SAFETY: this runs the initialisers of NVIDIA's library.
                let library = std::mem::ManuallyDrop::new(unsafe { libloading::Library::new(file) }.ok()?);
                let lacks = |function| format!("{file} is too old, as it lacks {function}");
                // SAFETY: the functions have the declared types.
                let find_all = || Ok(unsafe {
                    Self { $($function: *library.get(stringify!($function)).map_err(|_| lacks(stringify!($function)))?,)* }
                });
                Some(find_all())
            }
        }
    };
}

pub(super) use library;
