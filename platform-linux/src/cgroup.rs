//! The CPU quota of this process's control group, in either version; see cgroups(7) and proc_pid_mountinfo(5).
//!
//! `std::thread::available_parallelism` reads the quota too, but cannot serve here:
//!
//! - It rounds down, so a container with 1.9 CPUs would run on one thread.
//! - It gives only the lesser of the quota and the calling thread's CPUs. A pool that a pinned thread starts uses the
//!   whole process's CPUs, and would then know nothing of the quota.
//! - It finds version 2 only at `/sys/fs/cgroup`.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::fs::File;
use std::io::Read as _;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

/// Reads a whole file. Paths in these files need not be UTF-8.
type Read<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

/// `fs::read` trusts these files' stated size of 0, and then needs many more system calls.
pub(crate) fn read_file(path: &Path) -> Option<Vec<u8>> {
    let mut contents = Vec::with_capacity(4096);
    File::open(path).ok()?.take(u64::MAX).read_to_end(&mut contents).ok()?;
    Some(contents)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    V1,
    V2,
}

/// The tightest quota of the group and its visible ancestors, in CPUs. It is rounded up, since a thread fewer
/// would leave the fraction unused. Whatever cannot be read or understood sets no limit.
pub(crate) fn cpu_quota(read: Read<'_>) -> Option<NonZeroUsize> {
    let (groups, mounts) = (read("/proc/self/cgroup".as_ref())?, read("/proc/self/mountinfo".as_ref())?);
    let mounts: Vec<Mount> = lines(&mounts).filter_map(Mount::parse).collect();
    let mut quotas = Vec::new();
    for (version, group) in lines(&groups).filter_map(parse_group) {
        for mount in mounts.iter().filter(|mount| mount.version == version) {
            let Some(below_mount) = mount.locate(&group) else { continue };
            quotas.extend(
                below_mount
                    .ancestors()
                    .filter_map(|folder| quota_in(read, version, &mount.point.join(folder))),
            );
        }
    }
    quotas.into_iter().min()
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

fn lists_cpu(options: &[u8]) -> bool {
    options.split(|&byte| byte == b',').any(|option| option == b"cpu")
}

/// A line of `ID:CONTROLLERS:PATH`, if that hierarchy can limit the CPU.
fn parse_group(line: &[u8]) -> Option<(Version, PathBuf)> {
    let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
    let version = match fields.next()? {
        b"" => Version::V2,
        controllers if lists_cpu(controllers) => Version::V1,
        _ => return None,
    };
    Some((version, OsString::from_vec(fields.next()?.to_vec()).into()))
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
        let mut fields = line.split(|&byte| byte == b' ').skip(3);
        let (root, point) = (fields.next()?, fields.next()?);
        let mut fields = fields.skip_while(|&field| field != b"-").skip(1);
        let version = match fields.next()? {
            b"cgroup2" => Version::V2,
            b"cgroup" if lists_cpu(fields.nth(1)?) => Version::V1,
            _ => return None,
        };
        Some(Self { version, root: unescape(root), point: unescape(point) })
    }

    /// The path of `group` below this mount, if it is there.
    fn locate<'a>(&self, group: &'a Path) -> Option<&'a Path> {
        // A group outside our cgroup namespace is shown with `..`.
        group
            .strip_prefix(&self.root)
            .ok()
            .filter(|path| path.components().all(|part| part != Component::ParentDir))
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
    let text = |name| String::from_utf8(read(&folder.join(name))?).ok();
    let both = match version {
        Version::V1 => text("cpu.cfs_quota_us")? + " " + &text("cpu.cfs_period_us")?,
        Version::V2 => text("cpu.max")?,
    };
    let mut numbers = both.split_whitespace().map(|word| word.parse::<NonZeroUsize>().ok());
    Some(numbers.next()??.div_ceil(numbers.next()??))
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
