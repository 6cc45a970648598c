//! Every kernel gives the same bytes as a loop over single bytes, and so as every other.

use std::collections::HashSet;
use std::vec;
use std::vec::Vec;

use fastrand::Rng;

use super::*;
use crate::tensor::copy::Axis;

/// A block's strides, for each of the kinds and special cases in turn. Its pointers are null.
fn random_block(random: &mut Rng, case: u64) -> (Kind, Block) {
    let width = [1, 2, 4, 8, 16, 1, 2, 4, 8, 16, 3, 7, 12, 32, 33, 127][random.usize(..16)];
    let (step, channels) = (width as isize, random.usize(2..=4));
    let (long, short) = (random.usize(1..=(1_200 / width).max(40)), random.usize(1..40));
    let mut pitch = |len: usize| match random.u8(..3) {
        0 => (len * width).next_multiple_of([LINE, LINE, 512, 4096][random.usize(..4)]) as isize,
        _ => (len + random.usize(..3)) as isize * step,
    };
    let axis = |len, from, to| Axis { len, from, to };
    let sign = if (case / 30).is_multiple_of(3) { -1 } else { 1 };
    let (kind, inner, outer) = match case % 6 {
        0 => (Kind::LongRows, axis(long * width, 1, 1), axis(3, sign * pitch(long), pitch(long))),
        1 => {
            let (from, to) = [(2, 1), (-1, 1), (0, 1), (-3, 1), (1, 2)][(case / 6 % 5) as usize];
            (Kind::Elements, axis(long, from * step, to * step), axis(2, pitch(long), pitch(2 * long)))
        }
        2 => (
            Kind::Transpose(1),
            axis(long, channels as isize * step, step),
            axis(channels, step, sign * pitch(long)),
        ),
        3 => (
            Kind::Transpose(1),
            axis(channels, sign * pitch(long), step),
            axis(long, step, channels as isize * step),
        ),
        _ => {
            let (inner, outer) =
                if case % 100 < 3 { (short, STRIP_HEIGHT - 20 + long % 60) } else { (long, short) };
            (
                Kind::Transpose(1),
                axis(inner, sign * pitch(outer), step),
                axis(outer, step, sign * pitch(inner)),
            )
        }
    };
    let (width, may_stream) = (if kind == Kind::LongRows { 1 } else { width }, random.bool());
    (kind, Block { from: core::ptr::null(), to: core::ptr::null_mut(), width, inner, outer, may_stream })
}

/// The offset of a side's first byte, and the length of a buffer that ends with its last.
fn extent(random: &mut Rng, block: &Block, stride: fn(&Axis) -> isize) -> (usize, usize) {
    let reaches = [block.inner, block.outer].map(|axis| (axis.len as isize - 1) * stride(&axis));
    let gap = random.usize(..8) * [0, 1, block.width][random.usize(..3)];
    let first = gap + reaches.iter().map(|&reach| (-reach).max(0) as usize).sum::<usize>();
    (first, first + reaches.iter().map(|&reach| reach.max(0) as usize).sum::<usize>() + block.width)
}

#[test]
fn all_kernels_agree() {
    let mut vector_kernels = HashSet::new();
    for seed in 0..1_500 {
        let random = &mut Rng::with_seed(seed);
        let (kind, block) = random_block(random, seed);
        let ((from, source_len), (to, target_len)) =
            (extent(random, &block, |axis| axis.from), extent(random, &block, |axis| axis.to));
        let mut source = vec![0; source_len];
        random.fill(&mut source);

        // A kernel must also copy any part of the block that it was chosen for.
        let mut range = |len| if random.u8(..4) == 0 { random.usize(..len)..len } else { 0..len };
        let part = block.part(range(block.inner.len), range(block.outer.len));
        let mut expected = vec![0x5a_u8; target_len];
        for step in 0..part.inner.len * part.outer.len {
            let (read, written) = part.at(step % part.inner.len, step / part.inner.len);
            expected[to.wrapping_add(written.addr())..][..part.width]
                .copy_from_slice(&source[from.wrapping_add(read.addr())..][..part.width]);
        }

        let vector = native::choose(kind, &block);
        vector_kernels.extend(vector.map(|kernel| kernel as usize));
        for kernel in [portable::choose(kind, &block), portable::aligned_words].into_iter().chain(vector) {
            let mut target: Vec<u8> = vec![0x5a; target_len];
            let from = source.as_ptr().wrapping_add(from.wrapping_add(part.from.addr()));
            let to = target.as_mut_ptr().wrapping_add(to.wrapping_add(part.to.addr()));
            // SAFETY: the buffers hold the block, whose destination has no byte twice.
            unsafe { kernel(&Block { from, to, ..part }) };
            end_streaming();
            assert!(target == expected, "seed {seed}: {part:?}");
        }
    }
    let has_vectors = cfg_select! {
        target_arch = "x86_64" => std::is_x86_feature_detected!("avx2"),
        _ => cfg!(all(target_arch = "aarch64", target_endian = "little")),
    };
    assert_eq!(vector_kernels.len(), if has_vectors { 22 } else { 0 }, "each vector kernel has run");
}

#[test]
fn transposes_to_colliding_rows_are_whole_over_several_strips() {
    const PITCH: usize = 4096;
    let mut source = vec![0; 2 * (STRIP_HEIGHT + 17) * 12 * LINE];
    Rng::with_seed(1).fill(&mut source);
    for (width, may_stream) in [1, 2, 4, 8, 16].into_iter().flat_map(|width| [(width, false), (width, true)])
    {
        for (rows, shift) in [
            (STRIP_HEIGHT + 1, 0),
            (STRIP_HEIGHT + 15, 16),
            (STRIP_HEIGHT + 16, 48),
            (2 * STRIP_HEIGHT + 17, 0),
        ] {
            // An odd number of lines, and a bit more.
            let columns = 11 * LINE / width + 1;
            let mut target = vec![0x5a_u8; rows * PITCH];
            let start = target.as_ptr().addr().wrapping_neg() % LINE + shift;
            let mut expected = target.clone();
            for (column, elements) in source.chunks(rows * width).take(columns).enumerate() {
                for (row, element) in elements.chunks(width).enumerate() {
                    expected[start + row * PITCH + column * width..][..width].copy_from_slice(element);
                }
            }
            assert!(columns * rows * width <= source.len());
            let inner = Axis { len: columns, from: (rows * width) as isize, to: width as isize };
            let outer = Axis { len: rows, from: width as isize, to: PITCH as isize };
            let (from, to) = (source.as_ptr(), target[start..].as_mut_ptr());
            let block = Block { from, to, width, inner, outer, may_stream };
            // SAFETY: the buffers hold the block, whose rows are shorter than their pitch.
            unsafe { choose(Kind::Transpose(1), &block)(&block) };
            end_streaming();
            assert!(target == expected, "{block:?}");
        }
    }
}
