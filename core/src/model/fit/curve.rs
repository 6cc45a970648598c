//! Fits `a·x^b` and `a·x^b + c`, minimising relative error so that small tasks count as much as large ones.

use super::Point;
use super::least_squares::{LeastSquares, factor_len};
use crate::math::{exp, log};

/// `a·x^b + c`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Curve {
    /// The factor.
    pub a: f64,
    /// The exponent.
    pub b: f64,
    /// The constant.
    pub c: f64,
}

impl Curve {
    /// The curve's value at `x`.
    #[inline]
    pub fn at(&self, x: f64) -> f64 {
        self.a * exp(self.b * log(x)) + self.c
    }

    pub(in crate::model) fn checked(self) -> Option<Self> {
        [self.a, self.b, self.c].iter().all(|value| value.is_finite()).then_some(self)
    }

    /// The mean square of a sample's relative distance from the curve.
    #[inline]
    pub(super) fn error(&self, points: &[Point]) -> f64 {
        let miss = |point: &Point| log(self.at(point.x)) - point.ln_y;
        let squares = points.iter().map(|point| point.weight * (miss(point) * miss(point) + point.noise));
        squares.sum::<f64>() / points.iter().map(|point| point.weight).sum::<f64>()
    }
}

/// The least-squares line on log axes, computed relative to the points' centre so that close sizes
/// lose no precision.
pub(super) struct Line {
    weight: f64,
    centre: [f64; 2],
    x_squares: f64,
    slope: f64,
}

impl Line {
    #[inline]
    pub(super) fn through(points: &[Point]) -> Option<Self> {
        let sum = |term: &dyn Fn(&Point) -> f64| points.iter().map(|p| p.weight * term(p)).sum::<f64>();
        let weight = sum(&|_| 1.0);
        let centre = [sum(&|point| point.ln_x) / weight, sum(&|point| point.ln_y) / weight];
        let x_squares = sum(&|point| (point.ln_x - centre[0]) * (point.ln_x - centre[0]));
        let slope = sum(&|point| (point.ln_x - centre[0]) * (point.ln_y - centre[1])) / x_squares;
        slope.is_finite().then_some(Self { weight, centre, x_squares, slope })
    }

    /// How far the point is above the line.
    pub(super) fn excess(&self, point: &Point) -> f64 {
        point.ln_y - self.centre[1] - self.slope * (point.ln_x - self.centre[0])
    }

    /// How far the line follows the point, from 0 to 1.
    pub(super) fn leverage(&self, point: &Point) -> f64 {
        let offset = point.ln_x - self.centre[0];
        point.weight * (1.0 / self.weight + offset * offset / self.x_squares)
    }

    #[inline]
    fn curve(&self) -> Option<Curve> {
        Curve { a: exp(self.centre[1] - self.slope * self.centre[0]), b: self.slope, c: 0.0 }.checked()
    }
}

/// Fits `a·x^b`. Returns `None` unless the points have at least two sizes.
#[inline]
pub fn fit_power(points: &[Point]) -> Option<Curve> {
    Line::through(points)?.curve()
}

/// The exponents tried first: -2 to 5 in quarters, missing 0, where the two terms are the same.
const GRID: core::ops::Range<i8> = -8..20;
const GRID_STEP: f64 = 0.25;
/// More points than this add time but no accuracy.
const MOST_POINTS: usize = 256;

/// Fits `a·x^b + c` to points in order of size.
///
/// For each `b` the best `a` and `c` have a closed form, which leaves a search along `b` alone. Neither `a` nor
/// `c` may be negative; where no such curve beats the plain power, as with two sizes, that is the answer.
#[inline]
pub fn fit_power_plus_constant(points: &mut [Point]) -> Option<Curve> {
    let line = Line::through(points)?;
    let power = line.curve()?;
    if points.array_windows().filter(|[a, b]| a.ln_x != b.ln_x).count() < 2 {
        return Some(power);
    }
    for point in &mut *points {
        point.slope = exp(line.centre[1] - point.ln_y);
    }
    let trial = |b| Trial::new(points, line.centre[0], b);
    let grid = GRID.map(|step| trial((f64::from(step) + 0.5) * GRID_STEP));
    let coarse = grid.min_by(|a, b| a.squares.total_cmp(&b.squares))?;
    let best = golden_section(coarse.curve.b - GRID_STEP, coarse.curve.b + GRID_STEP, trial);
    let Curve { a, b, c } = best.curve;
    let curve = Curve { a: a * exp(line.centre[1] - b * line.centre[0]), b, c: c * exp(line.centre[1]) };
    let is_better = |curve: &Curve| a > 0.0 && c > 0.0 && curve.error(points) + 1e-20 < power.error(points);
    Some(curve.checked().filter(is_better).unwrap_or(power))
}

/// The best curve with one exponent, in units where the points' centre is (1, 1).
#[derive(Clone, Copy)]
struct Trial {
    curve: Curve,
    squares: f64,
}

impl Trial {
    /// Each point's `slope` holds the reciprocal of its time.
    #[inline]
    fn new(points: &[Point], centre: f64, b: f64) -> Self {
        let mut fit = LeastSquares::<{ factor_len(2) }>::new(2);
        for point in points.iter().step_by(points.len().div_ceil(MOST_POINTS)) {
            fit.add(point.weight, &mut [point.slope, point.slope * exp(b * (point.ln_x - centre)), 1.0]);
        }
        let mut coefficients = [0.0; 2];
        fit.solve(&mut coefficients);
        let [c, a] = coefficients;
        let squares = if fit.squares().is_nan() { f64::INFINITY } else { fit.squares() };
        Self { curve: Curve { a, b, c }, squares }
    }
}

fn golden_section(mut low: f64, mut high: f64, trial: impl Fn(f64) -> Trial) -> Trial {
    const SHORTER: f64 = 0.381_966_011_250_105_1;
    let (mut left, mut right) = (trial(low + SHORTER * (high - low)), trial(high - SHORTER * (high - low)));
    while high - low > 1e-10 {
        if left.squares < right.squares {
            (high, right) = (right.curve.b, left);
            left = trial(low + SHORTER * (high - low));
        } else {
            (low, left) = (left.curve.b, right);
            right = trial(high - SHORTER * (high - low));
        }
    }
    left
}
