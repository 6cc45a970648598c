//! A runtime's start and end, its nodes, and the lock under which threads take turns with it.

use std::cell::Cell;
use std::collections::HashSet;
use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use granule::devices::{Backend, Node, RuntimeBuilder};
use granule_core::raw::PoolLocator;
use granule_devices::raw::{self, OpenScope};
use granule_platform_std::fork;

use super::failed;
use super::handle::Handle;
use crate::backend;
use crate::context::{self, Context, cleared};
use crate::hosted::arguments::expect_unset;
use crate::hosted::{Architecture, GRANULE_CPU, GRANULE_CUDA, GRANULE_OPENCL};
use crate::status::{Failure, Outcome, enter, given, place};

/// The host and some devices, which run tasks on handles. Any thread may call a runtime and its handles, but not
/// from a task, a loop's body, or a function of a kernel or a model. Calls take turns, so one that waits holds up the others.
/// Not freestanding.
pub struct Runtime {
    pub(super) context: &'static Context,
    /// Each node's label and name.
    texts: Vec<[CString; 2]>,
    /// `fork::count` at its start.
    forks: usize,
    state: Mutex<State>,
}

pub(super) struct State {
    pub(super) scope: OpenScope,
    /// The handles that are not tiles. Each came from a box.
    pub(super) handles: HashSet<NonNull<Handle>>,
}

/// Settings for a new runtime. Zero is each field's default.
#[repr(C)]
#[derive(Default)]
pub struct RuntimeOptions {
    /// Where tasks may run: any of `GRANULE_CPU | GRANULE_OPENCL | GRANULE_CUDA`, each of which must then be there. By
    /// default it is the CPU and every device that works.
    pub backends: c_int,
    /// The most bytes that the runtime allocates on each device. It never takes over nine tenths of one's memory.
    pub memory_cap: usize,
    /// How many tasks may be unfinished before submitting one waits: 4096 by default.
    pub pending_tasks: usize,
    /// Room for later releases' fields. It must be zero.
    pub reserved: [u64; 5],
}

/// A memory, with the processor that works on it.
#[repr(C)]
pub struct NodeInfo {
    /// What models know it as.
    pub arch: Architecture,
    /// How messages call it: `cpu`, `opencl0`, `cuda1` and so on. Both texts last as long as the runtime.
    pub label: *const c_char,
    /// What its driver calls it.
    pub name: *const c_char,
    /// Its `cl_context` or `CUcontext`, in which to make buffers and queues of your own. CUDA's is the device's primary
    /// context, which its runtime API uses too. It is null for the host.
    pub context: *mut c_void,
    /// Its `cl_device_id`, or null.
    pub device: *mut c_void,
    /// A device's memory in bytes.
    pub memory: u64,
    /// How many tasks have run there.
    pub tasks: u64,
    /// How many bytes of handles have been copied there.
    pub bytes_received: u64,
    /// Whether it has stopped working, so that no task goes there any more.
    pub is_lost: bool,
    /// Room for later releases' fields. It is set to zero.
    pub reserved: [u64; 4],
}

thread_local!(static IS_DESCRIBING: Cell<bool> = const { Cell::new(false) });

/// Calls a function of the user's that describes a task to a runtime, and which may therefore run under its lock.
pub(crate) fn describing<R>(function: impl FnOnce() -> R) -> R {
    let outer = IS_DESCRIBING.replace(true);
    let result = function();
    IS_DESCRIBING.set(outer);
    result
}

impl Runtime {
    /// The right to use the scope and every handle's `raw`.
    #[inline]
    pub(super) fn lock(&self) -> Outcome<MutexGuard<'_, State>> {
        // The thread that holds the lock may be waiting for this very callback.
        if self.context.pool.is_in_parallel_region() || IS_DESCRIBING.get() {
            return Err(Failure::invalid(c"a runtime cannot be called from a task, a loop's body, or a function of a kernel or a model"));
        }
        if self.forks != fork::count() {
            return Err(Failure::invalid(c"the runtime's threads did not survive a fork; start another"));
        }
        Ok(self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Calls `op` under the lock. The tasks that it runs then find the context's pool current, which is quicker.
    #[inline]
    pub(super) fn with_pool_current<R>(&self, op: impl FnOnce(&OpenScope) -> R) -> Outcome<R> {
        self.lock().map(|state| backend::locator(self.context).with_context(|_| op(&state.scope)))
    }

    pub(super) fn node(&self, node: c_int) -> Outcome<Node> {
        let index = usize::try_from(node).ok().filter(|&index| index < self.texts.len());
        index.map(raw::node).ok_or_else(|| Failure::refused(c"the runtime has no such node", node))
    }
}

#[inline]
pub(super) fn runtime(runtime: Option<&Runtime>) -> Outcome<&Runtime> {
    given(runtime, c"the runtime is null")
}

fn builder(options: &RuntimeOptions) -> Outcome<RuntimeBuilder> {
    let RuntimeOptions { backends, memory_cap, pending_tasks, reserved } = *options;
    if backends & !(GRANULE_CPU | GRANULE_OPENCL | GRANULE_CUDA) != 0 {
        return Err(Failure::refused(c"a backend is unknown", backends));
    }
    expect_unset(&reserved)?;
    let mut builder = match backends {
        0 => RuntimeBuilder::new().available_devices(),
        _ => RuntimeBuilder::new().cpu_tasks(backends & GRANULE_CPU != 0),
    };
    for (bit, backend) in [(GRANULE_CUDA, Backend::Cuda), (GRANULE_OPENCL, Backend::OpenCl)] {
        if backends & bit != 0 {
            builder = builder.backend(backend);
        }
    }
    if memory_cap > 0 {
        builder = builder.memory_cap(memory_cap);
    }
    Ok(NonZeroUsize::new(pending_tasks).into_iter().fold(builder, RuntimeBuilder::pending_tasks))
}

/// Loads the drivers and opens the devices that `options` ask for, or the default ones if that is null. CPU tasks run on
/// the context's threads, and its models learn what each task costs. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_runtime_new(
    context: Option<&'static Context>,
    options: Option<&RuntimeOptions>,
    runtime: Option<&mut MaybeUninit<*mut Runtime>>,
) -> c_int {
    enter(|| {
        let (place, context) = (cleared(runtime)?, context::context(context)?);
        let builder = builder(options.unwrap_or(&RuntimeOptions::default()))?;
        // SAFETY: `granule_runtime_free` drops the handles first, and `lock` admits one thread and no task.
        let scope =
            (builder.build(&context.state.threads).and_then(|runtime| unsafe { OpenScope::new(runtime) }))
                .map_err(failed(c"the runtime cannot start"))?;
        let text = |text: &str| CString::new(text.replace('\0', "")).expect("it has no NUL");
        let texts = scope.nodes().map(|(info, _)| [text(&info.to_string()), text(info.name())]).collect();
        let state = Mutex::new(State { scope, handles: HashSet::new() });
        context.state.runtimes.fetch_add(1, Ordering::Relaxed);
        *place = Box::into_raw(Box::new(Runtime { context, texts, forks: fork::count(), state }));
        Ok(())
    })
}

/// Waits for every task, frees the handles as `granule_handle_free` does, and frees the runtime; or ignores null. No
/// other call on it may be running. If a task has failed, the status is as from `granule_wait`, and the runtime is freed
/// all the same. In the child of a `fork`, an inherited runtime is only given up, and nothing is written back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_runtime_free(runtime: *mut Runtime) -> c_int {
    enter(|| {
        // SAFETY: the header requires the pointer to be null or a live runtime.
        let Some(live) = (unsafe { runtime.as_ref() }) else { return Ok(()) };
        if live.forks != fork::count() {
            // Its threads are gone, and may have left anything half changed.
            live.context.state.runtimes.fetch_sub(1, Ordering::Relaxed);
            return Ok(());
        }
        for handle in live.lock()?.handles.drain() {
            // SAFETY: it came from a box, and the header forbids its use from here on.
            drop(unsafe { Box::from_raw(handle.as_ptr()) });
        }
        // SAFETY: `granule_runtime_new` made the pointer from a box, and the header forbids other calls.
        let Runtime { context, state, .. } = *unsafe { Box::from_raw(runtime) };
        let outcome = state.into_inner().unwrap_or_else(PoisonError::into_inner).scope.close();
        context.state.runtimes.fetch_sub(1, Ordering::Relaxed);
        outcome.map_err(failed(c"not all tasks succeeded"))
    })
}

/// How many nodes the runtime has, the host included; or a negative status.
#[unsafe(no_mangle)]
pub extern "C" fn granule_runtime_nodes(runtime: Option<&Runtime>) -> c_int {
    self::runtime(runtime).map_or_else(|failure| failure.status(), |runtime| runtime.texts.len() as c_int)
}

/// Describes a node, and what it has done so far.
#[unsafe(no_mangle)]
pub extern "C" fn granule_runtime_node(
    runtime: Option<&Runtime>,
    node: c_int,
    info: Option<&mut MaybeUninit<NodeInfo>>,
) -> c_int {
    enter(|| {
        let (runtime, place) = (self::runtime(runtime)?, place(info)?);
        let (node, state) = (runtime.node(node)?, runtime.lock()?);
        let (info, native) = state.scope.nodes().nth(node.index()).expect("the node has been checked");
        let ([label, name], stats) = (&runtime.texts[node.index()], state.scope.stats());
        place.write(NodeInfo {
            arch: info.arch().into(),
            label: label.as_ptr(),
            name: name.as_ptr(),
            context: native.map_or(ptr::null_mut(), |native| native.context),
            device: native.map_or(ptr::null_mut(), |native| native.device),
            memory: info.memory().unwrap_or(0) as u64,
            tasks: stats.tasks(node),
            bytes_received: (0..runtime.texts.len())
                .map(|from| stats.traffic(raw::node(from), node).bytes)
                .sum(),
            is_lost: state.scope.is_lost(node),
            reserved: [0; _],
        });
        Ok(())
    })
}
