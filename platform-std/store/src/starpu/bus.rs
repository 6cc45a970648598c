//! StarPU's measurements of the links between memory nodes.

use std::path::Path;

use granule_cost_store::{FileError, RawFileError, text};

use super::tokens::Tokens;

/// The extensions of one host's bus files.
pub const BUS_EXTENSIONS: [&str; 3] = ["bandwidth", "latency", "config"];
/// No build of StarPU has nearly this many.
const MAX_NODES: usize = 1024;

/// One host's `.bandwidth`, `.latency` and `.config` files. Node 0 is main memory; CUDA devices follow, then
/// OpenCL devices.
///
/// ```no_run
/// # mod granule { pub use granule_store as model; }
/// let bus = granule::model::Bus::read(".starpu/sampling/bus/myhost.bandwidth")?;
/// println!("1 MB reaches the first GPU in {:?} µs", bus.transfer_micros(0, 1, 1_000_000));
/// # Ok::<(), granule_store::FileError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Bus {
    bandwidth: Vec<Vec<f64>>,
    latency: Vec<Vec<f64>>,
    counts: Vec<u64>,
}

impl Bus {
    /// Reads one of the three files, and those of the other two that are beside it.
    ///
    /// # Errors
    ///
    /// If that file is missing or has another extension, or any of them is damaged.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let (named, mut bus) = (path.as_ref(), Self::default());
        let unknown =
            || FileError::unsupported("a bus file ends in .bandwidth, .latency or .config").at(named);
        let own = bus_extension(named).ok_or_else(unknown)?;
        for extension in BUS_EXTENSIONS {
            let path = if extension == own { named.into() } else { named.with_extension(extension) };
            match text::read(&path) {
                Err(error) if error.is_not_found() && path != named => {}
                bytes => parse_bus_file(&mut bus, extension, &bytes?).map_err(|error| error.at(&path))?,
            }
        }
        Ok(bus)
    }

    /// How many nodes were measured.
    #[inline]
    pub fn node_count(&self) -> usize {
        let measured =
            |matrix: &[Vec<f64>]| matrix.iter().rposition(|row| row.iter().any(|value| !value.is_nan()));
        measured(&self.bandwidth).max(measured(&self.latency)).map_or(0, |last| last + 1)
    }

    /// The numbers of CPUs, CUDA devices, OpenCL devices and any further kinds; none without the `.config` file.
    pub fn device_counts(&self) -> &[u64] {
        &self.counts
    }

    /// In bytes a microsecond, which is MB/s.
    pub fn bandwidth(&self, from: usize, to: usize) -> Option<f64> {
        self.bandwidth.get(from)?.get(to).copied().filter(|value| *value > 0.0)
    }

    /// In microseconds.
    pub fn latency(&self, from: usize, to: usize) -> Option<f64> {
        self.latency.get(from)?.get(to).copied().filter(|value| !value.is_nan())
    }

    /// StarPU's estimate. It assumes that every accelerator is using the bus in both directions.
    #[inline]
    pub fn transfer_micros(&self, from: usize, to: usize, bytes: u64) -> Option<f64> {
        if from == to {
            return (from < self.node_count()).then_some(0.0);
        }
        let accelerators = match self.counts[..] {
            [_, cuda, opencl, ..] => cuda as f64 + opencl as f64,
            _ => self.node_count().saturating_sub(1) as f64,
        };
        Some(self.latency(from, to)? + bytes as f64 / self.bandwidth(from, to)? * 2.0 * accelerators)
    }
}

/// Which of the [`BUS_EXTENSIONS`] `path` has, in either case.
#[inline]
pub fn bus_extension(path: &Path) -> Option<&'static str> {
    BUS_EXTENSIONS
        .into_iter()
        .find(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known)))
}

/// Adds to `bus` the contents of the file with one of the [`BUS_EXTENSIONS`].
#[inline]
pub fn parse_bus_file(bus: &mut Bus, extension: &str, bytes: &[u8]) -> Result<(), FileError> {
    let text = text::decode(bytes)?;
    let tokens = &mut Tokens::new(&text);
    match extension {
        "bandwidth" => bus.bandwidth = matrix(tokens)?,
        "latency" => bus.latency = matrix(tokens)?,
        _ => bus.counts = counts(tokens)?,
    }
    Ok(())
}

#[inline]
fn matrix(tokens: &mut Tokens<'_>) -> Result<Vec<Vec<f64>>, FileError> {
    let mut rows: Vec<Vec<f64>> = Vec::new();
    while rows.first().is_none_or(|first| rows.len() < first.len()) {
        let mut row = vec![tokens.next_real("a row of the square matrix")?];
        while let Some(field) = tokens.on_line() {
            if row.len() == MAX_NODES {
                return Err(tokens.error(format!("more than the limit of {MAX_NODES} nodes")));
            }
            row.push(tokens.real(field, "a number")?);
        }
        if let Some(first) = rows.first().filter(|first| first.len() != row.len()) {
            return Err(tokens.error(format!(
                "this row has {} columns, but the first has {}",
                row.len(),
                first.len()
            )));
        }
        if row.iter().any(|&value| value < 0.0) {
            return Err(tokens.error("a bandwidth or latency is negative"));
        }
        rows.push(row);
    }
    tokens.expect_end("a square matrix").map(|()| rows)
}

/// One number on each line.
#[inline]
fn counts(tokens: &mut Tokens<'_>) -> Result<Vec<u64>, FileError> {
    let mut counts = Vec::new();
    while counts.len() < 3 || counts.len() < MAX_NODES && tokens.has_more() {
        counts.push(tokens.next_integer("a number of devices", u32::MAX as usize)? as u64);
        if tokens.on_line().is_some() {
            return Err(tokens.error("expected a number of devices alone on its line"));
        }
    }
    tokens.expect_end("the numbers of devices").map(|()| counts)
}
