//! The conformance suite, and what a platform with an operating system owes besides. Each platform crate's tests
//! include this file.

#![allow(dead_code, reason = "each platform uses a part")]

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use granule_core::platform::conformance::Suite;
use granule_core::platform::{Platform, ThreadUsage};
use granule_core::raw::HeapPool;
use granule_platform_std::Workers;

pub fn workers(platform: impl Platform + Send + 'static, threads: usize) -> Workers {
    let (workers, refusal) = Workers::start(HeapPool::new(platform, threads), |_| thread::Builder::new());
    assert!(refusal.is_none(), "{refusal:?}");
    workers
}

pub fn check_platform<P: Platform + Default + Send + 'static>() {
    let (workers, start) = (workers(P::default(), 3), Instant::now());
    let suite = Suite::new(workers.pool().into_pool());
    suite.run().unwrap();
    suite.clock_rate(|| start.elapsed()).unwrap();
    suite.panics().unwrap();
}

/// A thread's time is its own, and is no more than has passed.
pub fn check_thread_usage<P: ThreadUsage + Default>() {
    const BURN: Duration = Duration::from_millis(200);
    /// Windows charges whole timer periods.
    const STEP: Duration = Duration::from_millis(50);
    let total = || P::default().thread_usage().map(|usage| usage.user + usage.system).unwrap();
    let (start, before) = (Instant::now(), total());
    while total() < before + BURN {
        assert!(start.elapsed() < Duration::from_secs(60), "the thread's time stands still");
    }
    assert!(start.elapsed() > BURN - STEP);
    assert!(thread::spawn(total).join().unwrap() < BURN);
}

#[cfg(feature = "store")]
pub fn check_files(files: &dyn granule_platform_std::Files) {
    use std::fs::{File, TryLockError};
    use std::io::read_to_string;

    assert!(files.cache_dir().is_none_or(|folder| folder.is_absolute()));
    let installed = files.installed_cpus().unwrap();
    assert!(installed > 0 && files.cpu_limits().iter().all(|&(_, limit)| limit > 0));

    let folder = Scratch::new("host");
    let lock = folder.write("lock", "");
    let [first, second] = [(); 2].map(|()| File::options().read(true).write(true).open(&lock).unwrap());
    files.try_lock(&first).unwrap();
    assert!(matches!(files.try_lock(&second), Err(TryLockError::WouldBlock)));
    // Wine reports an error although it has unlocked the file.
    let _ = first.unlock();
    files.try_lock(&second).unwrap();

    // A reader keeps the file that it opened, whole, and holds up a writer no longer than it reads.
    let (new, target) = (folder.write("new", "new"), folder.write("target", "old"));
    files.sync(&File::options().write(true).open(&new).unwrap()).unwrap();
    let reader = File::open(&target).unwrap();
    let reader = thread::spawn(move || {
        thread::sleep(Duration::from_millis(20));
        read_to_string(reader).unwrap()
    });
    files.replace(&new, &target).unwrap();
    assert_eq!((reader.join().unwrap(), fs::read_to_string(&target).unwrap()), ("old".into(), "new".into()));
    assert!(!new.exists());
}

/// A folder that is removed afterwards.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new(name: &str) -> Self {
        let path = env::temp_dir().join(format!("granule-{name}-{}", process::id()));
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    pub fn write(&self, name: &str, contents: &str) -> PathBuf {
        fs::write(self.0.join(name), contents).unwrap();
        self.0.join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
