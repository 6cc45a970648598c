//! Whether an element lies at a position, whether two lie at the same one, and whether two tensors share a byte.
//!
//! Each asks if a number is a sum of bounded multiples of the strides. Where each stride exceeds the reach of
//! the smaller ones, as in any slice of a dense array, there is at most one candidate for each axis. Interleaved
//! strides need a search.

use super::{Cause, Error, Layout, MAX_RANK};

/// The steps after which the search for an overlap gives up: about a millisecond.
const MOST_STEPS: usize = 1 << 16;

/// The multiples of `stride` from 0 to `most` times.
#[derive(Clone, Copy, Default)]
struct Term {
    stride: usize,
    most: usize,
    axis: usize,
}

/// The address of a tensor's element of index 0 on each axis, and its strides.
type Placed<'a> = (usize, &'a [isize]);

impl Layout {
    /// Whether an element, and not padding, lies at `position`. Where the axes interleave this is a search,
    /// which at worst takes a step for each element.
    #[inline]
    pub fn contains(&self, position: usize) -> bool {
        let span = self.span();
        let (terms, count) = self.terms();
        let repeats = terms[..count].partition_point(|term| term.stride == 0);
        let mut unlimited = usize::MAX;
        span.contains(&position)
            && is_sum(position - span.start, &terms[repeats..count], &mut unlimited) == Some(true)
    }

    /// Fails if two indices have the same position.
    #[inline]
    pub(in crate::tensor) fn expect_distinct(&self) -> Result<(), Error> {
        if self.is_empty() { Ok(()) } else { find_overlap::<MAX_RANK>(self.shape(), self.strides()) }
    }

    /// Like `expect_distinct`, for a tensor of any rank. It is not empty, and its count and span fit in an
    /// `isize`. So fewer than `isize::BITS` of its axes are longer than 1.
    #[inline]
    pub(in crate::tensor) fn expect_distinct_in(shape: &[usize], strides: &[isize]) -> Result<(), Error> {
        find_overlap::<{ isize::BITS as usize }>(shape, strides)
    }

    /// Fails if two tensors of this shape share a byte. They have elements, and their count and their spans in bytes fit in an `isize`.
    #[inline]
    pub(in crate::tensor) fn expect_disjoint(
        element_size: usize,
        shape: &[usize],
        from: Placed<'_>,
        to: Placed<'_>,
    ) -> Result<(), Error> {
        let Some(distance) = distance_if_spans_meet(element_size, shape, from, to) else { return Ok(()) };
        search_for_shared_byte::<{ 2 * isize::BITS as usize }>(distance, element_size, shape, [from.1, to.1])
    }

    /// Like `expect_disjoint`, where `to` is dense. If the spans meet it tries each element, which takes a fifth of the code.
    #[inline]
    pub(in crate::tensor) fn expect_outside(
        element_size: usize,
        shape: &[usize],
        from: Placed<'_>,
        to: Placed<'_>,
    ) -> Result<(), Error> {
        let count =
            distance_if_spans_meet(element_size, shape, from, to).map_or(0, |_| shape.iter().product());
        for mut number in 0..count {
            let mut last_byte = from.0.wrapping_add(element_size - 1);
            for (&len, &stride) in shape.iter().zip(from.1) {
                last_byte = last_byte.wrapping_add_signed((number % len * element_size) as isize * stride);
                number /= len;
            }
            if last_byte.wrapping_sub(to.0) < count * element_size + element_size - 1 {
                return Err(Cause::SharedBytes.into());
            }
        }
        Ok(())
    }

    /// Whether some stride is within the reach of the smaller ones.
    #[cfg(feature = "ndarray")]
    #[inline]
    pub(in crate::tensor) fn interleaves(&self) -> bool {
        let (terms, count) = self.terms();
        let nests = |reach, term: &Term| (term.stride > reach).then(|| reach + term.most * term.stride);
        !self.is_empty() && terms[..count].iter().try_fold(0, nests).is_none()
    }

    #[inline]
    fn terms(&self) -> ([Term; MAX_RANK], usize) {
        terms(self.shape().iter().zip(self.strides()))
    }
}

/// The distance from the source's first byte to the destination's last, unless one tensor ends before the other starts.
#[inline]
fn distance_if_spans_meet(
    element_size: usize,
    shape: &[usize],
    from: Placed<'_>,
    to: Placed<'_>,
) -> Option<usize> {
    let (mut first_byte, mut last_byte) = (from.0, to.0.wrapping_add(element_size - 1));
    let mut reach = 2 * (element_size - 1);
    for ((len, from), to) in shape.iter().zip(from.1).zip(to.1) {
        let bytes = |stride: isize| (len - 1) * stride.unsigned_abs() * element_size;
        first_byte = first_byte.wrapping_sub(bytes(*from.min(&0)));
        last_byte = last_byte.wrapping_add(bytes(*to.max(&0)));
        reach += bytes(*from) + bytes(*to);
    }
    // It wraps to more than `reach` if the destination ends before the source starts.
    Some(last_byte.wrapping_sub(first_byte)).filter(|&distance| distance <= reach)
}

/// Fails if two elements of a tensor overlap. It has elements, and at most `MOST` axes that are longer than 1.
#[inline]
fn find_overlap<const MOST: usize>(shape: &[usize], strides: &[isize]) -> Result<(), Error> {
    let (mut reach, mut nests) = (0, true);
    for (&len, stride) in shape.iter().zip(strides).rev() {
        nests &= len <= 1 || stride.unsigned_abs() > reach;
        reach += (len - 1) * stride.unsigned_abs();
    }
    // Slices of an array in C order pass this test, and need no search.
    if nests { Ok(()) } else { search_for_overlap::<MOST>(shape, strides) }
}

/// Two indices collide if their difference `d` has `Σ d[k] * stride[k] = 0`. Take the largest stride on which they
/// differ, with `d > 0` there, and shift each `d[k]` to start from 0.
#[inline(never)]
fn search_for_overlap<const MOST: usize>(shape: &[usize], strides: &[isize]) -> Result<(), Error> {
    let (mut terms, count) = terms::<MOST>(shape.iter().zip(strides));
    let (mut reach, mut steps_left) = (0_usize, MOST_STEPS);
    for top in 0..count {
        let Term { stride, most, axis } = terms[top];
        terms[top].most = most - 1;
        if let Some(target) = reach.checked_sub(stride)
            && (stride == 0 || is_sum(target, &terms[..=top], &mut steps_left).ok_or(Cause::MayOverlap)?)
        {
            return Err(Cause::Overlap { axis, stride: strides[axis] }.into());
        }
        terms[top].most = 2 * most;
        reach += most * stride;
    }
    Ok(())
}

/// `distance` is from the source's first byte to the destination's last. A shared byte parts it in two: steps up
/// the source's axes, and steps down the destination's. So it is a sum over the strides of both, plus an offset
/// within an element of each.
#[inline(never)]
fn search_for_shared_byte<const MOST: usize>(
    distance: usize,
    element_size: usize,
    shape: &[usize],
    strides: [&[isize]; 2],
) -> Result<(), Error> {
    let axes = strides.into_iter().flat_map(|strides| shape.iter().zip(strides));
    let (mut terms, count) = terms::<MOST>(axes.filter(|(_, stride)| **stride != 0));
    // Views of one array mostly have the same strides. As one term, each such pair needs no search.
    let mut distinct = 0;
    for next in 0..count {
        let term = terms[next];
        match terms[..distinct].last_mut() {
            Some(last) if last.stride == term.stride => last.most += term.most,
            _ => {
                terms[distinct] = term;
                distinct += 1;
            }
        }
    }
    // Slices with different steps can take a step for each row, so a larger copy is allowed a longer search.
    let mut steps_left = MOST_STEPS + shape.iter().product::<usize>();
    // The two offsets add up to at most `2 * (element_size - 1)`, which leaves one or two whole numbers of elements.
    for target in
        distance.saturating_sub(2 * (element_size - 1)).div_ceil(element_size)..=distance / element_size
    {
        if is_sum(target, &terms[..distinct], &mut steps_left).ok_or(Cause::MayOverlap)? {
            return Err(Cause::SharedBytes.into());
        }
    }
    Ok(())
}

/// The axes that have several elements, by rising stride, and how many they are: at most `MOST`. Each axis is
/// given as its length and its stride.
fn terms<'a, const MOST: usize>(axes: impl Iterator<Item = (&'a usize, &'a isize)>) -> ([Term; MOST], usize) {
    let (mut terms, mut count) = ([Term::default(); MOST], 0);
    for (axis, (&len, stride)) in axes.enumerate().filter(|(_, (len, _))| **len > 1) {
        let term = Term { stride: stride.unsigned_abs(), most: len - 1, axis };
        let mut place = count;
        while place > 0 && terms[place - 1].stride > term.stride {
            terms[place] = terms[place - 1];
            place -= 1;
        }
        terms[place] = term;
        count += 1;
    }
    (terms, count)
}

/// Whether `target` is a sum of one multiple from each term; `None` if the steps ran out. Strides are positive
/// and rising.
#[inline]
fn is_sum(target: usize, terms: &[Term], steps_left: &mut usize) -> Option<bool> {
    let Some((top, rest)) = terms.split_last() else { return Some(target == 0) };
    *steps_left = steps_left.checked_sub(1)?;
    let reach: usize = rest.iter().map(|term| term.most * term.stride).sum();
    // The larger strides add only multiples of their common divisor, so the smaller ones must reach the remainder.
    let (mut common, mut smaller_reach) = (top.stride, reach);
    for term in rest.iter().rev() {
        if target % common > smaller_reach {
            return Some(false);
        }
        common = gcd(common, term.stride);
        smaller_reach -= term.most * term.stride;
    }
    if !target.is_multiple_of(common) {
        return Some(false);
    }
    for times in target.saturating_sub(reach).div_ceil(top.stride)..=top.most.min(target / top.stride) {
        if is_sum(target - times * top.stride, rest, steps_left)? {
            return Some(true);
        }
    }
    Some(false)
}

#[inline]
fn gcd(mut a: usize, mut b: usize) -> usize {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
