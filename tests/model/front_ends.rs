//! Saved costs under the stand-in for `rayon-core`, which is the other front end of the global pool.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use granule::model::{self, Store};
use granule::prelude::*;
use granule::raw::{KAPPA_SYMBOL, KappaPrior, Saved, folder};
use granule::{ThreadPool, ThreadPoolBuilder};
use granule_runtime::{AsRawPool, global};

use crate::processes::{assert_warns_once, warnings};
use crate::support::*;

fn start_in_other() {
    stand_in::current_num_threads();
}

fn join_in_other() {
    stand_in::join(|| (), || ());
}

fn loop_in_granule() {
    assert_eq!((0..64).into_par_iter().sum::<u32>(), 2016);
}

fn loops_file(dir: &Path) -> Saved {
    let store = Store::new(dir);
    let symbol = store.symbols().unwrap().into_iter().find(|symbol| symbol.starts_with("granule.loops"));
    folder(&store).load(&symbol.expect("a file of loops")).unwrap().unwrap()
}

#[test]
fn costs_are_loaded_and_saved_whichever_front_end_starts_the_pool() {
    const KAPPA: KappaPrior = KappaPrior { awake: 3_456, wake_latency: 45_678, wake_cost: 5_678 };
    let sites = |order: &str| 1 + usize::from(order.contains('g'));
    if is_child() {
        let order = env::var("ORDER").unwrap();
        let is_warm = env::var_os("WARM").is_some();
        match &*order {
            "o" | "og" => start_in_other(),
            "oo" => stand_in::ThreadPoolBuilder::new().build_global().unwrap(),
            _ => _ = ThreadPool::global(),
        }
        let pool = global::get().unwrap().pool();
        assert_eq!(pool.kappa() == KAPPA, is_warm);
        order.chars().for_each(|letter| if letter == 'o' { join_in_other() } else { loop_in_granule() });
        // An estimate falls gradually, so one that was loaded still shows after a call.
        let loaded = pool.learned().filter(|entry| entry.cost(64) > Duration::from_secs(60));
        return assert_eq!(loaded.count(), if is_warm { sites(&order) } else { 0 });
    }
    for order in ["o", "og", "oo", "go"] {
        let dir = tempfile::tempdir().unwrap();
        let mut command = child(dir.path());
        command.envs([("ORDER", order), ("GRANULE_NUM_THREADS", "2")]);
        assert!(warnings(&mut command).is_empty());
        let (store, mut file) = (Store::new(dir.path()), loops_file(dir.path()));
        assert_eq!(file.loops.len(), sites(order));
        file.loops.iter_mut().for_each(|saved| saved.prior.work = 3_600_000_000_000);
        for file in [file, Saved { symbol: KAPPA_SYMBOL.into(), kappa: KAPPA, ..Saved::default() }] {
            folder(&store).lock().unwrap().write(&file).unwrap();
        }
        assert!(warnings(command.env("WARM", "1")).is_empty());

        // The pool has one session, so a file that it can neither load nor save costs one warning.
        let path = folder(&store).file_of(&loops_file(dir.path()).symbol);
        fs::write(path, r#"{"format": "granule-model", "version": 99}"#).unwrap();
        fs::remove_file(folder(&store).file_of(KAPPA_SYMBOL)).unwrap();
        assert_warns_once(command.env_remove("WARM"), "newer release");
    }
}

#[test]
fn the_front_end_that_starts_the_pool_chooses_its_store() {
    if is_child() {
        let dir = env::var_os("BUILDERS_DIR").unwrap();
        let is_late = env::var_os("LATE").is_some();
        if is_late {
            start_in_other();
        }
        let builder = ThreadPoolBuilder::new().num_threads(2).model_dir(dir);
        assert_eq!(builder.build_global().is_err(), is_late);
        join_in_other();
        record(ThreadPool::global(), "op", 3, 1.0);
        model::save().unwrap();
        assert_eq!(loops_file(ThreadPool::global().store().unwrap().path().parent().unwrap()).loops.len(), 1);
        return loop_in_granule();
    }
    for is_late in [false, true] {
        let [variables, builders] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut command = child(variables.path());
        command.env("BUILDERS_DIR", builders.path()).env("GRANULE_NUM_THREADS", "2");
        assert!(warnings(command.envs(is_late.then_some(("LATE", "1")))).is_empty());
        let (used, unused) = if is_late { (variables, builders) } else { (builders, variables) };
        assert_eq!((loops_file(used.path()).loops.len(), samples(used.path(), "op")), (2, 3));
        assert!(files_in(unused.path(), "").is_empty());
    }
}

#[test]
fn a_pool_that_the_stand_in_builds_saves_its_costs() {
    if is_child() {
        return stand_in::ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(join_in_other);
    }
    let dir = tempfile::tempdir().unwrap();
    assert!(warnings(&mut child(dir.path())).is_empty());
    assert_eq!(loops_file(dir.path()).loops.len(), 1);
}
