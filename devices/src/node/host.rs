//! Main memory.

use std::alloc::{self, Layout};
use std::ptr;

use super::{Code, Device, DeviceInfo, Grid, Limits, Memory, Pitch, Rect, Region, Stream, no_memory};
use crate::{Error, ErrorKind};

/// The alignment of `calloc`. Asking for no more lets the allocator use it, so that zeroing a large block costs
/// nothing.
const LEAST_ALIGNMENT: usize = 16;

pub(crate) struct Host(pub(crate) DeviceInfo);

struct Block(*mut u8, Layout);

// SAFETY: it only frees, which any thread may do.
unsafe impl Send for Block {}
// SAFETY: it has no methods.
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `allocate` made it with this layout.
        unsafe { alloc::dealloc(self.0, self.1) }
    }
}

pub(crate) fn allocate(len: usize, align: usize) -> Result<Memory, Error> {
    let layout =
        Layout::from_size_align(len.max(1), align.max(LEAST_ALIGNMENT)).map_err(|_| no_memory(len))?;
    // SAFETY: the size is not 0.
    let address = unsafe { alloc::alloc_zeroed(layout) };
    if address.is_null() {
        return Err(no_memory(len));
    }
    Ok(Memory::on_host(address, len, Some(Box::new(Block(address, layout)))))
}

impl Device for Host {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn limits(&self) -> Limits {
        Limits { most_pitch: usize::MAX, least_row: 0 }
    }

    fn allocate(&self, len: usize, align: usize) -> Result<Memory, Error> {
        allocate(len, align)
    }

    fn allocate_pinned(&self, len: usize) -> Result<Memory, Error> {
        allocate(len, 1)
    }

    fn is_peer_of(&self, _: &dyn Device) -> bool {
        false
    }

    fn stream(&self) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(HostStream))
    }
}

/// Does each command at once.
pub(super) struct HostStream;

impl Stream for HostStream {
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error> {
        for (slice, row) in (0..rect.slices).flat_map(|slice| (0..rect.rows).map(move |row| (slice, row))) {
            let at = |memory: &Memory, pitch: Pitch| {
                let offset = pitch.offset + slice * pitch.slice + row * pitch.row;
                assert!(offset + rect.row <= memory.len, "a rectangle is within its memory");
                memory.address.wrapping_add(offset)
            };
            // SAFETY: `at` checks that the row is within its memory. The caller guarantees that nothing else uses
            // the destination's row or writes the source's, so the two do not overlap.
            unsafe { ptr::copy_nonoverlapping(at(from, rect.from), at(to, rect.to), rect.row) };
        }
        Ok(())
    }

    fn prepare(&mut self, _: &Code, _: &[&Region], _: &[u8]) -> Result<(), Error> {
        Err(Error::new(ErrorKind::Compile, "this node has no compiler"))
    }

    unsafe fn launch(&mut self, code: &Code, _: Grid, _: &[&Region], _: &[u8]) -> Result<(), Error> {
        self.prepare(code, &[], &[])
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }
}
