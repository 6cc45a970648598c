//! A profile as a value, a table and JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use granule_text::Quoted;

use super::records::{Counts, Records};
use super::text::{Printable, Time};

/// What a pool did while its profile was on. `Display` gives it as a table.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The call sites, that with the most work first.
    pub sites: Vec<SiteReport>,
    /// The threads, by index. All callers from outside the pool count as thread 0.
    pub workers: Vec<WorkerReport>,
}

/// What was run at one call site. An outermost `join` counts as two iterations, with one more for each further
/// job that is stolen; a scope's iterations are its tasks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SiteReport {
    /// The name of its `Site`, or else `file:line:column`.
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

fn share(time: Duration, among: u64) -> f64 {
    if among == 0 { 0.0 } else { time.as_nanos() as f64 / among as f64 }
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
                Duration::from_nanos(share(self.$total, self.runs()) as u64)
            }

            /// `work_time` for each iteration, in nanoseconds.
            pub fn nanos_per_iteration(&self) -> f64 {
                share(self.work_time, self.iterations)
            }

            fn json_members(&self) -> String {
                let Self { inline_runs, parallel_runs, iterations, steals, .. } = self;
                format!(
                    "\"runs\":{},\"inline_runs\":{inline_runs},\"parallel_runs\":{parallel_runs},\
                     \"iterations\":{iterations},\"steals\":{steals},\"total_ns\":{},\"mean_ns\":{},\
                     \"work_ns\":{},\"ns_per_iteration\":{}",
                    self.runs(),
                    self.$total.as_nanos(),
                    self.mean_time().as_nanos(),
                    self.work_time.as_nanos(),
                    self.nanos_per_iteration(),
                )
            }

            fn row(&self, f: &mut fmt::Formatter<'_>, name: &dyn fmt::Display) -> fmt::Result {
                let Self { inline_runs, parallel_runs, iterations, steals, .. } = self;
                let (total, mean) = (Time::from(self.$total), Time::from(self.mean_time()));
                let each = Time(self.nanos_per_iteration());
                row(f, [&self.runs(), inline_runs, parallel_runs, iterations, &total, &mean, &each, steals], name)
            }
        }
    )*};
}
derived_figures!(SiteReport => total_time, SiteWorkerReport => work_time);

/// The name comes last, as it can be of any length.
fn row(f: &mut fmt::Formatter<'_>, cells: [&dyn fmt::Display; 8], name: &dyn fmt::Display) -> fmt::Result {
    let [runs, inline, parallel, iterations, total, mean, each, steals] = cells;
    writeln!(
        f,
        "{runs:>8} {inline:>8} {parallel:>8} {iterations:>12} {total:>9} {mean:>9} {each:>9} {steals:>7}  {name}"
    )
}

impl Report {
    pub(super) fn of<'a>(by_thread: impl Iterator<Item = &'a Records>) -> Self {
        let (mut by_site, mut workers) = (BTreeMap::<&str, BTreeMap<usize, Counts>>::new(), Vec::new());
        for (worker, records) in by_thread.enumerate() {
            for (label, counts) in &records.sites {
                by_site.entry(label).or_default().entry(worker).or_default().add(counts);
            }
            workers.push(WorkerReport {
                worker,
                work_time: Duration::from_nanos(records.work),
                user_time: records.usage.map(|usage| usage.user),
                system_time: records.usage.map(|usage| usage.system),
            });
        }
        let mut sites: Vec<_> = by_site.iter().map(|(name, parts)| SiteReport::of(name, parts)).collect();
        sites.sort_by_key(|site| Reverse(site.work_time));
        Self { sites, workers }
    }

    /// The report as a JSON object, with times in nanoseconds. Later releases may add members.
    pub fn to_json(&self) -> String {
        fn array<T>(items: &[T], object: impl Fn(&T) -> String) -> String {
            format!("[{}]", items.iter().map(object).collect::<Vec<_>>().join(","))
        }
        let nanos = |time: Option<Duration>| time.map_or("null".into(), |time| time.as_nanos().to_string());
        let sites = array(&self.sites, |site| {
            let parts = array(&site.workers, |part| {
                format!(r#"{{"worker":{},{}}}"#, part.worker, part.json_members())
            });
            format!(r#"{{"name":{},{},"workers":{parts}}}"#, Quoted(&site.name), site.json_members())
        });
        let workers = array(&self.workers, |&WorkerReport { worker, work_time, user_time, system_time }| {
            let [work, user, system] = [Some(work_time), user_time, system_time].map(nanos);
            format!(r#"{{"worker":{worker},"work_ns":{work},"user_ns":{user},"system_ns":{system}}}"#)
        });
        format!(r#"{{"sites":{sites},"workers":{workers}}}"#)
    }
}

impl SiteReport {
    fn of(name: &str, parts: &BTreeMap<usize, Counts>) -> Self {
        let mut all = Counts::default();
        parts.values().for_each(|counts| all.add(counts));
        let part = |(&worker, counts): (&usize, &Counts)| SiteWorkerReport {
            worker,
            inline_runs: counts.inline_runs,
            parallel_runs: counts.parallel_runs + counts.visits,
            iterations: counts.iterations,
            steals: counts.steals,
            work_time: Duration::from_nanos(counts.busy),
        };
        Self {
            name: name.into(),
            inline_runs: all.inline_runs,
            parallel_runs: all.parallel_runs,
            iterations: all.iterations,
            steals: all.steals,
            total_time: Duration::from_nanos(all.elapsed),
            work_time: Duration::from_nanos(all.busy),
            workers: parts.iter().map(part).collect(),
        }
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
            // A site that only thread 0 ran says it all.
            for part in site.workers.iter().filter(|part| part.worker > 0 || site.workers.len() > 1) {
                part.row(f, &format_args!("  worker {}", part.worker))?;
            }
        }
        writeln!(f, "\n{:>8} {:>9} {:>9} {:>9}", "worker", "work", "user", "system")?;
        for &WorkerReport { worker, work_time, user_time, system_time } in &self.workers {
            let text = |time: Option<Duration>| time.map_or("-".into(), |time| Time::from(time).to_string());
            let [work, user, system] = [Some(work_time), user_time, system_time].map(text);
            writeln!(f, "{worker:>8} {work:>9} {user:>9} {system:>9}")?;
        }
        Ok(())
    }
}
