//! The platform against the running system.

#![cfg(target_os = "macos")]

#[path = "../../platform-std/tests/hosted/mod.rs"]
mod hosted;

use std::ptr;

use granule_core::platform::{CpuCount, ThreadUsage};
use granule_core::platform::{ThreadRequest, Threads};
use granule_platform_macos::{Cores, MacosPlatform};

#[test]
fn conforms() {
    hosted::check_platform::<MacosPlatform>();
    hosted::check_thread_usage::<MacosPlatform>();
}

#[test]
fn the_cores_are_those_that_std_counts() {
    let cores = Cores::of_this_machine().unwrap();
    assert_eq!(cores.logical(), std::thread::available_parallelism().unwrap());
    assert_eq!(MacosPlatform::default().cpu_count(), cores.logical());
    assert!(cores.performance() > 0);
}

#[test]
fn a_worker_is_user_initiated() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let main = move || {
        let mut class = libc::qos_class_t::QOS_CLASS_UNSPECIFIED;
        // SAFETY: the class is writable, and the priority is optional.
        let status =
            unsafe { libc::pthread_get_qos_class_np(libc::pthread_self(), &mut class, ptr::null_mut()) };
        sender.send((status, class)).unwrap();
    };
    MacosPlatform::default().spawn(&ThreadRequest::new(1, std::num::NonZeroUsize::MIN), main).unwrap();
    let (status, class) = receiver.recv().unwrap();
    assert_eq!(status, 0);
    assert!(matches!(class, libc::qos_class_t::QOS_CLASS_USER_INITIATED));
}

#[test]
fn reading_thread_times_leaks_no_port_right() {
    unsafe extern "C" {
        safe static mach_task_self_: u32;
        fn mach_port_get_refs(task: u32, name: u32, right: u32, references: &mut u32) -> libc::kern_return_t;
    }
    const SEND_RIGHT: u32 = 0;
    let references = || {
        let mut references = 0;
        // SAFETY: both ports are this process's own.
        let status = unsafe {
            let thread = libc::pthread_mach_thread_np(libc::pthread_self());
            mach_port_get_refs(mach_task_self_, thread, SEND_RIGHT, &mut references)
        };
        assert_eq!(status, libc::KERN_SUCCESS);
        references
    };
    let before = references();
    assert!((0..100).all(|_| MacosPlatform::default().thread_usage().is_some()));
    assert_eq!(references(), before);
}

#[cfg(feature = "store")]
#[test]
fn the_store_is_in_the_users_caches() {
    use granule_platform_std::Files;

    hosted::check_files(&MacosPlatform::default());
    assert!(MacosPlatform::default().cache_dir().unwrap().ends_with("Library/Caches"));
    assert!(MacosPlatform::default().processor().is_some_and(|name| !name.is_empty()));
}
