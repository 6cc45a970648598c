//! What is recorded under one thread index, and how a report is added up from that.
//!
//! The tables here are sorted vectors. They are small, and every program links this code: a map and a sort from `std`
//! would take longer to compile than the rest of the profiler.

use std::ptr;
use std::time::Duration;

use granule_scheduler::platform::Usage;
use granule_scheduler::raw::{Identity, Role, Span};

use super::label::{self, Label};
use super::report::{Report, SiteReport, SiteWorkerReport, WorkerReport};
use super::trace::Event;

/// One thread's totals at one site. Times are in nanoseconds.
#[derive(Default)]
struct Counts {
    inline_runs: u64,
    /// The thread's own calls in which it had help.
    parallel_runs: u64,
    /// The other threads' calls that it helped with.
    helped_runs: u64,
    iterations: u64,
    steals: u64,
    /// The time from call to return, over this thread's own calls.
    elapsed: u64,
    busy: u64,
}

struct SiteRecord {
    /// The address and length of the site's name, or else the addresses of its location and of the function that names
    /// its body's type.
    key: (usize, usize),
    label: Label,
    counts: Counts,
}

/// What the threads with one index have done.
#[derive(Default)]
pub(super) struct Records {
    /// Sorted by key.
    sites: Vec<SiteRecord>,
    /// The nanoseconds in spans, with nested ones counted once.
    work: u64,
    /// `None` if the platform does not tell.
    usage: Option<Usage>,
    pub(super) events: Vec<Event>,
    /// How many events there was no room for.
    pub(super) dropped_events: usize,
}

impl Records {
    /// Counts `span`, and returns its site's label.
    pub(super) fn add(&mut self, span: &Span) -> &Label {
        let key = match span.origin.identity() {
            Identity::Name(name) => (name.as_ptr().addr(), name.len()),
            Identity::Body(type_name) => (ptr::from_ref(span.origin.location).addr(), type_name as usize),
        };
        let index = self.sites.binary_search_by(|site| site.key.cmp(&key)).unwrap_or_else(|index| {
            let label = label::of(span.origin);
            self.sites.insert(index, SiteRecord { key, label, counts: Counts::default() });
            index
        });
        let SiteRecord { label, counts, .. } = &mut self.sites[index];
        match span.counts.role {
            Role::Alone => counts.inline_runs += 1,
            Role::Leader => counts.parallel_runs += 1,
            Role::Helper => counts.helped_runs += 1,
        }
        if span.counts.role != Role::Helper {
            counts.elapsed += span.end - span.start;
        }
        counts.iterations = counts.iterations.saturating_add(span.counts.items as u64);
        counts.steals += span.counts.steals as u64;
        counts.busy += span.busy;
        self.work += span.own;
        label
    }

    pub(super) fn add_usage(&mut self, more: Usage) {
        let usage = self.usage.unwrap_or_default();
        self.usage = Some(Usage::new(usage.user + more.user, usage.system + more.system));
    }
}

/// A report that is being added up, from one pool or several. Its sites are sorted by name meanwhile.
#[derive(Default)]
pub(super) struct Summary(Report);

impl Summary {
    /// Adds the records of thread index `worker`, but not their events.
    pub(super) fn add(&mut self, worker: usize, records: &Records) {
        let workers = &mut self.0.workers;
        while workers.len() <= worker {
            let (worker, work_time) = (workers.len(), Duration::ZERO);
            workers.push(WorkerReport { worker, work_time, user_time: None, system_time: None });
        }
        let total = &mut workers[worker];
        total.work_time += Duration::from_nanos(records.work);
        if let Some(usage) = records.usage {
            total.user_time = Some(total.user_time.unwrap_or_default() + usage.user);
            total.system_time = Some(total.system_time.unwrap_or_default() + usage.system);
        }
        for SiteRecord { label, counts, .. } in &records.sites {
            let site = self.site(label);
            site.inline_runs += counts.inline_runs;
            site.parallel_runs += counts.parallel_runs;
            site.iterations = site.iterations.saturating_add(counts.iterations);
            site.steals += counts.steals;
            site.total_time += Duration::from_nanos(counts.elapsed);
            site.work_time += Duration::from_nanos(counts.busy);

            let part = part_of(site, worker);
            part.inline_runs += counts.inline_runs;
            part.parallel_runs += counts.parallel_runs + counts.helped_runs;
            part.iterations = part.iterations.saturating_add(counts.iterations);
            part.steals += counts.steals;
            part.work_time += Duration::from_nanos(counts.busy);
        }
    }

    fn site(&mut self, name: &str) -> &mut SiteReport {
        let sites = &mut self.0.sites;
        let index = sites.binary_search_by(|site| site.name.as_str().cmp(name)).unwrap_or_else(|index| {
            let site = SiteReport {
                name: name.into(),
                inline_runs: 0,
                parallel_runs: 0,
                iterations: 0,
                steals: 0,
                total_time: Duration::ZERO,
                work_time: Duration::ZERO,
                workers: Vec::new(),
            };
            sites.insert(index, site);
            index
        });
        &mut sites[index]
    }

    /// The report, with the site that has the most work first.
    pub(super) fn into_report(self) -> Report {
        let Report { sites: mut by_name, workers } = self.0;
        let mut sites = Vec::<SiteReport>::new();
        while let Some(site) = by_name.pop() {
            sites.insert(sites.partition_point(|other| other.work_time > site.work_time), site);
        }
        Report { sites, workers }
    }
}

fn part_of(site: &mut SiteReport, worker: usize) -> &mut SiteWorkerReport {
    let index = site.workers.binary_search_by(|part| part.worker.cmp(&worker)).unwrap_or_else(|index| {
        let work_time = Duration::ZERO;
        let part = SiteWorkerReport {
            worker,
            inline_runs: 0,
            parallel_runs: 0,
            iterations: 0,
            steals: 0,
            work_time,
        };
        site.workers.insert(index, part);
        index
    });
    &mut site.workers[index]
}
