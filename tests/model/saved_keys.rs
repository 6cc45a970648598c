//! The loop costs that the release e8e3855 saved are found and used. `data/e8e3855` says how they were made.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{env, fs};

use granule::model::embedded::Table;
use granule::model::{Calibration, HeapModel, Kind, Report, Store};
use granule::raw::{ParsedModel, Saved, embedded_loops, folder};
use granule::{ThreadPool, ThreadPoolBuilder};
use granule_core::raw::{LoopKey, LoopPrior};
use granule_runtime::AsRawPool;
use serde_json::{Value, json};

use crate::program::{FORMS, THREADS};
use crate::support::*;

include!("data/e8e3855/table.rs");

/// An estimate falls gradually, so a loop that starts from this cost still seems slow after a few calls.
const YEAR_NS: u64 = 365 * 86_400 * 1_000_000_000;

/// A key's digest and the logarithm of a length.
type Entry = (u64, u8);

fn saved_json() -> Value {
    serde_json::from_slice(&fs::read(data("e8e3855/granule.loops.model.json")).unwrap()).unwrap()
}

fn parse_json(file: &Value) -> Saved {
    Saved::parse(file.to_string().as_bytes()).unwrap()
}

fn entries(file: &Saved) -> BTreeSet<Entry> {
    file.loops.iter().map(|saved| (saved.prior.digest, saved.prior.log2_len)).collect()
}

/// Puts the saved loops where this program's pools look for them, with a cost that cannot be measured here.
fn fill_store(dir: &std::path::Path) -> String {
    let symbol = format!("granule.loops.{}", env::current_exe().unwrap().file_stem().unwrap().display());
    let (mut file, store) = (saved_json(), Store::new(dir));
    file["symbol"] = json!(symbol);
    file["loops"].as_array_mut().unwrap().iter_mut().for_each(|entry| entry["work_ns"] = json!(YEAR_NS));
    fs::create_dir_all(store.path()).unwrap();
    fs::write(store.path().join(format!("{symbol}.json")), file.to_string()).unwrap();
    symbol
}

/// Runs the program, and returns the loops that started from a saved cost. Each form has a new pool, as a full
/// table of costs would forget some.
fn warm_entries(new_pool: impl Fn() -> ThreadPool) -> BTreeSet<Entry> {
    let mut warm = BTreeSet::new();
    for form in FORMS {
        let pool = new_pool();
        pool.install(form);
        let slow = pool.learned().into_iter().filter(|entry| {
            // A 32-bit pool cuts the saved cost down to four seconds.
            entry.cost(*entry.lengths().start()) > Duration::from_secs(if usize::BITS < 64 { 1 } else { 600 })
        });
        warm.extend(
            slow.map(|entry| LoopPrior::of(&entry, granule_core::raw::digest))
                .map(|prior| (prior.digest, prior.log2_len)),
        );
    }
    warm
}

#[test]
fn every_saved_loop_is_used() {
    let dir = tempfile::tempdir().unwrap();
    fill_store(dir.path());
    let frozen = || builder(dir.path()).num_threads(THREADS).calibration(Calibration::Frozen);
    let (warm, file) = (warm_entries(|| frozen().build().unwrap()), parse_json(&saved_json()));
    let unused =
        file.loops.iter().filter(|saved| !warm.contains(&(saved.prior.digest, saved.prior.log2_len)));
    assert_eq!(unused.map(|saved| saved.key()).collect::<Vec<_>>(), []);
    // Only the two loops of `alike` have come to share a key.
    assert_eq!(warm.len(), saved_json()["loops"].as_array().unwrap().len() - 1);
}

#[test]
fn saving_again_replaces_each_entry() {
    let dir = tempfile::tempdir().unwrap();
    let symbol = fill_store(dir.path());
    FORMS
        .into_iter()
        .for_each(|form| builder(dir.path()).num_threads(THREADS).build().unwrap().install(form));
    let store = Store::new(dir.path());
    let text = fs::read_to_string(store.path().join(format!("{symbol}.json"))).unwrap();
    let (before, after) =
        (entries(&parse_json(&saved_json())), folder(&store).load::<ParsedModel>(&symbol).unwrap().unwrap());
    let added =
        after.loops.iter().filter(|saved| !before.contains(&(saved.prior.digest, saved.prior.log2_len)));
    assert_eq!(added.map(|saved| (saved.key(), saved.prior.log2_len)).collect::<Vec<_>>(), []);
    assert_eq!(text.matches("log2_len").count(), before.len());
    assert!(!text.contains("granule_core") && !text.contains("closure"), "{text}");
}

#[test]
fn of_two_entries_with_one_key_the_more_expensive_is_kept() {
    for costs in [[5, 9], [9, 5]] {
        let mut file = saved_json();
        let loops = file["loops"].as_array_mut().unwrap();
        loops.retain(|entry| entry["body"].as_str().is_some_and(|body| body.contains("::alike::")));
        loops.iter_mut().zip(costs).for_each(|(entry, cost)| entry["work_ns"] = json!(cost));
        assert_eq!(parse_json(&file).loops.iter().map(|saved| saved.prior.work).collect::<Vec<_>>(), [9]);
    }
}

#[test]
fn a_report_of_a_pool_has_the_keys_that_a_store_has() {
    let pool = ThreadPoolBuilder::new().num_threads(THREADS).model_store(false).build().unwrap();
    pool.install(FORMS[6]);
    let report = Report::new("firmware").pool(pool.pool().into_pool()).to_string();
    let reported = entries(&Saved::parse(report.as_bytes()).unwrap());
    assert!(reported.len() > 10 && reported.is_subset(&entries(&parse_json(&saved_json()))));
    assert!(!report.contains("granule_core"), "{report}");
}

#[test]
fn entries_for_granules_own_copies_get_their_sites() {
    let saved = saved_json();
    let is_copy = |entry: &&Value| entry["body"].as_str().is_some_and(|body| body.contains("Tiles"));
    let copy = saved["loops"].as_array().unwrap().iter().find(is_copy).unwrap();
    for (path, line, column, name) in [
        ("capi/src/tensor.rs", 106, 16, Some("copying a tensor for C")),
        ("granule-devices-0.1.0/src/acquire.rs", 87, 32, Some("copying registered data")),
        (r"devices\src\transfer\mod.rs", 118, 23, Some("packing for a device")),
        ("devices/src/transfer/mod.rs", 149, 29, Some("unpacking from a device")),
        ("src/domain/relocate.rs", 37, 64, Some("copying a rank's own cells")),
        ("src/transfer/outgoing.rs", 79, 14, Some("packing a message")),
        ("src/transfer/incoming.rs", 130, 42, Some("unpacking a message")),
        ("src/transfer/exchange.rs", 151, 26, Some("packing a halo")),
        ("src/main.rs", 106, 16, None),
    ] {
        let (mut file, mut entry) = (saved.clone(), copy.clone());
        (entry["file"], entry["line"], entry["column"]) = (json!(path), json!(line), json!(column));
        file["loops"] = json!([entry]);
        let name = name.map(|name| format!("granule: {name}"));
        let unnamed = LoopKey::Source { file: path, line, column, body: "" };
        assert_eq!(parse_json(&file).loops[0].key(), name.as_deref().map_or(unnamed, LoopKey::Name));
    }
}

#[test]
fn a_table_keeps_its_named_sites_models_and_kappas() {
    let with_table =
        |table| ThreadPoolBuilder::new().num_threads(THREADS).model_store(false).embedded_models(table);
    let loops: Vec<_> =
        embedded_loops(&MODELS).iter().map(|&prior| LoopPrior { work: YEAR_NS, ..prior }).collect();
    let slow = Table::new(&[], loops.leak(), Default::default());
    let mut named = parse_json(&saved_json());
    named.loops.retain(|saved| matches!(saved.key(), LoopKey::Name(_)));
    assert_eq!((named.loops.len(), warm_entries(|| with_table(slow).build().unwrap())), (3, entries(&named)));

    let mut model = HeapModel::new(Kind::History);
    assert_eq!((MODELS.load("task", &mut model), micros(&mut model, 1)), (Ok(true), 5.0));
    assert_eq!(with_table(MODELS).build().unwrap().pool().kappa().awake, 1_400);
}
