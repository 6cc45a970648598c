//! Moves a tensor between two nodes.
//!
//! The copy planner merges the axes that it can. What is left goes as `rectangles` if the driver takes those
//! well. Otherwise it is packed in *pieces* through pinned memory, with double buffering: one piece is packed
//! while the last one travels.

pub(crate) mod link;
pub(crate) mod ordered;
pub(crate) mod peers;
mod rectangles;

use std::cmp::Reverse;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use granule_core::iter::label;
use granule_core::raw::RawPool;
use granule_core::tensor::raw::{Plan, pack_part, unpack_part};
use granule_core::tensor::{Layout, Order, UntypedView, UntypedViewMut};

pub(crate) use self::rectangles::Rectangles;
use crate::node::scatter::Scatter;
use crate::node::{Device, Limits, Memory, Rect, Region, Stream, host};
use crate::{Error, ErrorKind};

/// The bytes in one packed piece, and so the most in one element. Copying so many takes far longer than a call to
/// the driver.
pub(crate) const PIECE: usize = 1 << 20;
const WORD: usize = 4;

/// One stream of a device, with the staging buffers that packed transfers need.
pub(crate) struct StagedStream {
    pub(crate) inner: Box<dyn Stream>,
    pub(crate) device: Arc<dyn Device>,
    pinned: Option<Arc<[Memory; 2]>>,
    /// A buffer on the device for a piece that is on its way to or from a strided buffer there.
    scratch: Option<Region>,
    /// A word on the host and one on the device, kept so that `diagnose` needs no memory.
    words: [Memory; 2],
    /// How many commands the present transfer has taken.
    calls: u64,
}

/// A tensor that is not empty, in two memories of which at most one is the host's.
pub(crate) struct Transfer {
    pub(crate) from: Arc<Region>,
    pub(crate) to: Arc<Region>,
    /// If both sides are devices, the copy fits these limits as `Rectangles`.
    pub(crate) limits: Limits,
}

impl StagedStream {
    pub(crate) fn new(device: &Arc<dyn Device>) -> Result<Self, Error> {
        let words = [host::allocate(WORD, 1)?, device.allocate(WORD, 1)?];
        let mut stream = Self {
            inner: device.stream()?,
            device: Arc::clone(device),
            pinned: None,
            scratch: None,
            words,
            calls: 0,
        };
        // Some drivers allocate only at first use.
        stream.copy_word().map(|()| stream)
    }

    fn copy_word(&mut self) -> Result<(), Error> {
        let [from, to] = &self.words;
        // SAFETY: both memories are ours and long enough, and the stream is finished next.
        unsafe { self.inner.copy(&Rect::linear(WORD, 0, 0), from, to) }.and(self.inner.finish())
    }

    /// Gives the kind `DeviceLost` to a driver's error if the device now fails even the smallest copy. Drivers'
    /// codes do not tell: OpenCL leaves it open what a failed command does to its context.
    #[cold]
    pub(crate) fn diagnose(&mut self, error: Error) -> Error {
        let is_lost = error.kind() == ErrorKind::Driver
            && self.copy_word().is_err_and(|it| it.kind() == ErrorKind::Driver);
        if is_lost { Error::new(ErrorKind::DeviceLost, error) } else { error }
    }

    /// Copies, waits, and returns how many commands that took. Nothing is in flight then, even after an error.
    ///
    /// # Safety
    ///
    /// The destination is on this stream's device, or else the source is. Nothing else writes the elements of
    /// either meanwhile, or reads the destination's, which are distinct.
    pub(crate) unsafe fn transfer(&mut self, pool: &RawPool<'_>, transfer: &Transfer) -> Result<u64, Error> {
        let Transfer { from, to, limits } = transfer;
        let plan = Plan::new(&from.layout, &to.layout, from.element_size)?;
        self.calls = 0;
        // SAFETY: the caller gives us the elements of both sides until this returns. A plan covers only those,
        // and the stream is finished next.
        let started = unsafe {
            match Rectangles::of(&plan, *limits) {
                Some(rects) => rects.iter().try_for_each(|rect| self.copy(&rect, &from.memory, &to.memory)),
                None if from.memory.is_on_host() => self.upload(pool, &Packing::new(from, to)?),
                None => self.download(pool, &Packing::new(to, from)?),
            }
        };
        started.and(self.inner.finish()).map(|()| self.calls)
    }

    /// # Safety
    ///
    /// As `Stream::copy`.
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error> {
        self.calls += 1;
        // SAFETY: the caller keeps the rectangle valid and unshared until the stream is finished.
        unsafe { self.inner.copy(rect, from, to) }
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
        let (host, size, pinned) = (&packing.host, packing.host.element_size, self.pinned()?);
        // SAFETY: the host's region is the source, which the caller lets us read and nothing writes.
        let source = unsafe {
            UntypedView::from_raw_bytes(host.first(), size, host.layout.shape(), host.layout.strides())
        }?;
        for (indices, staging) in packing.pieces().zip(pinned.iter().cycle()) {
            // SAFETY: a piece fits, and the last command that used this half was finished in the round before.
            let packed = unsafe { slice::from_raw_parts_mut(staging.address, indices.len() * size) };
            pack_part(label::named(pool, &label::DEVICE_PACK), &source, Order::C, indices.start, packed)?;
            self.inner.finish()?;
            // SAFETY: the caller gives us the device's elements. This half is not touched again before the next
            // `finish`.
            unsafe { self.start_piece(packing, indices, staging, false) }?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As `upload`.
    unsafe fn download(&mut self, pool: &RawPool<'_>, packing: &Packing) -> Result<(), Error> {
        let (host, size, pinned) = (&packing.host, packing.host.element_size, self.pinned()?);
        // SAFETY: the host's region is the destination, whose distinct elements the caller gives to us alone.
        let mut target = unsafe {
            UntypedViewMut::from_raw_bytes(host.first(), size, host.layout.shape(), host.layout.strides())
        }?;
        let mut arrived: Option<(Range<usize>, &Memory)> = None;
        for next in packing.pieces().zip(pinned.iter().cycle()).map(Some).chain([None]) {
            if let Some((indices, staging)) = &next {
                // SAFETY: the caller lets us read the device's elements, and this half was unpacked in the round
                // before.
                unsafe { self.start_piece(packing, indices.clone(), staging, true) }?;
            }
            if let Some((indices, staging)) = std::mem::replace(&mut arrived, next) {
                // SAFETY: a piece fits, and the command that filled this half has finished.
                let packed = unsafe { slice::from_raw_parts(staging.address, indices.len() * size) };
                unpack_part(
                    label::named(pool, &label::DEVICE_UNPACK),
                    packed,
                    Order::C,
                    indices.start,
                    &mut target,
                )?;
            }
            self.inner.finish()?;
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
        indices: Range<usize>,
        staging: &Memory,
        is_down: bool,
    ) -> Result<(), Error> {
        let (strided, element_size) = (&packing.device, packing.device.element_size);
        let len = indices.len() * element_size;
        // SAFETY: each call below names `len` bytes of the device's elements or of our scratch buffer. The caller
        // gives us those elements and `staging` until the stream is finished.
        let travel = |stream: &mut Self, memory: &Memory, offset| unsafe {
            match is_down {
                true => stream.copy(&Rect::linear(len, offset, 0), memory, staging),
                false => stream.copy(&Rect::linear(len, 0, offset), staging, memory),
            }
        };
        if strided.layout.is_dense(Order::C) {
            return travel(self, &strided.memory, (strided.layout.offset() + indices.start) * element_size);
        }
        let packed = match self.scratch.take() {
            Some(scratch) => scratch,
            None => {
                let memory = Arc::new(self.device.allocate(PIECE, 4)?);
                Region { memory, layout: Layout::c(&[PIECE])?, element_size: 1 }
            }
        };
        let packed = &self.scratch.insert(packed).clone();
        if !is_down {
            travel(self, &packed.memory, 0)?;
        }
        self.calls += 1;
        // SAFETY: the caller gives us the elements of `strided`. `packed` is ours, and the stream's order keeps
        // its uses apart.
        unsafe { self.inner.scatter(&Scatter { packed, strided, indices, gathers: is_down }) }?;
        if is_down { travel(self, &packed.memory, 0) } else { Ok(()) }
    }
}

/// The two sides of a packed copy, with their axes turned so that C order ascends through the device's memory.
struct Packing {
    host: Region,
    device: Region,
}

impl Packing {
    fn new(host: &Region, device: &Region) -> Result<Self, Error> {
        assert!(host.memory.is_on_host(), "only the host packs");
        let turned = |region: &Region| -> Result<Region, Error> {
            let mut layout = region.layout;
            for (axis, _) in device.layout.strides().iter().enumerate().filter(|(_, stride)| **stride < 0) {
                layout = layout.reverse(axis)?;
            }
            Ok(region.with_layout(layout.permute(&slowest_first(&device.layout))?))
        };
        Ok(Self { host: turned(host)?, device: turned(device)? })
    }

    fn pieces(&self) -> impl Iterator<Item = Range<usize>> {
        let (len, most) = (self.host.layout.len(), PIECE / self.host.element_size);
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
