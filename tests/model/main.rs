//! Models, their files and the store, through the public API. `fault_N` names one of StarPU's faults, as numbered
//! in `docs/models.md`, which the test shows that we lack.

mod calibration;
mod choice;
mod extrapolation;
mod fits;
mod flash;
mod footprints;
#[cfg(unix)]
mod front_ends;
mod labels;
#[cfg(unix)]
mod large;
mod logs;
mod own_format;
#[cfg(unix)]
mod processes;
#[path = "data/e8e3855/program.rs"]
mod program;
mod reference;
mod released;
mod saved_keys;
mod starpu_files;
mod statistics;
mod storage;
mod store;
mod support;
mod warm_start;
