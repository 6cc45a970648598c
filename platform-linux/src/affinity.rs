//! The CPUs that a thread may run on, as sched_getaffinity(2) and sched_getcpu(3) describe them.
//!
//! Linux keeps a mask for each thread and none for the process. A pool belongs to the process, so it takes the CPUs
//! of all its threads, and not those of the one that happened to make it. A CPU to which a thread is pinned may be
//! reserved for that thread, so pinned threads add none.

use std::fs;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use granule_platform_std::fork::without_forks;
use libc::{c_ulong, pid_t};

use crate::seccomp::Filter;

const BITS: usize = c_ulong::BITS as usize;
/// The largest `CONFIG_NR_CPUS` that Linux allows. The kernel refuses a mask that is smaller than its own, which
/// `cpu_set_t`'s 1,024 CPUs may be.
const MAX_CPUS: usize = 8192;

/// How many CPUs the loading thread could run on when this code was loaded, or 0 if that is not known. `Relaxed`: it is
/// written before any other code here can run.
static COUNT_AT_LOAD: AtomicUsize = AtomicUsize::new(0);

#[used]
// SAFETY: the section holds pointers to C functions, which the loader calls. This one only makes a system call.
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn record_count() {
        COUNT_AT_LOAD.store(Mask::of_this_thread().map_or(0, |mask| mask.count()), Ordering::Relaxed);
    }
    record_count
};

/// A set of CPUs.
#[derive(Clone, PartialEq)]
struct Mask([c_ulong; MAX_CPUS / BITS]);

impl Mask {
    const NONE: Self = Self([0; _]);
    const ALL: Self = Self([!0; _]);

    fn of_this_thread() -> Option<Self> {
        Self::of_thread(0)
    }

    /// The CPUs of the threads that are not pinned. It is this thread's own mask if all are pinned, or if a
    /// seccomp filter may forbid looking at the other threads or moving a worker to their CPUs.
    fn of_process() -> Option<Self> {
        let own = Self::of_this_thread()?;
        if Filter::of_this_thread() == Filter::Own {
            return Some(own);
        }
        let Ok(mut threads) = fs::read_dir("/proc/self/task") else { return Some(own) };
        let mut union = Self::NONE;
        // The lock keeps out `leave_cpu`, which widens a mask for a moment.
        without_forks(|| {
            while let Some(Ok(thread)) = threads.next() {
                if let Some(Ok(id)) = thread.file_name().to_str().map(str::parse::<usize>)
                    && let Some(mask) = Self::of_thread(id as pid_t)
                    && mask.count() > 1
                {
                    union.add(&mask);
                }
            }
        });
        Some(if union == Self::NONE { own } else { union })
    }

    fn of_thread(id: pid_t) -> Option<Self> {
        let mut mask = Self::NONE;
        // SAFETY: the mask is writable for the size given.
        (unsafe { libc::sched_getaffinity(id, size_of::<Self>(), mask.0.as_mut_ptr().cast()) } == 0)
            .then_some(mask)
    }

    fn count(&self) -> usize {
        self.0.iter().fold(0, |count, word| count + word.count_ones() as usize)
    }

    fn add(&mut self, other: &Self) {
        for word in 0..self.0.len() {
            self.0[word] |= other.0[word];
        }
    }

    fn without(mut self, cpu: usize) -> Self {
        if let Some(word) = self.0.get_mut(cpu / BITS) {
            *word &= !(1 << (cpu % BITS));
        }
        self
    }

    /// Makes this the calling thread's affinity, and says whether that worked.
    fn apply(&self) -> bool {
        // SAFETY: the mask is readable for the size given.
        unsafe { libc::sched_setaffinity(0, size_of::<Self>(), self.0.as_ptr().cast()) == 0 }
    }
}

/// How many CPUs the process may run on.
pub(crate) fn count() -> Option<NonZeroUsize> {
    NonZeroUsize::new(Mask::of_process()?.count())
}

/// How many CPUs the process could run on when this code was loaded.
pub(crate) fn count_at_load() -> Option<NonZeroUsize> {
    NonZeroUsize::new(COUNT_AT_LOAD.load(Ordering::Relaxed))
}

/// Whether this thread may run on more than one CPU. This makes one system call, and allocates nothing.
pub(crate) fn is_unpinned() -> bool {
    Mask::of_this_thread().is_some_and(|mask| mask.count() > 1)
}

/// Gives this thread all the process's CPUs, if it has inherited fewer than its pool's `cpus` from a pinned creator.
pub(crate) fn unpin(cpus: NonZeroUsize) {
    if let Some(own) = Mask::of_this_thread().filter(|own| own.count() < cpus.get())
        && let Some(all) = Mask::of_process().filter(|all| *all != own)
    {
        all.apply();
    }
}

pub(crate) fn current_cpu() -> Option<usize> {
    // SAFETY: it takes no argument.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok()
}

/// Moves worker `index` off `cpu`, if it is there and there is a CPU for it, and leaves its affinity as it was.
///
/// On a small or recently busy machine, the kernel starts a thread on its creator's CPU and keeps waking it there
/// for tens of milliseconds. Once they are apart, they stay so.
pub(crate) fn leave_cpu(cpu: usize, index: usize) {
    if current_cpu() == Some(cpu)
        && let Some(allowed) = Mask::of_this_thread()
        && index < allowed.count()
        && Filter::of_this_thread() == Filter::None
        && allowed.clone().without(cpu).apply()
    {
        // The kernel remembers a mask that was asked for, which would keep the thread from a cpuset's later CPUs.
        without_forks(|| {
            Mask::ALL.apply();
            if Mask::of_this_thread().as_ref() != Some(&allowed) {
                allowed.apply();
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaving_a_cpu_keeps_the_affinity_as_it_was() {
        let test = || {
            let whole = Mask::of_this_thread().unwrap();
            for mask in [whole.clone(), whole.without(0)] {
                let before = if mask.apply() { mask } else { Mask::of_this_thread().unwrap() };
                leave_cpu(current_cpu().unwrap(), 0);
                assert!(Mask::of_this_thread() == Some(before));
            }
        };
        std::thread::spawn(test).join().unwrap();
    }
}
