//! Tells the runtime, before `main`, that the program contains a call to rayon's `broadcast`.
//!
//! A program may add up results in thread-locals, and then collect them with a broadcast. That runs on the workers only, so
//! it would miss what callers had done. By the first broadcast it is too late to hand over.
//!
//! This is a crate of its own so that it is an object file of its own. A linker takes that file only if some code refers to
//! [`MARK`], and only the generic broadcast functions do, which are compiled only where they are called. `#[used]` would put
//! it in every program.

/// A constructor, which the loader calls.
// SAFETY: these sections hold pointers to C functions. This one only sets an atomic flag.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array"))]
pub static MARK: extern "C" fn() = granule_runtime::expect_broadcast;
