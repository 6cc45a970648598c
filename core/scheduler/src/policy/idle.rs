//! The decisions of idle threads and of those that wake them, where the two policies agree.

/// The most threads that one waker wakes. A woken thread takes about as long to run as four unparks take the waker.
/// Loom needs a tree from few threads.
pub(crate) const FAN_OUT: usize = if cfg!(loom) { 2 } else { 4 };

/// How many job queues a waiting caller looks at in one round. Each look may cost it and the queue's owner a cache
/// miss, and meanwhile it does not see whether its wait is over.
pub(crate) const CALLER_ROUND: usize = 16;

/// A spinning thief takes from a queue with this many jobs at once. From a shorter one it takes a job only when it sees
/// it a second time: one that its owner pops again so soon is too small to be worth moving.
pub(crate) const JOBS_TO_STEAL_AT_ONCE: usize = 2;

/// The least work for which helpers take their caller's signal mask. That costs the caller one system call and each
/// helper two, of about 0.1 µs each. A shorter call would notice that, and is too short to start a process.
pub(crate) const SIGNAL_MASK_WORK: u64 = 100_000;
