//! Interpolates a history. The rows are points on log axes, and neighbouring points are joined by *arcs*: parabolas
//! that bend from the straight line towards the trend of all the points.

use super::Axis;
use super::curve::{Curve, Line, fit_power_plus_constant};
use crate::math::{exp, log, sqrt};
use crate::model::Row;
use crate::model::storage::List;

/// Of the uncalibrated rows in each half octave, only the newest few count, so that a change is learned even
/// where no task repeats.
const NEWEST_PER_BAND: u8 = 8;
/// ln 20. A row's only sample this far above the others' line is a spike.
const SPIKE: f64 = 3.0;
/// The steepest believable growth beyond the measured range.
const STEEPEST: f64 = 3.0;

/// A row on log axes: x is its size or flop count, and y its mean time.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub(super) x: f64,
    pub(super) ln_x: f64,
    pub(super) ln_y: f64,
    /// 1 for a calibrated row.
    pub(super) weight: f64,
    /// The variance over the square of the mean.
    pub(super) noise: f64,
    /// The arc to its right rises by `slope·d + bend·d²` over a step `d`. A curve's fit uses `slope` as scratch.
    /// Until the arcs are set, `bend` is 1 for a row of one sample, as a field of its own would cost firmware stack.
    pub(super) slope: f64,
    bend: f64,
}

impl Point {
    /// A well measured point.
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, ln_x: log(x), ln_y: log(y), weight: 1.0, noise: 0.0, slope: 0.0, bend: 0.0 }
    }
}

/// The number of the half octave that `x` is in. The numbers repeat after a factor of 2¹²⁸.
fn band(x: f64) -> usize {
    usize::from((x.to_bits() >> 51) as u8)
}

/// Fills `points` in order along the axis. Returns the least and greatest x, if there are enough
/// samples and sizes for a fit.
#[inline(never)]
pub(super) fn gather(
    points: &mut impl List<Point>,
    rows: &[Row],
    axis: Axis,
    min_samples: u64,
) -> Option<[f64; 2]> {
    points.truncate(0);
    let (mut taken, mut samples, mut range) = ([0; 256], 0_u64, [f64::INFINITY, 0.0]);
    for row in rows.iter().rev() {
        let (x, Some(mean)) = (axis.of(&row.work), row.micros()) else { continue };
        if x == 0.0 {
            continue;
        }
        (samples, range) = (samples.saturating_add(row.samples()), [range[0].min(x), range[1].max(x)]);
        if !row.is_calibrated(min_samples) {
            if taken[band(x)] == NEWEST_PER_BAND {
                continue;
            }
            taken[band(x)] += 1;
        }
        let weight = row.samples().clamp(1, min_samples) as f64 / min_samples as f64;
        let noise = row.estimate.level.variance / (mean * mean);
        points
            .try_push(Point { weight, noise, bend: f64::from(row.samples() == 1), ..Point::new(x, mean) })
            .ok()?;
    }
    sort(points);
    drop_spikes(points);
    (samples >= min_samples && points.first()?.ln_x < points.last()?.ln_x).then_some(range)
}

/// Puts `points` in order along the axis.
#[inline]
fn sort(points: &mut [Point]) {
    let order = |a: &Point, b: &Point| a.x.total_cmp(&b.x).then(a.ln_y.total_cmp(&b.ln_y));
    if !cfg!(target_os = "none") {
        return points.sort_unstable_by(order);
    }
    // The library's sort takes 4 KB of stack, and a chip has room for few points.
    for mut next in 1..points.len() {
        while next > 0 && order(&points[next], &points[next - 1]).is_lt() {
            points.swap(next, next - 1);
            next -= 1;
        }
    }
}

/// Drops the rows of one sample that lie far above the line through the others, worst first. Such a row has no
/// history of its own in which a spike would show.
fn drop_spikes(points: &mut impl List<Point>) {
    for _ in 0..(points.len() / 4).min(64) {
        let Some(line) = Line::through(points) else { return };
        let suspects =
            points.iter().enumerate().filter(|(_, point)| point.bend == 1.0).filter_map(|(at, point)| {
                let (excess, freedom) = (line.excess(point), 1.0 - line.leverage(point));
                (excess > SPIKE * freedom).then_some((at, excess * excess / freedom))
            });
        let Some((worst, _)) = suspects.max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
        points[worst].weight = 0.0;
        points.keep(|point| point.weight > 0.0);
    }
}

/// Pools points that are too close to give a slope, and sets the arcs. Returns the slope to the left
/// of the first point.
pub(super) fn join(points: &mut impl List<Point>) -> Option<f64> {
    let (crowded, mut kept) = (points.len() > 16, 0);
    for next in 1..points.len() {
        let (a, b) = (points[kept], points[next]);
        if a.ln_x >= b.ln_x || crowded && a.weight.min(b.weight) < 1.0 && band(a.x) == band(b.x) {
            let (share, step) = (b.weight / (a.weight + b.weight), b.ln_y - a.ln_y);
            let (weight, ln_x) = (a.weight + b.weight, a.ln_x + share * (b.ln_x - a.ln_x));
            let noise = (1.0 - share) * (a.noise + share * step * step) + share * b.noise;
            let x = if a.ln_x < b.ln_x { exp(ln_x) } else { a.x };
            points[kept] = Point { x, ln_x, ln_y: a.ln_y + share * step, weight, noise, ..a };
            points[next].weight = 0.0;
        } else {
            kept = next;
        }
    }
    points.keep(|point| point.weight > 0.0);
    // Both of these use the points' slopes as scratch.
    let right_slope = right_slope(points)?;
    let trend = fit_power_plus_constant(points);
    let trend_weight = trend.map_or(0.0, |trend| trend_weight(&trend, points));
    for left in 0..points.len().checked_sub(1)? {
        let (a, b) = (points[left], points[left + 1]);
        let (width, rise) = (b.ln_x - a.ln_x, (b.ln_y - a.ln_y).abs());
        let middle = trend.map_or(0.0, |trend| log(trend.at(sqrt(a.x * b.x))) - (a.ln_y + b.ln_y) / 2.0);
        // The bulge is limited so that the arc stays between the times at its ends.
        let bulge = if middle.is_finite() { (4.0 * trend_weight * middle).clamp(-rise, rise) } else { 0.0 };
        (points[left].slope, points[left].bend) = (slope(&a, &b) + bulge / width, -bulge / (width * width));
    }
    points.last_mut()?.slope = right_slope;
    Some(octave_slopes(points.iter()).next()?.clamp(0.0, STEEPEST))
}

/// How far to bend the lines towards the trend, from 0 to 1: each counts by the inverse of its squared error.
/// So noisy rows follow the trend, and rows with real steps, as at a cache's size, follow their neighbours.
#[inline]
fn trend_weight(trend: &Curve, points: &[Point]) -> f64 {
    let squares: f64 =
        points.iter().map(|point| log(trend.at(point.x)) - point.ln_y).map(|miss| miss * miss).sum();
    let (of_lines, of_trend) =
        (4.0 * roughness(points), squares / points.len().saturating_sub(3).max(1) as f64);
    if of_lines > 0.0 && of_trend.is_finite() { of_lines / (of_lines + of_trend) } else { 0.0 }
}

fn slope(a: &Point, b: &Point) -> f64 {
    (b.ln_y - a.ln_y) / (b.ln_x - a.ln_x)
}

/// The slopes over successive steps of at least an octave, since noise swamps the slope between nearer points. Only if
/// all the points are within an octave is the one step shorter.
fn octave_slopes<'a>(mut points: impl Iterator<Item = &'a Point>) -> impl Iterator<Item = f64> {
    let (mut start, mut is_first) = (points.next(), true);
    core::iter::from_fn(move || {
        let (from, may_be_short) = (start.take()?, core::mem::take(&mut is_first));
        for point in &mut points {
            start = Some(point);
            // Rounding must not make an exact octave short.
            if (point.ln_x - from.ln_x).abs() >= 0.999 * core::f64::consts::LN_2 {
                return Some(slope(from, point));
            }
        }
        start.filter(|_| may_be_short).map(|to| slope(from, to))
    })
}

/// The slope to the right of the last point. An error in it grows with the distance, so no one row may decide it.
#[inline]
fn right_slope(points: &mut [Point]) -> Option<f64> {
    let mut slopes = octave_slopes(points.iter().rev());
    let last = slopes.next()?;
    // Linear growth stands in for a slope that is missing; for the second, as far as the last row's spread allows.
    let (first, end) = (points.first()?, points.last()?);
    let error = 2.0 * sqrt(end.noise) / (end.ln_x - first.ln_x);
    let second = slopes.next().unwrap_or((last - error).max(1.0).min(last + error));
    let third = slopes.next().unwrap_or(1.0);
    drop(slopes);
    // A row that is off changes at most two of the three, in opposite directions.
    let median = third.max(last.min(second)).min(last.max(second));
    // The median lags behind a slope that rises as an overhead fades. So the last one is believed up to linear growth, or up to
    // the exponent that the other rows show.
    let mut limit = median.max(1.0);
    if last > limit
        && let Some(trend) = fit_power_plus_constant(points.split_last_mut()?.1)
    {
        limit = limit.max(trend.b);
    }
    Some(last.min(limit).max(median).clamp(0.0, STEEPEST))
}

/// The square of the lines' relative error, from how far each point is off the line between its neighbours.
/// Real gaps are half as wide, so the error is taken to be half as large.
#[inline]
pub(super) fn roughness(points: &[Point]) -> f64 {
    let miss = |[a, b, c]: &[Point; 3]| b.ln_y - a.ln_y - slope(a, c) * (b.ln_x - a.ln_x);
    let squares: f64 = points.array_windows().map(|three| miss(three) * miss(three)).sum();
    // Two points give no estimate. An error of a tenth is typical of published models.
    if points.len() < 3 { 0.01 } else { squares / (4 * (points.len() - 2)) as f64 }
}

/// The time at `x`, and the noise there.
#[inline]
pub(super) fn read(points: &[Point], left_slope: f64, x: f64) -> (f64, f64) {
    // Floats that are not negative compare as their bits do, which halves each step of the search.
    let (point, slope, bend) =
        match points.partition_point(|point| point.x.to_bits() <= x.to_bits()).checked_sub(1) {
            Some(left) => (&points[left], points[left].slope, points[left].bend),
            None => (&points[0], left_slope, 0.0),
        };
    let step = log(x) - point.ln_x;
    (exp(point.ln_y + step * (slope + bend * step)), point.noise)
}
