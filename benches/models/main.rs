//! The models' accuracy and speed.
//!
//!     cargo bench --bench models -- accuracy FOLDER   leave-one-out error on the StarPU files in FOLDER
//!     cargo bench --bench models -- load              reading large files
//!     cargo bench --bench models [-- FILTER]          Criterion: a prediction and a sample

mod accuracy;
mod load;
mod speed;

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["accuracy", folder] => return accuracy::run(Path::new(folder)),
        ["accuracy", ..] => {
            eprintln!("usage: accuracy FOLDER");
            return ExitCode::from(2);
        }
        ["load"] => load::run(),
        _ => speed::run(),
    }
    ExitCode::SUCCESS
}
