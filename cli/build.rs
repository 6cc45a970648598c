//! Finds the C library's header, which patched programs hold a copy of.

use std::path::Path;

fn main() {
    // A package has the file in place of our link to it; a checkout on Windows may have no links.
    // The path is relative to the package, as Cargo keeps this output when the package's folder is moved.
    let original = "../capi/include/granule.h";
    let header = if Path::new(original).is_file() { original } else { "granule.h" };
    println!("cargo::rustc-env=GRANULE_HEADER={header}");
    println!("cargo::rerun-if-changed=build.rs");
}
