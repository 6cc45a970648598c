//! Predictions for tasks that were not measured. A fit is made from a series' rows when one is first needed,
//! and again once enough has changed to be worth the time.
//!
//! A fit of 16 terms takes nearly all of the 2 KB of stack that a prediction may. So what its callers do besides is in functions
//! that are not inlined, whose frames are gone while it runs.

mod curve;
mod least_squares;
mod multiple;
mod points;
mod starpu;

pub use self::curve::{Curve, fit_power, fit_power_plus_constant};
use self::multiple::Plane;
pub use self::multiple::{Coefficients, fit_multiple};
pub use self::points::Point;
pub use self::starpu::StarpuFits;
use super::kind::Settings;
use super::storage::{List, Storage};
use super::{Basis, Kind, Prediction, Row, Terms, Work};

/// How many times smaller or larger than any measured task one may be, and still get an answer.
const MAX_EXTRAPOLATION: f64 = 1000.0;
/// The assumed standard error of an exponent beyond the measured range, where caches and overheads bend the line.
const EXPONENT_ERROR: f64 = 0.15;

/// What a fit predicts from. A task that has a flop count is predicted by that, if the series has such a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Axis {
    /// [`Work::size`].
    Size,
    /// [`Work::flops`].
    Flops,
}

impl Axis {
    #[inline]
    fn of(self, work: &Work) -> f64 {
        match self {
            Self::Size => work.size as f64,
            Self::Flops => work.flops().unwrap_or(0.0),
        }
    }
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "there may be no heap to box it on")]
// `Unknown` is then all zeros.
#[repr(u8)]
pub(super) enum Shape {
    Unknown,
    /// Interpolation between the points. The value is the slope, on log axes, to the left of the first point.
    Arcs(f64),
    Curve(Curve),
    Plane(Plane),
}

#[derive(Clone)]
pub(super) struct Fit<S: Storage> {
    /// The samples since the fit was made, each weighted by how much it may have changed its row.
    age: usize,
    axis: Axis,
    pub(super) shape: Shape,
    pub(super) points: S::PerRow<Point>,
    /// The least and the greatest measured value on the axis.
    range: [f64; 2],
    /// The square of the fit's relative error on the rows.
    error: f64,
}

impl<S: Storage> Fit<S> {
    /// The age at which a fit to few rows is made again. A sample that calibrates a row or replaces
    /// its mean adds this much to the age.
    pub(super) const REFIT_AGE: usize = 4096;
    /// What a sample for an uncalibrated row adds to the age.
    pub(super) const EARLY_SAMPLE: usize = Self::REFIT_AGE / 64;

    pub(super) const fn new(points: S::PerRow<Point>) -> Self {
        Self { age: 0, axis: Axis::Size, shape: Shape::Unknown, points, range: [0.0; 2], error: 0.0 }
    }

    #[inline]
    pub(super) fn age(&mut self, by: usize) {
        self.age = self.age.saturating_add(by);
    }

    #[inline]
    pub(super) fn is_known(&self) -> bool {
        !matches!(self.shape, Shape::Unknown)
    }

    /// Whether to fit again. Fitting takes time in proportion to the rows, so with many rows it is done less often.
    #[inline]
    pub(super) fn is_stale(&self, rows: usize) -> bool {
        self.age >= (8 * rows).max(Self::REFIT_AGE) || !self.is_known() && self.age > rows / 32
    }

    #[cold]
    pub(super) fn refresh(
        &mut self,
        settings: &Settings,
        axis: Axis,
        rows: &[Row],
        starpu_fits: Option<&StarpuFits>,
    ) {
        (self.age, self.axis, self.error) = (0, axis, 0.0);
        self.shape = Shape::Unknown;
        if let Kind::Multiple(terms) = &settings.kind {
            self.fit_plane(terms, rows, settings.min_samples(), starpu_fits);
        } else {
            self.fit_along_axis(settings, rows, starpu_fits);
        }
    }

    #[inline(never)]
    fn fit_along_axis(&mut self, settings: &Settings, rows: &[Row], starpu_fits: Option<&StarpuFits>) {
        if let Some(range) = points::gather(&mut self.points, rows, self.axis, settings.min_samples()) {
            self.range = range;
            self.fit_points(&settings.kind);
        } else if let Some(starpu_fits) = starpu_fits.filter(|_| self.axis == Axis::Size)
            && let Some(curve) = starpu_fits.curve(settings.min_samples())
        {
            (self.shape, self.range) = (Shape::Curve(curve), starpu_fits.sizes.map(|size| size as f64));
        }
    }

    /// The plane is fitted where it will stay, as the fit leaves no room for a copy on a small stack.
    #[inline(never)]
    fn fit_plane(&mut self, terms: &Terms, rows: &[Row], min_samples: u64, imported: Option<&StarpuFits>) {
        self.shape = const { Shape::Plane(Plane::NONE) };
        if let Shape::Plane(plane) = &mut self.shape
            && !plane.fit(terms, rows, min_samples)
            && !imported.is_some_and(|imported| plane.import(terms, &imported.coefficients))
        {
            self.shape = Shape::Unknown;
        }
    }

    #[inline(never)]
    fn fit_points(&mut self, kind: &Kind) {
        let curve = match kind {
            Kind::Power => fit_power(&self.points),
            Kind::PowerPlusConstant => fit_power_plus_constant(&mut self.points),
            _ => {
                let Some(left_slope) = points::join(&mut self.points) else { return };
                (self.shape, self.error) = (Shape::Arcs(left_slope), points::roughness(&self.points));
                return;
            }
        };
        if let Some(curve) = curve {
            (self.shape, self.error) = (Shape::Curve(curve), curve.error(&self.points));
        }
        self.points.truncate(0);
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn predict(&self, kind: &Kind, work: &Work) -> Prediction {
        let x = self.axis.of(work);
        let (micros, error) = match (&self.shape, kind) {
            (Shape::Arcs(left_slope), _) => points::read(&self.points, *left_slope, x),
            (Shape::Curve(curve), _) => (curve.at(x), 0.0),
            (Shape::Plane(plane), Kind::Multiple(terms)) => return plane.predict(terms, work),
            _ => return Prediction::UNKNOWN,
        };
        let ([least, greatest], error) = (self.range, self.error + error);
        if least <= x && x <= greatest {
            Prediction::new(Basis::Interpolated, micros, error * micros * micros)
        } else {
            extrapolated(micros, error, if x < least { least / x } else { x / greatest })
        }
    }
}

/// The prediction for a task that is `ratio` times beyond the measured range.
#[inline]
fn extrapolated(micros: f64, error: f64, ratio: f64) -> Prediction {
    if !(1.0..=MAX_EXTRAPOLATION).contains(&ratio) {
        return Prediction::UNKNOWN;
    }
    // A float's bits, read as a number, are its logarithm to within 0.06. That is enough for an error estimate.
    let log2 = (ratio.to_bits() - 1.0_f64.to_bits()) as i64 as f64 / (1_u64 << 52) as f64;
    let spread = EXPONENT_ERROR * core::f64::consts::LN_2 * log2;
    Prediction::new(Basis::Extrapolated, micros, (error + spread * spread) * micros * micros)
}
