//! Compiles the kernel in the folder that `FREERTOS_KERNEL` names, and Granule's port with it.

#[path = "../link.rs"]
mod link;

fn main() {
    link::main();
    let kernel = std::env::var("FREERTOS_KERNEL").expect("FREERTOS_KERNEL must name the kernel's folder");
    let port = "../../../platform-freertos/c/granule_freertos.c";
    let sources = ["tasks.c", "list.c", "portable/GCC/ARM_CM3/port.c", "portable/MemMang/heap_4.c"];
    cc::Build::new()
        .files(sources.map(|source| format!("{kernel}/{source}")))
        .file(port)
        .includes([".".into(), format!("{kernel}/include"), format!("{kernel}/portable/GCC/ARM_CM3")])
        // The kernel's handlers must replace the runtime's defaults, though nothing calls them.
        .link_lib_modifier("+whole-archive")
        .compile("freertos");
    println!("cargo::rerun-if-env-changed=FREERTOS_KERNEL");
    println!("cargo::rerun-if-changed=FreeRTOSConfig.h\ncargo::rerun-if-changed={port}");
}
