//! Names the shared library, and keeps it mapped once it has been loaded.
//!
//! Rust's standard library registers thread-exit callbacks that it never removes. Were the code unmapped, each
//! load would use up a thread-local key, and a thread that had made a context would crash as it ended.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(freestanding)");
    let target = |key| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("VENDOR") == "apple" {
        // Its loader keeps any library with thread-local variables. It finds one by the name in it, which would be
        // the path in this build tree.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libgranule.dylib");
    } else if target("FAMILY") == "unix" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
        // The loader looks for a file of this name, so in the build tree it is Cargo's. `install` changes it.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libgranule_c.so");
    }
}
