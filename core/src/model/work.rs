//! What a model is told about a task.

use super::footprint::{self, Buffer};

/// The most parameters that a [`Work`] has.
pub const MAX_PARAMETERS: usize = 8;

/// Describes a task to a model. Tasks that are described by the same calls share one history.
///
/// ```
/// # use granule_core as granule;
/// use granule::model::Work;
///
/// let sort = Work::sized(10_000);
/// let gemm = Work::new().buffer::<f32>(&[960, 960]).buffer::<f32>(&[960, 960]).buffer::<f32>(&[960, 960]);
/// assert_eq!((gemm.size(), gemm.footprint()), (11_059_200, 0x24c8_4a50));
///
/// // Between sizes, a flop count predicts far better than bytes do.
/// let gemm = gemm.with_flops(2.0 * 960.0 * 960.0 * 960.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Work {
    /// With `HAS_FOOTPRINT`, the high half is StarPU's footprint; without, that follows from the size. The other
    /// bits hash all that the footprint and size leave out. Files hold keys, so this must never change.
    pub(super) key: u64,
    pub(super) size: u64,
    pub(super) flops: f64,
    pub(super) parameters: [f64; MAX_PARAMETERS],
}

const HAS_FOOTPRINT: u64 = 1;
const DETAIL: u64 = 0xffff_fffe;

/// The bits of `key` that are a hash.
#[inline]
const fn detail_mask(key: u64) -> u64 {
    if key & HAS_FOOTPRINT == 0 { !HAS_FOOTPRINT } else { DETAIL }
}

/// SplitMix64's finaliser.
#[inline]
const fn scramble(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

impl Work {
    /// A task with no buffers yet.
    #[inline]
    pub const fn new() -> Self {
        Self::sized(0)
    }

    /// A task known by its size alone, in any unit that the model's other tasks share.
    #[inline]
    pub const fn sized(size: u64) -> Self {
        Self { key: 0, size, flops: 0.0, parameters: [0.0; MAX_PARAMETERS] }
    }

    /// Adds a buffer of `T`s, its fastest axis first, and adds its bytes to the size.
    pub fn buffer<T>(self, shape: &[usize]) -> Self {
        self.untyped_buffer(shape, size_of::<T>())
    }

    /// Like [`buffer`](Self::buffer), for elements of `element_size` bytes. To StarPU, ranks 0 to 4 are a
    /// variable, vector, matrix, block and tensor.
    #[inline]
    pub fn untyped_buffer(self, shape: &[usize], element_size: usize) -> Self {
        let buffer = match *shape {
            [] => Buffer::variable(element_size),
            [len] => Buffer::vector(len),
            [nx, ny] => Buffer::matrix(nx, ny),
            [nx, ny, nz] => Buffer::block([nx, ny, nz]),
            [nx, ny, nz, nt] => Buffer::tensor([nx, ny, nz, nt]),
            _ => Buffer::ndim(shape, element_size),
        };
        let bytes = shape.iter().fold(element_size as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        let work = shape.iter().fold(self, |work, &len| work.with_tag(len as u64));
        work.with_tag(element_size as u64).starpu_buffer(buffer, bytes)
    }

    /// Adds a buffer of any of StarPU's kinds, and adds `bytes` to the size.
    pub fn starpu_buffer(self, buffer: Buffer, bytes: u64) -> Self {
        let footprint = footprint::extend(((self.key & !detail_mask(self.key)) >> 32) as u32, buffer);
        let key = u64::from(footprint) << 32 | self.key & DETAIL | HAS_FOOTPRINT;
        Self { key, size: self.size.saturating_add(bytes), ..self }.with_tag(bytes)
    }

    /// Replaces the size, as one of StarPU's size functions does.
    #[inline]
    pub const fn with_size(self, size: u64) -> Self {
        Self { key: if self.key & DETAIL == 0 { 0 } else { self.key & !HAS_FOOTPRINT }, size, ..self }
    }

    /// Gives a count of operations, which then takes the size's place in predictions between and beyond the
    /// tasks that were measured. A count that is not positive and finite is none.
    #[inline]
    pub const fn with_flops(self, flops: f64) -> Self {
        if flops > 0.0 && flops.is_finite() { Self { flops, ..self }.with_tag(flops.to_bits()) } else { self }
    }

    /// Gives the values from which a multiple regression forms its [`Terms`](super::Terms).
    ///
    /// # Panics
    ///
    /// If there are more than [`MAX_PARAMETERS`].
    #[inline]
    pub fn with_parameters(mut self, parameters: &[f64]) -> Self {
        assert!(parameters.len() <= MAX_PARAMETERS, "a task has at most 8 parameters");
        self.parameters = core::array::from_fn(|index| parameters.get(index).copied().unwrap_or(0.0));
        parameters.iter().fold(self, |work, value| work.with_tag(value.to_bits()))
    }

    /// Keeps this task's history apart from that of others of its shape, as for another element type of the
    /// same width.
    #[inline]
    pub const fn with_tag(self, tag: u64) -> Self {
        // The hash is never 0, since 0 marks a task that has no details.
        let mask = detail_mask(self.key);
        let detail = scramble(scramble(self.key ^ DETAIL) ^ tag) & mask | 2;
        Self { key: self.key & !mask | detail, ..self }
    }

    /// The bytes in its buffers, or the size that was given.
    #[inline]
    pub const fn size(&self) -> u64 {
        self.size
    }

    /// Its count of operations, if one was given.
    #[inline]
    pub fn flops(&self) -> Option<f64> {
        Some(self.flops).filter(|flops| *flops > 0.0 && flops.is_finite())
    }

    /// Its parameters. Those that were not given are 0.
    pub const fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    /// What StarPU knows the task by.
    pub const fn footprint(&self) -> u32 {
        if self.key & HAS_FOOTPRINT == 0 { footprint::of_size(self.size) } else { (self.key >> 32) as u32 }
    }

    #[inline]
    pub(super) fn identity(&self) -> Identity {
        Identity { key: self.key, size: self.size }
    }
}

/// A [`Work`] as files hold it.
pub trait RawWork {
    /// The task that a row in one of StarPU's files describes.
    fn from_starpu(footprint: u32, size: u64, flops: f64) -> Self;

    /// The task with these saved fields. Parameters beyond [`MAX_PARAMETERS`] are dropped.
    fn from_parts(key: u64, size: u64, flops: f64, parameters: &[f64]) -> Self;

    /// The key, the flops even if they are NaN, and the parameters up to the last that is not 0.
    fn parts(&self) -> (u64, f64, &[f64]);
}

impl RawWork for Work {
    fn from_starpu(footprint: u32, size: u64, flops: f64) -> Self {
        let is_sized = footprint == footprint::of_size(size);
        let key = if is_sized { 0 } else { (footprint as u64) << 32 | HAS_FOOTPRINT };
        Self { key, flops, ..Self::sized(size) }
    }

    fn from_parts(key: u64, size: u64, flops: f64, given: &[f64]) -> Self {
        let (mut parameters, len) = ([0.0; MAX_PARAMETERS], given.len().min(MAX_PARAMETERS));
        parameters[..len].copy_from_slice(&given[..len]);
        Self { key, size, flops, parameters }
    }

    fn parts(&self) -> (u64, f64, &[f64]) {
        let given = self.parameters.iter().rposition(|&value| value != 0.0).map_or(0, |last| last + 1);
        (self.key, self.flops, &self.parameters[..given])
    }
}

/// The part of a task's description that identifies its row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    key: u64,
    size: u64,
}

impl Identity {
    /// The identity that the same task has in a row imported from StarPU, which knows only footprint and size.
    #[inline]
    pub(super) fn in_starpu(self) -> Self {
        Self { key: self.key & !detail_mask(self.key), ..self }
    }

    #[cfg(feature = "alloc")]
    #[inline]
    pub(super) fn hash(self) -> u64 {
        scramble(self.key.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.size)
    }
}
