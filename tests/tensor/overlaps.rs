//! A raw copy within one buffer is refused if its two sides share a byte, and is done otherwise.

use fastrand::Rng;
use granule::tensor::{Error, ErrorKind};
use granule_core::tensor::raw::{copy_raw, expect_distinct};

use crate::naive::{seeded, without_pool};

/// One side of a copy: the offset in bytes of its element of index 0, and its strides in elements.
#[derive(Debug)]
struct Side(usize, Vec<isize>);

impl Side {
    /// The offset of each byte, in C order.
    fn bytes(&self, size: usize, shape: &[usize]) -> Vec<usize> {
        let steps = self.1.iter().map(|stride| stride * size as isize);
        let axes = shape.iter().copied().zip(steps).chain([(size, 1)]);
        axes.fold(vec![self.0], |starts, (len, step)| {
            let along = |start: usize| (0..len).map(move |at| start.strict_add_signed(at as isize * step));
            starts.into_iter().flat_map(along).collect()
        })
    }

    /// A slice of a C-order array with `sides`, with any start and step on each axis.
    fn slice(random: &mut Rng, size: usize, shape: &[usize], sides: &[usize]) -> Self {
        let (mut slice, mut stride) = (Self(0, Vec::new()), 1);
        for (&len, &side) in shape.iter().zip(sides).rev() {
            let step = random.usize(1..=side / len);
            let reach = (len - 1) * step;
            let (start, is_reversed) = (random.usize(..side - reach), random.bool());
            slice.0 += (start + if is_reversed { reach } else { 0 }) * stride * size;
            slice.1.insert(0, (step * stride) as isize * if is_reversed { -1 } else { 1 });
            stride *= side;
        }
        slice
    }
}

/// Copies within a buffer of `len` bytes, and compares the outcome with that of marking each byte.
fn check(len: usize, size: usize, shape: &[usize], from: &Side, to: &Side) -> Result<(), Error> {
    check_as::<false>(len, size, shape, from, to)
}

fn check_as<const IS_PACKING: bool>(
    len: usize,
    size: usize,
    shape: &[usize],
    from: &Side,
    to: &Side,
) -> Result<(), Error> {
    let (read, written) = (from.bytes(size, shape), to.bytes(size, shape));
    let before: Vec<u8> = (0..len).map(|at| (at % 251) as u8).collect();
    let (mut expected, mut is_taken) = (before.clone(), vec![false; len]);
    if read != written {
        read.iter().for_each(|&at| is_taken[at] = true);
    }
    let overlaps = written.iter().any(|&at| std::mem::replace(&mut is_taken[at], true));
    if !overlaps {
        read.iter().zip(&written).for_each(|(&from, &to)| expected[to] = before[from]);
    }

    let mut buffer = before;
    assert!(read.iter().chain(&written).all(|&at| at < len));
    let base = buffer.as_mut_ptr();
    // SAFETY: each byte of either side is in the buffer, and the destination's are distinct, as just checked.
    let outcome = expect_distinct(size, shape, &to.1).and_then(|()| unsafe {
        copy_raw::<IS_PACKING>(
            without_pool(),
            size,
            shape,
            (base.add(from.0), &from.1),
            (base.add(to.0), &to.1),
        )
    });
    let case = format!("{shape:?} of {size} bytes from {from:?} to {to:?}: {outcome:?}");
    assert_eq!(outcome.as_ref().err().map(Error::kind), overlaps.then_some(ErrorKind::Overlap), "{case}");
    assert!(buffer == expected, "{case}");
    outcome
}

#[test]
fn any_strides_at_any_alignment() {
    seeded(3_000, |random| {
        // Axes of one element bring the rank over that of a `Layout`.
        let mut shape = vec![1; random.usize(..8)];
        shape.extend((0..random.usize(..4)).map(|_| random.usize(2..5)));
        random.shuffle(&mut shape);
        let size = random.usize(1..5);
        let [from, to] = [(); 2]
            .map(|()| Side(random.usize(440..470), shape.iter().map(|_| random.isize(-12..=12)).collect()));
        let _ = check(920, size, &shape, &from, &to);
    });
}

#[test]
fn a_pack_into_its_own_buffer() {
    seeded(3_000, |random| {
        let shape: Vec<usize> = (0..random.usize(..4)).map(|_| random.usize(1..4)).collect();
        let dense = (0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<usize>() as isize);
        let from = Side(random.usize(440..470), shape.iter().map(|_| random.isize(-12..=12)).collect());
        let to = Side(random.usize(400..500), dense.collect());
        let _ = check_as::<true>(920, random.usize(1..5), &shape, &from, &to);
    });
}

#[test]
fn any_two_slices_of_one_array() {
    seeded(1_000, |random| {
        let shape: Vec<usize> = (0..random.usize(1..4)).map(|_| random.usize(1..6)).collect();
        let sides: Vec<usize> =
            shape.iter().map(|len| len * random.usize(1..4) + random.usize(..3)).collect();
        let size = random.usize(1..3);
        let [from, to] = [(); 2].map(|()| Side::slice(random, size, &shape, &sides));
        let _ = check(sides.iter().product::<usize>() * size, size, &shape, &from, &to);
    });
}

#[test]
fn long_interleaved_slices_are_copied() {
    const ROWS: usize = 150_000;
    // The array has 5 columns. The search takes a step for each row of the last pair.
    for (from, to) in [
        (Side(0, vec![5, 2]), Side(1, vec![5, 2])),
        (Side(0, vec![10, 1]), Side(2, vec![15, 1])),
        (Side(0, vec![10, 2]), Side(1, vec![15, 2])),
    ] {
        check(15 * ROWS, 1, &[ROWS, 2], &from, &to).unwrap();
    }
}

#[test]
fn a_transpose_in_place_is_refused_with_its_cause() {
    let error = check(4 * 4096, 4, &[64, 64], &Side(0, vec![64, 1]), &Side(0, vec![1, 64])).unwrap_err();
    assert_eq!(error.to_string(), "the source and the destination share memory");
}
