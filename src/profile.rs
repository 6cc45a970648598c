//! Seeing what a pool did.
//!
//! ```
//! use granule::prelude::*;
//!
//! let pool = granule::ThreadPoolBuilder::new().build()?;
//! pool.profiler().start();
//! pool.install(|| (0..1_000).into_par_iter().sum::<u32>());
//! let report = pool.profiler().report();
//! assert_eq!(report.sites[0].iterations, 1_000);
//! println!("{report}");
//! # Ok::<(), granule::ThreadPoolBuildError>(())
//! ```
//!
//! Without changing the program, `GRANULE_PROFILE=1` prints a report on all its pools at exit, and
//! `GRANULE_PROFILE=run.json` writes a trace for [Perfetto](https://ui.perfetto.dev).

pub use granule_runtime::profile::{Profiler, Report, SiteReport, SiteWorkerReport, WorkerReport};
