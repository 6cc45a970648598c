//! `granule calibrate`.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use granule::model::Calibration;
use granule::raw::KAPPA_SYMBOL;
use granule::raw::text::Printable;
use granule::{ThreadPool, ThreadPoolBuilder};

use crate::model::StoreArgs;
use crate::terminal;
use crate::units;

/// Measure the least work worth sharing on this machine, and save it
///
/// Programs that use the store start from the result. It takes under a second; run it on an idle machine.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  granule calibrate\n  granule calibrate --dir models\n  granule calibrate --no-save"
)]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreArgs,
    /// Only print the result
    #[arg(long)]
    no_save: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let builder = ThreadPoolBuilder::new().calibration(Calibration::Learn);
    let builder =
        if args.no_save { builder.model_store(false) } else { builder.model_dir(args.store.dir()?) };
    // Dropping a pool would wake its threads once more, and save that sample over what is printed.
    builder.build_global()?;
    let pool = ThreadPool::global();
    let kappas = pool.calibrate(progress());
    pool.save()?;
    let time = |time: Option<Duration>| {
        time.map_or("not measured".into(), |time| units::nanos(time.as_nanos() as u64))
    };
    let mut text = format!(
        "kappa         {}, the shortest task that scheduling slows by under 5.5%\n\
         wake latency  {}\nwake cost     {}\n",
        time(Some(kappas.awake())),
        time(kappas.wake_latency()),
        time(kappas.wake_cost()),
    );
    if let Some(store) = pool.store() {
        text += &format!(
            "saved in      {}\n",
            Printable(granule::raw::folder(store).file_of(KAPPA_SYMBOL).display())
        );
    }
    terminal::print(text)
}

/// Shows progress: as a bar on a terminal, and elsewhere as a line for each quarter.
fn progress() -> impl FnMut(f64) {
    const WIDTH: usize = 20;
    let (mut shown, steps) = (None, if io::stderr().is_terminal() { WIDTH } else { 4 });
    move |done| {
        let step = (done * steps as f64) as usize;
        if shown.replace(step) == Some(step) {
            return;
        }
        let percent = 100 * step / steps;
        let _ = match steps {
            WIDTH if step == WIDTH => write!(io::stderr(), "\r{:1$}\r", "", WIDTH + 20),
            WIDTH => write!(io::stderr(), "\rcalibrating [{:<WIDTH$}] {percent}%", "#".repeat(step)),
            _ => writeln!(io::stderr(), "calibrating: {percent}%"),
        };
    }
}
