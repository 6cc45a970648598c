//! A rectangle as the arguments of one of CUDA's copies.
//!
//! Offsets go into the addresses, and every origin is 0. The driver's rules that a pitch be at least `X + width`
//! and a slice's height at least `Y + height` then follow from those of a `Pitch`.

#![forbid(unsafe_code)]

#[cfg(test)]
mod tests;

use std::ffi::c_uint;
use std::ptr::null_mut;

use super::driver::{Address, Object};
use crate::node::{Memory, Pitch, Rect};

/// The values of `CUmemorytype`.
const HOST: c_uint = 1;
const DEVICE: c_uint = 2;

pub(super) enum Descriptor {
    Up { from: *const u8, to: Address, len: usize },
    Down { from: Address, to: *mut u8, len: usize },
    Across { from: (Address, Object), to: (Address, Object), len: usize },
    Plane(Plane),
    Volume(Volume),
    VolumeAcross(Volume),
}

/// The fields that say where one side of a strided copy is.
#[derive(Clone, Copy)]
#[repr(C)]
struct Location {
    kind: c_uint,
    host: *mut u8,
    device: Address,
    array: Object,
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub(super) struct Plane {
    sides: [PlaneSide; 2],
    width: usize,
    height: usize,
}

#[repr(C)]
struct PlaneSide {
    origin: [usize; 2],
    location: Location,
    pitch: usize,
}

/// `CUDA_MEMCPY3D_PEER`, or with null contexts `CUDA_MEMCPY3D`.
#[repr(C)]
pub(super) struct Volume {
    sides: [VolumeSide; 2],
    width: usize,
    height: usize,
    depth: usize,
}

#[repr(C)]
struct VolumeSide {
    origin: [usize; 3],
    level_of_detail: usize,
    location: Location,
    context: Object,
    pitch: usize,
    height: usize,
}

impl Location {
    fn new(memory: &Memory, pitch: Pitch) -> Self {
        let start = memory.address.wrapping_add(pitch.offset);
        match memory.is_on_host() {
            true => Self { kind: HOST, host: start, device: 0, array: null_mut() },
            false => Self { kind: DEVICE, host: null_mut(), device: start.addr(), array: null_mut() },
        }
    }
}

impl Descriptor {
    pub(super) fn new(rect: &Rect, source: &Memory, target: &Memory) -> Self {
        let (from, to) = (Location::new(source, rect.from), Location::new(target, rect.to));
        let (sides, len) = ([(from, rect.from), (to, rect.to)], rect.row);
        let contexts: [Object; 2] = [source.context.cast(), target.context.cast()];
        let volume = |contexts: [Object; 2]| {
            let side = |side: usize| {
                let (location, Pitch { row, slice, .. }) = sides[side];
                let context = contexts[side];
                VolumeSide {
                    origin: [0; 3],
                    level_of_detail: 0,
                    location,
                    context,
                    pitch: row,
                    height: slice / row,
                }
            };
            Volume { sides: [side(0), side(1)], width: len, height: rect.rows, depth: rect.slices }
        };
        match (source.is_on_host(), target.is_on_host(), rect.is_linear()) {
            (true, _, true) => Self::Up { from: from.host, to: to.device, len },
            (_, true, true) => Self::Down { from: from.device, to: to.host, len },
            (false, false, true) => {
                Self::Across { from: (from.device, contexts[0]), to: (to.device, contexts[1]), len }
            }
            // There is no 2-D copy between contexts.
            (false, false, false) => Self::VolumeAcross(volume(contexts)),
            _ if rect.slices == 1 => {
                let sides =
                    sides.map(|(location, pitch)| PlaneSide { origin: [0; 2], location, pitch: pitch.row });
                Self::Plane(Plane { sides, width: len, height: rect.rows })
            }
            _ => Self::Volume(volume([null_mut(); 2])),
        }
    }
}
