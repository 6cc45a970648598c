//! Multiple regression, minimising relative error. That also bounds the pull of a spike, which is then dropped.

use core::ops::Deref;

use super::extrapolated;
use super::least_squares::{LeastSquares, factor_len};
use crate::model::{Basis, MAX_PARAMETERS, MAX_TERMS, Prediction, Row, Terms, Work};

/// Of the uncalibrated rows, only this many of the newest count, so that a change is learned even
/// where no task repeats.
const NEWEST: usize = 128;
/// A row of one sample that is this many times the fitted time is a spike.
const SPIKE_RATIO: f64 = 8.0;

/// The constant, then a factor for each term.
#[derive(Clone, Copy, Debug)]
pub struct Coefficients {
    len: usize,
    values: [f64; MAX_TERMS + 1],
}

impl Coefficients {
    /// No coefficients.
    pub const NONE: Self = Self { len: 0, values: [0.0; MAX_TERMS + 1] };

    /// `None` if there are too many.
    pub const fn new(given: &[f64]) -> Option<Self> {
        let mut values = Self::NONE.values;
        let Some((front, _)) = values.split_at_mut_checked(given.len()) else { return None };
        front.copy_from_slice(given);
        Some(Self { len: given.len(), values })
    }

    /// Whether they came from a fit. StarPU writes zeros or a NaN where it made none.
    pub fn are_fitted(&self) -> bool {
        are_fitted(self)
    }

    #[inline]
    fn at(&self, terms: &Terms, work: &Work) -> f64 {
        terms.values(work).zip(self.iter()).map(|(value, factor)| value * factor).sum()
    }
}

impl Deref for Coefficients {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values[..self.len]
    }
}

/// The coefficients and their mean squared relative error, given more rows than coefficients.
pub fn fit_multiple<'a>(
    terms: &Terms,
    rows: impl Iterator<Item = &'a Row> + Clone,
    min_samples: u64,
) -> Option<(Coefficients, f64)> {
    let mut coefficients = Coefficients::NONE;
    coefficients.fit(terms, &rows, min_samples, false, &mut [0.0; _]).map(|error| (coefficients, error))
}

impl Coefficients {
    /// As `fit_multiple`. If it `drops_spikes`, it leaves out the rows that are spikes by the present coefficients. Those stay
    /// if it fails.
    #[inline(always)]
    fn fit<'a>(
        &mut self,
        terms: &Terms,
        rows: &(impl Iterator<Item = &'a Row> + Clone),
        min_samples: u64,
        drops_spikes: bool,
        workspace: &mut Workspace,
    ) -> Option<f64> {
        let mut regression = Regression::new(terms, min_samples);
        loop {
            for row in rows.clone() {
                if !(drops_spikes && self.is_spike(terms, row)) {
                    regression.add(row, workspace);
                }
            }
            if !regression.has_enough_rows() {
                return None;
            }
            if !regression.restart_without_redundant_term() {
                return regression.solve(self, workspace);
            }
        }
    }

    #[inline(never)]
    fn has_spike<'a>(&self, terms: &Terms, rows: &(impl Iterator<Item = &'a Row> + Clone)) -> bool {
        rows.clone().any(|row| self.is_spike(terms, row))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline)]
    fn is_spike(&self, terms: &Terms, row: &Row) -> bool {
        let expected = self.at(terms, &row.work);
        row.samples() == 1 && expected > 0.0 && row.estimate.level.mean > SPIKE_RATIO * expected
    }
}

/// Room for one row's terms and the value to be explained.
type Workspace = [f64; MAX_TERMS + 2];

/// A fit to the rows so far.
struct Regression<'a> {
    terms: &'a Terms,
    min_samples: u64,
    /// A bit for each term that is left out.
    redundant: u32,
    rows: usize,
    weights: f64,
    /// The weighted sum of the rows' relative variances.
    noise: f64,
    fit: LeastSquares<{ factor_len(MAX_TERMS + 1) }>,
}

impl<'a> Regression<'a> {
    #[inline(always)]
    fn new(terms: &'a Terms, min_samples: u64) -> Self {
        let fit = LeastSquares::new(terms.len() + 1);
        Self { terms, min_samples, redundant: 0, rows: 0, weights: 0.0, noise: 0.0, fit }
    }

    #[inline(never)]
    fn add(&mut self, row: &Row, values: &mut Workspace) {
        let Some(mean) = row.micros() else { return };
        let weight = row.samples().clamp(1, self.min_samples) as f64;
        (self.rows, self.weights) = (self.rows + 1, self.weights + weight);
        self.noise += weight * row.estimate.level.variance / (mean * mean);
        // The value to be explained follows the terms, and is 1 as the error is relative.
        values[self.terms.len() + 1] = 1.0;
        for (term, value) in self.terms.values(&row.work).enumerate() {
            values[term] = if self.redundant & 1 << term == 0 { value / mean } else { 0.0 };
        }
        self.fit.add(weight, &mut values[..self.terms.len() + 2]);
    }

    #[inline(never)]
    fn has_enough_rows(&self) -> bool {
        self.rows > self.fit.live_terms() + self.redundant.count_ones() as usize
            && self.weights >= self.min_samples as f64
    }

    /// Returns whether there was such a term.
    #[inline(never)]
    fn restart_without_redundant_term(&mut self) -> bool {
        let Some(term) = self.fit.redundant_term() else { return false };
        (self.redundant, self.rows, self.weights, self.noise) = (self.redundant | 1 << term, 0, 0.0, 0.0);
        self.fit.clear();
        true
    }

    /// Returns the mean squared relative error. If there is no solution, `coefficients` stay as they are.
    #[inline(never)]
    fn solve(&self, coefficients: &mut Coefficients, workspace: &mut Workspace) -> Option<f64> {
        let solved = &mut workspace[..=self.terms.len()];
        self.fit.solve(solved);
        are_fitted(solved).then(|| {
            coefficients.len = solved.len();
            coefficients.values[..solved.len()].copy_from_slice(solved);
            (self.fit.squares() + self.noise) / self.weights
        })
    }
}

fn are_fitted(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite()) && values.iter().any(|&value| value != 0.0)
}

/// A fitted multiple regression.
#[derive(Clone, Copy)]
pub(in crate::model) struct Plane {
    pub(in crate::model) coefficients: Coefficients,
    /// The least and the greatest of each parameter in turn. Until those are found it is the fit's workspace, to spare the stack.
    ranges: Workspace,
    /// StarPU's files have no ranges.
    has_ranges: bool,
    error: f64,
}

impl Plane {
    pub(super) const NONE: Self =
        Self { coefficients: Coefficients::NONE, ranges: [0.0; _], has_ranges: false, error: 0.0 };

    /// Fits this to `rows`, and returns whether they suffice.
    #[inline]
    pub(super) fn fit(&mut self, terms: &Terms, rows: &[Row], min_samples: u64) -> bool {
        let older = rows.len().saturating_sub(NEWEST);
        let is_used = move |&(number, row): &(usize, &Row)| number >= older || row.is_calibrated(min_samples);
        let used = rows.iter().enumerate().filter(is_used).map(|(_, row)| row);
        let Some(error) = self.coefficients.fit(terms, &used, min_samples, false, &mut self.ranges) else {
            return false;
        };
        self.error = error;
        if self.coefficients.has_spike(terms, &used) {
            self.error =
                self.coefficients.fit(terms, &used, min_samples, true, &mut self.ranges).unwrap_or(error);
        }
        self.find_ranges(rows);
        true
    }

    #[inline(never)]
    fn find_ranges(&mut self, rows: &[Row]) {
        self.has_ranges = true;
        for (parameter, range) in self.ranges.as_chunks_mut().0[..MAX_PARAMETERS].iter_mut().enumerate() {
            let values = rows.iter().map(|row| row.work.parameters[parameter]);
            *range =
                values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)]);
        }
    }

    /// Takes StarPU's `coefficients`, and returns whether they suit the terms.
    #[inline(never)]
    pub(super) fn import(&mut self, terms: &Terms, coefficients: &Coefficients) -> bool {
        let declared = terms.exponents().len();
        let agree =
            declared + 1 == coefficients.len() || declared == 0 && coefficients.len() <= MAX_PARAMETERS + 1;
        self.coefficients = *coefficients;
        agree && coefficients.are_fitted()
    }

    #[inline]
    pub(super) fn predict(&self, terms: &Terms, work: &Work) -> Prediction {
        let micros = self.coefficients.at(terms, work);
        if micros <= 0.0 {
            return Prediction::UNKNOWN;
        }
        if !self.has_ranges {
            return extrapolated(micros, self.error, 1.0);
        }
        let ranges = self.ranges.as_chunks().0;
        let outside = ranges.iter().zip(work.parameters).filter(|([low, high], x)| x < low || x > high);
        // A parameter may be 0 or negative, so the distance is taken over the range's own magnitude.
        let ratios =
            outside.map(|([low, high], x)| 1.0 + (low - x).max(x - high) / low.abs().max(high.abs()));
        match ratios.reduce(f64::max) {
            Some(ratio) => extrapolated(micros, self.error, ratio),
            None => Prediction::new(Basis::Interpolated, micros, self.error * micros * micros),
        }
    }
}
