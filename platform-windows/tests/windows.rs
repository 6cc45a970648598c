//! The platform against the running system.

#![cfg(windows)]

#[path = "../../platform-std/tests/hosted/mod.rs"]
mod hosted;

use granule_core::platform::CpuCount;
use granule_platform_windows::WindowsPlatform;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessAffinityMask, SetProcessAffinityMask,
};

#[test]
fn conforms() {
    hosted::check_platform::<WindowsPlatform>();
    hosted::check_thread_usage::<WindowsPlatform>();
}

#[test]
fn the_cpu_count_follows_affinity() {
    let (mut allowed, mut system) = (0, 0);
    // SAFETY: the masks are writable, and the pseudo handle needs no closing.
    assert_ne!(unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut allowed, &mut system) }, 0);
    let count_with = |mask| {
        // SAFETY: the mask is passed by value. Other tests only slow down meanwhile.
        assert_ne!(unsafe { SetProcessAffinityMask(GetCurrentProcess(), mask) }, 0);
        WindowsPlatform::default().cpu_count().get()
    };
    assert_eq!(count_with(1 << allowed.trailing_zeros()), 1);
    assert!(count_with(allowed) >= allowed.count_ones() as usize);
}

#[cfg(feature = "store")]
mod store {
    use std::fs::{self, File};
    use std::os::windows::fs::OpenOptionsExt;
    use std::time::Duration;
    use std::{env, thread};

    use granule_platform_std::Files;

    use super::{WindowsPlatform, hosted};

    #[test]
    fn conforms() {
        hosted::check_files(&WindowsPlatform::default());
        assert_eq!(WindowsPlatform::default().cache_dir(), env::var_os("LOCALAPPDATA").map(Into::into));
        assert!(WindowsPlatform::default().processor().is_some_and(|name| !name.is_empty()));
    }

    #[test]
    fn a_replacement_waits_for_a_scanner_but_not_for_ever() {
        const FILE_SHARE_READ: u32 = 1;
        let folder = hosted::Scratch::new("scanner");
        let (new, target) = (folder.write("new", "new"), folder.write("target", "old"));
        let scanner = File::options().read(true).share_mode(FILE_SHARE_READ).open(&target).unwrap();
        WindowsPlatform::default().replace(&new, &target).unwrap_err();
        assert_eq!(fs::read_to_string(&target).unwrap(), "old");

        thread::spawn(move || {
            thread::sleep(Duration::from_millis(20));
            drop(scanner);
        });
        WindowsPlatform::default().replace(&new, &target).unwrap();
        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
    }
}
