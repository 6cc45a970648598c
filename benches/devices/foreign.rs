//! Builds and calls the peers that are written in C: `starpu.c` and `granule.c`.

use std::error::Error;
use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr;

use libloading::Library;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

use crate::tasks::{LINK_MICROS, Peer};
use crate::tiles;

fn library_path(folder: &Path, peer: &str) -> PathBuf {
    folder.join(format!("{peer}-peer.so"))
}

/// The compiler's command for a peer, which lacks only that peer's own flags.
fn compiler(folder: &Path, peer: &str, source: &str) -> std::io::Result<Command> {
    let file = folder.join(format!("{peer}.c"));
    std::fs::write(&file, source)?;
    let mut compiler = Command::new("cc");
    compiler.args(["-O2", "-shared", "-fPIC", "-o"]).arg(library_path(folder, peer)).arg(file);
    Ok(compiler)
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    if command.status()?.success() {
        Ok(())
    } else {
        Err(format!("{:?} failed", command.get_program()).into())
    }
}

pub fn build_starpu(folder: &Path) -> Result<(), Box<dyn Error>> {
    let flags = |package| Command::new("pkg-config").args(["--cflags", "--libs", package]).output().ok();
    let found =
        ["starpu-1.4", "starpu-1.3"].into_iter().filter_map(flags).find(|output| output.status.success());
    let flags = String::from_utf8(found.ok_or("pkg-config finds no StarPU; install libstarpu-dev")?.stdout)?;
    run(compiler(folder, "starpu", include_str!("starpu.c"))?.args(flags.split_whitespace()))
}

/// It needs Granule's source, and Cargo.
pub fn build_granule_c(folder: &Path) -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    run(Command::new(env!("CARGO"))
        .args(["build", "-q", "--release", "-p", "granule-capi"])
        .current_dir(root))?;
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release/libgranule_c.a");
    run(compiler(folder, "granule-c", include_str!("granule.c"))?
        .arg("-I")
        .arg(root.join("capi/include"))
        .arg(library))
}

/// # Safety
///
/// `tiles` describes `count` tiles, of which we may write the last and read the others.
unsafe extern "C" fn operate(operation: usize, tiles: *const [usize; 4], count: usize) {
    let parts = |index: usize| {
        // SAFETY: `tiles` has `count` entries, and each operation asks only for its own operands.
        let [address, rows, columns, step] = unsafe { *tiles.add(index) };
        ((rows, columns).strides((step, 1)), ptr::with_exposed_provenance_mut::<f64>(address))
    };
    // SAFETY: the entry describes a tile that we may read.
    let input = |index| unsafe { ArrayView2::from_shape_ptr(parts(index).0, parts(index).1) };
    // SAFETY: the last entry describes a tile that we may write.
    let output = unsafe { ArrayViewMut2::from_shape_ptr(parts(count - 1).0, parts(count - 1).1) };
    match operation {
        0 => tiles::potrf(output).unwrap(),
        1 => tiles::trsm(input(0), output),
        2 => tiles::syrk(input(0), output),
        _ => tiles::gemm(input(0), input(1), output),
    }
}

pub struct Foreign(Library);

impl Foreign {
    pub fn start(folder: &Path, peer: &str, threads: usize) -> Self {
        type Start =
            unsafe extern "C" fn(c_int, unsafe extern "C" fn(usize, *const [usize; 4], usize)) -> c_int;
        // SAFETY: we have built the library, whose function has this type.
        unsafe {
            let library = Library::new(library_path(folder, peer)).unwrap();
            assert_eq!(library.get::<Start>("peer_start").unwrap()(threads as c_int, operate), 0);
            Self(library)
        }
    }
}

impl Peer for Foreign {
    fn empty(&mut self, count: usize, waits: bool, chained: bool) {
        type Empty = unsafe extern "C" fn(usize, c_int, c_int);
        // SAFETY: the function has this type.
        unsafe { self.0.get::<Empty>("peer_empty").unwrap()(count, waits.into(), chained.into()) }
    }

    fn chain(&mut self, count: usize) {
        // SAFETY: the function has this type.
        unsafe { self.0.get::<unsafe extern "C" fn(usize, f64)>("peer_chain").unwrap()(count, LINK_MICROS) }
    }

    fn cholesky(&mut self, matrix: &mut [f64], size: usize, tile: usize) {
        type Factor = unsafe extern "C" fn(*mut f64, usize, usize);
        assert!(size.is_multiple_of(tile) && matrix.len() == size * size);
        // SAFETY: the function has this type, and the matrix this size.
        unsafe { self.0.get::<Factor>("peer_cholesky").unwrap()(matrix.as_mut_ptr(), size, tile) }
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: the function has this type.
        unsafe { self.0.get::<unsafe extern "C" fn()>("peer_stop").unwrap()() }
    }
}
