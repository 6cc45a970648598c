//! Reads every format of StarPU's model files. Memory is allocated only for items that are there, never for an
//! announced count.

use granule_core::model::raw::{
    Coefficients, Device, Estimate, RawArch, RawModel, RawRow, RawSeries, RawWork, StarpuFits,
};
use granule_core::model::{
    Arch, Kind, MAX_IMPLEMENTATIONS, MAX_SERIES, MAX_TERMS, Model, Row, Storage, Terms, Work,
};
use granule_cost_store::{FileError, MAX_ROWS, RawFileError};

use super::tokens::Tokens;

/// Returns the model, and a note if the file has more combinations than it announces.
pub(crate) fn parse<S: Storage + Default>(text: &[u8]) -> Result<(Model<S>, Option<FileError>), FileError> {
    let mut versioned = Reader::new(text);
    let first = versioned.tokens.next_integer("the format's version", usize::MAX)?;
    let mut unversioned = Reader::new(text);
    let as_unversioned = unversioned.slots_of_2012().and_then(|()| unversioned.tokens.expect_end(WHOLE));
    // An unversioned file starts with its number of CPU slots, which may look like a version.
    if !(42..=45).contains(&first) || as_unversioned.is_ok() {
        let hint = format!(" (read as the unversioned format, since {first} is not a version from 42 to 45)");
        return as_unversioned.map(|()| (unversioned.finish(), None)).map_err(|error| error.with_hint(&hint));
    }
    versioned.version = first;
    let note = if first < 44 {
        versioned.sections()?;
        None
    } else {
        versioned.combinations()?;
        versioned.skip_unannounced_combinations()
    };
    versioned.tokens.expect_end(WHOLE)?;
    Ok((versioned.finish(), note))
}

const WHOLE: &str = "one model of StarPU's";

struct Reader<'a, S: Storage> {
    tokens: Tokens<'a>,
    /// 0 for the unversioned format.
    version: usize,
    model: Model<S>,
    rows: usize,
    /// Whether a row had no column for flops, as in StarPU 1.0.
    lacks_flops: bool,
}

impl<'a, S: Storage + Default> Reader<'a, S> {
    fn new(text: &'a [u8]) -> Self {
        Self {
            tokens: Tokens::new(text),
            version: 0,
            model: Model::empty(Kind::History),
            rows: 0,
            lacks_flops: false,
        }
    }

    /// The kind is not stored, so it is guessed as StarPU's tools guess it.
    fn finish(mut self) -> Model<S> {
        let any = |test: fn(&StarpuFits) -> bool| {
            self.model.series().iter().filter_map(|series| series.starpu_fits()).any(test)
        };
        let kind = if any(|fits| !fits.coefficients.is_empty()) {
            Kind::Multiple(Terms::new(&[]))
        } else if any(|fits| !fits.power_plus_constant.iter().any(|value| value.is_nan())) {
            Kind::PowerPlusConstant
        } else if any(|fits| !fits.power.iter().any(|value| value.is_nan())) {
            Kind::Power
        } else {
            Kind::History
        };
        self.model.set_kind(kind);
        self.model
    }

    fn slots_of_2012(&mut self) -> Result<(), FileError> {
        for kind in [Device::CPU, Device::CUDA, Device::OPENCL, Device::GORDON] {
            // The release candidates of 1.1, which have the flops column, have no fourth section.
            if kind == Device::GORDON && !self.lacks_flops && !self.tokens.has_more() {
                break;
            }
            for slot in 0..self.tokens.next_integer("the number of slots", u16::MAX.into())? {
                let (id, cores) = if kind == Device::CPU { (0, slot + 1) } else { (slot, 1) };
                self.implementations(&[Device { kind, id, cores }])?;
            }
        }
        Ok(())
    }

    fn sections(&mut self) -> Result<(), FileError> {
        for kind in [Device::CPU, Device::CUDA, Device::OPENCL, Device::MIC, Device::SCC] {
            for id in 0..self.tokens.next_integer("the number of devices", MAX_SERIES)? {
                for cores in 1..=self.tokens.next_integer("the number of workers", u16::MAX.into())? {
                    self.implementations(&[Device { kind, id, cores }])?;
                }
            }
        }
        Ok(())
    }

    fn combinations(&mut self) -> Result<(), FileError> {
        (0..self.tokens.next_integer("the number of combinations", MAX_SERIES)?)
            .try_for_each(|_| self.combination())
    }

    /// A file that StarPU publishes holds one combination more than it announces, and StarPU ignores that one. So if
    /// the rest of the file is whole combinations, with rows, this passes over them and returns a note.
    fn skip_unannounced_combinations(&mut self) -> Option<FileError> {
        let mut start = self.tokens.clone();
        start.next()?;
        let mut rest = Self { tokens: self.tokens.clone(), version: self.version, ..Self::new(b"") };
        while rest.tokens.has_more() {
            rest.combination().ok()?;
        }
        (rest.rows > 0).then(|| {
            self.tokens = rest.tokens;
            start.error(
                "left out the combinations from here on, as StarPU does, since the file announces fewer",
            )
        })
    }

    fn combination(&mut self) -> Result<(), FileError> {
        let mut devices = Vec::new();
        for _ in 0..self.tokens.next_integer("the number of devices", 4)? {
            let kind = match self.tokens.next_integer("the device's type", Device::SYCL)? {
                Device::FPGA if self.version == 44 => Device::SCC,
                kind => kind,
            };
            let id = self.tokens.next_integer("the device's number", MAX_SERIES - 1)?;
            let cores = self.tokens.next_integer("the number of cores", u16::MAX.into())?;
            devices.push(Device { kind, id, cores });
        }
        self.implementations(&devices)
    }

    fn implementations(&mut self, devices: &[Device]) -> Result<(), FileError> {
        let arch = Arch::from_devices(devices.iter().copied());
        let arch = arch.ok_or_else(|| self.tokens.error("expected 1 to 4 devices, numbered below 4096"))?;
        let count = self.tokens.next_integer("the number of implementations", MAX_IMPLEMENTATIONS)?;
        if count == 0 && self.version >= 44 {
            // An empty combination still takes a number in StarPU's display.
            self.store(arch, 0, StarpuFits::NONE, &[])?;
        }
        (0..count).try_for_each(|implementation| self.block(arch, implementation))
    }

    fn block(&mut self, arch: Arch, implementation: usize) -> Result<(), FileError> {
        let count = self.tokens.next_integer("the number of rows", MAX_ROWS - self.rows)?;
        self.rows += count;
        let fits = self.read_fits()?;
        let mut rows = Vec::new();
        for number in 1..=count {
            rows.push(
                self.row()
                    .map_err(|error| error.with_hint(&format!(" (row {number} of {count} announced)")))?,
            );
        }
        self.store(arch, implementation, fits, &rows)
    }

    fn store(
        &mut self,
        arch: Arch,
        implementation: usize,
        fits: StarpuFits,
        rows: &[Row],
    ) -> Result<(), FileError> {
        let stored = self.model.series_mut(arch, implementation).and_then(|series| {
            series.set_starpu_fits(fits);
            // The file has the newest first.
            rows.iter().rev().try_for_each(|row| series.merge_row(row))
        });
        stored.map_err(|_| {
            self.tokens.error(format!("more than the limit of {MAX_SERIES} implementations in all"))
        })
    }

    fn read_fits(&mut self) -> Result<StarpuFits, FileError> {
        let tokens = &mut self.tokens;
        let ([x, xx, y, xy, alpha, beta, samples, least, greatest], _) =
            tokens.line(9, "the sums and the linear fit")?;
        let sum = |field| tokens.real(field, "a sum");
        let sums = [sum(x)?, sum(xx)?, sum(y)?, sum(xy)?];
        let power = [tokens.real(alpha, "alpha")?, tokens.real(beta, "beta")?];
        let samples = tokens.integer(samples, "a number of samples")?;
        let sizes =
            [tokens.integer(least, "the least size")?, tokens.integer(greatest, "the greatest size")?];
        let ([a, b, c], _) = tokens.line(3, "the non-linear fit's a, b and c")?;
        let power_plus_constant = [tokens.real(a, "a")?, tokens.real(b, "b")?, tokens.real(c, "c")?];
        let count = if self.version == 45 {
            tokens.next_integer("the number of coefficients", MAX_TERMS + 1)?
        } else {
            0
        };
        let values = (0..count).map(|_| tokens.next_real("a coefficient")).collect::<Result<Vec<_>, _>>()?;
        let coefficients = Coefficients::new(&values).unwrap_or(Coefficients::NONE);
        Ok(StarpuFits { sums, samples, sizes, power, power_plus_constant, coefficients, outdated: false })
    }

    fn row(&mut self) -> Result<Row, FileError> {
        let tokens = &mut self.tokens;
        let (mut fields, count) = tokens.line::<8>(7, "a history row")?;
        if count == 7 {
            if tokens.is_exhausted() {
                return Err(tokens.error("the file ends within a history row"));
            }
            self.lacks_flops = true;
            fields[2..].rotate_right(1);
            fields[2] = b"0";
        }
        let [footprint, size, flops, mean, deviation, sum, squares, samples] = fields;
        let (footprint, size) = (tokens.footprint(footprint)?, tokens.integer(size, "a size")?);
        let work = Work::from_starpu(footprint, size, tokens.real(flops, "a flop count")?);
        let (mean, deviation) = (tokens.real(mean, "a mean")?, tokens.real(deviation, "a deviation")?);
        // Seven digits of these no longer hold the variance, so they are only checked.
        tokens.real(sum, "a sum").and(tokens.real(squares, "a sum of squares"))?;
        let samples = tokens.integer(samples, "a number of samples")?;
        Ok(Row::from_parts(work, Estimate::from_summary(samples, mean, deviation * deviation)))
    }
}
