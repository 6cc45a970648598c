//! Walks several layouts of one shape in step, row by row.

#![forbid(unsafe_code)]

use crate::tensor::{Layout, MAX_RANK};

/// The axes of a walk, fastest first, merged wherever every layout allows it. `E` has a number for each layout.
#[derive(Clone, Copy)]
pub(super) struct Walk<E> {
    lens: [usize; MAX_RANK],
    strides: [E; MAX_RANK],
    rank: usize,
    first: E,
    /// From just past a row to the start of the next.
    to_next_row: E,
    len: usize,
}

/// How far a walk has come.
#[derive(Clone, Copy, Default)]
pub struct Cursor<E> {
    /// The number of the element that `positions` are at.
    next: usize,
    positions: E,
    /// The elements left in this row. If 0, the cursor must seek.
    left: usize,
    /// The rows left along the second axis, this one included.
    rows_left: usize,
}

impl<E: Copy + Default + AsRef<[isize]> + AsMut<[isize]>> Walk<E> {
    /// Visits `axes`, fastest first.
    #[inline]
    pub(super) fn new<'a, L: Iterator<Item = &'a Layout>>(
        layouts: impl Fn() -> L,
        shape: &[usize],
        axes: impl Iterator<Item = usize>,
    ) -> Self {
        let each = |number_of: &dyn Fn(&Layout) -> isize| {
            let mut numbers = E::default();
            numbers
                .as_mut()
                .iter_mut()
                .zip(layouts())
                .for_each(|(number, layout)| *number = number_of(layout));
            numbers
        };
        let (first, len) = (each(&|layout| layout.offset() as isize), shape.iter().product());
        let mut walk = Self {
            lens: [1; MAX_RANK],
            strides: [E::default(); MAX_RANK],
            rank: 0,
            first,
            to_next_row: first,
            len,
        };
        for axis in axes.filter(|&axis| shape[axis] > 1) {
            walk.push(shape[axis], each(&|layout| layout.strides()[axis]));
        }
        walk.to_next_row = moved(walk.strides[1], walk.strides[0], -(walk.lens[0] as isize));
        walk
    }

    #[inline]
    fn push(&mut self, len: usize, strides: E) {
        if let Some(last) = self.rank.checked_sub(1)
            && let ends =
                self.strides[last].as_ref().iter().map(|step| step.checked_mul(self.lens[last] as isize))
            && ends.eq(strides.as_ref().iter().copied().map(Some))
        {
            self.lens[last] *= len;
        } else {
            (self.lens[self.rank], self.strides[self.rank]) = (len, strides);
            self.rank += 1;
        }
    }

    /// The number of elements.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The strides along a row.
    #[inline(always)]
    pub(super) fn steps(&self) -> E {
        self.strides[0]
    }

    /// Takes up to `most` elements of one row, from that numbered `number`, which exists. Returns the first's
    /// positions, and how many they are. This divides only after a jump or a whole plane.
    #[inline(always)]
    pub(super) fn take(&self, cursor: &mut Cursor<E>, number: usize, most: usize) -> (E, usize) {
        if cursor.next != number || cursor.left == 0 {
            core::hint::cold_path();
            *cursor = self.seek(number);
        }
        let (first, count) = (cursor.positions, most.min(cursor.left));
        cursor.next += count;
        cursor.left -= count;
        cursor.positions = moved(first, self.steps(), count as isize);
        if cursor.left == 0 {
            self.next_row(cursor);
        }
        (first, count)
    }

    #[inline(always)]
    fn next_row(&self, cursor: &mut Cursor<E>) {
        cursor.rows_left -= 1;
        if cursor.rows_left > 0 {
            cursor.positions = moved(cursor.positions, self.to_next_row, 1);
            cursor.left = self.lens[0];
        }
    }

    #[inline(never)]
    fn seek(&self, number: usize) -> Cursor<E> {
        let (mut cursor, mut rest) =
            (Cursor { next: number, positions: self.first, left: 1, rows_left: 1 }, number);
        for (axis, (&len, &strides)) in self.lens.iter().zip(&self.strides).enumerate().take(self.rank) {
            let index;
            (index, rest) = if rest < len { (rest, 0) } else { (rest % len, rest / len) };
            cursor.positions = moved(cursor.positions, strides, index as isize);
            match axis {
                0 => cursor.left = len - index,
                1 => cursor.rows_left = len - index,
                _ => {}
            }
        }
        cursor
    }
}

/// Each position after `steps` of its stride. The sum wraps, as a cursor passes through positions just beyond an
/// axis.
#[inline(always)]
pub(super) fn moved<E: AsRef<[isize]> + AsMut<[isize]>>(mut positions: E, strides: E, steps: isize) -> E {
    for (position, stride) in positions.as_mut().iter_mut().zip(strides.as_ref()) {
        *position = position.wrapping_add(stride.wrapping_mul(steps));
    }
    positions
}
