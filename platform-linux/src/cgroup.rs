//! The CPU quota of this process's control group, in either version; see cgroups(7) and proc_pid_mountinfo(5).
//!
//! `std::thread::available_parallelism` reads the quota too, but cannot serve here:
//!
//! - It rounds down, so a container with 1.9 CPUs would run on one thread.
//! - It gives only the lesser of the quota and the calling thread's CPUs. A pool that a pinned thread starts uses the
//!   whole process's CPUs, and would then know nothing of the quota.
//! - It finds version 2 only at `/sys/fs/cgroup`.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read as _;
use std::num::NonZeroUsize;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use granule_platform_std::steady_time;

/// Reads a whole file. Paths in these files need not be UTF-8.
type Read<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

/// `fs::read` trusts these files' stated size of 0, and then needs many more system calls.
pub(crate) fn read_file(path: &Path) -> Option<Vec<u8>> {
    let mut contents = Vec::with_capacity(4096);
    File::open(path).ok()?.take(u64::MAX).read_to_end(&mut contents).ok()?;
    Some(contents)
}

#[derive(Clone, Copy)]
enum Version {
    V1,
    V2,
}

/// The quota as this thread read it within the last 100 ms, which is the kernel's default period. Reading takes longer
/// than starting a thread, and some programs build a pool for each call.
pub(crate) fn recent_cpu_quota() -> Option<NonZeroUsize> {
    thread_local! {
        /// The last quota, and the time until which it serves.
        static LAST: Cell<(Option<NonZeroUsize>, Duration)> = const { Cell::new((None, Duration::ZERO)) };
    }
    let now = steady_time();
    LAST.with(|last| {
        if now >= last.get().1 {
            last.set((cpu_quota(&read_file), now + Duration::from_millis(100)));
        }
        last.get().0
    })
}

/// The tightest quota of the group and its visible ancestors, in CPUs. It is rounded up, since a thread fewer
/// would leave the fraction unused. Whatever cannot be read or understood sets no limit.
fn cpu_quota(read: Read<'_>) -> Option<NonZeroUsize> {
    let (groups, mounts) = (read("/proc/self/cgroup".as_ref())?, read("/proc/self/mountinfo".as_ref())?);
    let groups = split(&groups, b'\n');
    let mut tightest: Option<NonZeroUsize> = None;
    for &line in &split(&mounts, b'\n') {
        let Some(mount) = Mount::parse(line) else { continue };
        for &line in &groups {
            let Some(below_mount) = mount.locate(line) else { continue };
            for folder in below_mount.ancestors() {
                if let Some(quota) = quota_in(read, mount.version, &mount.point.join(folder)) {
                    tightest = Some(quota.min(tightest.unwrap_or(quota)));
                }
            }
        }
    }
    tightest
}

/// The parts of `text` between separators. All parsing of `/proc` goes through this one function, because each separate
/// chain of iterators would add dozens of functions to every program's build.
pub(crate) fn split(text: &[u8], separator: u8) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    for part in text.split(|&byte| byte == separator) {
        parts.push(part);
    }
    parts
}

fn lists_cpu(options: &[u8]) -> bool {
    split(options, b',').contains(&&b"cpu"[..])
}

struct Mount {
    version: Version,
    /// The group that is mounted.
    root: PathBuf,
    point: PathBuf,
}

impl Mount {
    /// A line of `ID PARENT DEVICE ROOT POINT OPTIONS [TAGS...] - TYPE SOURCE OPTIONS`.
    fn parse(line: &[u8]) -> Option<Self> {
        let &[_, _, _, root, point, .., b"-", kind, _, options] = &split(line, b' ')[..] else { return None };
        let version = match kind {
            b"cgroup2" => Version::V2,
            b"cgroup" if lists_cpu(options) => Version::V1,
            _ => return None,
        };
        Some(Self { version, root: unescape(root), point: unescape(point) })
    }

    /// The path below this mount of the group in a line of `ID:CONTROLLERS:PATH`, if the group is there.
    fn locate<'a>(&self, line: &'a [u8]) -> Option<&'a Path> {
        let &[id, controllers, _, ..] = &split(line, b':')[..] else { return None };
        let is_in_hierarchy = match self.version {
            Version::V1 => lists_cpu(controllers),
            Version::V2 => controllers.is_empty(),
        };
        // The path may itself hold colons.
        let group = &line[id.len() + controllers.len() + 2..];
        // A group outside our cgroup namespace is shown with `..`.
        if !is_in_hierarchy || split(group, b'/').contains(&&b".."[..]) {
            return None;
        }
        Path::new(OsStr::from_bytes(group)).strip_prefix(&self.root).ok()
    }
}

/// The kernel writes blanks and backslashes in a mount's paths as three octal digits after a backslash.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut path = Vec::new();
    loop {
        field = match field {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', rest @ ..] => {
                path.push((high & 7) << 6 | (middle & 7) << 3 | (low & 7));
                rest
            }
            [byte, rest @ ..] => {
                path.push(*byte);
                rest
            }
            [] => return OsString::from_vec(path).into(),
        };
    }
}

/// "No limit" is spelt `max` or `-1`, and neither parses.
fn quota_in(read: Read<'_>, version: Version, folder: &Path) -> Option<NonZeroUsize> {
    let number = |text: &[u8]| str::from_utf8(text.trim_ascii()).ok()?.parse::<NonZeroUsize>().ok();
    let file = |name| read(&folder.join(name));
    let (quota, period) = match version {
        Version::V1 => (number(&file("cpu.cfs_quota_us")?)?, number(&file("cpu.cfs_period_us")?)?),
        Version::V2 => match split(&file("cpu.max")?, b' ')[..] {
            [quota, period] => (number(quota)?, number(period)?),
            _ => return None,
        },
    };
    Some(quota.div_ceil(period))
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2_MOUNT: &str = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

    fn quota(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<usize> {
        let proc = [("/proc/self/cgroup", groups), ("/proc/self/mountinfo", mounts)];
        let read = |path: &Path| {
            proc.iter().chain(files).find(|file| Path::new(file.0) == path).map(|file| file.1.into())
        };
        cpu_quota(&read).map(NonZeroUsize::get)
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor_and_rounds_up() {
        let files = [
            ("/sys/fs/cgroup/a:b/c/cpu.max", "max 100000\n"),
            ("/sys/fs/cgroup/a:b/cpu.max", "250000 100000\n"),
            ("/sys/fs/cgroup/cpu.max", "800000 100000\n"),
        ];
        assert_eq!(quota("0::/a:b/c\n", V2_MOUNT, &files), Some(3));
        assert_eq!(quota("0::/\n", V2_MOUNT, &[("/sys/fs/cgroup/cpu.max", "5000 100000\n")]), Some(1));
    }

    #[test]
    fn version_1_in_a_container_that_mounts_its_own_group() {
        let mounts = "40 36 0:35 /docker/1 /cg/set rw - cgroup cgroup rw,cpuset\n\
                      41 36 0:33 /docker/1 /my\\040cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n";
        let groups = "3:cpuset:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/\n";
        let files =
            |quota| [("/my cg/cpu/cpu.cfs_quota_us", quota), ("/my cg/cpu/cpu.cfs_period_us", "50000\n")];
        assert_eq!(quota(groups, mounts, &files("200000\n")), Some(4));
        assert_eq!(quota(groups, mounts, &files("-1\n")), None);
    }

    #[test]
    fn what_is_missing_or_malformed_sets_no_limit() {
        for text in ["", "max 100000", "100000", "100000 0", "0 100000", "1e5 1e5"] {
            assert_eq!(quota("0::/\n", V2_MOUNT, &[("/sys/fs/cgroup/cpu.max", text)]), None, "{text:?}");
        }
        let limited = [("/sys/fs/cgroup/cpu.max", "100000 100000")];
        assert_eq!(quota("0::/../elsewhere\n", V2_MOUNT, &limited), None);
        assert_eq!(quota("nonsense", V2_MOUNT, &limited), None);
        assert_eq!(quota("0::/\n", "30 23 0:26 /", &limited), None);
    }
}
