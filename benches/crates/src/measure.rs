//! Measures one cell on both peers.

use crate::jobs::Job;
use crate::peer::{Cell, Peer, SIZES, Sample};

const PAIRS: usize = 21;
/// A sample is as many rounds as take rayon this long.
const SAMPLE_NANOS: u64 = 8_000_000;

/// Rayon's peer, then Granule's.
pub type Peers = [Peer; 2];

pub struct Figures {
    /// Rayon's mean time for a round.
    pub rayon_micros: f64,
    /// Granule's over rayon's: time and CPU time, and beside a busy process the 99th percentile of time.
    pub ratios: Vec<f64>,
}

/// Takes a sample from each peer, starting with peer `first`. It panics unless their results agree.
fn pair(peers: &mut Peers, job: &Job, cell: Cell, rounds: u64, first: usize) -> [Sample; 2] {
    let mut samples = [first, 1 - first].map(|peer| peers[peer].sample(cell, rounds));
    samples.rotate_left(first);
    assert_eq!(
        samples[0].checksum, samples[1].checksum,
        "{}, {}: the results differ",
        job.name, SIZES[cell.size].0
    );
    samples
}

/// Checks that the cell goes through rayon and that its results agree, which also warms it up. It returns the number
/// of rounds for a sample.
pub fn check(peers: &mut Peers, job: &Job, cell: Cell) -> u64 {
    // The first pair may generate inputs and start a pool, so its times say little.
    pair(peers, job, cell, 1, 0);
    let mut rounds = 1;
    let mut have_workers_run = false;
    for first in [1, 0] {
        let [rayon, _] = pair(peers, job, cell, rounds, first);
        rounds = (SAMPLE_NANOS * rounds).div_ceil(rayon.rounds.iter().sum());
        have_workers_run |= rayon.process_cpu > rayon.caller_cpu;
    }
    assert!(have_workers_run, "{}, {}: rayon's workers did not run", job.name, SIZES[cell.size].0);
    rounds
}

pub fn measure(peers: &mut Peers, job: &Job, cell: Cell, is_contended: bool) -> Figures {
    let rounds = check(peers, job, cell);
    let pairs: Vec<_> = (0..PAIRS).map(|at| pair(peers, job, cell, rounds, at % 2)).collect();

    let time = |sample: &Sample| sample.rounds.iter().sum::<u64>() as f64;
    let cpu = |sample: &Sample| sample.process_cpu as f64;
    let total = |of: fn(&Sample) -> f64, peer: usize| pairs.iter().map(|pair| of(&pair[peer])).sum::<f64>();
    let p99 =
        |peer: usize| percentile(99, pairs.iter().flat_map(|pair| &pair[peer].rounds).map(|&n| n as f64));
    let median =
        |of: fn(&Sample) -> f64| percentile(50, pairs.iter().map(|pair| of(&pair[1]) / of(&pair[0])));
    let ratios = if is_contended {
        // A median would hide the stalls.
        vec![total(time, 1) / total(time, 0), total(cpu, 1) / total(cpu, 0), p99(1) / p99(0)]
    } else {
        vec![median(time), median(cpu)]
    };
    Figures { rayon_micros: total(time, 0) / (PAIRS as f64 * rounds as f64 * 1e3), ratios }
}

fn percentile(percent: usize, values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}
