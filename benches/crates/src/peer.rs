//! A peer is a process that stays alive throughout, on one of the two builds, and takes a sample when asked.
//! Each request and each sample is a line of numbers.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write, stdin};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};

use crate::jobs::{CRATES, LOOPS, checksum};

/// The name of each size, and the calls in one round of it: so many of each of a job's three inputs, in turn.
pub const SIZES: [(&str, [usize; 3]); 4] =
    [("Small", [1, 0, 0]), ("Medium", [0, 1, 0]), ("Large", [0, 0, 1]), ("Mixed", [20, 0, 1])];

/// The pause after a sample, in which idle workers stop spinning. Their spinning then counts as this peer's CPU
/// time, and does not slow the other peer.
const PAUSE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub struct Cell {
    /// An index into `CRATES` followed by `LOOPS`.
    pub job: usize,
    /// An index into `SIZES`.
    pub size: usize,
    pub is_inside_pool: bool,
}

/// Times are in nanoseconds.
pub struct Sample {
    /// Of the last round's results.
    pub checksum: u64,
    pub process_cpu: u64,
    pub caller_cpu: u64,
    pub rounds: Vec<u64>,
}

/// A child that ends when its input is closed, so that it cannot outlive the benchmark.
pub struct Peer {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Peer {
    pub fn start(program: &Path, role: &str) -> Self {
        let mut child =
            Command::new(program).arg(role).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn sample(&mut self, cell: Cell, rounds: u64) -> Sample {
        let request = format!("{} {} {} {rounds}\n", cell.job, cell.size, u8::from(cell.is_inside_pool));
        self.child.stdin.as_ref().unwrap().write_all(request.as_bytes()).unwrap();
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        let [checksum, process_cpu, caller_cpu, ref rounds @ ..] = numbers(&line)[..] else {
            panic!("a peer ended with {}", self.child.wait().unwrap())
        };
        Sample { checksum, process_cpu, caller_cpu, rounds: rounds.to_vec() }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // This closes the child's input first.
        self.child.wait().unwrap();
    }
}

fn numbers<T: std::str::FromStr<Err: std::fmt::Debug>>(line: &str) -> Vec<T> {
    line.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// The child's side of `Peer::sample`.
pub fn serve() {
    let jobs: Vec<_> = CRATES.iter().chain(LOOPS).collect();
    let mut inputs = HashMap::new();
    for line in stdin().lines() {
        let [job, size, is_inside_pool, rounds] = numbers::<usize>(&line.unwrap()).try_into().unwrap();
        let prepare = |size| (jobs[job].prepare)(size, &mut fastrand::Rng::with_seed(size as u64));
        let inputs = inputs.entry(job).or_insert_with(|| jobs[job].sizes.map(prepare));
        let calls: Vec<_> = inputs.iter().zip(SIZES[size].1).flat_map(|(call, n)| vec![call; n]).collect();

        let mut results = Vec::with_capacity(calls.len());
        let mut times = vec![Duration::ZERO; rounds];
        let mut run = || {
            for time in &mut times {
                results.clear();
                let start = Instant::now();
                results.extend(calls.iter().map(|call| call()));
                *time = start.elapsed();
            }
        };
        // The caller's clock starts first and stops last, so the process's exceeds it only if other threads ran.
        let caller_start = ThreadTime::now();
        let process_start = ProcessTime::now();
        if is_inside_pool == 1 {
            rayon::scope(|_| run())
        } else {
            run()
        }
        std::thread::sleep(PAUSE);
        let cpu = [process_start.elapsed(), caller_start.elapsed()];

        let checksums: Vec<_> = results.into_iter().map(|checksum| checksum()).collect();
        let times: Vec<_> = cpu.iter().chain(&times).map(|time| time.as_nanos().to_string()).collect();
        println!("{} {}", checksum(checksums), times.join(" "));
    }
}

/// The busy process, which keeps one core occupied.
pub fn spin() {
    std::thread::spawn(|| while std::hint::black_box(true) {});
    stdin().lines().for_each(drop);
}
