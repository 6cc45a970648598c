//! The same generated C on Futhark's scheduler and on Granule's. It needs `futhark` on the PATH.
//!
//! A cell is one program at one size, called as a library on two threads, and has fresh processes.
//!
//!     cargo bench -p granule-cli --bench futhark -- [--build | --measure] [--group NAME] [--only TEXT]

mod cells;
mod columns;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use self::cells::Cell;
use self::columns::{COLUMNS, Driver, Sample};

/// The targets are for two threads.
const THREADS: usize = 2;
const SEQUENTIAL: usize = 0;
const FUTHARK: usize = 1;

#[derive(Parser)]
struct Settings {
    /// Only build.
    #[arg(long, conflicts_with = "measure")]
    build: bool,
    /// Only measure what an earlier run built.
    #[arg(long)]
    measure: bool,
    /// Only these groups.
    #[arg(long, value_delimiter = ',', default_value = "large,small,histograms,paused,stress")]
    group: Vec<Group>,
    /// Only the cells whose names contain this.
    #[arg(long, default_value = "")]
    only: String,
    /// Samples of each cell.
    #[arg(long, default_value = "7", value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Large,
    Small,
    Histograms,
    Paused,
    Stress,
    /// The large cells again, with ten times the data. It needs 8 GB of memory.
    Tenfold,
}

fn main() -> Result<()> {
    let settings = Settings::parse();
    if !settings.measure {
        columns::build_library()?;
        COLUMNS.iter().try_for_each(|column| column.build())?;
    }
    for group in settings.group.iter().filter(|_| !settings.build) {
        match group {
            Group::Large => settings.compare("Large sizes", cells::large(), 0, [Some(0.95), Some(1.15)])?,
            Group::Small => {
                settings.compare("Calls of 1 to 500 µs", cells::small(), 0, [Some(0.80), Some(1.15)])?
            }
            Group::Histograms => settings.compare(
                "Histograms, by items and bins",
                cells::histograms(),
                0,
                [None, Some(1.1)],
            )?,
            Group::Paused => {
                settings.compare("The same, each after 1 ms asleep", cells::small(), 1_000, [None, None])?
            }
            Group::Stress => settings.stress()?,
            Group::Tenfold => settings.tenfold()?,
        }
    }
    Ok(())
}

/// For each round, a sample of each column.
struct Rounds(Vec<Vec<Sample>>);

impl Rounds {
    /// The machine's speed drifts, so only samples of one round are compared, and the median is taken of that.
    fn median(&self, figure: impl Fn(&[Sample]) -> f64) -> f64 {
        let mut figures: Vec<f64> = self.0.iter().map(|round| figure(round)).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    }

    fn ratio(&self, column: usize, baseline: usize) -> f64 {
        self.median(|round| round[column].wall / round[baseline].wall)
    }
}

fn start(threads: usize) -> Result<Vec<Driver>> {
    COLUMNS.iter().map(|column| column.start(threads)).collect()
}

impl Settings {
    fn sample(&self, drivers: &mut [Driver], cell: &Cell, pause_micros: u32) -> Result<Rounds> {
        const BATCH_NANOS: f64 = 4e6;
        let expected = drivers[SEQUENTIAL].checksum(cell)?;
        let nanos = drivers[SEQUENTIAL].time(cell, 1, 0)?.wall;
        let calls = if pause_micros > 0 { 3 } else { (BATCH_NANOS / nanos).ceil() as u64 };
        for driver in &mut *drivers {
            ensure!(driver.checksum(cell)? == expected, "{cell} gave a wrong result");
            driver.time(cell, calls, pause_micros)?;
        }
        let mut round = |number: usize| {
            // Each column takes its turn at going first.
            let turn = number % drivers.len();
            let order = (turn..drivers.len()).chain(0..turn);
            let samples: Result<Vec<_>> =
                order.map(|column| drivers[column].time(cell, calls, pause_micros)).collect();
            samples.map(|mut samples| {
                samples.rotate_right(turn);
                samples
            })
        };
        Ok(Rounds((0..self.rounds as usize).map(&mut round).collect::<Result<_>>()?))
    }

    /// The `targets` are for the geometric mean and for the slowest cell.
    fn compare(
        &self,
        title: &str,
        cells: Vec<Cell>,
        pause_micros: u32,
        targets: [Option<f64>; 2],
    ) -> Result<()> {
        let mut rows = vec![];
        print_header(title, "time over `multicore`'s", "`multicore`");
        for cell in cells.iter().filter(|cell| cell.to_string().contains(&self.only)) {
            // Futhark's scheduler never forgets a cost, so each cell has fresh processes.
            let rounds = self.sample(&mut start(THREADS)?, cell, pause_micros)?;
            let ratios: Vec<f64> = (0..COLUMNS.len()).map(|column| rounds.ratio(column, FUTHARK)).collect();
            let micros = rounds.median(|round| round[FUTHARK].wall) / 1e3;
            print_row(&cell.to_string(), &ratios, &format!("{micros:.1} µs"));
            rows.push(ratios);
        }
        if !rows.is_empty() {
            let columns = || (0..COLUMNS.len()).map(|column| rows.iter().map(move |row| row[column]));
            let mean_logs = columns().map(|ratios| ratios.map(f64::ln).sum::<f64>() / rows.len() as f64);
            let means: Vec<f64> = mean_logs.map(f64::exp).collect();
            let slowest: Vec<f64> = columns().map(|ratios| ratios.fold(0.0, f64::max)).collect();
            print_row("Geometric mean", &means, &verdict(&means, targets[0]));
            print_row("Slowest cell", &slowest, &verdict(&slowest, targets[1]));
        }
        Ok(())
    }

    fn tenfold(&self) -> Result<()> {
        print_header("Ten times the data", "growth of time", "growth of peak memory");
        // For each column, its time and its memory.
        let costs = |cell: &Cell| -> Result<Vec<[f64; 2]>> {
            let mut drivers = start(THREADS)?;
            let rounds = self.sample(&mut drivers, cell, 0)?;
            let cost = |(column, driver): (usize, &Driver)| {
                [rounds.median(|round| round[column].wall), driver.peak_kilobytes().unwrap_or(f64::NAN)]
            };
            Ok(drivers.iter().enumerate().map(cost).collect())
        };
        for cell in cells::large().iter().filter(|cell| cell.to_string().contains(&self.only)) {
            let (small, large) = (costs(cell)?, costs(&cell.tenfold())?);
            let growth =
                |of: usize| large.iter().zip(&small).map(move |(large, small)| large[of] / small[of]);
            let memory: Vec<_> = growth(1).map(|growth| format!("{growth:.1}")).collect();
            print_row(&cell.to_string(), &growth(0).collect::<Vec<_>>(), &memory.join(", "));
        }
        Ok(())
    }

    fn stress(&self) -> Result<()> {
        print_header("Stress cases", "time over `c`'s", "target");
        for case in cells::stress().iter().filter(|case| case.cell.to_string().contains(&self.only)) {
            let rounds = self.sample(&mut start(case.threads)?, &case.cell, 0)?;
            let figure = |column: usize| match case.counts_cpu {
                true => rounds.median(|round| round[column].cpu / round[column].wall),
                false => rounds.ratio(column, SEQUENTIAL),
            };
            let figures: Vec<f64> = (0..COLUMNS.len()).map(figure).collect();
            print_row(case.label, &figures, &verdict(&figures, case.target));
        }
        Ok(())
    }
}

/// The target, and whether each of our columns meets it.
fn verdict(figures: &[f64], target: Option<f64>) -> String {
    let Some(target) = target else { return String::new() };
    let words: Vec<_> =
        figures[FUTHARK + 1..].iter().map(|&ours| if ours <= target { "met" } else { "MISSED" }).collect();
    format!("≤ {target:.2}: {}", words.join(", "))
}

fn print_header(title: &str, figure: &str, last: &str) {
    let names: String = COLUMNS.iter().map(|column| format!(" {:>10} |", column.name)).collect();
    println!("\n{title}: {figure}\n\n| {:32} |{names} {last} |", "");
    println!("|---|{}---|", "---:|".repeat(COLUMNS.len()));
}

fn print_row(label: &str, figures: &[f64], last: &str) {
    let figures: String = figures.iter().map(|figure| format!(" {figure:>10.2} |")).collect();
    println!("| {label:32} |{figures} {last} |");
}
