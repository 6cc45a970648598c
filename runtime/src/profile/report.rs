//! A profile as a value, a table and JSON.

use std::fmt;
use std::time::Duration;

use granule_text::json::Style::Compact;
use granule_text::json::{Quoted, Writer};
use granule_text::{Printable, Time};

/// What a pool did while its profile was on. `Display` gives it as a table.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The call sites, that with the most work first.
    pub sites: Vec<SiteReport>,
    /// The threads, by index. A caller from outside the pool counts under the index that it had for its call.
    pub workers: Vec<WorkerReport>,
}

/// What was run at one call site. An outermost `join` counts as two iterations, with one more for each further
/// job that is stolen; a scope's iterations are its tasks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SiteReport {
    /// The name of its `Site`, or else `file:line:column`. One of rayon's iterators is named after the functions that
    /// were given to it and its operation, as in `app::main (for_each)`.
    pub name: String,
    /// The calls that their caller ran alone.
    pub inline_runs: u64,
    /// The calls in which more than one thread took part.
    pub parallel_runs: u64,
    /// The items of all calls.
    pub iterations: u64,
    /// How often a thread took work from another.
    pub steals: u64,
    /// The time from call to return, over all calls.
    pub total_time: Duration,
    /// The time that all threads spent in it, inner loops included and waiting left out.
    pub work_time: Duration,
    /// The part of each thread that took one.
    pub workers: Vec<SiteWorkerReport>,
}

/// One thread's part at one call site.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SiteWorkerReport {
    /// The thread's index.
    pub worker: usize,
    /// The calls that it ran alone.
    pub inline_runs: u64,
    /// The calls that it shared or helped with.
    pub parallel_runs: u64,
    /// The items that it ran.
    pub iterations: u64,
    /// How often it took work from another thread.
    pub steals: u64,
    /// The time that it spent there, waiting left out.
    pub work_time: Duration,
}

/// One thread's totals.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WorkerReport {
    /// The thread's index.
    pub worker: usize,
    /// The time that it spent in parallel work, waiting left out.
    pub work_time: Duration,
    /// Its CPU time in the program since its first such work, if the system tells. For a thread that is
    /// still busy, this may be a millisecond behind.
    pub user_time: Option<Duration>,
    /// Likewise, its CPU time in the kernel.
    pub system_time: Option<Duration>,
}

fn nanos_each(time: Duration, count: u64) -> f64 {
    if count == 0 { 0.0 } else { time.as_nanos() as f64 / count as f64 }
}

macro_rules! derived_figures {
    ($($report:ty => $total:ident),*) => {$(
        impl $report {
            /// The calls, inline or parallel.
            pub fn runs(&self) -> u64 {
                self.inline_runs + self.parallel_runs
            }

            #[doc = concat!("`", stringify!($total), "` for each run.")]
            pub fn mean_time(&self) -> Duration {
                Duration::from_nanos(nanos_each(self.$total, self.runs()) as u64)
            }

            /// `work_time` for each iteration, in nanoseconds.
            pub fn nanos_per_iteration(&self) -> f64 {
                nanos_each(self.work_time, self.iterations)
            }

            #[inline]
            fn write_json(&self, object: &mut Writer<'_>) {
                object.field("runs", &self.runs());
                object.field("inline_runs", &self.inline_runs);
                object.field("parallel_runs", &self.parallel_runs);
                object.field("iterations", &self.iterations);
                object.field("steals", &self.steals);
                object.field("total_ns", &self.$total.as_nanos());
                object.field("mean_ns", &self.mean_time().as_nanos());
                object.field("work_ns", &self.work_time.as_nanos());
                object.field("ns_per_iteration", &self.nanos_per_iteration());
            }

            fn row(&self, f: &mut fmt::Formatter<'_>, name: &dyn fmt::Display) -> fmt::Result {
                let Self { inline_runs, parallel_runs, iterations, steals, .. } = self;
                let (total, mean) = (duration_cell(self.$total), duration_cell(self.mean_time()));
                let each = time_cell(self.nanos_per_iteration());
                row(f, [&self.runs(), inline_runs, parallel_runs, iterations, &total, &mean, &each, steals], name)
            }
        }
    )*};
}
derived_figures!(SiteReport => total_time, SiteWorkerReport => work_time);

fn time_cell(nanos: f64) -> String {
    format!("{:.3}", Time::from_nanos(nanos))
}

fn duration_cell(time: Duration) -> String {
    time_cell(time.as_nanos() as f64)
}

/// Writes a line of the table. The name comes last, as it can be of any length.
fn row(f: &mut fmt::Formatter<'_>, cells: [&dyn fmt::Display; 8], name: &dyn fmt::Display) -> fmt::Result {
    let [runs, inline, parallel, iterations, total, mean, each, steals] = cells;
    writeln!(
        f,
        "{runs:>8} {inline:>8} {parallel:>8} {iterations:>12} {total:>9} {mean:>9} {each:>9} {steals:>7}  {name}"
    )
}

impl Report {
    /// The report as a JSON object, with times in nanoseconds. Later releases may add members.
    #[inline]
    pub fn to_json(&self) -> String {
        let report = Compact.object(|report| {
            report.field("sites", &objects(&self.sites, SiteReport::write_site_json));
            report.field("workers", &objects(&self.workers, WorkerReport::write_json));
        });
        report.to_string()
    }
}

/// A JSON array with an object for each of `items`.
fn objects<T>(items: &[T], write: fn(&T, &mut Writer<'_>)) -> impl fmt::Display {
    Compact.array(move |array| {
        for item in items {
            array.item(&Compact.object(|object| write(item, object)));
        }
    })
}

impl WorkerReport {
    #[inline]
    fn write_json(&self, object: &mut Writer<'_>) {
        object.field("worker", &self.worker);
        object.field("work_ns", &self.work_time.as_nanos());
        for (name, time) in [("user_ns", self.user_time), ("system_ns", self.system_time)] {
            match time {
                Some(time) => object.field(name, &time.as_nanos()),
                None => object.field(name, &"null"),
            }
        }
    }
}

impl SiteReport {
    #[inline]
    fn write_site_json(&self, object: &mut Writer<'_>) {
        object.field("name", &Quoted(&self.name));
        self.write_json(object);
        let workers = objects(&self.workers, |part, object| {
            object.field("worker", &part.worker);
            part.write_json(object);
        });
        object.field("workers", &workers);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        row(
            f,
            [&"runs", &"inline", &"parallel", &"iterations", &"total", &"mean", &"per iter", &"steals"],
            &"site",
        )?;
        for site in &self.sites {
            site.row(f, &Printable(&site.name))?;
            // If only thread 0 ran the site, its line would repeat the site's.
            if let [SiteWorkerReport { worker: 0, .. }] = site.workers[..] {
                continue;
            }
            for part in &site.workers {
                part.row(f, &format_args!("  worker {}", part.worker))?;
            }
        }
        writeln!(f, "\n{:>8} {:>9} {:>9} {:>9}", "worker", "work", "user", "system")?;
        for &WorkerReport { worker, work_time, user_time, system_time } in &self.workers {
            let text = |time: Option<Duration>| time.map_or("-".into(), duration_cell);
            let (work, user, system) = (duration_cell(work_time), text(user_time), text(system_time));
            writeln!(f, "{worker:>8} {work:>9} {user:>9} {system:>9}")?;
        }
        Ok(())
    }
}
