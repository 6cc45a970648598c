//! A device made of host memory, for tests. It runs a kernel's first CPU implementation.

use std::any::Any;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::host::{self, HostStream};
use super::info::Backend;
use super::scatter::Scatter;
use super::{Code, Device, DeviceInfo, Grid, Limits, Memory, Rect, Region, Stream, no_memory};
use crate::{Error, ErrorKind};

/// What a simulated device is like. Its atomics are `Relaxed`, as they publish nothing.
#[derive(Clone, Debug)]
pub struct Simulated {
    /// Beyond this many bytes, allocation fails.
    pub memory: usize,
    /// The largest pitch that it accepts.
    pub most_pitch: usize,
    /// Whether it copies from other devices that have this set.
    pub has_peers: bool,
    /// While this is not 0, each copy counts it down; the one that reaches 0 fails when it is waited for.
    pub copies_until_fault: Arc<AtomicUsize>,
    /// While this is not 0, each copy counts it down; from the one that reaches 0, every copy fails.
    pub copies_until_loss: Arc<AtomicUsize>,
    /// How many calls to allocate or free have begun.
    pub memory_calls: Arc<AtomicUsize>,
    /// Each such call then waits for this lock, as a driver's may wait for a kernel.
    pub memory_lock: Arc<Mutex<()>>,
}

impl Default for Simulated {
    fn default() -> Self {
        Self {
            memory: 1 << 30,
            most_pitch: 1 << 20,
            has_peers: false,
            copies_until_fault: Arc::default(),
            copies_until_loss: Arc::default(),
            memory_calls: Arc::default(),
            memory_lock: Arc::default(),
        }
    }
}

impl Simulated {
    fn begin_memory_call(&self) {
        self.memory_calls.fetch_add(1, Ordering::Relaxed);
        drop(self.memory_lock.lock());
    }
}

pub(crate) struct SimulatedDevice {
    info: DeviceInfo,
    traits: Simulated,
    /// The bytes allocated. `Relaxed` is enough, as the count publishes nothing.
    used: Arc<AtomicUsize>,
    is_lost: Arc<AtomicBool>,
}

impl SimulatedDevice {
    pub(crate) fn new(number: usize, traits: Simulated) -> Self {
        // It does not tell its size, like a device that another program shares.
        let info = DeviceInfo::new(Backend::Simulated, number, "a simulated device".into(), None);
        Self { info, traits, used: Arc::default(), is_lost: Arc::default() }
    }
}

struct Allocation(Memory, Arc<AtomicUsize>, Simulated);

impl Drop for Allocation {
    fn drop(&mut self) {
        self.2.begin_memory_call();
        self.1.fetch_sub(self.0.len, Ordering::Relaxed);
    }
}

impl Device for SimulatedDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn limits(&self) -> Limits {
        Limits { most_pitch: self.traits.most_pitch, least_row: 16 }
    }

    fn allocate(&self, len: usize, align: usize) -> Result<Memory, Error> {
        self.traits.begin_memory_call();
        let block = host::allocate(len, align)?;
        let fits = self.used.fetch_add(len, Ordering::Relaxed) + len <= self.traits.memory;
        let (address, context) = (block.address, NonNull::dangling().as_ptr());
        let owner = Box::new(Allocation(block, Arc::clone(&self.used), self.traits.clone()));
        if fits { Ok(Memory { address, len, context, owner: Some(owner) }) } else { Err(no_memory(len)) }
    }

    fn allocate_pinned(&self, len: usize) -> Result<Memory, Error> {
        host::allocate(len, 1)
    }

    fn is_peer_of(&self, other: &dyn Device) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        self.traits.has_peers && other.is_some_and(|other| other.traits.has_peers)
    }

    fn stream(&self) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(SimulatedStream {
            traits: self.traits.clone(),
            has_failed: false,
            is_lost: Arc::clone(&self.is_lost),
        }))
    }
}

struct SimulatedStream {
    traits: Simulated,
    has_failed: bool,
    is_lost: Arc<AtomicBool>,
}

impl Stream for SimulatedStream {
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error> {
        if !rect.is_linear() && rect.from.row.max(rect.to.row) > self.traits.most_pitch {
            return Err(Error::new(ErrorKind::Driver, "a pitch is too large"));
        }
        let reaches_zero = |count: &AtomicUsize| {
            count.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)) == Ok(1)
        };
        self.is_lost.fetch_or(reaches_zero(&self.traits.copies_until_loss), Ordering::Relaxed);
        if self.is_lost.load(Ordering::Relaxed) || reaches_zero(&self.traits.copies_until_fault) {
            self.has_failed = true;
            return Ok(());
        }
        // SAFETY: all this device's memory is the host's, and the caller gives us the rectangle on both sides.
        unsafe { HostStream.copy(rect, from, to) }
    }

    fn prepare(&mut self, code: &Code, operands: &[&Region], value: &[u8]) -> Result<(), Error> {
        HostStream.prepare(code, operands, value)
    }

    unsafe fn launch(&mut self, code: &Code, _: Grid, _: &[&Region], _: &[u8]) -> Result<(), Error> {
        self.prepare(code, &[], &[])
    }

    unsafe fn scatter(&mut self, scatter: &Scatter<'_>) -> Result<(), Error> {
        let (layout, size) = (scatter.strided.layout, scatter.strided.element_size);
        for (slot, mut number) in scatter.indices.clone().enumerate() {
            let mut strided = scatter.strided.first();
            for (len, stride) in layout.shape().iter().zip(layout.strides()).rev() {
                strided = strided.wrapping_offset((number % len * size) as isize * stride);
                number /= len;
            }
            let packed = scatter.packed.first().wrapping_add(slot * size);
            let (from, to) = if scatter.gathers { (strided, packed) } else { (packed, strided) };
            // SAFETY: each pointer is an element of one of the two regions. The caller gives us those, and they
            // are separate allocations in the host's memory.
            unsafe { ptr::copy_nonoverlapping(from, to, size) };
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        match std::mem::take(&mut self.has_failed) {
            true => Err(Error::new(ErrorKind::Driver, "a planted fault")),
            false => Ok(()),
        }
    }
}
