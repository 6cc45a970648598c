//! Pack and unpack, against a `memcpy` for each row, ndarray and NumPy. The peers run on one thread.
//!
//!     cargo bench --bench pack -- [--quick] [--only TEXT,TEXT] [--alone]
//!
//! NumPy takes part if `python3`, or the program that `PYTHON` names, can import it. `--alone` leaves out all peers.

mod cells;
mod contenders;
mod numpy;
mod small;

use std::process::ExitCode;
use std::time::Instant;

use cells::{Cell, Direction};
use contenders::{Contender, Workload};
use granule::tensor::Plain;
use granule::{ThreadPool, ThreadPoolBuilder};
use numpy::NumPy;

const USAGE: &str = "usage: cargo bench --bench pack -- [--quick] [--only TEXT,TEXT] [--alone]";
/// A sample repeats a copy until it has moved this much, so that the clock's cost does not matter.
const SAMPLE_BYTES: usize = 8 << 20;

struct Bench {
    quick: bool,
    alone: bool,
    pools: [ThreadPool; 2],
    numpy: Option<NumPy>,
    misses: Vec<String>,
}

fn main() -> ExitCode {
    let (mut quick, mut alone, mut only) = (false, false, String::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--quick" => quick = true,
            "--alone" => alone = true,
            "--only" => only = arguments.next().unwrap_or_default(),
            _ => {
                eprintln!("unknown argument {argument:?}\n{USAGE}");
                return ExitCode::from(2);
            }
        }
    }
    let selects = |name: &str| only.split(',').any(|text| name.contains(text));
    let pools = [1, 2].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().expect("a pool"));
    let numpy = (!alone).then(|| NumPy::start().inspect_err(|cause| println!("Skipped NumPy: {cause}")).ok());
    let mut bench = Bench { quick, alone, pools, numpy: numpy.flatten(), misses: Vec::new() };

    println!("Payload in GB/s, then Granule's speed over the best peer's on one and two threads (target).\n");
    println!("| Cell | memcpy | Per row | ndarray | NumPy | Granule | On two | Over best | On two |");
    println!("|---|---|---|---|---|---|---|---|---|");
    for cell in cells::all() {
        for direction in [Direction::Pack, Direction::Unpack] {
            let name = format!("{}, {direction}", cell.name);
            match cell.element_size {
                _ if !selects(&name) => {}
                1 => bench.measure(&name, &cell, Workload::new(&cell, direction, |n| (n % 251) as u8)),
                4 => bench.measure(&name, &cell, Workload::new(&cell, direction, |n| (n % 65_521) as f32)),
                _ => bench.measure(&name, &cell, Workload::new(&cell, direction, |n| n as f64)),
            }
        }
    }
    if selects("4x4") {
        bench.misses.extend(small::copies());
    }
    if selects("loops") {
        bench.pools[0].install(small::loops);
    }
    println!(
        "\nTargets missed: {}",
        if bench.misses.is_empty() { "none".into() } else { bench.misses.join("; ") }
    );
    ExitCode::SUCCESS
}

impl Bench {
    /// Machine speed drifts, so each round times every contender, and a ratio is the median of the rounds'.
    fn measure<T: Send + Sync + Plain<Packed = T> + Copy + PartialEq>(
        &mut self,
        name: &str,
        cell: &Cell,
        mut work: Workload<T>,
    ) {
        let repeats = SAMPLE_BYTES.div_ceil(cell.size());
        let rounds = if repeats == 1 { 7 } else { 41 } / if self.quick { 2 } else { 1 };
        let present = |contender: &Contender| match contender {
            Contender::NumPy => self.numpy.is_some(),
            _ => !(self.alone && Contender::PEERS.contains(contender)),
        };
        let contenders: Vec<Contender> = Contender::ALL.into_iter().filter(present).collect();
        if let Some(numpy) = &mut self.numpy {
            numpy.prepare(cell, work.direction);
        }
        let mut speeds = Contender::ALL.map(|_| Vec::new());
        for round in 0..rounds {
            for &contender in &contenders {
                let seconds = match (contender, &mut self.numpy) {
                    (Contender::NumPy, Some(numpy)) => numpy.time(repeats),
                    _ => self.pools[usize::from(contender == Contender::GranuleOnTwo)]
                        .install(|| work.time(contender, repeats, round == 0)),
                };
                speeds[contender as usize].push((repeats * cell.size()) as f64 / seconds / 1e9);
            }
        }

        let typical = |contender: Contender| median(speeds[contender as usize].clone());
        let columns = Contender::ALL
            .map(|contender| typical(contender).map_or("".into(), |speed| format!("{speed:.2}")));
        let peers = Contender::PEERS.into_iter().filter_map(|peer| Some((typical(peer)?, peer)));
        let best =
            peers.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(&[][..], |(_, peer)| &speeds[peer as usize]);
        let ratios =
            [(Contender::Granule, Some(cell.target)), (Contender::GranuleOnTwo, cell.target_on_two())].map(
                |(ours, target)| {
                    let ratio = median(speeds[ours as usize].iter().zip(best).map(|(a, b)| a / b).collect())?;
                    let Some(target) = target else { return Some(format!("{ratio:.2}")) };
                    if ratio < target {
                        self.misses.push(format!(
                            "{name}{}",
                            if ours == Contender::Granule { "" } else { " on two" }
                        ));
                    }
                    Some(format!("{ratio:.2} ({target})"))
                },
            );
        println!(
            "| {name} | {} | {} |",
            columns.join(" | "),
            ratios.map(Option::unwrap_or_default).join(" | ")
        );
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn seconds(repeats: usize, mut op: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..repeats).for_each(|_| op());
    start.elapsed().as_secs_f64()
}
