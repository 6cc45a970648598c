//! The store, across real processes. Each test runs itself again as the child.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, panic, thread};

use granule::model::{self, Kind, Store, Work};
use granule::{ThreadPool, ThreadPoolBuilder};

use crate::support::*;

/// Expects success, and gives the lines of standard error.
#[track_caller]
pub fn warnings(command: &mut Command) -> Vec<String> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap().lines().map(String::from).collect()
}

#[track_caller]
pub fn assert_warns_once(command: &mut Command, expected: &str) {
    let warnings = warnings(command);
    assert!(warnings.len() == 1 && warnings[0].contains(expected), "{warnings:?}");
}

#[test]
fn variables_choose_the_folder_machine_and_mode_and_exit_saves() {
    if is_child() {
        return record(ThreadPool::global(), "op", 4, 1.0);
    }
    let dir = tempfile::tempdir().unwrap();
    for (mode, expected) in
        [("", 4), ("learn", 8), ("1", 12), ("0", 12), (" Frozen", 12), ("2", 4), ("0", 8), ("reset", 4)]
    {
        assert!(warnings(child(dir.path()).env("GRANULE_CALIBRATE", mode)).is_empty());
        assert_eq!(samples(dir.path(), "op"), expected, "{mode:?}");
    }
    assert_warns_once(child(dir.path()).env("GRANULE_CALIBRATE", "yes"), "GRANULE_CALIBRATE=\"yes\"");
    warnings(child(dir.path()).env("HOSTNAME", "3f2a9c0d41be").env("GRANULE_LOG_SAMPLES", "1"));
    assert_eq!(samples(dir.path(), "op"), 12);
    assert!(Store::new(dir.path()).path().join("op.samples.tsv").exists());
    for name in ["node7", "../out"] {
        warnings(child(dir.path()).env("GRANULE_HOSTNAME", name));
    }
    assert!(dir.path().join("node7/op.json").exists());
    assert_eq!((files_in(dir.path(), "").len(), samples(dir.path(), "op")), (3, 12));
}

#[test]
fn no_file_is_touched_unless_asked_and_the_default_is_the_cache_folder() {
    if is_child() {
        let builder = ThreadPoolBuilder::new();
        let builder = if env::var_os("ASK").is_some() { builder.model_store(true) } else { builder };
        return record(&builder.build().unwrap(), "op", 1, 1.0);
    }
    let home = tempfile::tempdir().unwrap();
    let mut command = child(Path::new(""));
    command.env("HOME", home.path()).env("XDG_CACHE_HOME", "relative").current_dir(home.path());
    warnings(&mut command);
    assert!(files_in(home.path(), "").is_empty());
    warnings(command.env("ASK", "1"));
    let cache = [".cache", "Library/Caches"]
        .map(|cache| home.path().join(cache))
        .into_iter()
        .find(|cache| cache.exists());
    assert_eq!(samples(&cache.unwrap().join("granule"), "op"), 1);
}

#[test]
fn fault_3_processes_that_save_at_once_lose_no_sample_and_count_none_twice() {
    if is_child() {
        let own = Work::sized(std::process::id().into());
        for _ in 0..15 {
            record(ThreadPool::global(), "op", 7, 1.0);
            model::save().unwrap();
            model::shared("op", Kind::History).record(CPU, 1, &own, 1.0).unwrap();
        }
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let children: Vec<_> = (0..8).map(|_| child(dir.path()).spawn().unwrap()).collect();
    children.into_iter().for_each(|child| assert!(child.wait_with_output().unwrap().status.success()));
    assert_eq!(samples(dir.path(), "op"), 8 * 15 * 7);
    assert_eq!(
        saved(dir.path(), "op").series()[1].rows().iter().map(|row| row.samples()).collect::<Vec<_>>(),
        [15; 8]
    );
}

#[test]
fn fault_2_a_kill_or_a_reader_at_any_moment_finds_the_old_file_or_the_new() {
    const ROWS: u64 = 200;
    if is_child() {
        let op = model::shared("op", Kind::History);
        // Bounded, in case the parent dies first.
        for _ in 0..10_000 {
            (1..=ROWS).for_each(|size| op.record(CPU, 0, &Work::sized(size), 1.0).unwrap());
            model::save().unwrap();
            eprintln!("saved");
        }
    }
    let (dir, random, mut rounds) = (tempfile::tempdir().unwrap(), &mut fastrand::Rng::with_seed(2), 0);
    let whole_rounds = || {
        let counts: Vec<_> =
            saved(dir.path(), "op").series()[0].rows().iter().map(|row| row.samples()).collect();
        assert_eq!(counts, [counts[0]; ROWS as usize]);
        counts[0]
    };
    for _ in 0..30 {
        let mut running = child(dir.path()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(running.stderr.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "saved");
        (0..3).for_each(|_| _ = whole_rounds());
        thread::sleep(Duration::from_micros(random.u64(..10_000)));
        running.kill().unwrap();
        running.wait().unwrap();
        let (confirmed, before) = (1 + lines.count() as u64, rounds);
        rounds = whole_rounds();
        assert!((confirmed..=confirmed + 1).contains(&(rounds - before)));
    }
    record(&pool(dir.path()), "op", 1, 1.0);
    assert_eq!(
        files_in(Store::new(dir.path()).path(), "").len(),
        2,
        "the lock and the model, with no litter"
    );
}

#[test]
fn fault_1_a_damaged_file_is_set_aside_and_a_newer_one_left_alone_with_one_warning() {
    if is_child() {
        return record(ThreadPool::global(), "op", 4, 1.0);
    }
    let dir = tempfile::tempdir().unwrap();
    warnings(&mut child(dir.path()));
    let path = file_of(dir.path(), "op");
    let sound = fs::read_to_string(&path).unwrap();
    for (damaged, aside) in [(&sound[..sound.len() / 2], "json.damaged"), ("", "json.damaged2")] {
        fs::write(&path, damaged).unwrap();
        assert_warns_once(child(dir.path()).env("GRANULE_CALIBRATE", "frozen"), "going on without it");
        assert_warns_once(&mut child(dir.path()), "set aside as");
        assert_eq!(fs::read_to_string(path.with_extension(aside)).unwrap(), damaged);
        assert!(samples(dir.path(), "op") == 4 && warnings(&mut child(dir.path())).is_empty());
    }
    let newer = sound.replace("\"version\": 1", "\"version\": 99");
    fs::write(&path, &newer).unwrap();
    for mode in ["learn", "reset"] {
        assert_warns_once(child(dir.path()).env("GRANULE_CALIBRATE", mode), "newer release");
        assert_eq!(fs::read_to_string(&path).unwrap(), newer);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_only_or_full_disk_costs_one_warning_and_no_data() {
    if is_child() {
        if env::var_os("FULL").is_some() {
            let limit = libc::rlimit { rlim_cur: 50, rlim_max: 50 };
            // SAFETY: the struct is readable. Past the limit a write fails, or raises a signal.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
        } else {
            // SAFETY: it affects no memory. Permissions do not bind root; for anyone else this fails, harmlessly.
            unsafe { libc::setuid(65534) };
        }
        assert_eq!(model::shared("op", Kind::History).predict(CPU, 0, &Work::sized(1)).samples(), 10);
        return ["op", "other"].into_iter().for_each(|symbol| record(ThreadPool::global(), symbol, 4, 1.0));
    }
    let dir = tempfile::tempdir().unwrap();
    record(&pool(dir.path()), "op", 10, 1.0);
    let store = Store::new(dir.path());
    let allow = |path: &Path, mode| {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap()
    };
    assert_warns_once(
        child(dir.path()).env("FULL", "1").env("GRANULE_LOG_SAMPLES", "1"),
        "has not been saved",
    );
    [(dir.path(), 0o755), (&file_of(dir.path(), "op"), 0o444), (store.path(), 0o555)]
        .into_iter()
        .for_each(|(path, mode)| allow(path, mode));
    assert_warns_once(&mut child(dir.path()), "has not been saved");
    allow(store.path(), 0o755);
    assert_eq!((samples(dir.path(), "op"), files_in(store.path(), ".tmp").len()), (10, 0));
}

fn fork_and_exit(op: impl FnOnce()) {
    // SAFETY: the child uses only this thread's data and Granule, and `status` is writable.
    unsafe {
        let (pid, mut status) = (libc::fork(), -1);
        if pid == 0 {
            libc::alarm(100);
            op();
            std::process::exit(0);
        }
        assert_eq!((libc::waitpid(pid, &mut status, 0), status), (pid, 0));
    }
}

#[test]
fn a_forked_child_keeps_its_sibling_s_samples() {
    if is_child() {
        record(ThreadPool::global(), "op", 10, 10.0);
        for micros in [11.0, 9.0] {
            fork_and_exit(|| record(ThreadPool::global(), "op", 10, micros));
        }
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    assert!(warnings(&mut child(dir.path())).is_empty());
    assert_eq!(samples(dir.path(), "op"), 30);
    assert_near(micros(&mut saved(dir.path(), "op"), 1), 10.0, 1e-9);
}

#[test]
fn a_forked_child_finds_no_lock_held_by_a_thread_that_is_gone() {
    if is_child() {
        let (pool, stop) = (ThreadPool::global(), &AtomicBool::new(false));
        let busy = pool.model("op", Kind::History);
        return thread::scope(|threads| {
            let repeat = |op: &dyn Fn()| {
                while !stop.load(Ordering::Relaxed) {
                    op();
                }
            };
            threads.spawn(move || repeat(&|| busy.record(CPU, 1, &Work::sized(1), 1.0).unwrap()));
            threads.spawn(move || repeat(&|| drop(pool.model("other", Kind::History))));
            let forks = panic::catch_unwind(|| {
                (0..20).for_each(|_| fork_and_exit(|| record(ThreadPool::global(), "op", 1, 1.0)));
            });
            stop.store(true, Ordering::Relaxed);
            forks.unwrap();
        });
    }
    let dir = tempfile::tempdir().unwrap();
    assert!(warnings(&mut child(dir.path())).is_empty());
    assert_eq!(samples(dir.path(), "op"), 20);
}

#[test]
fn a_forked_child_saves_its_own_samples_and_not_its_parents() {
    if is_child() {
        record(ThreadPool::global(), "op", 100, 1.0);
        for own in [0, 5] {
            fork_and_exit(|| record(ThreadPool::global(), "op", own, 1.0));
        }
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    for expected in [105, 210] {
        assert!(warnings(&mut child(dir.path())).is_empty());
        assert_eq!(samples(dir.path(), "op"), expected);
    }
}
