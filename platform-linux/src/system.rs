//! The system calls, as futex(2), getrusage(2), dladdr(3) and dlopen(3) describe them.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::time::Duration;

use granule_scheduler::platform::{Signal, Usage};

/// Parks if the signal's word is still 0. Interruptions and other errors count as early returns.
pub(crate) fn futex_wait(signal: &Signal, timeout: Option<Duration>) {
    // The system call's own `timespec` is two `long`s on most targets, whatever the C library's is.
    type Long = cfg_select! { target_arch = "x86_64" => i64, _ => libc::c_long };
    let timeout = timeout.map(|time| [time.as_secs().min(1 << 30) as Long, time.subsec_nanos() as Long]);
    let (operation, timeout) =
        (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, timeout.as_ref().map_or(ptr::null(), ptr::from_ref));
    // SAFETY: the word is aligned and borrowed, the timeout is null or borrowed, and the kernel only reads them.
    unsafe { libc::syscall(libc::SYS_futex, signal.as_ptr(), operation, 0_u32, timeout) };
}

pub(crate) fn futex_wake(signal: &Signal) {
    // SAFETY: the kernel uses the address only as a key.
    unsafe {
        libc::syscall(libc::SYS_futex, signal.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1_u32)
    };
}

pub(crate) fn thread_usage() -> Option<Usage> {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the struct is writable, and all its fields are integers, so zeros are valid too.
    let usage = unsafe {
        (libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) == 0).then(|| usage.assume_init())
    }?;
    let duration = |time: libc::timeval| {
        Some(
            Duration::from_secs(time.tv_sec.try_into().ok()?)
                + Duration::from_micros(time.tv_usec.try_into().ok()?),
        )
    };
    Some(Usage::new(duration(usage.ru_utime)?, duration(usage.ru_stime)?))
}

/// Marks the shared library that holds this code, if there is one, as never to be unloaded.
pub(crate) fn stay_loaded() {
    let object_at = |address: *const c_void| {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: the address is only looked up, and success fills the struct.
        unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
    };
    // SAFETY: it takes only a value.
    let program = object_at(unsafe { libc::getauxval(libc::AT_ENTRY) } as *const c_void);
    if let Some(own) = object_at(stay_loaded as *const c_void)
        && program.is_none_or(|program| program.dli_fbase != own.dli_fbase)
    {
        // SAFETY: the name is the loader's own, and nothing is loaded or run.
        unsafe { libc::dlopen(own.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
    }
}
