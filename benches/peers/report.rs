//! Prints the results beside the targets, as Markdown tables.

use std::collections::HashMap;

use crate::algorithms::{LENGTHS, SIZED};
use crate::joins::JOINS;
use crate::peer;
use crate::timing::median;
use crate::workload::Cell;

#[derive(Clone, Copy)]
struct Figure {
    /// Time over the plain loop's.
    ratio: f64,
    plain_nanos: f64,
}

pub struct Results<'a> {
    peers: Vec<&'a str>,
    samples: HashMap<(&'a str, String), Vec<Figure>>,
}

/// Each further case's name in the children's output, its description and its target.
const FURTHER: [(&str, &str, Option<f64>); 9] = [
    ("sparse cpu", "CPU time, 50 µs every 1 ms", Some(1.15)),
    ("turns expensive", "Tiny loop turns expensive: same call", Some(0.70)),
    ("half turns expensive", "Its second half does: next call", Some(0.70)),
    ("first call", "First call, two items of 1 ms", Some(0.65)),
    ("cold first call", "The same, starting the pool too", Some(0.65)),
    ("crowded mean", "Four threads a core: mean", Some(1.15)),
    ("crowded p99", "Four threads a core: p99", None),
    ("busy mean", "Beside a busy process: mean", Some(1.15)),
    ("busy p99", "Beside a busy process: p99", None),
];

impl<'a> Results<'a> {
    pub fn new(peers: &[&'a str]) -> Self {
        Self { peers: peers.to_vec(), samples: HashMap::new() }
    }

    pub fn add(&mut self, peer: &'a str, lines: &str) {
        for line in lines.lines() {
            let fields: Vec<&str> = line.split('\t').collect();
            let number = |index: usize| fields[index].parse().expect("a number from a child");
            let figure = Figure { ratio: number(1), plain_nanos: number(2) };
            self.samples.entry((peer, fields[0].to_owned())).or_default().push(figure);
        }
    }

    fn get(&self, peer: &'a str, name: &str) -> Option<Figure> {
        let samples = self.samples.get(&(peer, name.to_owned()))?;
        let middle = |field: fn(&Figure) -> f64| median(samples.iter().map(field).collect());
        Some(Figure {
            ratio: middle(|figure| figure.ratio),
            plain_nanos: middle(|figure| figure.plain_nanos),
        })
    }

    fn cells(&self, peer: &'a str, mode: &str) -> Vec<Figure> {
        Cell::all().iter().filter_map(|cell| self.get(peer, &format!("{mode} {}", cell.name()))).collect()
    }

    fn header(&self, first: &str, last: &str) {
        let peers: String = self.peers.iter().map(|peer| format!(" {peer:>7} |")).collect();
        println!("\n| {first:<34} |{peers} {last} |");
        println!("|---|{}---|", "---:|".repeat(self.peers.len()));
    }

    fn row(&self, label: &str, value: impl Fn(&'a str) -> Option<f64>, last: &str) {
        if self.peers.iter().all(|peer| value(peer).is_none()) {
            return;
        }
        let column = |peer: &&'a str| {
            let text = value(peer)
                .map_or(String::new(), |value| format!("{value:.*}", if value < 10.0 { 2 } else { 0 }));
            format!(" {text:>0$} |", peer.len().max(7))
        };
        println!("| {label:<34} |{} {last} |", self.peers.iter().map(column).collect::<String>());
    }

    fn target_row(&self, label: &str, value: impl Fn(&'a str) -> Option<f64>, target: Option<f64>) {
        let verdict = match (target, value("granule")) {
            (Some(target), Some(ours)) => {
                format!("≤ {target:.2}: {}", if ours <= target { "met" } else { "MISSED" })
            }
            (Some(target), None) => format!("≤ {target:.2}"),
            (None, _) => String::new(),
        };
        self.row(label, value, &verdict);
    }

    pub fn print(&self) {
        if self.samples.is_empty() {
            return;
        }
        println!("Time over the plain loop's time in the same language, on two threads.");
        self.of(peer::has_loops).print_loops();
        self.of(peer::has_join).print_joins();
        self.of(peer::has_algorithms).print_algorithms();
    }

    /// The results of the peers that are `wanted`.
    fn of(&self, wanted: fn(&str) -> bool) -> Self {
        let peers = self.peers.iter().copied().filter(|peer| wanted(peer));
        Self { peers: peers.collect(), samples: self.samples.clone() }
    }

    fn print_loops(&self) {
        for mode in ["hot", "idle"] {
            self.header(&format!("Cells, {mode}"), "plain loop");
            for cell in Cell::all() {
                let name = format!("{mode} {}", cell.name());
                let plain = self
                    .peers
                    .iter()
                    .find_map(|peer| self.get(peer, &name))
                    .map_or(0.0, |figure| figure.plain_nanos);
                self.row(
                    &cell.name(),
                    |peer| Some(self.get(peer, &name)?.ratio),
                    &format!("{:.3} µs", plain / 1e3),
                );
            }
        }

        self.header("Summary", "target");
        let geomean = |peer, mode, least_nanos: f64| {
            let cells = self.cells(peer, mode).into_iter().filter(|figure| figure.plain_nanos > least_nanos);
            let logs: Vec<f64> = cells.map(|figure| figure.ratio.ln()).collect();
            (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
        };
        self.target_row("Geometric mean, hot", |peer| geomean(peer, "hot", 0.0), Some(0.65));
        self.target_row("Geometric mean, idle", |peer| geomean(peer, "idle", 0.0), Some(0.79));
        self.target_row("Hot, cells over 100 µs", |peer| geomean(peer, "hot", 1e5), Some(0.55));
        let worst = |peer, mode, slack: f64| {
            self.cells(peer, mode)
                .iter()
                .map(|figure| figure.ratio - slack / figure.plain_nanos)
                .max_by(f64::total_cmp)
        };
        self.target_row("Worst hot cell, less 40 ns", |peer| worst(peer, "hot", 40.0), Some(1.10));
        self.target_row("Worst idle cell, less 0.6 µs", |peer| worst(peer, "idle", 600.0), Some(1.10));
        let added =
            |peer| self.get(peer, "hot sum 100").map(|figure| (figure.ratio - 1.0) * figure.plain_nanos);
        self.target_row("Added to a hot sum of 100, in ns", added, Some(10.0));
        for (name, label, target) in FURTHER {
            self.target_row(label, |peer| Some(self.get(peer, name)?.ratio), target);
        }
    }

    fn print_joins(&self) {
        self.header("Joins, hot", "target");
        for (name, target) in JOINS {
            self.target_row(name, |peer| Some(self.get(peer, name)?.ratio), target);
        }
    }

    fn print_algorithms(&self) {
        let ratio = |peer, name: &str| Some(self.get(peer, name)?.ratio);
        let best_rayon =
            |name: &str| ["rayon", "rayon-in"].iter().filter_map(|peer| ratio(peer, name)).reduce(f64::min);
        self.header("Algorithms, hot", "target");
        let sized = SIZED.iter().flat_map(|name| LENGTHS.map(|len| format!("{name} {len}")));
        for name in sized.chain(crate::programs::Case::all().map(|case| case.name())) {
            let like_plain = self.get("granule", &name).map(|ours| 1.10 + 40.0 / ours.plain_nanos);
            // A gap of under 20% in one cell is a tie.
            let target = like_plain.map(|most| best_rayon(&name).map_or(most, |rayon| most.min(1.2 * rayon)));
            self.target_row(&name, |peer| ratio(peer, &name), target);
        }
        for (name, label) in
            [("callers mean", "Four callers at once: mean"), ("callers p99", "Four callers at once: p99")]
        {
            self.target_row(label, |peer| ratio(peer, name), best_rayon(name));
        }
    }
}
