//! The system calls, as sysctlbyname(3), `mach/thread_info.h` and `pthread/qos.h` describe them.

use std::ffi::{CString, c_int};
use std::time::Duration;
use std::{mem, ptr};

use granule_scheduler::platform::Usage;

/// The part of `buffer` that the value fills; `None` if there is no such name, or the value does not fit.
pub(crate) fn sysctl<'a>(name: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let (name, mut len) = (CString::new(name).ok()?, buffer.len());
    // SAFETY: the name ends in NUL, the buffer is writable for `len` bytes, and no new value is given.
    let status = unsafe {
        libc::sysctlbyname(name.as_ptr(), buffer.as_mut_ptr().cast(), &mut len, ptr::null_mut(), 0)
    };
    buffer.get(..len).filter(|_| status == 0)
}

pub(crate) fn sysctl_count(name: &str) -> Option<usize> {
    c_int::from_ne_bytes(sysctl(name, &mut [0; size_of::<c_int>()])?.try_into().ok()?).try_into().ok()
}

pub(crate) fn thread_times() -> Option<Usage> {
    let mut words = libc::THREAD_BASIC_INFO_COUNT;
    // SAFETY: the struct holds only integers, and is writable for that many words. The port is the one that the
    // thread library keeps; `mach_thread_self` would add a reference to it on every call.
    let info = unsafe {
        let (mut info, port): (libc::thread_basic_info, _) =
            (mem::zeroed(), libc::pthread_mach_thread_np(libc::pthread_self()));
        let flavor = libc::THREAD_BASIC_INFO.cast_unsigned();
        (libc::thread_info(port, flavor, (&raw mut info).cast(), &mut words) == libc::KERN_SUCCESS)
            .then_some(info)
    }?;
    let duration = |time: libc::time_value_t| {
        let micros = i64::from(time.seconds) * 1_000_000 + i64::from(time.microseconds);
        micros.try_into().ok().map(Duration::from_micros)
    };
    Some(Usage::new(duration(info.user_time)?, duration(info.system_time)?))
}

#[cfg(feature = "store")]
pub(crate) fn file_size_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the struct is writable.
    (unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) } == 0).then_some(limit.rlim_cur)
}

/// `File::sync_all` is `F_FULLFSYNC` here, which waits for the drive to empty its whole cache. A rename needs only
/// to come after the contents, and fcntl(2) gives `F_BARRIERFSYNC` for that. HFS and APFS have it; other file
/// systems, such as SMB, get a plain `fsync`.
#[cfg(feature = "store")]
pub(crate) fn sync_with_barrier(file: &std::fs::File) -> std::io::Result<()> {
    use std::io::{Error, ErrorKind};
    use std::os::fd::AsRawFd;

    let outcome = |call: &dyn Fn() -> c_int| {
        while call() == -1 {
            let error = Error::last_os_error();
            match error.raw_os_error() {
                Some(libc::EINTR) => {}
                Some(libc::ENOTSUP | libc::EOPNOTSUPP | libc::ENOTTY | libc::EINVAL) => {
                    return Err(ErrorKind::Unsupported.into());
                }
                _ => return Err(error),
            }
        }
        Ok(())
    };
    // SAFETY: the command takes only the descriptor, which `file` keeps open.
    match outcome(&|| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_BARRIERFSYNC) }) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            // SAFETY: `fsync` takes only the descriptor, which `file` keeps open.
            outcome(&|| unsafe { libc::fsync(file.as_raw_fd()) })
        }
        synced => synced,
    }
}

/// Gives the calling thread the class "user-initiated". If the system refuses, the thread keeps its class.
pub(crate) fn become_user_initiated() {
    // SAFETY: it takes only values, and 0 is a valid priority within the class.
    unsafe { libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_USER_INITIATED, 0) };
}
