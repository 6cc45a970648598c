//! The runtimes that are compared, and how each is built and loaded.

use std::path::{Path, PathBuf};
use std::process::Command;

use libloading::Library;

use crate::kernels::{KernelFn, plain};
use crate::rayon_style::{on_granule, on_rayon, on_tuned_rayon};

pub const PEERS: [&str; 12] = [
    "granule",
    "rayon",
    "rayon-in",
    "rayon-tuned",
    "forkunion",
    "granule-c",
    "granule-cpp",
    "openmp",
    "tbb",
    "futhark",
    "chili",
    "forte",
];

pub fn has_loops(peer: &str) -> bool {
    !matches!(peer, "chili" | "forte")
}

pub fn has_algorithms(peer: &str) -> bool {
    matches!(peer, "granule" | "rayon" | "rayon-in")
}

pub fn has_join(peer: &str) -> bool {
    has_algorithms(peer) || !has_loops(peer)
}

/// Whether the first loop starts the pool. The others' pools are started when they are loaded.
pub fn starts_lazily(peer: &str) -> bool {
    matches!(peer, "granule" | "granule-cpp" | "rayon" | "openmp" | "tbb")
}

pub struct Loaded {
    pub plain: [KernelFn; 8],
    pub parallel: [KernelFn; 8],
    pub is_tuned: bool,
}

fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers")
}

fn library_path(peer: &str) -> PathBuf {
    scratch().join("release").join(libloading::library_filename(format!("{peer}_peer")))
}

/// Compiles a peer that is not a plain Rust dependency. The error says what is missing.
pub fn build(peer: &str) -> Result<(), String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers");
    let (foreign, scratch) = (source.join("foreign"), scratch());
    std::fs::create_dir_all(scratch.join("release")).map_err(|error| error.to_string())?;
    let shared_library = |compiler: &str, file: &str| {
        let mut command = Command::new(compiler);
        command
            .args(["-O3", "-falign-loops=64", "-ffp-contract=off", "-shared", "-fPIC", "-pthread", "-I"])
            .arg(&scratch);
        command.arg(foreign.join(file)).arg("-o").arg(library_path(peer));
        command
    };
    match peer {
        "forkunion" => run(Command::new(env!("CARGO"))
            .args(["build", "--release", "--locked", "--target-dir"])
            .arg(&scratch)
            .current_dir(source.join("forkunion"))),
        "granule-c" | "granule-cpp" => {
            let root = Path::new(env!("CARGO_MANIFEST_DIR"));
            run(Command::new(env!("CARGO"))
                .args(["build", "--release", "-p", "granule-capi"])
                .current_dir(root))?;
            let library = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release/libgranule_c.a");
            let (compiler, file) =
                if peer == "granule-c" { ("cc", "granule.c") } else { ("c++", "granule.cpp") };
            run(shared_library(compiler, file).arg("-I").arg(root.join("capi/include")).arg(library))
        }
        "openmp" => run(shared_library("cc", "openmp.c").arg("-fopenmp")),
        "tbb" => run(shared_library("c++", "tbb.cpp").arg("-ltbb")),
        "futhark" => {
            for (backend, name) in [("c", "futhark_plain"), ("multicore", "futhark_peer")] {
                let generated = scratch.join(name);
                run(Command::new("futhark")
                    .args([backend, "--library", "-o"])
                    .arg(&generated)
                    .arg(foreign.join("kernels.fut")))?;
            }
            run(shared_library("cc", "futhark.c").args(["-DPARALLEL", "-lm"]))?;
            run(shared_library("cc", "futhark.c").arg("-lm").arg("-o").arg(library_path("futhark_plain")))
        }
        _ => Ok(()),
    }
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| format!("{program}: {error}"))?;
    let log = String::from_utf8_lossy(&output.stderr);
    let cause = log.lines().find(|line| line.contains("error")).or(log.lines().next()).unwrap_or("it failed");
    if output.status.success() { Ok(()) } else { Err(format!("{program}: {cause}")) }
}

/// Calls `measure` with `peer` on `threads` threads. The Rust pools read that from the environment.
pub fn with_loaded(peer: &str, threads: usize, measure: impl FnOnce(&Loaded) + Send) {
    let rust = |parallel| Loaded { plain: plain::KERNELS, parallel, is_tuned: peer == "rayon-tuned" };
    match peer {
        "granule" => measure(&rust(on_granule::KERNELS)),
        "rayon" => measure(&rust(on_rayon::KERNELS)),
        "rayon-in" => rayon::scope(|_| measure(&rust(on_rayon::KERNELS))),
        "rayon-tuned" => rayon::scope(|_| measure(&rust(on_tuned_rayon::KERNELS))),
        _ => {
            let baseline = if peer == "futhark" { "futhark_plain" } else { peer };
            let (plain, parallel) =
                (load(baseline, "plain_kernels", 1), load(peer, "parallel_kernels", threads));
            measure(&Loaded { plain, parallel, is_tuned: false });
        }
    }
}

fn load(peer: &str, table: &str, threads: usize) -> [KernelFn; 8] {
    // SAFETY: `build` made the library from our sources, which give each table's function this signature.
    // The library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(library_path(peer)).expect("loading a peer")));
        *library.get::<extern "C" fn(usize) -> &'static [KernelFn; 8]>(table).expect("a peer's kernels")(
            threads,
        )
    }
}
