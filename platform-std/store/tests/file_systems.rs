//! The store on file systems that lack a service. A `Files` that refuses the service stands in for each.

#![cfg(unix)]

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, io, process, thread};

use granule_core::model::{Arch, HeapModel, Kind, Work};
use granule_store::FileError;
use granule_store::raw::{Files, Folder, ParsedModel, Saved};

struct NoLocks<const CODE: i32>;

impl<const CODE: i32> Files for NoLocks<CODE> {
    fn try_lock(&self, _: &File) -> Result<(), TryLockError> {
        Err(TryLockError::Error(io::Error::from_raw_os_error(CODE)))
    }
}

struct SyncFails<const CODE: i32>;

impl<const CODE: i32> Files for SyncFails<CODE> {
    fn sync(&self, _: &File) -> io::Result<()> {
        Err(io::Error::from_raw_os_error(CODE))
    }
}

/// The current test's store, which is removed afterwards.
struct Store(Folder);

impl Store {
    fn new(files: impl Files + 'static) -> Self {
        let name = format!("granule-{}-{}", thread::current().name().unwrap(), process::id());
        Self(Folder::new(&env::temp_dir(), &name, Arc::new(files)))
    }

    fn add_sample(&self) -> Result<(), FileError> {
        let locked = self.0.lock()?;
        let saved =
            locked.load::<ParsedModel>("op", |error, _| panic!("{error}"))?.and_then(|file| file.model);
        let mut model = saved.unwrap_or_else(|| HeapModel::new(Kind::History));
        model.record(Arch::CPU, 0, &Work::sized(1), 1.0).unwrap();
        locked.write(&Saved { symbol: "op".into(), model: Some(model), ..Saved::default() })
    }

    fn samples(&self) -> u64 {
        self.0.load::<ParsedModel>("op").unwrap().unwrap().model.unwrap().series()[0].rows()[0].samples()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.0.path());
    }
}

#[test]
fn without_locks_saves_at_once_lose_no_sample_whatever_the_code() {
    fn check(files: impl Files + 'static) {
        let store = Store::new(files);
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..10).for_each(|_| store.add_sample().unwrap()));
            }
        });
        assert_eq!(store.samples(), 40);
        assert_eq!(store.names(), [".lock", "op.json"]);
    }
    // On Linux: `ENOSYS`, `ENOLCK`, `EINVAL`, and the kernel's own `ENOTSUPP`.
    check(NoLocks::<38>);
    check(NoLocks::<37>);
    check(NoLocks::<22>);
    check(NoLocks::<524>);
}

#[test]
fn without_locks_a_stopped_writer_loses_its_turn_but_not_its_temporary_file() {
    let store = Store::new(NoLocks::<524>);
    store.add_sample().unwrap();
    let an_hour_ago = SystemTime::now() - Duration::from_secs(3600);
    File::create(store.path(".lock.held")).unwrap().set_modified(an_hour_ago).unwrap();
    fs::write(store.path("op.json.tmp"), "half").unwrap();
    store.add_sample().unwrap();
    assert_eq!(store.samples(), 2);
    assert_eq!(store.names(), [".lock", "op.json", "op.json.tmp"]);
}

#[test]
fn a_save_needs_no_sync_but_fails_if_the_sync_lost_data() {
    const EIO: i32 = 5;
    const EINVAL: i32 = 22;
    let (unsynced, failing) = (Store::new(SyncFails::<EINVAL>), Store::new(SyncFails::<EIO>));
    unsynced.add_sample().unwrap();
    assert_eq!(failing.add_sample().unwrap_err().io_error().unwrap().raw_os_error(), Some(EIO));
    assert_eq!(unsynced.samples(), 1);
    assert_eq!(unsynced.names(), [".lock", "op.json"]);
}
