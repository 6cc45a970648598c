//! Divides a host's CPUs among its ranks.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Once;
use std::{env, fs, thread};

use granule::ThreadPoolBuilder;
use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::Error;
use crate::error::ensure;
use crate::threads::Permit;
use crate::transfer::Engine;

/// A builder for a pool with this rank's share of its host's CPUs. Collective.
///
/// [`Ranks::new`](crate::Ranks::new) starts the global pool in this way, if nothing has yet. Call this first to
/// configure that pool, or if the communicator for `Ranks` lacks some of the host's ranks.
///
/// ```
/// use granule_mpi::mpi;
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
/// granule_mpi::pool_builder(&universe.world())?.stack_size(16 << 20).build_global()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Each CPU counts for one of the ranks that may run on it, so a launcher's binding is respected, and every rank
/// gets at least one thread. `GRANULE_NUM_THREADS` overrides the share. At MPI's `Single` thread level, which
/// forbids other threads, it is always 1.
///
/// # Errors
///
/// As [`Ranks::new`](crate::Ranks::new).
pub fn pool_builder(communicator: &(impl Communicator + ?Sized)) -> Result<ThreadPoolBuilder, Error> {
    Ok(HostShare::find(communicator, &Permit::new()?)?.pool_builder())
}

/// A rank's index on its host, and its share of the CPUs there.
pub(crate) struct HostShare {
    /// This rank's index among the host's ranks.
    pub(crate) index: usize,
    /// The host's ranks, in ascending order.
    pub(crate) neighbours: Vec<mpi::Rank>,
    /// The threads for this rank's pool, or `None` if it may start none. 0 leaves the number to the environment.
    threads: Option<usize>,
}

impl HostShare {
    pub(crate) fn find(communicator: &(impl Communicator + ?Sized), permit: &Permit) -> Result<Self, Error> {
        ensure!(!communicator.test_inter(), InvalidArgument, "an inter-communicator must be merged first");
        // These calls block, as do those that copy the communicator for `Ranks`.
        Engine::of_this_thread().barrier(communicator)?;
        let host = communicator.split_shared(0);
        let mut neighbours = vec![0; host.size() as usize];
        host.all_gather_into(&communicator.rank(), &mut neighbours[..]);

        let own = UsableCpus::of_this_thread().encode();
        let mut longest = 0;
        host.all_reduce_into(&own.len(), &mut longest, SystemOperation::max());
        let own: Vec<_> =
            own.into_iter().chain([UsableCpus::PADDING].into_iter().cycle()).take(longest).collect();
        let mut all = vec![0; longest * host.size() as usize];
        host.all_gather_into(&own[..], &mut all[..]);

        let ranks_cpus: Vec<_> = all.chunks(longest).map(UsableCpus::decode).collect();
        let index = host.rank() as usize;
        let share =
            if is_overridden() { 0 } else { divide(&ranks_cpus)[index].min(granule::max_num_threads()) };
        let threads = permit.allows_workers().then_some(share);
        if threads.is_some() {
            warn_of_binding(communicator.rank(), &ranks_cpus[index], &ranks_cpus);
        }
        Ok(Self { index, neighbours, threads })
    }

    pub(crate) fn pool_builder(&self) -> ThreadPoolBuilder {
        match self.threads {
            Some(threads) => ThreadPoolBuilder::new().num_threads(threads),
            // Even a pool of one starts a thread for detached tasks, unless a host refuses it.
            None => ThreadPoolBuilder::new().num_threads(1).host(drop),
        }
    }
}

/// Whether `GRANULE_NUM_THREADS` names a number. The pool would take all CPUs for any other value.
fn is_overridden() -> bool {
    static WARNING: Once = Once::new();
    let value = env::var_os("GRANULE_NUM_THREADS").unwrap_or_default();
    let (text, most) = (value.to_string_lossy(), granule::max_num_threads());
    let asked = text.trim().parse::<usize>().ok().filter(|&threads| threads <= most);
    if asked.is_none() && !text.trim().is_empty() {
        let expected = format!("expected a number from 1 to {most}");
        WARNING.call_once(|| {
            _ = writeln!(io::stderr(), "granule: ignoring GRANULE_NUM_THREADS={value:?}: {expected}")
        });
    }
    asked.is_some_and(|threads| threads > 0)
}

/// Says so, once, if a rank is bound to one core while some of its host's CPUs have no rank. Open MPI binds that way
/// by default for one or two ranks, and loops then gain nothing.
fn warn_of_binding(rank: mpi::Rank, own: &UsableCpus, ranks_cpus: &[UsableCpus]) {
    static WARNING: Once = Once::new();
    let listed = |path: &str| parse_list(&fs::read_to_string(path).ok()?);
    let core = listed(&format!("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", own.cpus[0]));
    let core = core.unwrap_or_default();
    // In a container, the first file lists the CPUs that it has.
    let all =
        listed("/sys/fs/cgroup/cpuset.cpus.effective").or_else(|| listed("/sys/devices/system/cpu/online"));
    let is_bound = own.cpus.len() == 1 || own.cpus.iter().all(|cpu| core.contains(cpu));
    let is_unused = |cpu: &&usize| ranks_cpus.iter().all(|other| !other.cpus.contains(cpu));
    let unused = all.filter(|_| is_bound).map_or(0, |all| all.iter().filter(is_unused).count());
    if unused > 0 {
        let line = format!(
            "granule: rank {rank} is bound to one core, and no rank may use {unused} of its host's CPUs; \
             to use them, start it with `mpirun --bind-to none` or more CPUs for each task\n"
        );
        WARNING.call_once(|| _ = io::stderr().write_all(line.as_bytes()));
    }
}

/// The CPUs that a rank would take if it were alone.
struct UsableCpus {
    cpus: Vec<usize>,
    /// How many CPUs it can keep busy. Under a quota, that is fewer than `cpus` has.
    usable: usize,
}

impl UsableCpus {
    const PADDING: usize = usize::MAX;

    /// Where the system does not list the CPUs, all ranks are taken to have the same ones.
    fn of_this_thread() -> Self {
        let usable = thread::available_parallelism().map_or(1, usize::from);
        let listed =
            fs::read_to_string("/proc/thread-self/status").ok().and_then(|status| listed_cpus(&status));
        Self { cpus: listed.unwrap_or_else(|| (0..usable).collect()), usable }
    }

    fn encode(&self) -> Vec<usize> {
        [&[self.usable][..], &self.cpus].concat()
    }

    fn decode(words: &[usize]) -> Self {
        Self {
            usable: words[0],
            cpus: words[1..].iter().copied().filter(|&cpu| cpu != Self::PADDING).collect(),
        }
    }
}

/// Reads a line such as `Cpus_allowed_list: 0-3,8`, of proc(5).
fn listed_cpus(status: &str) -> Option<Vec<usize>> {
    parse_list(status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?)
}

/// Reads a list of CPUs, which is never empty.
fn parse_list(list: &str) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();
    for run in list.trim().split(',') {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        cpus.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

/// Each rank's number of threads. Each CPU goes to whichever rank that may use it has the fewest so far, starting
/// with the CPUs that the fewest ranks may use.
fn divide(ranks_cpus: &[UsableCpus]) -> Vec<usize> {
    let mut claims = BTreeMap::<usize, Vec<usize>>::new();
    for (rank, usable_cpus) in ranks_cpus.iter().enumerate() {
        usable_cpus.cpus.iter().for_each(|&cpu| claims.entry(cpu).or_default().push(rank));
    }
    let mut claims: Vec<_> = claims.into_values().collect();
    claims.sort_by_key(Vec::len);
    let mut threads = vec![0; ranks_cpus.len()];
    for rank in claims.iter().map(|claimants| claimants.iter().copied()) {
        let fewest = rank.min_by_key(|&rank| threads[rank]).expect("a listed CPU has a claimant");
        threads[fewest] += 1;
    }
    // A quota is a container's or a job's, so the ranks that see one share it.
    let limited: Vec<_> =
        ranks_cpus.iter().enumerate().filter(|(_, own)| own.usable < own.cpus.len()).collect();
    for (place, &(rank, own)) in limited.iter().enumerate() {
        threads[rank] = threads[rank].min((own.usable + limited.len() - 1 - place) / limited.len());
    }
    threads.into_iter().map(|threads| threads.max(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn threads(lists: &[&str], quota: usize) -> Vec<usize> {
        let usable_cpus = |list: &&str| {
            let cpus = listed_cpus(&format!("Name:\theat\nCpus_allowed_list:\t{list}\n")).unwrap();
            UsableCpus::decode(&UsableCpus { usable: cpus.len().min(quota), cpus }.encode())
        };
        divide(&lists.iter().map(usable_cpus).collect::<Vec<_>>())
    }

    #[test]
    fn unbound_ranks_split_the_cpus() {
        assert_eq!(threads(&["0-63"], 64), [64]);
        assert_eq!(threads(&["0-7"; 3], 64), [3, 3, 2]);
        assert_eq!(threads(&["0-1"; 3], 64), [1, 1, 1]);
    }

    #[test]
    fn bound_ranks_split_only_what_they_share() {
        assert_eq!(threads(&["0-3,8-11", "4-7,12"], 64), [8, 5]);
        assert_eq!(threads(&["0-7", "0-7", "8-15"], 64), [4, 4, 8]);
        assert_eq!(threads(&["0-7", "0-3"], 64), [4, 4]);
    }

    #[test]
    fn a_quota_is_split_too() {
        assert_eq!(threads(&["0-63"; 2], 5), [3, 2]);
        assert_eq!(threads(&["0-63"; 3], 1), [1, 1, 1]);
    }

    #[test]
    fn a_missing_or_malformed_list_is_none() {
        assert_eq!(listed_cpus("Name:\theat\n"), None);
        assert_eq!(listed_cpus("Cpus_allowed_list:\t0-x\n"), None);
    }
}
