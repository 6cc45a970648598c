//! Times one peer, in a process of its own, against the plain loop in its own language.
//!
//! Results go to standard output as lines of `name`, ratio and plain nanoseconds.

use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::Settings;
use crate::kernels::KernelFn;
use crate::peer::Loaded;
use crate::programs::{Case, Programs};
use crate::timing::{compare, hot, median, time_calls};
use crate::workload::{Cell, Kernel, Workload};

const PAUSE: Duration = Duration::from_millis(1);

pub fn emit(name: &str, ratio: f64, plain_nanos: f64) {
    println!("{name}\t{ratio}\t{plain_nanos}");
}

fn time(work: &mut Workload, kernel: KernelFn, calls: u32) -> f64 {
    time_calls(&mut move || work.run(kernel), calls)
}

struct Pair {
    work: Workload,
    plain: KernelFn,
    parallel: KernelFn,
}

impl Pair {
    fn new(peer: &Loaded, cell: Cell) -> Self {
        let index = cell.kernel as usize;
        Self { work: Workload::new(cell), plain: peer.plain[index], parallel: peer.parallel[index] }
    }

    fn compare(&mut self, budget: Duration, sample: impl Fn(&mut Workload, KernelFn) -> f64) -> (f64, f64) {
        compare(budget, |is_plain| sample(&mut self.work, if is_plain { self.plain } else { self.parallel }))
    }
}

/// A pause before each call. The first call only sets the scene, unless it is long.
fn idle(work: &mut Workload, kernel: KernelFn) -> f64 {
    let mut after_pause = || {
        sleep(PAUSE);
        (time(work, kernel, 1) - time(work, kernel, 0)).max(1.0)
    };
    let first = after_pause();
    if first > 1e7 { first } else { median(vec![after_pause(), after_pause(), after_pause()]) }
}

pub fn cells(peer: &Loaded, settings: &Settings) {
    for cell in Cell::all().into_iter().filter(|cell| settings.selects(&cell.name())) {
        let mut pair = Pair::new(peer, cell);
        let expected = pair.work.checksum(pair.plain);
        assert_eq!(pair.work.checksum(pair.parallel), expected, "{} gave a wrong result", cell.name());
        let back_to_back: fn(&mut Workload, KernelFn) -> f64 = |work, kernel| hot(move || work.run(kernel));
        for (mode, sample) in [("hot", back_to_back), ("idle", idle)] {
            if peer.is_tuned {
                tune(&mut pair, cell, sample);
            }
            let (ratio, plain) = pair.compare(settings.budget(), sample);
            emit(&format!("{mode} {}", cell.name()), ratio, plain);
        }
        assert_eq!(pair.work.checksum(pair.parallel), expected, "{} gave a wrong result", cell.name());
    }
}

/// Keeps the best of a few minimum lengths, from "never split" down.
fn tune(pair: &mut Pair, cell: Cell, sample: fn(&mut Workload, KernelFn) -> f64) {
    let timed = [1, 2, 8, 64].map(|pieces| {
        pair.work.set_min_len(cell.len / pieces);
        let repeats = if cell.len < 1_000_000 { 3 } else { 1 };
        (median((0..repeats).map(|_| sample(&mut pair.work, pair.parallel)).collect()), cell.len / pieces)
    });
    pair.work.set_min_len(timed.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |best| best.1));
}

pub fn programs(peer: &Programs, settings: &Settings) {
    if settings.quick && settings.only.is_empty() {
        return;
    }
    for case in Case::all().filter(|case| settings.selects(&format!("programs {}", case.name()))) {
        let (ratio, plain) = case.measure(peer, settings.budget());
        emit(&case.name(), ratio, plain);
    }
}

/// The cases beyond the cells that one process on two threads can show.
pub fn further(peer: &Loaded, settings: &Settings) {
    turning_expensive(peer, settings, "turns expensive", 0, 1);
    turning_expensive(peer, settings, "half turns expensive", 50, 2);
    sparse(peer, settings);

    let mut busy = Command::new(std::env::current_exe().expect("the benchmark's path"))
        .arg("--spin")
        .stdin(Stdio::piped())
        .spawn()
        .expect("starting a busy process");
    contended(peer, settings, "busy");
    drop(busy.stdin.take());
    busy.wait().expect("ending the busy process");
}

/// A loop of 100 trivial items whose items from `from` on suddenly take 100 µs; times call number `call` after.
fn turning_expensive(peer: &Loaded, settings: &Settings, name: &str, from: usize, call: u32) {
    let mut pair = Pair::new(peer, Cell::flat(Kernel::Varied, 100));
    let expensive = settings.rounds_for(Duration::from_micros(100));
    let (ratio, plain) = pair.compare(3 * settings.budget(), |work, kernel| {
        work.set_costs(|_| 1);
        time(work, kernel, 2_000);
        work.set_costs(|index| if index < from { 1 } else { expensive });
        time(work, kernel, call - 1);
        time(work, kernel, 1)
    });
    emit(name, ratio, plain);
}

/// The CPU time of all threads, for 50 µs of work each millisecond.
fn sparse(peer: &Loaded, settings: &Settings) {
    let mut pair = Pair::new(peer, Cell::flat(Kernel::Map, 2_500));
    let plain = pair.plain;
    let (ratio, plain) = pair.compare(5 * settings.budget(), |work, kernel| {
        // A pool that spins for good burns a core beside the plain loop too, so only this thread counts there.
        let (process, thread) = (ProcessTime::now(), cpu_time::ThreadTime::now());
        for _ in 0..40 {
            work.run(kernel);
            sleep(PAUSE);
        }
        if std::ptr::fn_addr_eq(kernel, plain) { thread.elapsed() } else { process.elapsed() }.as_nanos()
            as f64
            / 40.0
    });
    emit("sparse cpu", ratio, plain);
}

/// A 200 µs loop, back to back, when there are too few cores. A median would hide the stalls.
pub fn contended(peer: &Loaded, settings: &Settings, name: &str) {
    let mut pair = Pair::new(peer, Cell::flat(Kernel::Map, 10_000));
    let mut times = [Vec::new(), Vec::new()];
    let start = Instant::now();
    while start.elapsed() < 10 * settings.budget() {
        for (times, kernel) in times.iter_mut().zip([pair.plain, pair.parallel]) {
            let phase = Instant::now();
            while phase.elapsed() < Duration::from_millis(50) {
                times.push(time(&mut pair.work, kernel, 1));
            }
        }
    }
    emit_mean_and_p99(name, times);
}

/// From the times of the plain loop's calls, and of the peer's.
pub fn emit_mean_and_p99(name: &str, times: [Vec<f64>; 2]) {
    let [plain, parallel] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        (times.iter().sum::<f64>() / times.len() as f64, times[times.len() * 99 / 100])
    });
    emit(&format!("{name} mean"), parallel.0 / plain.0, plain.0);
    emit(&format!("{name} p99"), parallel.1 / plain.1, plain.1);
}

/// A loop's first call. Unless `cold`, another loop has already started the pool, which has gone to sleep.
pub fn first_call(peer: &Loaded, settings: &Settings, cold: bool) {
    if !cold {
        let mut other = Pair::new(peer, Cell::flat(Kernel::Sum, 100));
        other.work.run(other.parallel);
    }
    let mut pair = Pair::new(peer, Cell::flat(Kernel::Varied, 2));
    pair.work.set_costs(|_| settings.rounds_for(Duration::from_millis(1)));
    let plain = time(&mut pair.work, pair.plain, 2);
    emit(
        if cold { "cold first call" } else { "first call" },
        time(&mut pair.work, pair.parallel, 1) / plain,
        plain,
    );
}
