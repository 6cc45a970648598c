//! The `granule` program.
//!
//! Each subcommand is a module with its `Args` and a `run` that returns `anyhow::Result<()>`. It writes results
//! to `terminal::out()`, never with `println!`, and `failure` turns its error into a message and an exit code.

mod calibrate;
mod compile;
mod completions;
mod failure;
mod futhark_command;
mod info;
mod model;
mod table;
mod terminal;
mod units;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Inspect and manage what Granule has learned, and compile Futhark programs.
#[derive(Parser)]
#[command(name = "granule", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  granule info
  GRANULE_MODEL_DIR=models ./my-program && granule model --dir models list
  granule model plot gemm -o gemm.svg

Exit status: 0 on success, 1 for a bad file or another failure, 2 for bad usage.";

#[derive(Subcommand)]
enum Command {
    Info(info::Args),
    Calibrate(calibrate::Args),
    Model(model::Args),
    Compile(compile::Args),
    Futhark(futhark_command::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    failure::report(match Cli::parse().command {
        Command::Info(args) => info::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Model(args) => model::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Futhark(args) => futhark_command::run(args),
        Command::Completions(args) => completions::run(args),
    })
}
