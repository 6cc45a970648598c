//! How long transfers take.
//!
//! One model holds two rows, a small and a large copy, for each direction of each device's link. So the store
//! saves and merges them like any others.

use std::sync::Arc;
use std::time::Instant;

use granule_core::model::{Basis, Work};
use granule_store::SharedModel;

use crate::Error;
use crate::node::{Device, Memory, Rect, Stream, host};

/// The model's symbol. Implementation 0 is the way to the device, and 1 the way back. Stores hold these.
pub(crate) const SYMBOL: &str = "granule.transfer";
const SIZES: [usize; 2] = [64, 4 << 20];
/// The samples that a row needs to be calibrated.
const FIRST_SAMPLES: usize = 10;

/// The speed of one direction between two nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    latency: f64,
    bandwidth: f64,
}

impl Link {
    pub(crate) const NONE: Self = Self { latency: 0.0, bandwidth: f64::INFINITY };

    /// A link with this [latency](Self::latency) and [bandwidth](Self::bandwidth), for a simulated machine.
    #[cfg(feature = "test-util")]
    pub fn new(latency: f64, bandwidth: f64) -> Self {
        Self { latency, bandwidth }
    }

    /// The microseconds that even the smallest transfer takes.
    pub fn latency(&self) -> f64 {
        self.latency
    }

    /// Bytes a microsecond, which is MB/s.
    pub fn bandwidth(&self) -> f64 {
        self.bandwidth
    }

    /// The microseconds for a transfer.
    pub fn transfer_micros(&self, bytes: usize) -> f64 {
        self.latency + bytes as f64 / self.bandwidth
    }

    /// The link that results from a transfer over `self` and then one over `next`.
    pub(crate) fn then(self, next: Self) -> Self {
        let bandwidth = 1.0 / (1.0 / self.bandwidth + 1.0 / next.bandwidth);
        Self { latency: self.latency + next.latency, bandwidth }
    }

    /// The link that results from one transfer that passes over both.
    pub(crate) fn through(self, next: Self) -> Self {
        Self { latency: self.latency.max(next.latency), bandwidth: self.bandwidth.min(next.bandwidth) }
    }
}

/// The links to and from `device`. Where the model knows them this adds a single sample, so that runs together
/// follow a change of hardware; a frozen model's are taken as they are.
pub(crate) fn measure(device: &Arc<dyn Device>, model: &SharedModel) -> Result<[Link; 2], Error> {
    let (arch, mut probe) = (device.info().arch(), None);
    let mut time = |way: usize, len: usize| -> Result<f64, Error> {
        let work = Work::sized(len as u64);
        let saved =
            || Some(model.predict(arch, way, &work)).filter(|it| it.basis() == Basis::Measured)?.micros();
        let count = saved().map_or(FIRST_SAMPLES, |_| usize::from(!model.is_frozen()));
        let mut least = f64::INFINITY;
        if count > 0 {
            let probe = match &mut probe {
                Some(probe) => probe,
                None => probe.insert(Probe::new(&**device)?),
            };
            for _ in 0..count {
                let micros = probe.time(way, len)?;
                _ = model.record(arch, way, &work, micros);
                least = least.min(micros);
            }
        }
        Ok(saved().unwrap_or(least))
    };
    let mut link = |way| -> Result<Link, Error> {
        let (small, large) = (time(way, SIZES[0])?, time(way, SIZES[1])?);
        // Noise must not make the large copy look free.
        Ok(Link { latency: small, bandwidth: SIZES[1] as f64 / (large - small).max(large / 2.0) })
    };
    Ok([link(0)?, link(1)?])
}

struct Probe {
    stream: Box<dyn Stream>,
    /// The host's memory, which is pageable as users' data is, and the device's.
    memories: [Memory; 2],
}

impl Probe {
    fn new(device: &dyn Device) -> Result<Self, Error> {
        let memories = [host::allocate(SIZES[1], 1)?, device.allocate(SIZES[1], 1)?];
        let mut probe = Self { stream: device.stream()?, memories };
        // First copies pay for page faults and for the driver's own set-up.
        probe.time(0, SIZES[1])?;
        probe.time(1, SIZES[1])?;
        Ok(probe)
    }

    fn time(&mut self, way: usize, len: usize) -> Result<f64, Error> {
        let (start, from, to) = (Instant::now(), &self.memories[way], &self.memories[1 - way]);
        // SAFETY: both memories are ours and long enough, and the stream is finished next.
        let started = unsafe { self.stream.copy(&Rect::linear(len, 0, 0), from, to) };
        started.and(self.stream.finish())?;
        Ok((start.elapsed().as_secs_f64() * 1e6).max(1e-3))
    }
}
