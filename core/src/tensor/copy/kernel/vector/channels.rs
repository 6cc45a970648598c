//! Transposes with one side of 2 to 4: between interleaved channels, such as RGB, and a plane for each.
//!
//! `C` interleaved lanes hold the same elements as one lane of each plane. So each lane of the result is the
//! bitwise or of `C` shuffles.

use super::super::block::Block;
use super::super::portable;
use super::register::{LANE, Shuffle, Vector, ZERO};

/// For each lane made, the shuffle of each lane read.
type Mix<const C: usize> = [[Shuffle; C]; C];

/// The mixes for each width's logarithm.
const fn mixes<const C: usize>(splits: bool) -> [Mix<C>; 5] {
    let mut mixes = [[[[ZERO; LANE]; C]; C]; 5];
    let mut step = 0;
    while step < 5 * C * LANE {
        let (by_width, channel, byte) = (step / (C * LANE), step / LANE % C, step % LANE);
        let width = 1 << by_width;
        let interleaved = (byte / width * C + channel) * width + byte % width;
        let (lane, within_lane) = (interleaved / LANE, interleaved % LANE);
        if splits {
            mixes[by_width][channel][lane][byte] = within_lane as u8;
        } else {
            mixes[by_width][lane][channel][within_lane] = byte as u8;
        }
        step += 1;
    }
    mixes
}

/// Copies interleaved channels to planes. The outer axis is the `C` channels, which have no padding in the
/// source.
#[inline(always)]
pub(in super::super) unsafe fn split<V: Vector, const C: usize>(block: &Block) {
    let (block, bytes) = (*block, block.inner.len * block.width);
    // SAFETY: the caller guarantees the instructions and access to the block, in which each plane has `bytes` and
    // the source `C` times that. Every vector is within those.
    unsafe {
        if block.outer.len != C || bytes < V::BYTES {
            return portable::in_strips(&block);
        }
        let mix = const { &mixes::<C>(true) }[block.width.ilog2() as usize];
        for vector in 0..bytes.div_ceil(V::BYTES) {
            // The last vector may overlap the one before.
            let at = (vector * V::BYTES).min(bytes - V::BYTES);
            let mut read = [V::zero(); C];
            for (lane, read) in read.iter_mut().enumerate() {
                *read = V::load_lanes(block.from.add(at * C + lane * LANE), (C * LANE) as isize);
            }
            for (channel, shuffles) in mix.iter().enumerate() {
                union(&read, shuffles).store(block.to.offset(channel as isize * block.outer.to).add(at));
            }
        }
    }
}

/// Copies planes to interleaved channels. The inner axis is the `C` channels, which have no padding in the
/// destination.
#[inline(always)]
pub(in super::super) unsafe fn join<V: Vector, const C: usize>(block: &Block) {
    let (block, bytes) = (*block, block.outer.len * block.width);
    // SAFETY: the caller guarantees the instructions and access to the block, in which each plane has `bytes` and
    // the destination `C` times that. Every vector is within those.
    unsafe {
        if block.inner.len != C || bytes < V::BYTES {
            return portable::in_strips(&block);
        }
        let mix = const { &mixes::<C>(false) }[block.width.ilog2() as usize];
        for vector in 0..bytes.div_ceil(V::BYTES) {
            let at = (vector * V::BYTES).min(bytes - V::BYTES);
            let mut read = [V::zero(); C];
            for (channel, read) in read.iter_mut().enumerate() {
                *read = V::load(block.from.offset(channel as isize * block.inner.from).add(at));
            }
            for (lane, shuffles) in mix.iter().enumerate() {
                union(&read, shuffles).store_lanes(block.to.add(at * C + lane * LANE), (C * LANE) as isize);
            }
        }
    }
}

#[inline(always)]
unsafe fn union<V: Vector, const C: usize>(read: &[V; C], shuffles: &[Shuffle; C]) -> V {
    // SAFETY: the caller has the instructions.
    unsafe {
        let mut made = V::zero();
        for lane in 0..C {
            made = read[lane].shuffle_into(&shuffles[lane], made);
        }
        made
    }
}
