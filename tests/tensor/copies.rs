//! Each copy gives the bytes that a loop over indices does, and changes no others.

use fastrand::Rng;
use granule::tensor::{self, ErrorKind, Layout, Order, UntypedView, UntypedViewMut, View, ViewMut};
use granule_core::tensor::raw::{boxes, copy_raw, expect_distinct};

use crate::common::pool;
use crate::naive::{self, assert_refused, positions, seeded, without_pool};

const SIZES: [usize; 14] = [1, 1, 2, 2, 3, 4, 4, 8, 8, 12, 16, 24, 40, 130];
const GUARD: usize = 40;

/// Random bytes under a layout, at any alignment. Guard bytes surround them or, so that a sanitizer sees a stray
/// read, the allocation ends where they do.
#[derive(Clone, PartialEq)]
struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    size: usize,
    layout: Layout,
}

impl Buffer {
    fn new(random: &mut Rng, layout: Layout, size: usize) -> Self {
        let (start, end) = if random.bool() { (random.usize(1..=GUARD), GUARD) } else { (0, 0) };
        Self { bytes: naive::bytes(random, start + layout.span().end * size + end), start, size, layout }
    }

    fn view(&self) -> UntypedView<'_> {
        View::from_bytes(&self.bytes[self.start..], self.size, self.layout).unwrap()
    }

    fn view_mut(&mut self) -> UntypedViewMut<'_> {
        ViewMut::from_bytes(&mut self.bytes[self.start..], self.size, self.layout).unwrap()
    }

    fn packed(&self, order: Order) -> Vec<u8> {
        let mut packed = Vec::new();
        for at in positions(&self.layout, order) {
            packed.extend_from_slice(&self.bytes[self.start + at * self.size..][..self.size]);
        }
        packed
    }

    fn after_unpacking(&self, packed: &[u8], order: Order, first: usize) -> Self {
        let mut after = self.clone();
        for (at, element) in positions(&self.layout, order)[first..].iter().zip(packed.chunks(self.size)) {
            after.bytes[self.start + at * self.size..][..self.size].copy_from_slice(element);
        }
        after
    }
}

fn source_and_target(random: &mut Rng, most: usize) -> (Buffer, Buffer) {
    let (shape, size) = (naive::shape(random, most), SIZES[random.usize(..SIZES.len())]);
    let from =
        if random.u8(..5) == 0 { naive::tangled(random, &shape) } else { naive::layout(random, &shape) };
    let to = naive::layout(random, &shape);
    (Buffer::new(random, from, size), Buffer::new(random, to, size))
}

fn assert_copies(from: &Buffer, mut to: Buffer) {
    let expected = to.after_unpacking(&from.packed(Order::C), Order::C, 0);
    tensor::copy(&from.view(), &mut to.view_mut()).unwrap();
    assert!(to == expected, "{:?} to {:?}", from.view(), to.view());
}

#[test]
fn a_copy_matches_an_index_loop() {
    seeded(3_000, |random| {
        let (from, to) = source_and_target(random, 3_000);
        assert_copies(&from, to);
    });
}

#[test]
fn a_copy_that_threads_share_matches_an_index_loop() {
    pool(3).install(|| {
        seeded(150, |random| {
            let (from, to) = source_and_target(random, 60_000);
            assert_copies(&from, to);
        });
    });
}

/// These are large enough for stores that bypass the cache.
#[test]
fn a_copy_of_many_mebibytes_is_right_in_every_tile() {
    const SIDE: usize = 1_028;
    let source: Vec<u128> = (0..2 * (SIDE * SIDE) as u128).collect();
    let mut packed = vec![0; SIDE * SIDE + 2];
    pool(2).install(|| {
        for [down, across] in [[SIDE, 1], [SIDE + 1, 1], [2 * SIDE, 2], [1, SIDE]] {
            let layout = Layout::new(&[SIDE, SIDE], &[down as isize, across as isize]).unwrap();
            tensor::pack(&View::new(&source, layout).unwrap(), Order::C, &mut packed[1..=SIDE * SIDE])
                .unwrap();
            for (y, row) in packed[1..].chunks_exact(SIDE).enumerate() {
                assert!(
                    (0..SIDE).all(|x| row[x] == (y * down + x * across) as u128),
                    "row {y} of {layout:?}"
                );
            }
            assert_eq!((packed[0], packed[SIDE * SIDE + 1]), (0, 0));
        }
    });
}

#[test]
fn pack_and_unpack_match_an_index_loop() {
    seeded(1_500, |random| {
        let ((from, mut to), order) = (source_and_target(random, 3_000), naive::order(random));
        let mut packed = naive::bytes(random, from.view().packed_len());
        tensor::pack(&from.view(), order, &mut packed).unwrap();
        assert!(packed == from.packed(order), "{:?} in {order:?}", from.view());

        let expected = to.after_unpacking(&packed, order, 0);
        tensor::unpack(&packed, order, &mut to.view_mut()).unwrap();
        assert!(to == expected, "{:?} in {order:?}", to.view());
    });
}

#[test]
fn a_part_is_a_range_of_the_packed_order() {
    seeded(1_500, |random| {
        let ((from, mut to), order) = (source_and_target(random, 600), naive::order(random));
        let first = random.usize(..=from.layout.len());
        let end = random.usize(first..=from.layout.len());
        assert!(boxes(from.layout, order, first..end).unwrap().count() <= (2 * from.layout.rank()).max(1));

        let mut part = naive::bytes(random, (end - first) * from.size);
        tensor::pack_part(&from.view(), order, first, &mut part).unwrap();
        assert!(part == from.packed(order)[first * from.size..end * from.size]);

        let expected = to.after_unpacking(&part, order, first);
        tensor::unpack_part(&part, order, first, &mut to.view_mut()).unwrap();
        assert!(to == expected);
    });
}

#[test]
fn typed_elements_pack_to_their_own_type() {
    let pixels = [[1_u8, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]];
    let mut packed = [[0; 3]; 4];
    tensor::pack(&View::new(&pixels, Layout::c(&[2, 2]).unwrap()).unwrap(), Order::Fortran, &mut packed)
        .unwrap();
    assert_eq!(packed, [pixels[0], pixels[2], pixels[1], pixels[3]]);

    let nothings = View::new(&[(); 6], Layout::c(&[2, 3]).unwrap()).unwrap();
    assert_eq!(tensor::pack(&nothings.transpose(), Order::C, &mut [(); 6]), Ok(()));
}

#[test]
fn the_interleaved_halves_of_a_buffer_can_be_copied_to_each_other() {
    let mut pairs: Vec<u32> = (0..200).collect();
    let whole = ViewMut::new(&mut pairs, Layout::c(&[100, 2]).unwrap()).unwrap();
    let (evens, mut odds) = whole.split_at(1, 1).unwrap();
    tensor::copy(&evens.view(), &mut odds).unwrap();
    assert!(pairs.into_iter().eq((0..200).map(|n| n & !1)));
}

#[test]
fn a_mismatch_names_both_sides_and_writes_nothing() {
    let (source, mut target) = ([1_u8; 24], [0_u8; 24]);
    let c = |shape: &[usize]| Layout::c(shape).unwrap();
    let from = View::from_bytes(&source, 4, c(&[2, 3])).unwrap();

    let mut to = ViewMut::from_bytes(&mut target, 4, c(&[3, 2])).unwrap();
    assert_refused(tensor::copy(&from, &mut to), ErrorKind::Shape, "shape [2, 3] does not match [3, 2]");
    let message = "the packed length is 24, but the buffer's is 23";
    assert_refused(tensor::unpack(&source[1..], Order::C, &mut to), ErrorKind::Length, message);
    let message = "6 bytes are not a whole number of elements of 4 bytes";
    assert_refused(tensor::unpack_part(&source[..6], Order::C, 0, &mut to), ErrorKind::Length, message);
    let message = "5..7 is not a range within 0..6";
    assert_refused(tensor::unpack_part(&source[..8], Order::C, 5, &mut to), ErrorKind::OutOfBounds, message);

    let mut to = ViewMut::from_bytes(&mut target, 2, c(&[2, 3])).unwrap();
    let message = "elements of 4 bytes do not match elements of 2 bytes";
    assert_refused(tensor::copy(&from, &mut to), ErrorKind::Shape, message);
    let message = "the packed length is 20, but the buffer's is 24";
    let shorter = View::from_bytes(&source, 4, c(&[5])).unwrap();
    assert_refused(tensor::pack(&shorter, Order::C, &mut target), ErrorKind::Length, message);
    assert!(tensor::pack_part(&from, Order::C, usize::MAX, &mut target).is_err());
    assert_eq!(target, [0; 24]);
}

#[test]
fn the_longest_shapes_are_named_in_full() {
    let shape = [1, 1, 1, 1, 1, 1, 1, isize::MAX as usize];
    let error = Layout::c(&shape).unwrap().broadcast(&[]).unwrap_err();
    assert_eq!(error.to_string(), format!("shape {shape:?} does not match []"));
}

#[test]
fn a_raw_copy_may_have_any_rank() {
    let source: Vec<u16> = (0..1 << 11).collect();
    let mut target = vec![0_u16; 1 << 11];
    let rising: Vec<isize> = (0..11).map(|axis| 1 << axis).collect();
    let backwards: Vec<isize> = rising.iter().rev().map(|stride| -stride).collect();
    let last = source.as_ptr().wrapping_add(source.len() - 1).cast();
    let mut copy = |strides: &[isize]| {
        expect_distinct(2, &[2; 11], strides)?;
        // SAFETY: with the strides below, each side stays within its own vector.
        unsafe {
            copy_raw::<false>(
                without_pool(),
                2,
                &[2; 11],
                (last, &backwards),
                (target.as_mut_ptr().cast(), strides),
            )
        }
    };
    assert_eq!(copy(&[1; 11]).unwrap_err().kind(), ErrorKind::Overlap);
    for axis in 0..11 {
        let with = |stride| [&rising[..axis], &[stride], &rising[axis + 1..]].concat();
        for stride in [0, rising[(axis + 5) % 11]] {
            assert_eq!(copy(&with(stride)).unwrap_err().kind(), ErrorKind::Overlap, "axis {axis}");
        }
        assert_eq!(copy(&with(isize::MAX / 2)).unwrap_err().kind(), ErrorKind::TooLarge, "axis {axis}");
    }
    assert_refused(copy(&rising[1..]), ErrorKind::Rank, "10 strides given for 11 axes");
    copy(&rising).unwrap();
    assert!(target.into_iter().eq(source.iter().map(|n| !n.reverse_bits() >> 5)));
}
