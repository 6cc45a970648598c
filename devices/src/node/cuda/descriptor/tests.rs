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
    fn locate(&self, kind: CUmemorytype, host: *const c_void, device: CUdeviceptr) -> usize {
        assert_eq!(kind == CUmemorytype::CU_MEMORYTYPE_HOST, self.context == 0);
        (if self.context == 0 { host.addr() } else { device as usize }) - self.start
    }
}

macro_rules! interpret {
    ($copy:ident, $from:ident, $to:ident, $depth:expr, $source:expr, $target:expr) => {{
        let ((source_z, source_height), (target_z, target_height)) = ($source, $target);
        assert!($copy.srcPitch >= $copy.WidthInBytes + $copy.srcXInBytes && $copy.srcPitch <= MOST_PITCH);
        assert!($copy.dstPitch >= $copy.WidthInBytes + $copy.dstXInBytes && $copy.dstPitch <= MOST_PITCH);
        assert!(source_height >= $copy.Height + $copy.srcY && target_height >= $copy.Height + $copy.dstY);
        let source = $from.locate($copy.srcMemoryType, $copy.srcHost, $copy.srcDevice) + $copy.srcXInBytes;
        let target = $to.locate($copy.dstMemoryType, $copy.dstHost, $copy.dstDevice) + $copy.dstXInBytes;
        for z in 0..$depth {
            for y in 0..$copy.Height {
                let source = source + ((source_z + z) * source_height + $copy.srcY + y) * $copy.srcPitch;
                let target = target + ((target_z + z) * target_height + $copy.dstY + y) * $copy.dstPitch;
                $to.bytes[target..][..$copy.WidthInBytes]
                    .copy_from_slice(&$from.bytes[source..][..$copy.WidthInBytes]);
            }
        }
    }};
}

fn interpret(descriptor: &Descriptor, from: &Space, to: &mut Space) {
    let contexts = (from.context, to.context);
    let mut linear = |source: usize, target: usize, len| {
        to.bytes[target - to.start..][..len].copy_from_slice(&from.bytes[source - from.start..][..len]);
    };
    match *descriptor {
        Descriptor::Up { from, to, len } if contexts.0 == 0 => linear(from.addr(), to as usize, len),
        Descriptor::Down { from, to, len } if contexts.1 == 0 => linear(from as usize, to.addr(), len),
        Descriptor::Across { from, to, len } if contexts == (from.1.addr(), to.1.addr()) => {
            linear(from.0 as usize, to.0 as usize, len);
        }
        Descriptor::Plane(c) => interpret!(c, from, to, 1, (0, c.Height), (0, c.Height)),
        Descriptor::Volume(c)
            if (c.srcLOD, c.dstLOD) == (0, 0) && c.reserved0.is_null() && c.reserved1.is_null() =>
        {
            interpret!(c, from, to, c.Depth, (c.srcZ, c.srcHeight), (c.dstZ, c.dstHeight));
        }
        Descriptor::VolumeAcross(c) if contexts == (c.srcContext.addr(), c.dstContext.addr()) => {
            interpret!(c, from, to, c.Depth, (c.srcZ, c.srcHeight), (c.dstZ, c.dstHeight));
        }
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
