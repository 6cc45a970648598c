//! A series' fits as StarPU's files hold them.

use super::curve::Curve;
use super::multiple::Coefficients;
use crate::math::{exp, log};
use crate::model::Row;

/// The fits in one block of a file of StarPU's. An imported series keeps them, to write them back unchanged. They
/// predict only where the rows cannot, since StarPU saves no rows for some kinds of model.
#[derive(Clone, Copy, Debug)]
pub struct StarpuFits {
    /// Over all samples, with x the size and y the time: Σln x, Σ(ln x)², Σln y and Σln x·ln y.
    pub sums: [f64; 4],
    /// How many samples the sums cover.
    pub samples: u64,
    /// The least and the greatest size among the samples.
    pub sizes: [u64; 2],
    /// Alpha and beta, or NaNs.
    pub power: [f64; 2],
    /// A, b and c, or NaNs.
    pub power_plus_constant: [f64; 3],
    /// Those of a multiple regression, or none.
    pub coefficients: Coefficients,
    /// Whether the rows have changed since these fits were made.
    pub outdated: bool,
}

impl StarpuFits {
    /// No fits at all.
    pub const NONE: Self = Self {
        sums: [0.0; 4],
        samples: 0,
        sizes: [0; 2],
        power: [f64::NAN; 2],
        power_plus_constant: [f64::NAN; 3],
        coefficients: Coefficients::NONE,
        outdated: false,
    };

    /// The non-linear curve, or else the linear one, if the samples meet StarPU's conditions for using a fit.
    #[inline]
    pub fn curve(&self, min_samples: u64) -> Option<Curve> {
        let ([alpha, beta], [a, b, c], [least, greatest]) =
            (self.power, self.power_plus_constant, self.sizes);
        let valid = self.samples >= min_samples && least > 0 && (least as f64) < 0.9 * greatest as f64;
        let curves = [Curve { a, b, c }, Curve { a: alpha, b: beta, c: 0.0 }];
        curves.into_iter().filter_map(Curve::checked).find(|curve| valid && curve.a > 0.0)
    }

    /// Adds up the sums, and fits the power again. Coefficients cannot be pooled, so the first fitted ones stay.
    #[inline]
    pub(in crate::model) fn merge(&mut self, other: &Self) {
        if !self.coefficients.are_fitted() && !other.coefficients.is_empty() {
            self.coefficients = other.coefficients;
        }
        self.outdated = true;
        if other.samples == 0 {
            return;
        }
        self.add_sums(other.sums, other.samples, other.sizes);
        let ([x, xx, y, xy], n) = (self.sums, self.samples as f64);
        let beta = (n * xy - x * y) / (n * xx - x * x);
        (self.power, self.power_plus_constant) = ([exp((y - beta * x) / n), beta], [f64::NAN; 3]);
    }

    #[inline]
    fn add_sums(&mut self, sums: [f64; 4], samples: u64, [least, greatest]: [u64; 2]) {
        let least = if self.samples == 0 { least } else { least.min(self.sizes[0]) };
        self.sizes = [least, greatest.max(self.sizes[1])];
        self.sums = core::array::from_fn(|index| self.sums[index] + sums[index]);
        self.samples = self.samples.saturating_add(samples);
    }

    /// The sums over `rows`, with no fits.
    #[inline]
    pub(in crate::model) fn summing(rows: &[Row]) -> Self {
        let mut fits = Self::NONE;
        for row in rows.iter().filter(|row| row.work.size > 0) {
            let Some(mean) = row.micros() else { continue };
            let (x, y, n) = (log(row.work.size as f64), log(mean), row.samples() as f64);
            fits.add_sums([n * x, n * x * x, n * y, n * x * y], row.samples(), [row.work.size; 2]);
        }
        fits
    }
}
