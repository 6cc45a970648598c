//! Chooses and opens a runtime's devices.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use granule_core::model::Kind;

use crate::context::Machine;
use crate::engine::{Engine, MOST_NODES, NodeSet, NodeState};
use crate::node::Device;
use crate::node::host::Host;
#[cfg(feature = "test-util")]
use crate::node::simulated::{Simulated, SimulatedDevice};
use crate::notes::{self, Notes};
use crate::raw::Threads;
#[cfg(feature = "test-util")]
use crate::run::FakeClock;
use crate::run::State;
use crate::transfer::{StagedStream, link, peers};
use crate::{Backend, DeviceInfo, Error, ErrorKind, Link, Runtime};

/// The default limit of unfinished tasks. So many take about a megabyte.
const PENDING_TASKS: usize = 4096;

/// Configures a [`Runtime`]. It starts with the host alone.
///
/// ```
/// use granule::ThreadPool;
/// use granule::devices::RuntimeBuilder;
///
/// let runtime = RuntimeBuilder::new().available_devices().memory_cap(1 << 30).build(ThreadPool::global())?;
/// for node in runtime.nodes() {
///     println!("{}", runtime.info(node));
/// }
/// # Ok::<(), granule::devices::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct RuntimeBuilder {
    /// The chosen devices, each with whether it may be left out if it does not open.
    devices: Vec<(DeviceInfo, bool)>,
    #[cfg(feature = "test-util")]
    simulated: Vec<Simulated>,
    /// The error of the first backend that was asked for and has no device.
    missing: Option<Error>,
    /// The errors of drivers that are installed but fail, and were not asked for.
    broken_drivers: Vec<Error>,
    memory_cap: usize,
    pending_tasks: usize,
    cpu_tasks: bool,
    #[cfg(feature = "test-util")]
    fake_clock: Option<FakeClock>,
}

impl Default for RuntimeBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl RuntimeBuilder {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            devices: Vec::new(),
            #[cfg(feature = "test-util")]
            simulated: Vec::new(),
            missing: None,
            broken_drivers: Vec::new(),
            memory_cap: usize::MAX,
            pending_tasks: PENDING_TASKS,
            cpu_tasks: true,
            #[cfg(feature = "test-util")]
            fake_clock: None,
        }
    }

    fn add(mut self, device: DeviceInfo, is_optional: bool) -> Self {
        match self.devices.iter_mut().find(|(other, _)| other.arch() == device.arch()) {
            Some((_, was_optional)) => *was_optional &= is_optional,
            None if device.backend != Backend::Cpu => self.devices.push((device, is_optional)),
            None => {}
        }
        self
    }

    /// Adds one of [`Backend::devices`], unless it has been added.
    pub fn device(self, device: &DeviceInfo) -> Self {
        self.add(device.clone(), false)
    }

    /// Adds all of a backend's devices. Building fails if there are none. One with a
    /// [problem](DeviceInfo::problem) is left out with a [note](Runtime::notes), unless all have one.
    pub fn backend(mut self, backend: Backend) -> Self {
        let devices = backend.devices().unwrap_or_else(|error| {
            self.missing.get_or_insert(error);
            Vec::new()
        });
        let has_sound_one = devices.iter().any(|device| device.problem.is_none());
        devices.into_iter().fold(self, |builder, device| {
            let is_optional = has_sound_one && device.problem.is_some();
            builder.add(device, is_optional)
        })
    }

    /// Adds whatever devices there are, which may be none. One that does not work is left out, with a
    /// [note](Runtime::notes) that says why. NVIDIA's are driven through CUDA where that works, and otherwise
    /// through OpenCL.
    pub fn available_devices(mut self) -> Self {
        for backend in [Backend::Cuda, Backend::OpenCl] {
            match backend.devices() {
                Ok(devices) => {
                    self = devices.into_iter().fold(self, |builder, device| builder.add(device, true))
                }
                Err(error) if error.kind() == ErrorKind::NoDevice => {}
                Err(error) => self.broken_drivers.push(error),
            }
        }
        self
    }

    /// Keeps the replicas on each device within this many bytes. They never take more than nine tenths of its
    /// memory. Your own [`Buffer`](crate::Buffer)s, and 2 MiB for packing, are not counted.
    pub fn memory_cap(self, bytes: usize) -> Self {
        Self { memory_cap: bytes, ..self }
    }

    /// How many tasks may be unfinished before submitting one waits: 4,096 unless set.
    pub fn pending_tasks(self, most: NonZeroUsize) -> Self {
        Self { pending_tasks: most.get(), ..self }
    }

    /// Whether tasks may run on the CPU, as they do unless set.
    pub fn cpu_tasks(self, allowed: bool) -> Self {
        Self { cpu_tasks: allowed, ..self }
    }

    /// Adds a simulated device.
    #[cfg(feature = "test-util")]
    pub fn simulated(mut self, device: Simulated) -> Self {
        let info = DeviceInfo::new(Backend::Simulated, self.simulated.len(), String::new(), None);
        self.simulated.push(device);
        self.add(info, false)
    }

    /// Runs tasks and transfers one at a time, by a simulated clock. All devices must be simulated too.
    #[cfg(feature = "test-util")]
    pub fn fake_clock(self, clock: FakeClock) -> Self {
        Self { fake_clock: Some(clock), ..self }
    }

    /// Opens the devices, and times their links unless the pool's store knows them. `pool` is a `ThreadPool`.
    ///
    /// # Errors
    ///
    /// If a device that was asked for is missing or does not work, or there are more than 63.
    pub fn build(self, pool: &dyn Threads) -> Result<Runtime<'_>, Error> {
        if let Some(missing) = self.missing {
            return Err(missing);
        }
        if self.devices.len() >= MOST_NODES {
            return Err(Error::new(ErrorKind::NoDevice, "a runtime has at most 63 devices"));
        }
        let mut notes = Notes::default();
        self.broken_drivers.iter().for_each(|error| notes.add(error.to_string()));
        let mut devices: Vec<Arc<dyn Device>> = vec![Arc::new(Host(DeviceInfo::host()))];
        let (mut streams, mut host_links) = (Vec::new(), vec![[Link::NONE; 2]]);
        for entry @ (info, is_optional) in &self.devices {
            if is_open_through_cuda(entry, &devices) {
                continue;
            }
            let opened = self.open(info, &devices).and_then(|device| {
                let links = match &self {
                    #[cfg(feature = "test-util")]
                    Self { fake_clock: Some(clock), .. } => [clock.link; 2],
                    _ => link::measure(&device, &pool.model(link::SYMBOL, Kind::History))?,
                };
                streams.push([
                    StagedStream::new(&device)?,
                    StagedStream::new(&device)?,
                    StagedStream::new(&device)?,
                ]);
                host_links.push(links);
                Ok(device)
            });
            match opened {
                Ok(device) => devices.push(device),
                Err(error) if *is_optional => {
                    notes.add(format!("{info} ({}) is not used: {error}", info.name()))
                }
                Err(error) => return Err(error.during(format_args!("{info} cannot be used"))),
            }
        }

        let peers: Vec<_> = devices.iter().map(|to| checked_peers(&devices, to, &mut notes)).collect();
        let link = |from: usize, to: usize| match (host_links[from][1], host_links[to][0]) {
            _ if from == to => Link::NONE,
            (out, into) if peers[to].has(from) => out.through(into),
            (out, into) => out.then(into),
        };
        let threads = pool.pool().threads();
        #[cfg(feature = "test-util")]
        let threads = self.fake_clock.as_ref().map_or(threads, |clock| clock.threads);
        let node = |(to, device): (usize, &Arc<dyn Device>)| {
            let cap = device.info().memory.map_or(usize::MAX, |memory| memory / 10 * 9).min(self.memory_cap);
            let links = (0..devices.len()).map(|from| link(from, to)).collect();
            NodeState::new(Arc::clone(device), if to == 0 { threads } else { 1 }, cap, links, peers[to])
        };
        let mut engine = Engine::new(devices.iter().enumerate().map(node).collect());
        notes::print(notes.take_new());
        engine.notes = notes;
        let machine = Machine { pool, devices, pending_tasks: self.pending_tasks, cpu_tasks: self.cpu_tasks };
        Ok(Runtime {
            engine: Mutex::new(State::new(engine)),
            streams,
            machine,
            #[cfg(feature = "test-util")]
            fake_clock: self.fake_clock,
        })
    }

    #[cfg_attr(not(any(feature = "opencl", feature = "cuda")), expect(unused_variables))]
    fn open(&self, info: &DeviceInfo, opened: &[Arc<dyn Device>]) -> Result<Arc<dyn Device>, Error> {
        if let Some(problem) = info.problem() {
            return Err(Error::new(ErrorKind::NoDevice, problem));
        }
        match info.backend {
            #[cfg(feature = "opencl")]
            Backend::OpenCl => {
                let chosen = self.devices.iter().filter(|entry| !is_open_through_cuda(entry, opened));
                let chosen: Vec<_> = chosen.map(|(info, _)| info).collect();
                Ok(Arc::new(crate::node::opencl::open(info, &chosen, opened)?))
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda => Ok(Arc::new(crate::node::cuda::open(info, opened)?)),
            #[cfg(feature = "test-util")]
            Backend::Simulated => {
                Ok(Arc::new(SimulatedDevice::new(info.number, self.simulated[info.number].clone())))
            }
            _ => unreachable!("the host is never added, and a backend that was not built lists no device"),
        }
    }
}

/// Whether a device that was not asked for is OpenCL's view of a card that is open already. Both of NVIDIA's
/// drivers give a card the same name.
fn is_open_through_cuda((info, is_optional): &(DeviceInfo, bool), opened: &[Arc<dyn Device>]) -> bool {
    let is_twin = |other: &DeviceInfo| other.backend == Backend::Cuda && other.name == info.name;
    *is_optional && info.backend == Backend::OpenCl && opened.iter().any(|other| is_twin(other.info()))
}

/// The devices that `to` has been seen to copy from correctly.
fn checked_peers(devices: &[Arc<dyn Device>], to: &Arc<dyn Device>, notes: &mut Notes) -> NodeSet {
    let mut checked = NodeSet::EMPTY;
    for (node, from) in
        devices.iter().enumerate().filter(|(_, from)| !Arc::ptr_eq(from, to) && to.is_peer_of(&***from))
    {
        match peers::check(&**from, &**to) {
            Ok(()) => checked.set(node, true),
            Err(error) => notes.add(format!(
                "copies from {} to {} go through the host: {error}",
                from.info(),
                to.info()
            )),
        }
    }
    checked
}

impl<'pool> Runtime<'pool> {
    /// The host with all [available devices](RuntimeBuilder::available_devices). `pool` is a `ThreadPool`.
    ///
    /// # Errors
    ///
    /// As [`RuntimeBuilder::build`].
    pub fn new(pool: &'pool dyn Threads) -> Result<Self, Error> {
        RuntimeBuilder::new().available_devices().build(pool)
    }
}
