//! The store, within one process.

use std::{fs, thread};

use granule::model::{Basis, Calibration, Format, Kind, Store, Work};
use granule::prelude::*;
use granule::raw::kind_name;

use crate::support::*;

#[test]
fn a_second_pool_starts_with_what_the_first_learned() {
    let dir = tempfile::tempdir().unwrap();
    record(&pool(dir.path()), "op", 10, 7.0);
    let second = pool(dir.path());
    assert_eq!(second.model("op", Kind::Power).predict(CPU, 0, &Work::sized(1)).micros(), Some(7.0));
    for expected in [11, 12] {
        record(&second, "op", 1, 7.0);
        second.save().unwrap();
        second.save().unwrap();
        assert_eq!(samples(dir.path(), "op"), expected);
    }
    drop(second);
    assert_eq!((samples(dir.path(), "op"), kind_name(saved(dir.path(), "op").kind())), (12, "power"));
    let store = Store::new(dir.path());
    assert_eq!(store.symbols().unwrap(), ["op"]);
    assert_eq!([store.remove("op").unwrap(), store.remove("op").unwrap()], [true, false]);
    assert!(store.load("op").unwrap().is_none());
}

#[test]
fn nothing_is_created_until_there_is_something_to_save() {
    let dir = tempfile::tempdir().unwrap();
    let _ = pool(&dir.path().join("store")).model("op", Kind::History).predict(CPU, 0, &Work::new());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn pools_that_overlap_pool_their_samples() {
    let dir = tempfile::tempdir().unwrap();
    record(&pool(dir.path()), "op", 10, 10.0);
    let pools = [(20, 10.5), (2, 11.0), (8, 9.5)].map(|(count, micros)| {
        let pool = pool(dir.path());
        record(&pool, "op", count, micros);
        pool
    });
    drop(pools);
    assert_eq!(samples(dir.path(), "op"), 40);
    assert_near(micros(&mut saved(dir.path(), "op"), 1), (100.0 + 210.0 + 22.0 + 76.0) / 40.0, 1e-12);
}

#[test]
fn threads_record_while_another_saves() {
    let dir = tempfile::tempdir().unwrap();
    let pool = pool(dir.path());
    thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(|| (0..50).for_each(|_| record(&pool, "op", 100, 1.0))));
        (0..10).for_each(|_| pool.save().unwrap());
    });
    drop(pool);
    assert_eq!(samples(dir.path(), "op"), 15_000);
}

#[test]
fn each_calibration_mode_loads_learns_and_saves_as_it_says() {
    use Calibration::*;
    for (mode, known_at_start, samples_after) in
        [(Learn, true, 15), (Frozen, true, 10), (AsNeeded, true, 10), (Reset, false, 5)]
    {
        let dir = tempfile::tempdir().unwrap();
        ["op", "unused"].into_iter().for_each(|symbol| record(&pool(dir.path()), symbol, 10, 7.0));
        let pool = builder(dir.path()).calibration(mode).build().unwrap();
        let basis = pool.model("op", Kind::History).predict(CPU, 0, &Work::sized(1)).basis();
        assert_eq!(basis == Basis::Measured, known_at_start, "{mode:?}");
        record(&pool, "op", 3, 7.0);
        pool.save().unwrap();
        record(&pool, "op", 2, 7.0);
        record(&pool, "new", 1, 7.0);
        pool.install(|| (0..1000).into_par_iter().sum::<u32>());
        drop(pool);
        assert_eq!(
            [samples(dir.path(), "op"), samples(dir.path(), "unused")],
            [samples_after, 10],
            "{mode:?}"
        );
        assert_eq!(Store::new(dir.path()).symbols().unwrap().len() == 2, mode == Frozen);
    }
}

#[test]
fn as_needed_starts_learning_at_the_first_unknown() {
    let dir = tempfile::tempdir().unwrap();
    record(&pool(dir.path()), "op", 10, 7.0);
    let pool = builder(dir.path()).calibration(Calibration::AsNeeded).build().unwrap();
    assert_eq!(pool.model("op", Kind::History).predict(CPU, 0, &Work::sized(2)).basis(), Basis::Unknown);
    record(&pool, "op", 3, 7.0);
    drop(pool);
    assert_eq!(samples(dir.path(), "op"), 13);
}

#[test]
fn fault_7_no_symbol_leaves_the_folder_or_meets_another() {
    let outer = tempfile::tempdir().unwrap();
    let (dir, long) = (outer.path().join("store"), "é".repeat(3000));
    let mut symbols = [
        "a/b", "a_b", "../x", "../../x", "/abs", "..", ".", "", ".lock", "a\\b", "c:x", "nul", "Op", "op",
        "op.", "a\0b", &long,
    ];
    let pool = pool(&dir);
    symbols.iter().zip(1..).for_each(|(symbol, count)| record(&pool, symbol, count, 1.0));
    pool.save().unwrap();
    symbols.iter().zip(1..).for_each(|(symbol, count)| assert_eq!(samples(&dir, symbol), count));
    let store = Store::new(&dir);
    symbols.sort_unstable();
    assert_eq!(store.symbols().unwrap(), symbols);
    assert_eq!(
        [outer.path(), &dir, store.path()].map(|folder| files_in(folder, "").len()),
        [1, 1, symbols.len() + 1]
    );
}

#[test]
fn samples_that_could_not_be_saved_wait_for_the_next_save() {
    let outer = tempfile::tempdir().unwrap();
    let dir = outer.path().join("store");
    let pool = pool(&dir);
    record(&pool, "op", 4, 1.0);
    fs::write(&dir, "in the way").unwrap();
    assert!(pool.save().unwrap_err().io_error().is_some());
    fs::remove_file(&dir).unwrap();
    record(&crate::support::pool(&dir), "op", 100, 1.0);
    record(&pool, "op", 3, 1.0);
    pool.save().unwrap();
    assert_eq!(samples(&dir, "op"), 107);
}

#[test]
fn the_log_has_every_sample_with_its_prediction() {
    let dir = tempfile::tempdir().unwrap();
    for count in [10, 3_000] {
        record(&builder(dir.path()).log_samples(true).build().unwrap(), "op", count, 2.5);
    }
    let log = fs::read_to_string(Store::new(dir.path()).path().join("op.samples.tsv")).unwrap();
    let lines: Vec<_> = log.lines().collect();
    assert_eq!(lines.len(), 3_011);
    assert!(lines[0].starts_with("arch\timplementation\t"));
    assert_eq!(
        lines[10..12],
        ["cpu0\t0\t2669802c\t1\t\t\t2.5\t\tunknown", "cpu0\t0\t2669802c\t1\t\t\t2.5\t2.5\tmeasured"]
    );
}

#[test]
fn pools_that_reset_together_keep_each_other_s_samples() {
    let dir = tempfile::tempdir().unwrap();
    record(&pool(dir.path()), "op", 100, 7.0);
    let pools = [(); 2].map(|()| builder(dir.path()).calibration(Calibration::Reset).build().unwrap());
    pools.iter().for_each(|pool| record(pool, "op", 3, 7.0));
    drop(pools);
    assert_eq!(samples(dir.path(), "op"), 6);
}

#[test]
fn a_cost_function_may_use_its_own_model_and_the_store() {
    static POOL: std::sync::OnceLock<granule::ThreadPool> = std::sync::OnceLock::new();
    fn cost(work: &Work) -> f64 {
        let pool = POOL.get().unwrap();
        pool.save().unwrap();
        let Some(less) = work.size().checked_sub(1) else { return 1.0 };
        2.0 * pool.model("op", Kind::History).predict(CPU, 0, &Work::sized(less)).micros().unwrap()
    }
    let (dir, work) = (tempfile::tempdir().unwrap(), Work::sized(3));
    let pool = POOL.get_or_init(|| builder(dir.path()).log_samples(true).build().unwrap());
    let op = pool.model("op", Kind::Common(cost));
    op.record(CPU, 0, &work, 1.0).unwrap();
    assert_eq!(op.predict(CPU, 0, &work).micros(), Some(8.0));
    assert_eq!((op.choose(CPU, 2, &work), op.fastest(CPU, 2, &work)), (0, Some(0)));
}

#[test]
#[cfg(unix)]
fn a_save_adds_to_a_file_however_it_was_written() {
    let edited = r#"{"model": {"series": [
        {"rows": [{"size": 1, "samples": 4, "mean": 1, "variance": 0}, {"size": 2,
            "samples": 10, "mean": 2e0, "variance": 0}], "name": "é", "implementation": 0, "arch": "cpu"},
        {"arch": "cpu0", "implementation": 0, "rows": [{"size": 1, "samples": 6, "mean": 1, "variance": 0}]}],
        "min_samples": 10, "kind": "power"}, "symbol": "op", "version": 1, "format": "granule-model"}"#;
    let utf16 = format!("\u{feff}{edited}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_mark = format!("\u{feff}{}", edited.replace('\n', "\r\n")).into();
    for text in [edited.into(), with_mark, utf16, text_of(&parse(edited), Format::Starpu45).into_bytes()] {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(Store::new(dir.path()).path()).unwrap();
        fs::write(file_of(dir.path(), "op"), text).unwrap();
        record(&pool(dir.path()), "op", 3, 1.0);
        let mut model = saved(dir.path(), "op");
        assert_eq!(
            [1, 2].map(|size| (predict(&mut model, size).samples(), micros(&mut model, size))),
            [(13, 1.0), (10, 2.0)]
        );
    }
}

#[test]
fn a_store_can_be_used_inside_catch_unwind() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path());
    assert!(std::panic::catch_unwind(|| store.path().starts_with(dir.path())).unwrap());
}

#[test]
fn process_exit_saves() {
    if is_child() {
        record(granule::ThreadPool::global(), "op", 4, 1.0);
        std::process::exit(3);
    }
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(child(dir.path()).output().unwrap().status.code(), Some(3));
    assert_eq!(samples(dir.path(), "op"), 4);
}

#[test]
fn a_lone_pool_saves_exactly_what_it_has_learned() {
    let (dir, random) = (tempfile::tempdir().unwrap(), &mut fastrand::Rng::with_seed(4));
    for _ in 0..20 {
        let pool = pool(dir.path());
        let op = pool.model("op", Kind::History);
        for _ in 0..100 {
            let work = Work::sized(random.u64(..4));
            let chosen = op.choose(CPU, 3, &work);
            op.record(CPU, chosen, &work, jitter(random, [1.0, 1.1, 30.0][chosen], 0.5)).unwrap();
        }
        drop(pool);
        assert_eq!(
            text_of(&saved(dir.path(), "op"), Format::Granule),
            text_of(&op.snapshot(), Format::Granule)
        );
    }
    assert!(text_of(&saved(dir.path(), "op"), Format::Granule).contains("\"retries\""));
}

#[test]
fn tasks_that_never_repeat_do_not_fill_the_file() {
    let dir = tempfile::tempdir().unwrap();
    record(&pool(dir.path()), "op", 10, 1.0);
    for run in 1..6 {
        let pool = pool(dir.path());
        let op = pool.model("op", Kind::History);
        (0..2_000).for_each(|task| op.record(CPU, 0, &Work::sized(10_000 * run + task), 1.0).unwrap());
    }
    let mut model = saved(dir.path(), "op");
    assert!(model.series()[0].rows().len() <= 4_097);
    assert_eq!([1, 10_000, 51_999].map(|size| predict(&mut model, size).samples()), [10, 0, 1]);
}
