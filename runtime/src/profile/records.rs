//! What is recorded under one thread index.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

use granule_scheduler::platform::Usage;
use granule_scheduler::raw::{Role, Span};

use super::trace::Event;

/// Times are in nanoseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) inline_runs: u64,
    pub(super) parallel_runs: u64,
    /// Stints in others' runs.
    pub(super) visits: u64,
    pub(super) iterations: u64,
    pub(super) steals: u64,
    /// From call to return, over this thread's own runs.
    pub(super) elapsed: u64,
    pub(super) busy: u64,
}

impl Counts {
    fn of(span: &Span<'_>) -> Self {
        Self {
            inline_runs: (span.role == Role::Alone).into(),
            parallel_runs: (span.role == Role::Leader).into(),
            visits: (span.role == Role::Helper).into(),
            iterations: span.items as u64,
            steals: span.steals as u64,
            elapsed: if span.role == Role::Helper { 0 } else { span.end - span.start },
            busy: span.busy,
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.inline_runs += other.inline_runs;
        self.parallel_runs += other.parallel_runs;
        self.visits += other.visits;
        self.iterations = self.iterations.saturating_add(other.iterations);
        self.steals += other.steals;
        self.elapsed += other.elapsed;
        self.busy += other.busy;
    }
}

/// A site's name, or its place in the source. It is a copy, as a C caller's name dies with its context.
pub(super) type Label = Arc<str>;

#[derive(Default)]
pub(super) struct Records {
    /// Where in `sites` each site is, by the address and length of its name, or the address of its location.
    known: BTreeMap<(usize, usize), usize>,
    pub(super) sites: Vec<(Label, Counts)>,
    /// Nanoseconds in stints, nested ones counted once.
    pub(super) work: u64,
    /// `None` if the platform does not tell.
    pub(super) usage: Option<Usage>,
    pub(super) events: Vec<Event>,
}

impl Records {
    /// Returns the site's label.
    pub(super) fn add(&mut self, span: &Span<'_>) -> &Label {
        let by_location = (ptr::from_ref(span.location).addr(), usize::MAX);
        let key = span.name.map_or(by_location, |name| (name.as_ptr().addr(), name.len()));
        let index = *self.known.entry(key).or_insert_with(|| {
            let label = span.name.map_or_else(|| format!("{}", span.location), ToString::to_string);
            self.sites.push((label.into(), Counts::default()));
            self.sites.len() - 1
        });
        self.work += span.own;
        let (label, counts) = &mut self.sites[index];
        counts.add(&Counts::of(span));
        label
    }

    pub(super) fn add_usage(&mut self, more: Usage) {
        let usage = self.usage.unwrap_or_default();
        self.usage = Some(Usage::new(usage.user + more.user, usage.system + more.system));
    }

    /// Adds another pool's totals, but not its events.
    pub(super) fn absorb(&mut self, other: &Self) {
        let mut sites: BTreeMap<Label, Counts> = BTreeMap::new();
        for (label, counts) in self.sites.iter().chain(&other.sites) {
            sites.entry(Arc::clone(label)).or_default().add(counts);
        }
        self.known.clear();
        self.sites = sites.into_iter().collect();
        self.work += other.work;
        other.usage.into_iter().for_each(|usage| self.add_usage(usage));
    }
}
