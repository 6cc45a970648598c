//! Multiple regression, minimising relative error. That also bounds the pull of a spike, which is then dropped.

use core::ops::Deref;

use super::extrapolated;
use super::least_squares::LeastSquares;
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
        self.iter().all(|value| value.is_finite()) && self.iter().any(|&value| value != 0.0)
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
    let len = terms.values(&Work::new()).count();
    let mut redundant = [false; MAX_TERMS + 1];
    loop {
        let (mut fit, mut count, mut weights, mut noise) = (LeastSquares::new(len), 0, 0.0, 0.0);
        for (row, mean) in rows.clone().filter_map(|row| Some((row, row.micros()?))) {
            let mut values = [0.0; MAX_TERMS + 2];
            for (term, value) in terms.values(&row.work).enumerate().filter(|(term, _)| !redundant[*term]) {
                values[term] = value / mean;
            }
            values[len] = 1.0;
            let weight = row.samples().clamp(1, min_samples) as f64;
            fit.add(weight, values);
            (count, weights) = (count + 1, weights + weight);
            noise += weight * row.estimate.level.variance / (mean * mean);
        }
        if count <= fit.live_terms() + redundant.iter().filter(|&&is| is).count()
            || weights < min_samples as f64
        {
            return None;
        }
        match fit.redundant_term() {
            Some(term) => redundant[term] = true,
            None => {
                let coefficients = Coefficients::new(&fit.solve()[..len]).filter(Coefficients::are_fitted)?;
                return Some((coefficients, (fit.squares() + noise) / weights));
            }
        }
    }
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
    #[inline]
    pub(super) fn fit(terms: &Terms, rows: &[Row], min_samples: u64) -> Option<Self> {
        let (older, newest) = rows.split_at(rows.len().saturating_sub(NEWEST));
        let used = older.iter().filter(|row| row.is_calibrated(min_samples)).chain(newest);
        let first = fit_multiple(terms, used.clone(), min_samples)?;
        let is_spike = |row: &Row| {
            let expected = first.0.at(terms, &row.work);
            row.samples() == 1 && expected > 0.0 && row.estimate.level.mean > SPIKE_RATIO * expected
        };
        let (coefficients, error) = match used.clone().any(is_spike) {
            true => fit_multiple(terms, used.filter(|row| !is_spike(row)), min_samples).unwrap_or(first),
            false => first,
        };
        let ranges = core::array::from_fn(|parameter| {
            let values = rows.iter().map(|row| row.work.parameters[parameter]);
            values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)])
        });
        Some(Self { coefficients, ranges: Some(ranges), error })
    }

    #[inline]
    pub(super) fn imported(terms: &Terms, coefficients: Coefficients) -> Option<Self> {
        let declared = terms.exponents().len();
        let agree =
            declared + 1 == coefficients.len() || declared == 0 && coefficients.len() <= MAX_PARAMETERS + 1;
        (agree && coefficients.are_fitted()).then_some(Self { coefficients, ranges: None, error: 0.0 })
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
