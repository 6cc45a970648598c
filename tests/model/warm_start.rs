//! Loop costs and kappas between runs.

#[path = "../../core/tests/policy/fake.rs"]
#[allow(dead_code, reason = "the scheduler's own tests use the rest")]
mod fake;

use std::time::Duration;
use std::{fs, thread};

use granule::model::{Format, Report, Store};
use granule::prelude::*;
use granule::raw::Saved;
use granule::{Site, ThreadPool};
use granule_core::raw::RawPool;
use granule_runtime::AsRawPool;

use self::fake::{Clock, Workers, with_pool};
use crate::support::*;

#[test]
fn a_warm_first_call_decides_as_a_hundredth_would() {
    // A tiny loop, a large one, and two with so few items that a cold pool shares them unseen.
    for (len, nanos) in [(100, 2), (10_000, 1_000), (2, 10), (2, 1_000_000)] {
        let call = |pool: &RawPool<'_>| fake::run(pool, len, &|_| nanos).inline;
        let (mut first, mut hundredth, mut report) = (0, 0, String::new());
        with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
            first = call(pool);
            hundredth = (1..100).map(|_| call(pool)).fold(0, |_, latest| latest);
            report = Report::new("program").pool(pool.into_pool()).to_string();
        });
        let file = Saved::parse(report.as_bytes()).unwrap();
        let priors: Vec<_> = file.loops.iter().map(|saved| saved.prior).collect();
        with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
            pool.set_kappa(file.kappa);
            // On a thread that has not installed the pool without its priors.
            let warm = thread::scope(|scope| {
                scope.spawn(|| call(&pool.with_priors(&priors, granule_core::raw::digest))).join().unwrap()
            });
            assert_eq!(warm, hundredth, "items run inline, of {len}");
        });
        assert!(len != 10_000 || first != hundredth, "a cold call should have had to measure");
    }
}

#[test]
fn a_pool_saves_its_loops_and_the_next_starts_from_them() {
    static NAMED: Site = Site::new("named");
    let run = |pool: &ThreadPool| {
        pool.install(|| {
            (0..64).into_par_iter().sum::<u32>() + (0..64).into_par_iter().with_site(&NAMED).sum::<u32>()
        });
        pool.learned().iter().map(|entry| entry.cost(64)).collect::<Vec<_>>()
    };
    let (dir, minute) = (tempfile::tempdir().unwrap(), Duration::from_secs(60));
    assert!(run(&pool(dir.path())).iter().all(|&cost| cost < minute));
    // An estimate falls gradually, so one that was loaded still shows after a call.
    let store = Store::new(dir.path());
    let [symbol] = &store.symbols().unwrap()[..] else { panic!("one file of loops") };
    let mut file: Saved = granule::raw::folder(&store).load(symbol).unwrap().unwrap();
    file.loops.iter_mut().for_each(|saved| saved.prior.work = 3_600_000_000_000);
    granule::raw::folder(&store).lock().unwrap().write(&file).unwrap();
    let costs = run(&pool(dir.path()));
    assert!(costs.len() == 2 && costs.iter().all(|&cost| cost > minute), "{costs:?}");
    let text = fs::read_to_string(granule::raw::folder(&store).file_of(symbol)).unwrap();
    assert!(text.contains("\"name\": \"named\"") && text.contains("warm_start.rs\", \"line\": "), "{text}");
}

#[test]
fn saving_loops_keeps_a_model_that_shares_their_file() {
    let dir = tempfile::tempdir().unwrap();
    let run = |len: u32| pool(dir.path()).install(|| (0..len).into_par_iter().sum::<u32>());
    run(64);
    let store = Store::new(dir.path());
    let (folder, symbol) = (granule::raw::folder(&store), store.symbols().unwrap().remove(0));
    let mut file: Saved = folder.load(&symbol).unwrap().unwrap();
    file.model = Saved::read(&data("v1/everything.json")).unwrap().model;
    folder.lock().unwrap().write(&file).unwrap();
    run(4096);
    let after: Saved = folder.load(&symbol).unwrap().unwrap();
    assert_eq!(after.loops.len(), file.loops.len() + 1);
    let [before, after] = [file, after].map(|file| text_of(&file.model.unwrap(), Format::Granule));
    assert_eq!(after, before);
}

#[test]
fn calibration_reports_progress_and_is_saved_for_every_program() {
    let (dir, mut progress) = (tempfile::tempdir().unwrap(), Vec::new());
    let first = pool(dir.path());
    let task = first.calibrate(|done| progress.push(done)).awake();
    assert!(progress.is_sorted() && progress.len() > 1 && progress.last() == Some(&1.0));
    assert!((Duration::from_micros(1)..=Duration::from_micros(100)).contains(&task));
    let kappa = first.pool().kappa();
    drop(first);
    assert_eq!(Store::new(dir.path()).symbols().unwrap(), ["granule.kappa"]);
    assert!(kappa.awake > 0 && pool(dir.path()).pool().kappa() == kappa);
}
