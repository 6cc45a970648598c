//! Whether a seccomp filter watches this thread, as proc_pid_status(5) describes it.
//!
//! A filter may answer any system call by ending the process, `prctl(PR_GET_SECCOMP)` included. So this asks `/proc`.

#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::cgroup::{read_file, split};

/// What filters this thread's system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    None,
    /// Only what the parent process has too, as in a container. It has been there since this process began, so any
    /// call that the process has made is allowed.
    Inherited,
    /// One that this process or its launcher has added. This is also the answer where `/proc` cannot be read.
    Own,
}

impl Filter {
    pub(crate) fn of_this_thread() -> Self {
        let status_of = |process: &[u8]| {
            let path = [b"/proc/", process, b"/status"].concat();
            read_file(OsStr::from_bytes(&path).as_ref())
        };
        status_of(b"thread-self").map_or(Self::Own, |own| Self::from_status(&own, status_of))
    }

    fn from_status(own: &[u8], status_of: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> Self {
        // A kernel without seccomp has no such field.
        if field(own, b"Seccomp:").is_none_or(|mode| mode == b"0") {
            return Self::None;
        }
        // Before Linux 5.9 the filters are not counted, so an inherited one cannot be told from the process's own.
        let Some(filters) = field(own, b"Seccomp_filters:") else { return Self::Own };
        let is_inherited = match field(own, b"PPid:") {
            // The parent is outside our container, whose runtime installs one filter.
            Some(b"0") => filters == b"1",
            parent => parent
                .and_then(status_of)
                .is_some_and(|parent| field(&parent, b"Seccomp_filters:") == Some(filters)),
        };
        if is_inherited { Self::Inherited } else { Self::Own }
    }
}

/// Whether this is known to be the process's only thread.
pub(crate) fn is_only_thread() -> bool {
    read_file("/proc/self/status".as_ref()).is_some_and(|status| field(&status, b"Threads:") == Some(b"1"))
}

/// The rest of the line that starts with `name`. The file is read as bytes, since a thread's name need not be UTF-8.
fn field<'a>(status: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    for &line in &split(status, b'\n') {
        if let Some(value) = line.strip_prefix(name) {
            return Some(value.trim_ascii());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_is_inherited_only_if_the_parent_has_as_many() {
        let status = |parent, filters: u8| {
            format!("PPid:\t{parent}\nSeccomp:\t{}\nSeccomp_filters:\t{filters}\n", 2 * filters.min(1))
        };
        let filter = |own: String, parent: Option<String>| {
            Filter::from_status(own.as_bytes(), |_| parent.map(String::into_bytes))
        };
        assert_eq!(filter(status(7, 0), None), Filter::None);
        assert_eq!(filter("PPid:\t7\n".into(), None), Filter::None);
        assert_eq!(filter(status(7, 1), Some(status(1, 1))), Filter::Inherited);
        assert_eq!(filter(status(0, 1), None), Filter::Inherited);
        assert_eq!(filter(status(7, 1), Some(status(1, 0))), Filter::Own);
        assert_eq!(filter(status(7, 2), Some(status(1, 1))), Filter::Own);
        assert_eq!(filter(status(0, 2), None), Filter::Own);
        assert_eq!(filter(status(7, 1), None), Filter::Own);
        let uncounted = || String::from("PPid:\t7\nSeccomp:\t2\n");
        assert_eq!(filter(uncounted(), Some(uncounted())), Filter::Own);
    }
}
