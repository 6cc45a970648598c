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
    coefficients.fit(terms, rows, min_samples, false).map(|error| (coefficients, error))
}

impl Coefficients {
    /// As `fit_multiple`. If it `drops_spikes`, it leaves out the rows that are spikes by the present coefficients. Those stay
    /// if it fails.
    #[inline(never)]
    fn fit<'a>(
        &mut self,
        terms: &Terms,
        rows: impl Iterator<Item = &'a Row> + Clone,
        min_samples: u64,
        drops_spikes: bool,
    ) -> Option<f64> {
        let (len, mut redundant) = (terms.len() + 1, 0_u32);
        let mut fit = LeastSquares::<{ factor_len(MAX_TERMS + 1) }>::new(len);
        let mut values = [0.0; MAX_TERMS + 2];
        loop {
            let (mut count, mut weights, mut noise) = (0, 0.0, 0.0);
            for row in rows.clone().filter(|row| !(drops_spikes && self.is_spike(terms, row))) {
                let Some(mean) = row.micros() else { continue };
                for (term, value) in terms.values(&row.work).enumerate() {
                    values[term] = if redundant & 1 << term == 0 { value / mean } else { 0.0 };
                }
                values[len] = 1.0;
                let weight = row.samples().clamp(1, min_samples) as f64;
                fit.add(weight, &mut values[..=len]);
                (count, weights) = (count + 1, weights + weight);
                noise += weight * row.estimate.level.variance / (mean * mean);
            }
            if count <= fit.live_terms() + redundant.count_ones() as usize || weights < min_samples as f64 {
                return None;
            }
            let Some(term) = fit.redundant_term() else {
                fit.solve(&mut values);
                are_fitted(&values[..len]).then(|| self.values[..len].copy_from_slice(&values[..len]))?;
                self.len = len;
                return Some((fit.squares() + noise) / weights);
            };
            redundant |= 1 << term;
            fit.clear();
        }
    }

    #[inline]
    fn is_spike(&self, terms: &Terms, row: &Row) -> bool {
        let expected = self.at(terms, &row.work);
        row.samples() == 1 && expected > 0.0 && row.estimate.level.mean > SPIKE_RATIO * expected
    }
}

fn are_fitted(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite()) && values.iter().any(|&value| value != 0.0)
}

/// A fitted multiple regression.
#[derive(Clone, Copy)]
pub(in crate::model) struct Plane {
    pub(in crate::model) coefficients: Coefficients,
    /// The least and greatest of each parameter. StarPU's files do not say.
    ranges: Option<[[f64; 2]; MAX_PARAMETERS]>,
    error: f64,
}

impl Plane {
    pub(super) const NONE: Self = Self { coefficients: Coefficients::NONE, ranges: None, error: 0.0 };

    /// Fits this to `rows`, and returns whether they suffice.
    #[inline]
    pub(super) fn fit(&mut self, terms: &Terms, rows: &[Row], min_samples: u64) -> bool {
        let older = rows.len().saturating_sub(NEWEST);
        let is_used = move |&(number, row): &(usize, &Row)| number >= older || row.is_calibrated(min_samples);
        let used = rows.iter().enumerate().filter(is_used).map(|(_, row)| row);
        let Some(error) = self.coefficients.fit(terms, used.clone(), min_samples, false) else {
            return false;
        };
        self.error = error;
        if used.clone().any(|row| self.coefficients.is_spike(terms, row)) {
            self.error = self.coefficients.fit(terms, used, min_samples, true).unwrap_or(error);
        }
        for (parameter, range) in self.ranges.insert([[0.0; 2]; _]).iter_mut().enumerate() {
            let values = rows.iter().map(|row| row.work.parameters[parameter]);
            *range =
                values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)]);
        }
        true
    }

    /// Takes StarPU's `coefficients`, and returns whether they suit the terms.
    #[inline]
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
        let Some(ranges) = &self.ranges else { return extrapolated(micros, self.error, 1.0) };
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
