//! Which CPUs a process may use, and which its workers should, as functions of what the system reports.

#![forbid(unsafe_code)]

use std::num::NonZeroUsize;

/// Some of the CPUs of one processor group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Group {
    pub(crate) number: u16,
    pub(crate) mask: usize,
}

impl Group {
    fn len(self) -> usize {
        self.mask.count_ones() as usize
    }
}

/// What the system reports.
#[derive(Debug, Default)]
pub(crate) struct Cpus {
    /// The machine's active CPUs.
    pub(crate) installed: Vec<Group>,
    /// The group of the calling thread.
    pub(crate) home: u16,
    /// The process's mask, if it leaves out some of its group's CPUs. That also binds it to this group.
    pub(crate) affinity: Option<usize>,
    /// The job's CPUs; none if there is no job, or it has no such limit.
    pub(crate) job: Vec<Group>,
    /// The job's hard cap, in ten-thousandths of the whole machine's cycles.
    pub(crate) rate_cap: Option<u32>,
}

impl Cpus {
    pub(crate) fn installed(&self) -> usize {
        self.installed.iter().copied().map(Group::len).sum()
    }

    /// The groups that the process may use, the caller's first.
    fn allowed(&self) -> Vec<Group> {
        let narrow = |&Group { number, mut mask }| {
            if let Some(affinity) = self.affinity {
                mask &= if number == self.home { affinity } else { 0 };
            }
            if !self.job.is_empty() {
                mask &= self.job.iter().find(|group| group.number == number).map_or(0, |group| group.mask);
            }
            (mask != 0).then_some(Group { number, mask })
        };
        let mut groups: Vec<_> = self.installed.iter().filter_map(narrow).collect();
        groups.sort_by_key(|group| group.number.wrapping_sub(self.home));
        groups
    }

    /// Each limit, with where it comes from.
    pub(crate) fn limits(&self) -> impl Iterator<Item = (&'static str, NonZeroUsize)> + use<> {
        let allowed = self.allowed().into_iter().map(Group::len).sum();
        let capped = self.rate_cap.map_or(0, |cap| (cap as usize * self.installed()).div_ceil(10_000));
        [("affinity of the process and its job", allowed), ("job's CPU rate cap", capped)]
            .into_iter()
            .filter_map(|(source, count)| Some((source, NonZeroUsize::new(count)?)))
    }

    pub(crate) fn count(&self) -> Option<NonZeroUsize> {
        self.limits().map(|(_, count)| count).min()
    }

    /// Where worker `index` belongs, unless that is the caller's group. Groups fill one after the other, since
    /// loops prefer the lowest workers and a group's CPUs are close together.
    pub(crate) fn group_for_worker(&self, index: usize) -> Option<Group> {
        let allowed = self.allowed();
        let mut group_of_each_cpu =
            allowed.iter().flat_map(|&group| std::iter::repeat_n(group, group.len())).cycle();
        group_of_each_cpu.nth(index).filter(|group| group.number != self.home)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three groups of 24, with the caller in the second.
    fn server() -> Cpus {
        let installed = (0..3).map(|number| Group { number, mask: 0xff_ffff }).collect();
        Cpus { installed, home: 1, ..Cpus::default() }
    }

    fn count(cpus: &Cpus) -> Option<usize> {
        cpus.count().map(usize::from)
    }

    #[test]
    fn workers_fill_every_group_from_the_callers_on() {
        assert_eq!(count(&server()), Some(72));
        let group = |index| server().group_for_worker(index).map(|group| group.number);
        assert_eq!(
            [1, 23, 24, 47, 48, 71, 72].map(group),
            [None, None, Some(2), Some(2), Some(0), Some(0), None]
        );
    }

    #[test]
    fn an_affinity_mask_binds_the_process_to_its_group() {
        let cpus = Cpus { affinity: Some(0b1011), ..server() };
        assert_eq!(count(&cpus), Some(3));
        assert!((0..100).all(|index| cpus.group_for_worker(index).is_none()));
    }

    #[test]
    fn a_job_narrows_each_group() {
        let job = vec![Group { number: 0, mask: 0xf0 }, Group { number: 1, mask: 0b11 }];
        let cpus = Cpus { job, ..server() };
        assert_eq!(count(&cpus), Some(6));
        assert_eq!(cpus.group_for_worker(2), Some(Group { number: 0, mask: 0xf0 }));
    }

    #[test]
    fn a_rate_cap_is_a_share_of_the_whole_machine_rounded_up() {
        let capped = |cap| count(&Cpus { rate_cap: Some(cap), affinity: Some(0xffff), ..server() });
        assert_eq!([1, 1_250, 1_251, 10_000].map(capped), [1, 9, 10, 16].map(Some));
    }

    #[test]
    fn nothing_is_claimed_if_the_system_tells_nothing() {
        assert_eq!(count(&Cpus::default()), None);
        assert_eq!(Cpus::default().group_for_worker(1), None);
    }
}
