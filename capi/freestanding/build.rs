//! Selects the freestanding half of the C library's source, and gives it the workspace's version.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(freestanding)");
    println!("cargo::rustc-cfg=freestanding");
    // This package is outside the workspace, so its manifest cannot inherit the version.
    let workspace = include_str!("../../Cargo.toml");
    let version = workspace.lines().find_map(|line| line.strip_prefix("version = "));
    let version = version.expect("the workspace has a version").trim_matches('"');
    println!("cargo::rustc-env=CARGO_PKG_VERSION={version}");
}
