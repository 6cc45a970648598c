//! The state of a pool and of its threads: data, and the accessors for it. The layers above act on it.

mod bump;
mod call_site;
mod context;
mod costs;
mod current;
#[cfg(feature = "alloc")]
mod heap_pool;
#[cfg(feature = "alloc")]
mod inbox;
#[cfg(feature = "alloc")]
mod index;
mod job;
mod job_list;
mod job_queue;
mod loop_slot;
#[cfg(feature = "std")]
mod on_pool;
mod overflow;
mod pool;
#[cfg(not(loom))]
mod static_pool;
mod task_node;
mod trace;
mod watch;

#[cfg(feature = "alloc")]
pub use self::heap_pool::HeapPool;
#[cfg(feature = "alloc")]
pub(crate) use self::inbox::Inbox;
#[cfg(feature = "std")]
pub use self::on_pool::OnPool;
#[cfg(not(loom))]
pub use self::static_pool::StaticPool;
pub use self::{bump::*, call_site::*, context::*, current::*, pool::*, trace::*};
pub(crate) use self::{job::*, job_list::*, job_queue::*, loop_slot::*, overflow::*, task_node::*, watch::*};
