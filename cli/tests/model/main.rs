//! `granule info`, `calibrate`, `completions` and `model`, run as a user runs them.

mod changing;
mod labels;
mod looking;
mod manners;
mod other_files;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use granule::ThreadPoolBuilder;
use granule::model::{Arch, Kind, Work};
use serde_json::Value;
use tempfile::TempDir;

/// A working folder that is also the home, with the store in `store`.
struct Home(TempDir);

fn data(path: &str) -> String {
    format!("{}/../tests/model/data/{path}", env!("CARGO_MANIFEST_DIR"))
}

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_granule"));
        command.args(arguments).current_dir(&self.0).env("GRANULE_MODEL_DIR", self.path("store"));
        command.env("XDG_CACHE_HOME", self.0.path()).env_remove("STARPU_HOSTNAME");
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        stdout(self.command(arguments).output().unwrap())
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Expects that exit status, and gives the message.
    #[track_caller]
    fn fail(&self, status: i32, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Saves ten samples of 2 µs an item, at 100 and at 10,000 items.
    fn learn(&self, symbol: &str) {
        let pool = ThreadPoolBuilder::new().num_threads(1).model_dir(self.path("store")).build().unwrap();
        for size in [100, 10_000].repeat(10) {
            pool.model(symbol, Kind::Power)
                .record(Arch::CPU, 0, &Work::sized(size), 2.0 * size as f64)
                .unwrap();
        }
    }
}

#[track_caller]
fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text:?}"));
}
