//! Moves a tensor between two nodes.
//!
//! The copy planner merges what it can. What is left goes as `rectangles` if the driver takes those well, and
//! is otherwise packed in pieces through pinned memory, one piece being packed while the last one travels.

pub(crate) mod link;
mod rectangles;
mod scatter;

use std::cmp::Reverse;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use granule_core::raw::{CallSite, RawPool};
use granule_core::tensor::raw::{Plan, pack_part, unpack_part};
use granule_core::tensor::{Layout, Order, UntypedView, UntypedViewMut};

pub(crate) use self::rectangles::Rectangles;
pub use self::scatter::SCATTER_SOURCE;
pub(crate) use self::scatter::Scatter;
use crate::Error;
use crate::node::{Device, Limits, Memory, Place, Rect, Stream};

/// The bytes in one packed piece, and so the most in one element. A piece takes far longer than a call.
pub(crate) const PIECE: usize = 1 << 20;

/// The limits for a copy between peers, if `to` can take this one straight from `from`.
pub(crate) fn peer_limits(from: &dyn Device, to: &dyn Device) -> Option<Limits> {
    // However short its rows, a rectangle is better than two trips through the host.
    let most_pitch = from.limits().most_pitch.min(to.limits().most_pitch);
    to.is_peer_of(from).then_some(Limits { most_pitch, least_row: 0 })
}

/// One stream of a device, with what it needs to pack.
pub(crate) struct Lane {
    pub(crate) stream: Box<dyn Stream>,
    device: Arc<dyn Device>,
    pinned: Option<Arc<[Memory; 2]>>,
    /// A piece's stop on the device, on its way to or from a strided buffer there.
    scratch: Option<Place>,
    /// The commands of the present transfer.
    calls: u64,
}

/// A tensor that is not empty, in two memories of which at most one is the host's.
pub(crate) struct Transfer {
    pub(crate) from: Arc<Place>,
    pub(crate) to: Arc<Place>,
    pub(crate) element_size: usize,
    /// Between two devices, `Rectangles` exist within these.
    pub(crate) limits: Limits,
}

impl Lane {
    pub(crate) fn new(device: &Arc<dyn Device>) -> Result<Self, Error> {
        Ok(Self {
            stream: device.stream()?,
            device: Arc::clone(device),
            pinned: None,
            scratch: None,
            calls: 0,
        })
    }

    /// Copies, waits, and returns how many commands that took. Nothing is in flight then, even after an error.
    ///
    /// # Safety
    ///
    /// The destination is on this lane's device, or else the source is. Nothing else writes the elements of
    /// either meanwhile, or reads the destination's, which are distinct.
    pub(crate) unsafe fn transfer(&mut self, pool: &RawPool<'_>, transfer: &Transfer) -> Result<u64, Error> {
        let Transfer { from, to, element_size, limits } = transfer;
        let plan = Plan::new(&from.layout, &to.layout, *element_size)?;
        self.calls = 0;
        // SAFETY: the caller's duty; a plan covers the elements alone; and `finish` follows.
        let started = unsafe {
            match Rectangles::of(&plan, *limits) {
                Some(rects) => rects.iter().try_for_each(|rect| self.copy(&rect, &from.memory, &to.memory)),
                None if from.memory.is_on_host() => {
                    self.upload(pool, &Packing::new(from, to, *element_size)?)
                }
                None => self.download(pool, &Packing::new(to, from, *element_size)?),
            }
        };
        started.and(self.stream.finish()).map(|()| self.calls)
    }

    /// # Safety
    ///
    /// As `Stream::copy`.
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error> {
        self.calls += 1;
        // SAFETY: the caller's duty.
        unsafe { self.stream.copy(rect, from, to) }
    }

    fn pinned(&mut self) -> Result<Arc<[Memory; 2]>, Error> {
        let pinned = match self.pinned.take() {
            Some(pinned) => pinned,
            None => Arc::new([self.device.allocate_pinned(PIECE)?, self.device.allocate_pinned(PIECE)?]),
        };
        Ok(Arc::clone(self.pinned.insert(pinned)))
    }

    /// # Safety
    ///
    /// As `transfer`, and the stream must be finished afterwards.
    unsafe fn upload(&mut self, pool: &RawPool<'_>, packing: &Packing) -> Result<(), Error> {
        let (Packing { host, element_size: size, .. }, pinned) = (packing, self.pinned()?);
        // SAFETY: the caller's duty.
        let source = unsafe {
            UntypedView::from_raw_bytes(host.first(*size), *size, host.layout.shape(), host.layout.strides())
        }?;
        for (places, staging) in packing.pieces().zip(pinned.iter().cycle()) {
            // SAFETY: a piece fits, and the last command that used this half was finished in the round before.
            let packed = unsafe { slice::from_raw_parts_mut(staging.address, places.len() * size) };
            pack_part(CallSite::here(pool), &source, Order::C, places.start, packed)?;
            self.stream.finish()?;
            // SAFETY: the caller's duty.
            unsafe { self.start_piece(packing, places, staging, false) }?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As `upload`.
    unsafe fn download(&mut self, pool: &RawPool<'_>, packing: &Packing) -> Result<(), Error> {
        let (Packing { host, element_size: size, .. }, pinned) = (packing, self.pinned()?);
        // SAFETY: the caller's duty.
        let mut target = unsafe {
            UntypedViewMut::from_raw_bytes(
                host.first(*size),
                *size,
                host.layout.shape(),
                host.layout.strides(),
            )
        }?;
        let mut arrived: Option<(Range<usize>, &Memory)> = None;
        for next in packing.pieces().zip(pinned.iter().cycle()).map(Some).chain([None]) {
            if let Some((places, staging)) = &next {
                // SAFETY: the caller's duty, and this half was unpacked in the round before.
                unsafe { self.start_piece(packing, places.clone(), staging, true) }?;
            }
            if let Some((places, staging)) = std::mem::replace(&mut arrived, next) {
                // SAFETY: a piece fits, and the command that filled this half has finished.
                let packed = unsafe { slice::from_raw_parts(staging.address, places.len() * size) };
                unpack_part(CallSite::here(pool), packed, Order::C, places.start, &mut target)?;
            }
            self.stream.finish()?;
        }
        Ok(())
    }

    /// Starts one piece on its way from `staging` to the device; or the other way, if `is_down`.
    ///
    /// # Safety
    ///
    /// As `upload`, and the staging memory is ours until then.
    unsafe fn start_piece(
        &mut self,
        packing: &Packing,
        places: Range<usize>,
        staging: &Memory,
        is_down: bool,
    ) -> Result<(), Error> {
        let (strided, element_size) = (&packing.device, packing.element_size);
        let len = places.len() * element_size;
        // SAFETY: the caller's duty; and both uses below name `len` bytes that are ours.
        let travel = |lane: &mut Self, memory: &Memory, offset| unsafe {
            match is_down {
                true => lane.copy(&Rect::linear(len, offset, 0), memory, staging),
                false => lane.copy(&Rect::linear(len, 0, offset), staging, memory),
            }
        };
        if strided.layout.is_dense(Order::C) {
            return travel(self, &strided.memory, (strided.layout.offset() + places.start) * element_size);
        }
        let packed = match self.scratch.take() {
            Some(scratch) => scratch,
            None => Place { memory: Arc::new(self.device.allocate(PIECE, 4)?), layout: Layout::c(&[PIECE])? },
        };
        let packed = &self.scratch.insert(packed).clone();
        if !is_down {
            travel(self, &packed.memory, 0)?;
        }
        self.calls += 1;
        // SAFETY: the caller's duty; and the stream's order keeps the uses of `packed` apart.
        unsafe { self.stream.scatter(&Scatter { packed, strided, places, element_size, gathers: is_down }) }?;
        if is_down { travel(self, &packed.memory, 0) } else { Ok(()) }
    }
}

/// The two sides of a packed copy, with their axes turned so that C order ascends through the device's memory.
struct Packing {
    host: Place,
    device: Place,
    element_size: usize,
}

impl Packing {
    fn new(host: &Place, device: &Place, element_size: usize) -> Result<Self, Error> {
        assert!(host.memory.is_on_host(), "only the host packs");
        let turned = |place: &Place| -> Result<Place, Error> {
            let mut layout = place.layout;
            for (axis, _) in device.layout.strides().iter().enumerate().filter(|(_, stride)| **stride < 0) {
                layout = layout.reverse(axis)?;
            }
            Ok(Place {
                layout: layout.permute(&slowest_first(&device.layout))?,
                memory: Arc::clone(&place.memory),
            })
        };
        Ok(Self { host: turned(host)?, device: turned(device)?, element_size })
    }

    fn pieces(&self) -> impl Iterator<Item = Range<usize>> {
        let (len, most) = (self.host.layout.len(), PIECE / self.element_size);
        (0..len).step_by(most).map(move |first| first..len.min(first + most))
    }
}

pub(crate) fn slowest_first(layout: &Layout) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..layout.rank()).collect();
    axes.sort_by_key(|&axis| Reverse(layout.strides()[axis].unsigned_abs()));
    axes
}

/// The dense layout whose axes are in the same order in memory, so that copies between the two have long rows.
pub(crate) fn dense_like(layout: &Layout) -> Layout {
    let (mut strides, mut stride) = ([0; Layout::MAX_RANK], 1);
    for axis in slowest_first(layout).into_iter().rev() {
        strides[axis] = stride;
        stride *= layout.shape()[axis].max(1) as isize;
    }
    Layout::new(layout.shape(), &strides[..layout.rank()]).unwrap_or_else(|_| layout.packed(Order::C))
}
