//! Storage for accumulators whose size is known only at run time.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::{ptr, slice};

use granule_core::platform::Platform;
use granule_core::raw::Lock;

/// An accumulator, which may have padding. It is aligned for any type of its size, up to 64 bytes.
pub(crate) type Bytes = [MaybeUninit<u8>];

/// A source of accumulators.
pub(super) trait Cells: Sync {
    type Cell: Send;

    /// A cell that started as the identity, and that `fill` has then changed.
    fn fresh(&self, fill: impl FnOnce(&mut Bytes)) -> Self::Cell;

    /// # Safety
    ///
    /// The cell came from this source's `fresh`, and the result is not used once this source's memory has gone.
    unsafe fn bytes<'c>(&self, cell: &'c mut Self::Cell) -> &'c mut Bytes;

    /// # Safety
    ///
    /// The cell came from this source's `fresh`.
    unsafe fn release(&self, cell: Self::Cell);
}

/// A small accumulator, which travels by value as a Rust loop's does.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Small([MaybeUninit<u64>; 4]);

pub(super) struct ByValue<'a>(&'a Bytes);

impl<'a> ByValue<'a> {
    /// `None` if `identity` is too large.
    #[inline]
    pub(super) fn new(identity: &'a Bytes) -> Option<Self> {
        (identity.len() <= size_of::<Small>()).then_some(Self(identity))
    }
}

impl Cells for ByValue<'_> {
    type Cell = Small;

    #[inline(always)]
    fn fresh(&self, fill: impl FnOnce(&mut Bytes)) -> Small {
        let mut cell = Small([MaybeUninit::uninit(); _]);
        // SAFETY: the cell is ours.
        let accumulator = unsafe { self.bytes(&mut cell) };
        accumulator.copy_from_slice(self.0);
        fill(accumulator);
        // A load of the whole cell would stall until the callback's narrower stores had reached the cache.
        // SAFETY: each reference is to a word of the cell.
        Small(cell.0.each_ref().map(|word| unsafe { ptr::read_volatile(word) }))
    }

    #[inline]
    unsafe fn bytes<'c>(&self, cell: &'c mut Small) -> &'c mut Bytes {
        // SAFETY: `new` has checked that the cell has so many bytes.
        unsafe { slice::from_raw_parts_mut(cell.0.as_mut_ptr().cast(), self.0.len()) }
    }

    #[inline]
    unsafe fn release(&self, _: Small) {}
}

/// Whether this is a microcontroller. It has no cache lines, and keeps every accumulator in a grid to save the code for `ByValue`.
pub(super) const IS_SMALL: bool = cfg!(all(target_os = "none", target_pointer_width = "32"));

/// The alignment of cells of `size` bytes. Where there are cache lines, each cell starts on its own.
fn align(size: usize) -> usize {
    if IS_SMALL { size.clamp(size_of::<Option<usize>>(), 64).next_power_of_two() } else { 64 }
}

/// Memory, cut into cells of one size.
pub(super) struct Grid<'a> {
    first: *mut MaybeUninit<u8>,
    size: usize,
    count: usize,
    _memory: PhantomData<&'a mut Bytes>,
}

// SAFETY: the grid stands for a `&mut` to plain bytes, and `cell` leaves it to callers to keep them apart.
unsafe impl Sync for Grid<'_> {}

impl<'a> Grid<'a> {
    /// The bytes that `count` cells of `size` need, at any alignment.
    pub(super) fn bytes_for(size: usize, count: usize) -> usize {
        Self::stride(size).saturating_mul(count).saturating_add(align(size))
    }

    /// `size` is a slice's, so this cannot overflow.
    fn stride(size: usize) -> usize {
        size.max(1).next_multiple_of(align(size))
    }

    pub(super) fn new(size: usize, memory: &'a mut Bytes) -> Self {
        let padding = memory.as_ptr().addr().wrapping_neg() % align(size);
        let memory = memory.get_mut(padding..).unwrap_or_default();
        let count = memory.len() / Self::stride(size);
        Self { first: memory.as_mut_ptr(), size, count, _memory: PhantomData }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    fn address(&self, index: usize) -> *mut MaybeUninit<u8> {
        assert!(index < self.count, "more accumulators than cells");
        self.first.wrapping_add(index * Self::stride(self.size))
    }

    /// # Safety
    ///
    /// Nobody else uses cell `index` while the result lives.
    pub(super) unsafe fn cell(&self, index: usize) -> &'a mut Bytes {
        // SAFETY: the cell is inside the borrowed memory, and is the caller's alone.
        unsafe { slice::from_raw_parts_mut(self.address(index), self.size) }
    }
}

/// Allocates a grid's cells. It reuses those given back, so that few are ever touched.
pub(super) struct Arena<'a> {
    platform: &'a dyn Platform,
    identity: &'a Bytes,
    grid: Grid<'a>,
    vacant: Lock<Vacant>,
}

struct Vacant {
    /// The cells from this one on have never been allocated.
    untouched: usize,
    /// The cell last given back. It holds this field's value from before that.
    returned: Option<usize>,
}

/// The sole right to one cell of an arena. It must be used with that arena only.
pub(super) struct CellIndex(usize);

impl<'a> Arena<'a> {
    /// The cells that so many `threads` can hold at once: two each, their table's `threads + 1`, and the one that a caller
    /// keeps while it helps the thief of its rest.
    pub(super) fn cells_for(threads: usize) -> usize {
        3 * threads + 2
    }

    pub(super) fn new(platform: &'a dyn Platform, identity: &'a Bytes, memory: &'a mut Bytes) -> Self {
        let vacant = Lock::new(Vacant { untouched: 0, returned: None });
        Self { platform, identity, grid: Grid::new(identity.len(), memory), vacant }
    }

    /// How many threads it can serve.
    pub(super) fn max_threads(&self) -> usize {
        self.grid.count().saturating_sub(2) / 3
    }

    fn link(&self, index: usize) -> *mut Option<usize> {
        self.grid.address(index).cast()
    }

    fn allocate(&self) -> CellIndex {
        let mut vacant = self.vacant.lock(self.platform);
        let Some(index) = vacant.returned else {
            vacant.untouched += 1;
            return CellIndex(vacant.untouched - 1);
        };
        // SAFETY: `release` wrote the link, and the cell has been the list's since.
        vacant.returned = unsafe { ptr::read(self.link(index)) };
        CellIndex(index)
    }
}

impl Cells for Arena<'_> {
    type Cell = CellIndex;

    fn fresh(&self, fill: impl FnOnce(&mut Bytes)) -> CellIndex {
        let mut cell = self.allocate();
        // SAFETY: the cell is ours and has just been allocated.
        let accumulator = unsafe { self.bytes(&mut cell) };
        accumulator.copy_from_slice(self.identity);
        fill(accumulator);
        cell
    }

    unsafe fn bytes<'c>(&self, cell: &'c mut CellIndex) -> &'c mut Bytes {
        // SAFETY: the index is the sole right to the cell, and our contract keeps the result within the memory's life.
        unsafe { &mut *ptr::from_mut(self.grid.cell(cell.0)) }
    }

    unsafe fn release(&self, CellIndex(index): CellIndex) {
        let mut vacant = self.vacant.lock(self.platform);
        // SAFETY: the cell is ours, and its stride and alignment suit a link.
        unsafe { ptr::write(self.link(index), vacant.returned.replace(index)) };
    }
}
