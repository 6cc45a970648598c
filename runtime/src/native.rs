//! Picks the platform for a pool that is given none. This is the only place outside the platform crates that names an operating system.

core::cfg_select! {
    target_os = "linux" => {
        pub use granule_platform_linux::LinuxPlatform as Native;
    }
    target_os = "macos" => {
        pub use granule_platform_macos::MacosPlatform as Native;
    }
    windows => {
        pub use granule_platform_windows::WindowsPlatform as Native;
    }
    _ => {
        pub use granule_platform_std::StdPlatform as Native;
    }
}
