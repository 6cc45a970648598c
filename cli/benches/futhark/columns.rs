//! The builds of `cases.fut` that are compared, each behind `driver.c` in a process of its own.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cells::Cell;

/// One way to build the program.
pub struct Column {
    pub name: &'static str,
    /// The program and arguments that, followed by `cases.fut -o cases`, write `cases.c` and `cases.h`.
    generator: &'static [&'static str],
    /// Whether that C goes through `granule-cc` and is linked with our library.
    is_ours: bool,
}

/// The first is the sequential baseline, and the second the one to beat.
pub const COLUMNS: &[Column] = &[
    Column { name: "c", generator: &["futhark", "c", "--library"], is_ours: false },
    Column { name: "multicore", generator: &["futhark", "multicore", "--library"], is_ours: false },
    Column { name: "granule-cc", generator: &["futhark", "multicore", "--library"], is_ours: true },
    Column {
        name: "compile",
        generator: &[env!("CARGO_BIN_EXE_granule"), "compile", "--library"],
        is_ours: true,
    },
];

/// Futhark's own flags; and, as where a tiny loop falls in a cache line can double its time, aligned loops.
const C_FLAGS: [&str; 5] = ["-O3", "-std=c99", "-w", "-falign-functions=64", "-falign-loops=64"];

fn source() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

pub fn build_library() -> Result<()> {
    run(Command::new(env!("CARGO")).args(["build", "--release", "-p", "granule-capi"]).current_dir(source()))
}

impl Column {
    fn folder(&self) -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("futhark").join(self.name)
    }

    pub fn build(&self) -> Result<()> {
        let (folder, here) = (self.folder(), source().join("benches/futhark"));
        fs::create_dir_all(&folder)?;
        let mut generator = Command::new(self.generator[0]);
        run(generator
            .args(&self.generator[1..])
            .arg(here.join("cases.fut"))
            .args(["-o", "cases"])
            .current_dir(&folder))?;
        let compiler = || {
            let mut compiler =
                Command::new(if self.is_ours { env!("CARGO_BIN_EXE_granule-cc") } else { "cc" });
            compiler
                .args(C_FLAGS)
                .args(["-I.", "-I"])
                .arg(source().join("../capi/include"))
                .current_dir(&folder);
            compiler
        };
        run(compiler().args(["-c", "cases.c"]))?;
        run(compiler().arg(here.join("driver.c")).args(["cases.o", "-o", "driver", "-lm", "-pthread"]))
    }

    pub fn start(&self, threads: usize) -> Result<Driver> {
        let mut command = Command::new(self.folder().join("driver"));
        command.arg(threads.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("{} has not been built", self.name))?;
        Ok(Driver { answers: BufReader::new(child.stdout.take().expect("a pipe")), child })
    }
}

/// A running build. Between questions all its threads sleep, so it does not disturb the others.
pub struct Driver {
    child: Child,
    answers: BufReader<ChildStdout>,
}

/// Mean nanoseconds for one call.
#[derive(Clone, Copy)]
pub struct Sample {
    pub wall: f64,
    pub cpu: f64,
}

impl Driver {
    fn ask(&mut self, cell: &Cell, calls: u64, pause_micros: u32) -> Result<String> {
        let question = format!("{} {} {} {calls} {pause_micros}\n", cell.case, cell.n, cell.m);
        self.child.stdin.as_ref().expect("a pipe").write_all(question.as_bytes())?;
        let mut answer = String::new();
        ensure!(self.answers.read_line(&mut answer)? > 0, "the driver ended in {cell}");
        Ok(answer)
    }

    pub fn checksum(&mut self, cell: &Cell) -> Result<String> {
        self.ask(cell, 0, 0)
    }

    /// The most that it has had in memory, where Linux tells.
    pub fn peak_kilobytes(&self) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
    }

    pub fn time(&mut self, cell: &Cell, calls: u64, pause_micros: u32) -> Result<Sample> {
        let answer = self.ask(cell, calls, pause_micros)?;
        let (wall, cpu) = answer.trim().split_once(' ').context("the driver gave no times")?;
        Ok(Sample { wall: wall.parse()?, cpu: cpu.parse()? })
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.child.wait();
    }
}
