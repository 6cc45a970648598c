//! A planned copy as the few rectangles that a driver can take, where there are such.

#![forbid(unsafe_code)]

use granule_core::tensor::raw::{Axis, Plan};

use crate::node::{Limits, Pitch, Rect};

/// A call costs some 5 µs, in which a bus moves about this many bytes. Smaller rectangles are better packed.
const LEAST_REPEATED: usize = 32 << 10;

/// One rectangle, repeated along the plan's remaining axes.
pub(crate) struct Rectangles<'a> {
    first: Rect,
    outer: &'a [Axis],
}

impl<'a> Rectangles<'a> {
    /// `None` if the copy is better packed, or must be. The plan is not empty.
    pub(crate) fn of(plan: &'a Plan, limits: Limits) -> Option<Self> {
        let mut first = Rect::linear(plan.row(), plan.start().0, plan.start().1);
        let [rows, outer @ ..] = plan.axes() else { return Some(Self { first, outer: &[] }) };
        let side = |pitch: Pitch, step: isize| {
            let row =
                usize::try_from(step).ok().filter(|row| (plan.row()..=limits.most_pitch).contains(row))?;
            Some(Pitch { row, slice: row.checked_mul(rows.len)?, ..pitch })
        };
        (first.rows, first.from, first.to) =
            (rows.len, side(first.from, rows.from)?, side(first.to, rows.to)?);

        let deepened = |pitch: Pitch, step: isize| {
            let slice = usize::try_from(step).ok()?;
            (slice >= pitch.slice && slice.is_multiple_of(pitch.row)).then_some(Pitch { slice, ..pitch })
        };
        let mut outer = outer;
        if let [slices, rest @ ..] = outer
            && let (Some(from), Some(to)) = (deepened(first.from, slices.from), deepened(first.to, slices.to))
        {
            (first.slices, first.from, first.to, outer) = (slices.len, from, to, rest);
        }
        let is_worth_calls = outer.is_empty() || first.row * first.rows * first.slices >= LEAST_REPEATED;
        (first.row >= limits.least_row && is_worth_calls).then_some(Self { first, outer })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Rect> {
        (0..self.outer.iter().map(|axis| axis.len).product()).map(|mut number: usize| {
            let mut rect = self.first;
            for axis in self.outer {
                let step = (number % axis.len) as isize;
                rect.from.offset = rect.from.offset.wrapping_add_signed(step * axis.from);
                rect.to.offset = rect.to.offset.wrapping_add_signed(step * axis.to);
                number /= axis.len;
            }
            rect
        })
    }
}
