//! What the model store needs to know of a Linux machine.

use std::fs::File;
use std::io::{BufRead, BufReader};

use granule_platform_std::Files;

use crate::{LinuxPlatform, affinity, cgroup};

/// The fields of `/proc/cpuinfo` that name a model, on x86, Arm, RISC-V and POWER. A hypervisor may make the
/// x86 name generic, hence the numbers.
const MODEL_FIELDS: [&str; 7] =
    ["model name", "cpu family", "model", "CPU implementer", "CPU part", "uarch", "cpu"];

impl Files for LinuxPlatform {
    fn processor(&self) -> Option<String> {
        // Only the first CPU's lines are read, since the kernel takes time to produce each CPU's.
        let lines = BufReader::with_capacity(1024, File::open("/proc/cpuinfo").ok()?).lines();
        describe(&lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect::<Vec<_>>())
    }

    fn installed_cpus(&self) -> Option<usize> {
        // `sysconf` is not used, since in some C libraries it counts only the affinity mask.
        let list = cgroup::read_file("/sys/devices/system/cpu/present".as_ref());
        list.and_then(|list| count_listed(str::from_utf8(&list).ok()?)).or(affinity::count().map(usize::from))
    }

    fn cpu_limits(&self) -> Vec<(&'static str, usize)> {
        let limits = [("affinity mask", affinity::count()), ("cgroup quota", cgroup::recent_cpu_quota())];
        limits.into_iter().filter_map(|(name, limit)| Some((name, limit?.get()))).collect()
    }

    fn file_size_limit(&self) -> Option<u64> {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the struct is writable.
        (unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &mut limit) } == 0).then_some(limit.rlim_cur)
    }
}

fn describe(lines: &[impl AsRef<str>]) -> Option<String> {
    let fields = || lines.iter().filter_map(|line| line.as_ref().split_once(':'));
    let value = |wanted| fields().find(|(name, _)| name.trim() == wanted).map(|(_, value)| value.trim());
    let values: Vec<_> = MODEL_FIELDS.into_iter().filter_map(value).collect();
    (!values.is_empty()).then(|| values.join(" "))
}

/// Counts a list such as `0-3,8`.
fn count_listed(list: &str) -> Option<usize> {
    let count = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(last.parse::<usize>().ok()?.checked_sub(first.parse().ok()?)? + 1)
    };
    list.trim().split(',').map(count).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_processor_is_named_by_what_does_not_vary() {
        let x86 = ["cpu family\t: 6", "model\t\t: 85", "model name\t: Xeon", "cpu MHz\t\t: 2000.17"];
        assert_eq!(describe(&x86).as_deref(), Some("Xeon 6 85"));
        let arm = ["BogoMIPS\t: 50.00", "CPU implementer\t: 0x41", "CPU part\t: 0xd0c"];
        assert_eq!(describe(&arm).as_deref(), Some("0x41 0xd0c"));
        assert_eq!(describe(&["processor\t: 0"]), None);
    }

    #[test]
    fn lists_of_cpus_are_counted() {
        assert_eq!(["0\n", "0-3,8,10-11\n", "", "3-1"].map(count_listed), [Some(1), Some(7), None, None]);
    }
}
