//! One implementation on one architecture.

use core::{fmt, mem};

use arrayvec::ArrayVec;

use super::estimate::{Estimate, Outcome};
use super::fit::{Axis, Fit, Point, StarpuFits};
use super::kind::Settings;
use super::row::RawRow;
use super::storage::{Index, List, Storage};
use super::work::Identity;
use super::{Arch, Basis, Prediction, Refused, Row, Work};

/// Once a series has this many uncalibrated rows, the older half is dropped. Tasks that seldom repeat would
/// otherwise fill the memory.
pub const MOST_UNCALIBRATED: usize = 4096;

/// What a model knows of one implementation on one architecture.
#[derive(Clone)]
pub struct Series<S: Storage> {
    pub(super) arch: Arch,
    pub(super) implementation: u8,
    pub(super) name: S::Label,
    /// Oldest first.
    pub(super) rows: S::PerRow<Row>,
    index: S::Index,
    /// The number of rows at which to count the uncalibrated ones again.
    prune_at: usize,
    /// The fit by size and the fit by flops, indexed by `Axis`.
    fits: [Fit<S>; 2],
    /// Unlike an `Option`, this is all zeros while it is empty.
    pub(super) starpu_fits: ArrayVec<StarpuFits, 1>,
}

impl<S: Storage> Series<S> {
    /// A series with these empty tables, and otherwise all zeros. `begin` must follow.
    pub(super) const fn new(
        name: S::Label,
        rows: S::PerRow<Row>,
        index: S::Index,
        by_size: S::PerRow<Point>,
        by_flops: S::PerRow<Point>,
    ) -> Self {
        let fits = [Fit::new(by_size), Fit::new(by_flops)];
        let starpu_fits = ArrayVec::new_const();
        Self { arch: Arch::NONE, implementation: 0, name, rows, index, prune_at: 0, fits, starpu_fits }
    }

    pub(super) fn begin(&mut self, arch: Arch, implementation: u8) {
        (self.arch, self.implementation, self.prune_at) = (arch, implementation, MOST_UNCALIBRATED);
        self.forget_fits();
    }

    /// Where it runs.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The implementation's number.
    pub fn implementation(&self) -> usize {
        self.implementation.into()
    }

    /// Its tasks, in the order of their first samples. A file that is over half of its limit has those that
    /// ran lately last.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    #[inline]
    pub(super) fn position(&self, identity: Identity) -> Option<usize> {
        self.index.find(&self.rows, identity)
    }

    /// The task's own row. While that is uncalibrated, a calibrated row imported from StarPU takes its place.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn row_for(&self, work: &Work, min_samples: u64) -> Option<&Row> {
        let own = self.position(work.identity()).map(|position| &self.rows[position]);
        if self.starpu_fits.is_empty() || own.is_some_and(|row| row.is_calibrated(min_samples)) {
            return own;
        }
        let imported = self.position(work.identity().in_starpu()).map(|position| &self.rows[position]);
        imported.filter(|row| row.is_calibrated(min_samples)).or(own)
    }

    /// Adds a row, with the room that the fits will need for it. A prediction could not report that there is none.
    pub(super) fn push(&mut self, row: &Row) -> Result<usize, Refused> {
        let position = self.rows.len();
        let axes = if row.work.flops().is_some() { 2 } else { 1 };
        self.fits[..axes].iter_mut().try_for_each(|fit| fit.points.make_room(position + 1))?;
        self.rows.try_push(*row)?;
        self.index.insert_last(&self.rows).inspect_err(|_| self.rows.truncate(position))?;
        Ok(position)
    }

    /// Adds an empty row for `work`. If there is no room, old uncalibrated rows are dropped first.
    #[cold]
    fn start_row(&mut self, work: &Work, settings: &Settings) -> Result<usize, Refused> {
        let min_samples = settings.min_samples();
        if !work.parameters.iter().all(|value| value.is_finite()) {
            return Err(Refused::Sample);
        }
        if self.rows.len() >= self.prune_at {
            self.prune(min_samples, MOST_UNCALIBRATED);
        }
        // While there are few rows, a new one can change a fit completely, so the fits are made again.
        self.age_fits(if self.rows.len() < 16 { Fit::<S>::REFIT_AGE } else { 0 });
        let row = Row::from_parts(*work, Estimate::default());
        self.push(&row).or_else(|full| {
            self.prune(min_samples, 1);
            // A model that is too small would otherwise take every sample, and never answer.
            let samples = self.rows.iter().fold(0, |sum, row| row.samples().saturating_add(sum));
            let can_fit = samples >= min_samples && self.rows.len() >= settings.least_rows(work);
            if can_fit { self.push(&row) } else { Err(full) }
        })
    }

    /// Drops the older half of the uncalibrated rows, if there are at least `threshold`.
    fn prune(&mut self, min_samples: u64, threshold: usize) {
        let uncalibrated = self.rows.iter().filter(|row| !row.is_calibrated(min_samples)).count();
        if uncalibrated >= threshold {
            let mut excess = uncalibrated.div_ceil(2);
            self.rows.keep(|row| {
                let is_dropped = excess > 0 && !row.is_calibrated(min_samples);
                excess -= usize::from(is_dropped);
                !is_dropped
            });
            self.index.rebuild(&self.rows);
        }
        self.prune_at = self.rows.len() + (MOST_UNCALIBRATED / 2).max(self.rows.len() / 8);
    }

    #[inline]
    pub(super) fn record(&mut self, work: &Work, micros: f64, settings: &Settings) -> Result<(), Refused> {
        let position = match self.position(work.identity()) {
            Some(position) => position,
            None => self.start_row(work, settings)?,
        };
        let row = &mut self.rows[position];
        let outcome = row.estimate.add(micros);
        row.unsaved.add(micros, outcome, &row.estimate);
        let (samples, min_samples) = (row.estimate.samples, settings.min_samples());
        self.age_fits(if samples == min_samples || outcome == Outcome::NewLevel && samples > 1 {
            Fit::<S>::REFIT_AGE
        } else if samples < min_samples {
            Fit::<S>::EARLY_SAMPLE
        } else {
            1
        });
        self.outdate_starpu_fits();
        Ok(())
    }

    #[inline]
    pub(super) fn outdate_starpu_fits(&mut self) {
        if let Some(starpu_fits) = self.starpu_fits.first_mut() {
            starpu_fits.outdated = true;
        }
    }

    #[inline]
    fn age_fits(&mut self, by: usize) {
        self.fits.iter_mut().for_each(|fit| fit.age(by));
    }

    pub(super) fn forget_fits(&mut self) {
        self.age_fits(usize::MAX);
    }

    #[inline]
    pub(super) fn predict(&mut self, settings: &Settings, work: &Work) -> Prediction {
        let row = self.row_for(work, settings.min_samples());
        let samples = row.map_or(0, Row::samples);
        let mut prediction = match row.filter(|row| row.is_calibrated(settings.min_samples())) {
            Some(row) => {
                Prediction::new(Basis::Measured, row.estimate.level.mean, row.estimate.level.variance)
            }
            None => self.infer(settings, work),
        };
        prediction.samples = samples;
        prediction
    }

    /// Predicts from the other tasks.
    #[inline(always)]
    pub(super) fn infer(&mut self, settings: &Settings, work: &Work) -> Prediction {
        let by_flops = work.flops().is_some() && self.fit(settings, Axis::Flops).is_known();
        self.fit(settings, if by_flops { Axis::Flops } else { Axis::Size }).predict(&settings.kind, work)
    }

    #[inline(always)]
    pub(super) fn fit(&mut self, settings: &Settings, axis: Axis) -> &Fit<S> {
        let fit = &mut self.fits[axis as usize];
        if fit.is_stale(self.rows.len()) {
            fit.refresh(settings, axis, &self.rows, self.starpu_fits.first());
        }
        fit
    }
}

/// What reading and writing files needs of a [`Series`].
pub trait RawSeries {
    /// The fits that were imported from one of StarPU's files, if any.
    fn starpu_fits(&self) -> Option<&StarpuFits>;

    /// Replaces the imported fits.
    fn set_starpu_fits(&mut self, starpu_fits: StarpuFits);

    /// Adds a row from a file, or pools it with the existing row of the same task.
    fn merge_row(&mut self, row: &Row) -> Result<(), Refused>;

    /// The position of the row of exactly this task.
    fn position_of(&self, work: &Work) -> Option<usize>;

    /// Makes the row at `position` what its file should hold: the file's estimate, `saved`, with the row's unsaved samples. With
    /// `may_restore`, a row that the file has lost keeps its earlier samples too.
    fn rebase(&mut self, position: usize, saved: &Estimate, may_restore: bool);

    /// Adds all of `other`'s rows. If this series has none yet, they are moved rather than copied.
    fn take_rows(&mut self, other: &mut Self) -> Result<(), Refused>;
}

impl<S: Storage> RawSeries for Series<S> {
    fn starpu_fits(&self) -> Option<&StarpuFits> {
        self.starpu_fits.first()
    }

    fn set_starpu_fits(&mut self, starpu_fits: StarpuFits) {
        self.starpu_fits = [starpu_fits].into();
        self.forget_fits();
    }

    fn merge_row(&mut self, row: &Row) -> Result<(), Refused> {
        self.forget_fits();
        match self.position(row.work.identity()) {
            Some(position) => self.rows[position].estimate.merge(&row.estimate),
            None => _ = self.push(&Row::from_parts(row.work, row.estimate))?,
        }
        Ok(())
    }

    fn position_of(&self, work: &Work) -> Option<usize> {
        self.position(work.identity())
    }

    fn rebase(&mut self, position: usize, saved: &Estimate, may_restore: bool) {
        self.rows[position].rebase(saved, may_restore);
    }

    fn take_rows(&mut self, other: &mut Self) -> Result<(), Refused> {
        if !self.rows.is_empty() {
            return other.rows.iter().try_for_each(|row| self.merge_row(row));
        }
        mem::swap(&mut self.rows, &mut other.rows);
        mem::swap(&mut self.index, &mut other.index);
        mem::swap(&mut self.fits, &mut other.fits);
        [self, other].into_iter().for_each(Self::forget_fits);
        Ok(())
    }
}

impl<S: Storage> fmt::Debug for Series<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Series")
            .field("arch", &self.arch)
            .field("implementation", &self.implementation)
            .field("name", &self.name())
            .field("rows", &self.rows())
            .finish_non_exhaustive()
    }
}
