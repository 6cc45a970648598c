//! Multi-scale detail enhancement of a photo: a Laplacian pyramid, then histogram equalisation.
//!
//!     cargo run --release --example pyramid [PHOTO [OUT]]

mod enhance;
mod picture;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use granule::{ThreadPool, ThreadPoolBuilder};
use picture::Picture;

const USAGE: &str = "usage: pyramid [PHOTO [OUT]]
Enhances a PNG or JPEG, or else a generated picture, and writes OUT (.png or .jpg; default pyramid.png).";
const RUNS: usize = 9;

type Enhance<'a> = dyn Fn(&mut [[u8; 3]]) + 'a;

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if paths.iter().any(|path| path == "--help" || path == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    if paths.len() > 2 {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    let out = paths.get(1).map_or(Path::new("pyramid.png"), PathBuf::as_path);
    match run(paths.first().map(PathBuf::as_path), out, &mut io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("pyramid: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(photo: Option<&Path>, out: &Path, report: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    let format = picture::output_format(out, photo)?;
    let mut picture = photo.map_or_else(|| Ok(Picture::generate(2400, 1600)), Picture::open)?;
    let pool = ThreadPoolBuilder::new().build()?;
    let (threads, width) = (pool.current_num_threads(), picture.width);
    let rayon_pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let ways: [(&str, &Enhance<'_>); 3] = [
        ("plain loops", &|pixels| enhance::plain::enhance(pixels, width)),
        ("rayon", &|pixels| rayon_pool.install(|| enhance::on_rayon::enhance(pixels, width))),
        ("granule", &|pixels| pool.install(|| enhance::on_granule::enhance(pixels, width))),
    ];

    // The ways take turns, so that all meet the same machine.
    let (mut times, mut enhanced) = (ways.map(|_| Vec::new()), None);
    for _ in 0..RUNS {
        for ((name, enhance), times) in ways.iter().zip(&mut times) {
            let mut pixels = picture.pixels.clone();
            let start = Instant::now();
            enhance(&mut pixels);
            times.push(start.elapsed());
            if pixels != *enhanced.get_or_insert_with(|| pixels.clone()) {
                return Err(format!("the result on {name} differs from the plain loops' first").into());
            }
        }
    }
    picture.pixels = enhanced.expect("there is at least one run");
    picture.save(out, format)?;

    print_loops(&pool, report)?;
    let height = picture.height();
    writeln!(
        report,
        "\n{width} x {height} pixels; threads: {threads}; median of {RUNS} runs; the results are identical."
    )?;
    let medians = times.map(median);
    for ((name, _), time) in ways.iter().zip(medians) {
        writeln!(report, "{name:<12} {time:9.2?}  speed-up {:.2}", medians[0].div_duration_f64(time))?;
    }
    Ok(writeln!(report, "wrote {}", out.display())?)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn print_loops(pool: &ThreadPool, report: &mut dyn Write) -> io::Result<()> {
    writeln!(report, "{:<16} {:>19} {:>14}  ran", "loop", "items", "cost an item")?;
    for entry in pool.learned() {
        let (location, lengths) = (entry.location(), entry.lengths());
        let file = Path::new(location.file()).file_name().unwrap_or_default().display();
        let nanos = entry.cost(*lengths.start()).as_nanos() as f64 / *lengths.start() as f64;
        let how = match entry.threads() {
            1 => "inline".to_owned(),
            threads => format!("on {threads} threads"),
        };
        let (place, lengths) =
            (format!("{file}:{}", location.line()), format!("{} to {}", lengths.start(), lengths.end()));
        writeln!(report, "{place:<16} {lengths:>19} {nanos:>11.1} ns  {how}")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
