//! The state of a pool and of its threads: data, and the accessors for it. The layers above act on it.

mod call_site;
mod context;
mod job;
mod job_queue;
mod loop_slot;
mod overflow;
mod pool;
mod storage;
mod task_node;
mod trace;

pub use self::call_site::{CallSite, Options, PoolLocator};
pub use self::context::{ThreadContext, has_pool, set_default_pool, skips_join, with_context};
pub(crate) use self::job::{Job, JobHeader};
pub(crate) use self::job_queue::{QueueGuard, StealCursor, Stealing};
pub(crate) use self::loop_slot::{SlotGuard, SlotHeader};
pub(crate) use self::overflow::{HeapJob, Overflow};
pub(crate) use self::pool::Worker;
pub use self::pool::{MAX_THREADS, RawPool, ThreadSource};
#[cfg(feature = "alloc")]
pub use self::storage::HeapPool;
#[cfg(not(loom))]
pub use self::storage::StaticPool;
pub(crate) use self::task_node::TaskNode;
pub use self::trace::{Counts, Role, Span, Tracer};
