//! Runs descriptors on vectors, by the address formulas and the rules in the driver API's reference.

use std::collections::HashSet;
use std::{mem, ptr};

use granule_core::tensor::Layout;
use granule_core::tensor::raw::Plan;

use super::*;
use crate::node::Limits;
use crate::transfer::Rectangles;

const MOST_PITCH: usize = 4096;

/// Some bytes at a made-up address, in a made-up context or in none.
struct Space {
    start: usize,
    context: usize,
    bytes: Vec<u8>,
}

impl Space {
    fn memory(&self) -> Memory {
        let (address, context) =
            (ptr::without_provenance_mut(self.start), ptr::without_provenance_mut(self.context));
        Memory { address, len: self.bytes.len(), context, owner: None }
    }

    /// The index of the byte that one side's fields name.
    fn locate(&self, Location { kind, host, device, .. }: Location) -> usize {
        assert_eq!(kind == HOST, self.context == 0);
        (if self.context == 0 { host.addr() } else { device }) - self.start
    }
}

fn interpret_volume(copy: &Volume, from: &Space, to: &mut Space) {
    for (z, y) in (0..copy.depth).flat_map(|z| (0..copy.height).map(move |y| (z, y))) {
        let at = |space: &Space, side: &VolumeSide| {
            let [x0, y0, z0] = side.origin;
            assert!(side.pitch >= copy.width + x0 && side.pitch <= MOST_PITCH);
            assert!(side.height >= copy.height + y0 && side.level_of_detail == 0);
            space.locate(side.location) + ((z0 + z) * side.height + y0 + y) * side.pitch + x0
        };
        let (source, target) = (at(from, &copy.sides[0]), at(to, &copy.sides[1]));
        to.bytes[target..][..copy.width].copy_from_slice(&from.bytes[source..][..copy.width]);
    }
}

fn interpret(descriptor: &Descriptor, from: &Space, to: &mut Space) {
    let contexts = (from.context, to.context);
    let mut linear = |source: usize, target: usize, len| {
        to.bytes[target - to.start..][..len].copy_from_slice(&from.bytes[source - from.start..][..len]);
    };
    let named = |copy: &Volume| (copy.sides[0].context.addr(), copy.sides[1].context.addr());
    match *descriptor {
        Descriptor::Up { from, to, len } if contexts.0 == 0 => linear(from.addr(), to, len),
        Descriptor::Down { from, to, len } if contexts.1 == 0 => linear(from, to.addr(), len),
        Descriptor::Across { from, to, len } if contexts == (from.1.addr(), to.1.addr()) => {
            linear(from.0, to.0, len);
        }
        Descriptor::Plane(Plane { ref sides, width, height }) => {
            let sides = sides.each_ref().map(|&PlaneSide { origin: [x, y], location, pitch }| VolumeSide {
                origin: [x, y, 0],
                level_of_detail: 0,
                location,
                context: null_mut(),
                pitch,
                height: y + height,
            });
            interpret_volume(&Volume { sides, width, height, depth: 1 }, from, to);
        }
        Descriptor::Volume(ref copy) if named(copy) == (0, 0) => interpret_volume(copy, from, to),
        Descriptor::VolumeAcross(ref copy) if named(copy) == contexts => interpret_volume(copy, from, to),
        _ => panic!("the descriptor does not suit its memories"),
    }
}

/// A box within a larger dense array, at times with two axes swapped.
fn padded(random: &mut fastrand::Rng, shape: &[usize]) -> Layout {
    let mut axes: Vec<usize> = (0..shape.len()).collect();
    if shape.len() > 2 && random.u8(..4) == 0 {
        axes.swap(0, 1);
    }
    let (mut strides, mut stride) = (vec![0; shape.len()], 1);
    for &axis in axes.iter().rev() {
        strides[axis] = stride as isize;
        stride =
            stride * (shape[axis] + random.usize(..2) * random.usize(..4)) + usize::from(random.u8(..8) == 0);
    }
    Layout::new(shape, &strides).unwrap().with_offset(random.usize(..9)).unwrap()
}

#[test]
fn descriptors_copy_the_elements_and_nothing_else() {
    let (mut random, mut seen, mut most_calls) = (fastrand::Rng::with_seed(8), HashSet::new(), 0);
    for round in 0..600 {
        let mut shape: Vec<usize> = (0..random.usize(1..5)).map(|_| random.usize(1..5)).collect();
        let mut size = [1, 4, 12][random.usize(..3)];
        if round % 30 == 0 {
            (shape, size) = (vec![2, 2, 40, 4], 256);
        }
        let (source, target) = (padded(&mut random, &shape), padded(&mut random, &shape));
        let contexts = [(0, 1), (1, 0), (1, 2)][random.usize(..3)];
        let bytes = (0..source.span().end * size).map(|_| random.u8(1..)).collect();
        let from = Space { start: 1 << 24, context: contexts.0, bytes };
        let mut to = Space { start: 1 << 28, context: contexts.1, bytes: vec![0; target.span().end * size] };

        let mut expected = to.bytes.clone();
        for mut number in 0..source.len() {
            let index: Vec<_> = shape.iter().map(|len| (number % len, number /= len).0).collect();
            let (source, target) = (source.position(&index).unwrap(), target.position(&index).unwrap());
            expected[target * size..][..size].copy_from_slice(&from.bytes[source * size..][..size]);
        }
        let plan = Plan::new(&source, &target, size).unwrap();
        let Some(rectangles) = Rectangles::of(&plan, Limits { most_pitch: MOST_PITCH, least_row: 0 }) else {
            continue;
        };
        most_calls = most_calls.max(rectangles.iter().count());
        for rect in rectangles.iter() {
            let descriptor = Descriptor::new(&rect, &from.memory(), &to.memory());
            seen.insert(mem::discriminant(&descriptor));
            interpret(&descriptor, &from, &mut to);
        }
        assert!(to.bytes == expected, "{source:?} to {target:?}, elements of {size}");
    }
    assert_eq!(seen.len(), 6, "each kind of descriptor was tried");
    assert!(most_calls > 1, "a copy of several rectangles was tried");
}
