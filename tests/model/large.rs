//! Saving to large files, and behind other processes that do.

use std::fmt::Write;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use granule::ThreadPool;
use granule::model::{self, Kind, MAX_FILE_BYTES, MAX_ROWS, Store, Work};
use granule::raw::folder;

use crate::processes::assert_warns_once;
use crate::support::*;

/// Saves a model with a calibrated row for each size from 1 to `rows`, each of them followed by `padding` in the text, and a
/// second series of one row. Returns the file's length.
fn write_rows(dir: &Path, rows: usize, padding: &str) -> u64 {
    let row = |size, padding| {
        format!(r#"{{"size": {size}, "samples": 10, "mean": 1.0, "variance": 0.0{padding}}}"#)
    };
    let mut text = String::from(
        r#"{"format": "granule-model", "version": 1, "symbol": "op",
            "model": {"kind": "history", "min_samples": 10, "series": [{"arch": "cpu0", "implementation": 0, "rows": ["#,
    );
    (1..=rows).for_each(|size| write!(text, "{},", row(size, padding)).unwrap());
    text.pop();
    write!(text, r#"]}}, {{"arch": "cpu0", "implementation": 1, "rows": [{}]}}]}}}}"#, row(1, "")).unwrap();
    fs::create_dir_all(Store::new(dir).path()).unwrap();
    fs::write(file_of(dir, "op"), &text).unwrap();
    text.len() as u64
}

#[test]
#[ignore = "takes half a minute"]
fn processes_that_end_together_on_a_large_model_lose_no_sample() {
    if is_child() {
        record(ThreadPool::global(), "op", 1, 1.0);
        eprintln!("loaded");
        return drop(io::read_to_string(io::stdin()));
    }
    let dir = tempfile::tempdir().unwrap();
    write_rows(dir.path(), 100_000, "");
    let start = |_| child(dir.path()).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut children: Vec<_> = (0..48).map(start).collect();
    let mut errors: Vec<_> =
        children.iter_mut().map(|it| BufReader::new(it.stderr.take().unwrap()).lines()).collect();
    errors.iter_mut().for_each(|lines| assert_eq!(lines.next().unwrap().unwrap(), "loaded"));
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children.into_iter().for_each(|child| assert!(child.wait_with_output().unwrap().status.success()));
    assert_eq!(errors.into_iter().flatten().map(Result::unwrap).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(samples(dir.path(), "op"), 10 + 48);
}

#[test]
#[ignore = "holds locks for 14 s"]
fn a_save_waits_for_a_queue_that_moves_or_a_large_file_but_not_for_a_stopped_holder() {
    let is_saved = |name: &str, len: u64, is_rewritten: bool| {
        let dir = tempfile::tempdir().unwrap();
        let (store, pool) = (Store::new(dir.path()), pool(dir.path()));
        record(&pool, "op", 1, 1.0);
        let lock = folder(&store).lock().unwrap();
        let outcome = thread::scope(|scope| {
            let saver = scope.spawn(|| pool.save());
            for second in 0.. {
                if second == 0 || is_rewritten {
                    let (path, is_log) = (store.path().join(name), name.ends_with("tsv"));
                    let written = if is_log { path.clone() } else { path.with_extension("tmp") };
                    fs::File::create(&written)
                        .unwrap()
                        .set_len(if is_log { len + second } else { len })
                        .unwrap();
                    fs::rename(written, path).unwrap();
                }
                // A saver that should give up is left to, however late it is scheduled.
                if saver.is_finished() || second == if name.ends_with("tsv") { 60 } else { 14 } {
                    break;
                }
                thread::sleep(Duration::from_secs(1));
            }
            drop(lock);
            saver.join().unwrap()
        });
        drop(pool);
        assert_eq!(samples(dir.path(), "op"), 1);
        outcome.map_err(|error| error.io_error().unwrap().kind())
    };
    let cases =
        [("other.json", 0, true), ("other.json", 60 << 20, false), ("other.samples.tsv", 60 << 20, true)];
    let outcomes = thread::scope(|scope| {
        let savers =
            cases.map(|(name, len, is_rewritten)| scope.spawn(move || is_saved(name, len, is_rewritten)));
        savers.map(|saver| saver.join().unwrap())
    });
    assert_eq!(outcomes, [Ok(()), Ok(()), Err(io::ErrorKind::TimedOut)]);
}

/// The most memory that this process has had, in kB.
#[cfg(target_os = "linux")]
fn peak_memory() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "takes half a minute"]
fn a_file_at_the_limit_of_rows_is_saved_in_little_memory_and_its_oldest_rows_make_room() {
    const NEW: u64 = 1 << 40;
    if is_child() {
        let op = model::shared("op", Kind::History);
        let to_load = peak_memory();
        [1, NEW, NEW + 1].into_iter().for_each(|size| op.record(CPU, 0, &Work::sized(size), 1.0).unwrap());
        model::save().unwrap();
        return assert!(peak_memory() < to_load + to_load / 4, "{} kB after {to_load}", peak_memory());
    }
    let dir = tempfile::tempdir().unwrap();
    write_rows(dir.path(), MAX_ROWS - 1, "");
    assert_warns_once(&mut child(dir.path()), "the rows that ran longest ago make room");
    let mut model = saved(dir.path(), "op");
    assert_eq!(
        model.series().iter().map(|series| series.rows().len()).collect::<Vec<_>>(),
        [MAX_ROWS - 1, 1]
    );
    let rows = model.series()[0].rows();
    assert_eq!(
        [0, MAX_ROWS - 4, MAX_ROWS - 3, MAX_ROWS - 2].map(|at| rows[at].work().size()),
        [4, 1, NEW, NEW + 1]
    );
    assert_eq!(predict(&mut model, 1).samples(), 11);
}

#[test]
#[ignore = "writes 256 MiB twice"]
fn a_file_at_the_limit_of_bytes_takes_new_rows_too() {
    let (dir, rows) = (tempfile::tempdir().unwrap(), 256);
    let unpadded = write_rows(dir.path(), rows, "");
    write_rows(dir.path(), rows, &" ".repeat((MAX_FILE_BYTES - unpadded) as usize / rows));
    let pool = pool(dir.path());
    pool.model("op", Kind::History).record(CPU, 0, &Work::sized(1_000), 1.0).unwrap();
    pool.save().unwrap();
    let sizes: Vec<_> =
        saved(dir.path(), "op").series()[0].rows().iter().map(|row| row.work().size()).collect();
    assert_eq!(sizes, (2..=256).chain([1_000]).collect::<Vec<_>>());
}
