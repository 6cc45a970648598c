//! The machines that tests run on.

use std::sync::LazyLock;

use granule::ThreadPool;
use granule::devices::testing::{FakeClock, Simulated};
use granule::devices::{Link, Node, Runtime, RuntimeBuilder};

/// Makes two tests of each function that takes a `Rig`.
macro_rules! on_each_rig {
    ($($test:ident),* $(,)?) => {
        mod simulated {$(
            #[test]
            fn $test() {
                super::$test($crate::rig::Rig::Simulated);
            }
        )*}

        mod real {$(
            #[test]
            #[ignore = "needs an OpenCL or CUDA device"]
            fn $test() {
                super::$test($crate::rig::Rig::Real);
            }
        )*}
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rig {
    /// Two devices that are peers, and one that is not.
    Simulated,
    Real,
}

impl Rig {
    pub fn builder(self) -> RuntimeBuilder {
        let peer = Simulated { has_peers: true, ..Simulated::default() };
        match self {
            Self::Simulated => {
                let other = Simulated { most_pitch: 2048, ..Simulated::default() };
                RuntimeBuilder::new().simulated(peer.clone()).simulated(peer).simulated(other)
            }
            Self::Real => RuntimeBuilder::new().available_devices(),
        }
    }

    pub fn runtime(self) -> Runtime<'static> {
        self.runtime_with(pool(), |builder| builder)
    }

    pub fn runtime_with(
        self,
        pool: &ThreadPool,
        set: impl FnOnce(RuntimeBuilder) -> RuntimeBuilder,
    ) -> Runtime<'_> {
        let runtime = set(self.builder()).build(pool).unwrap();
        assert!(runtime.nodes().len() > 1, "there is no device to test");
        runtime
    }
}

pub fn pool() -> &'static ThreadPool {
    static POOL: LazyLock<ThreadPool> = LazyLock::new(|| crate::common::pool(3));
    &POOL
}

pub fn devices(runtime: &Runtime<'_>) -> Vec<Node> {
    runtime.nodes().skip(1).collect()
}

/// A runtime with one simulated device, and that device.
pub fn one_device(device: Simulated, cap: usize) -> (Runtime<'static>, Node) {
    let runtime = RuntimeBuilder::new().simulated(device).memory_cap(cap).build(pool()).unwrap();
    let node = devices(&runtime)[0];
    (runtime, node)
}

/// A runtime with so many plain simulated devices, whose speeds the `clock` gives.
pub fn by_clock(pool: &ThreadPool, devices: usize, clock: FakeClock) -> Runtime<'_> {
    let builder =
        (0..devices).fold(RuntimeBuilder::new(), |builder, _| builder.simulated(Simulated::default()));
    builder.fake_clock(clock).build(pool).unwrap()
}

/// Simulated devices that work only while the submitter waits, in a fixed order. A hang is then a panic.
pub fn in_lockstep(devices: impl IntoIterator<Item = Simulated>) -> RuntimeBuilder {
    let clock = FakeClock { threads: 1, link: Link::new(1.0, 1000.0), cost: Box::new(|_| 10.0) };
    devices.into_iter().fold(RuntimeBuilder::new(), RuntimeBuilder::simulated).fake_clock(clock)
}
