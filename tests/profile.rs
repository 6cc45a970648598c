//! The profile, as a value, as text and as a trace.

mod common;

use std::panic::Location;

use common::{Meeting, is_rerun, pool, rerun};
use granule::prelude::*;
use granule::profile::{Report, SiteReport};
use granule::{Schedule, Site};
use granule_core::raw::{Counts, Origin, with_context};
use serde_json::Value;

static TINY: Site = Site::new("tiny");
const AWKWARD_NAME: &str = "a \"b\" \\ \n\u{1b}[31m é";
static AWKWARD: Site = Site::new(AWKWARD_NAME);

fn tiny(len: u32) {
    (0..len).into_par_iter().with_site(&TINY).for_each(drop);
}

/// A loop of 30 items in which three threads take part.
fn shared() {
    let meeting = Meeting::default();
    (0..30)
        .into_par_iter()
        .with_site(&AWKWARD)
        .with_schedule(Schedule::Dynamic)
        .for_each(|_| meeting.wait_for(3));
}

fn site<'a>(report: &'a Report, name: &str) -> &'a SiteReport {
    report
        .sites
        .iter()
        .find(|site| site.name.contains(name))
        .unwrap_or_else(|| panic!("no {name} in\n{report}"))
}

#[test]
fn every_call_counts_while_it_is_on_and_none_while_it_is_off() {
    let pool = pool(2);
    let (profiler, calls) = (pool.profiler(), |count| (0..count).for_each(|_| pool.install(|| tiny(4))));
    calls(2_000);
    assert_eq!(profiler.report().sites, []);

    profiler.start();
    calls(300);
    pool.install(|| [0, 1].map(tiny));
    profiler.pause();
    calls(300);
    profiler.resume();
    calls(5);
    let report = profiler.report();
    assert_eq!((report.sites.len(), report.sites[0].runs(), report.sites[0].iterations), (1, 307, 1_221));

    profiler.reset();
    calls(1);
    assert_eq!(profiler.report().sites[0].runs(), 1);
}

#[test]
fn a_shared_loop_is_broken_down_by_worker() {
    let pool = pool(3);
    pool.profiler().start();
    let line = line!() + 1;
    pool.install(|| (0..2).for_each(|_| [shared].par_iter().for_each(|shared| shared())));
    let report = pool.profiler().report();

    let (outer, inner) = (site(&report, &format!("profile.rs:{line}:")), site(&report, AWKWARD_NAME));
    assert_eq!((outer.inline_runs, outer.parallel_runs, outer.iterations), (2, 0, 2));
    assert_eq!((inner.inline_runs, inner.parallel_runs, inner.iterations), (0, 2, 60));
    assert!(inner.workers.iter().map(|part| (part.worker, part.parallel_runs)).eq([(0, 2), (1, 2), (2, 2)]));
    assert_eq!(inner.workers.iter().map(|part| part.iterations).sum::<u64>(), 60);
    assert_eq!(inner.mean_time(), inner.total_time / 2);
    assert!(outer.total_time >= inner.total_time && inner.nanos_per_iteration() > 0.0);
    // The inner loop's time is within the outer one's, and counts once.
    assert_eq!(report.workers[0].work_time, outer.work_time);
    assert_eq!(report.workers[1].work_time, inner.workers[1].work_time);
}

#[test]
fn a_shared_loop_that_no_thread_joins_has_no_steals() {
    let pool = granule::ThreadPoolBuilder::new().num_threads(4).host(drop).build().unwrap();
    pool.profiler().start();
    pool.install(|| (0..100).into_par_iter().with_schedule(Schedule::Static).for_each(drop));
    let report = pool.profiler().report();
    assert_eq!((report.sites[0].inline_runs, report.sites[0].steals), (1, 0));
}

#[test]
fn steals_joins_and_scopes_are_counted() {
    let pool = pool(2);
    pool.profiler().start();
    let (first, second, line) = (Meeting::default(), Meeting::default(), line!());
    pool.join(|| first.wait_for(2), || first.wait_for(2));
    pool.scope(|scope| (0..9).for_each(|_| scope.spawn(|_| second.wait_for(2))));
    let report = pool.profiler().report();
    let [join, scope] = [1, 2].map(|below| site(&report, &format!("profile.rs:{}:", line + below)));
    assert_eq!((join.parallel_runs, join.iterations, join.steals), (1, 2, 1));
    assert_eq!((scope.parallel_runs, scope.iterations), (1, 9));
    assert!(scope.steals > 0);
}

#[cfg(target_os = "linux")]
#[test]
fn joins_of_rayons_closures_at_one_place_are_listed_by_the_users_functions() {
    // Rayon's own types stand in for its closures, which are private.
    fn join_as<Body>(_: &Body) {
        let origin = Origin::of::<(Body, Body)>(Location::caller(), None);
        granule_platform_std::with_local(|local| {
            with_context(local, |context| {
                context.unwrap().traced(origin, || ((), Counts::of_caller(2, false)))
            });
        });
    }
    fn first(scale: u8) {
        let items = || rayon::iter::once(1);
        join_as(&rayon::iter::ParallelIterator::map(items(), |item: u8| item));
        join_as(&rayon::iter::ParallelIterator::filter(items(), |item| *item > scale));
    }
    fn second() {
        join_as(&rayon::iter::ParallelIterator::map(rayon::iter::once(1), |item: u8| item));
    }
    let pool = pool(1);
    pool.profiler().start_tracing();
    pool.install(|| (first(1), second()));
    let report = pool.profiler().report();
    let runs = ["::first (join)", "::second (join)"].map(|name| site(&report, name).runs());
    assert_eq!((report.sites.len(), runs), (2, [2, 1]));
    let mut trace = Vec::new();
    pool.profiler().write_trace(&mut trace).unwrap();
    let trace = serde_json::from_slice(&trace).unwrap();
    assert_eq!(slices(&trace).last().unwrap()["name"], site(&report, "::second").name);
}

#[test]
fn cpu_time_is_the_thread_s_own_and_leaves_out_pauses() {
    use std::time::Duration;

    let burn = |millis| {
        let start = cpu_time::ThreadTime::now();
        while start.elapsed() < Duration::from_millis(millis) {
            common::dawdle(61);
        }
    };
    let pool = pool(1);
    pool.profiler().start();
    pool.install(|| [30].into_par_iter().for_each(burn));
    pool.profiler().pause();
    burn(200);
    pool.profiler().resume();
    pool.install(|| [()].par_iter().for_each(|()| std::thread::sleep(Duration::from_millis(200))));
    let worker = &pool.profiler().report().workers[0];
    assert!(
        (25..150).contains(&(worker.user_time.unwrap() + worker.system_time.unwrap()).as_millis()),
        "{worker:?}"
    );
    assert!(worker.work_time >= Duration::from_millis(230));
}

#[test]
fn names_stay_text_in_the_table_and_in_json() {
    let pool = pool(3);
    pool.profiler().start();
    pool.install(shared);
    let report = pool.profiler().report();
    let table = report.to_string();
    assert!(table.lines().nth(1).unwrap().ends_with(r#"  a "b" \ \n\u{1b}[31m é"#), "{table}");
    assert_eq!(table.lines().count(), 10, "{table}");
    let json: Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(
        (&json["sites"][0]["name"], &json["sites"][0]["iterations"]),
        (&AWKWARD_NAME.into(), &30.into())
    );
    assert_eq!(json["workers"][2]["work_ns"], report.workers[2].work_time.as_nanos() as u64);
}

fn slices(trace: &Value) -> impl Iterator<Item = &Value> {
    trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X")
}

#[test]
fn a_trace_is_bounded_and_says_what_it_dropped() {
    let pool = pool(1);
    pool.profiler().start_tracing();
    pool.install(|| (0..500_007).for_each(|_| tiny(0)));
    let mut text = Vec::new();
    pool.profiler().write_trace(&mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.lines().next().unwrap().contains(r#""dropped_events":7}"#));
    assert_eq!(text.lines().count(), 500_004);
    assert_eq!(pool.profiler().report().sites[0].runs(), 500_007);
}

#[test]
fn the_environment_asks_for_a_report_or_a_trace_of_every_pool() {
    if is_rerun() {
        pool(3).install(shared);
        return tiny(5);
    }
    let stderr = |value: &str| String::from_utf8(rerun(&[("GRANULE_PROFILE", value)]).stderr).unwrap();
    let report = stderr("1");
    assert!(
        report.contains("  tiny\n") && report.contains("[31m é\n") && report.matches("system").count() == 1,
        "{report}"
    );
    assert_eq!(stderr("0"), "");
    assert_eq!(
        stderr("yes"),
        "granule: ignoring GRANULE_PROFILE=\"yes\": expected 0, 1, or a path that ends in .json\n"
    );

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    assert_eq!(stderr(path.to_str().unwrap()), "");
    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let items = |name| {
        slices(&trace).filter(move |slice| slice["name"] == name).map(|slice| &slice["args"]["iterations"])
    };
    assert_eq!(
        [AWKWARD_NAME, "tiny"].map(|name| items(name).filter_map(Value::as_u64).sum::<u64>()),
        [30, 5]
    );
    assert_eq!(items(AWKWARD_NAME).count(), 3);
    assert!(
        stderr(folder.path().join("missing/run.json").to_str().unwrap())
            .starts_with("granule: cannot write the trace")
    );
}

#[test]
fn no_tiny_loop_goes_unrecorded_when_two_callers_share_its_site() {
    let pool = pool(1);
    pool.profiler().resume();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| pool.install(|| (0..100_000).for_each(|_| tiny(4))));
        }
    });
    assert_eq!(site(&pool.profiler().report(), "tiny").inline_runs, 200_000);
}
