//! A memory barrier on every thread of the process, as membarrier(2) describes it.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::seccomp::{Filter, is_only_thread};

const UNKNOWN: u8 = 0;
const AVAILABLE: u8 = 1;
const REFUSED: u8 = 2;

/// `Relaxed`: a stale value leads to one more fence, or to one more call that fails.
static STATE: AtomicU8 = AtomicU8::new(UNKNOWN);

const QUERY: libc::c_int = 0;
const PRIVATE_EXPEDITED: libc::c_int = 1 << 3;
const REGISTER_PRIVATE_EXPEDITED: libc::c_int = 1 << 4;

fn membarrier(command: libc::c_int) -> libc::c_long {
    // SAFETY: it takes only values.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
}

/// Finds out whether the barrier can be used, unless that is known. A seccomp filter may end the process for asking.
pub(crate) fn probe() {
    if STATE.load(Relaxed) == UNKNOWN {
        let is_offered = || matches!(membarrier(QUERY), commands @ 1.. if commands & libc::c_long::from(PRIVATE_EXPEDITED) != 0);
        let is_available = Filter::of_this_thread() == Filter::None && is_offered();
        // Registering takes no time while there is one thread, and otherwise some milliseconds. Then it is put off until
        // a barrier is needed, which most programs never do.
        if is_available && is_only_thread() {
            membarrier(REGISTER_PRIVATE_EXPEDITED);
        }
        STATE.store(if is_available { AVAILABLE } else { REFUSED }, Relaxed);
    }
}

pub(crate) fn is_available() -> bool {
    STATE.load(Relaxed) == AVAILABLE
}

/// Returns whether the barrier has been issued.
pub(crate) fn issue() -> bool {
    let is_issued = membarrier(PRIVATE_EXPEDITED) == 0
        || membarrier(REGISTER_PRIVATE_EXPEDITED) == 0 && membarrier(PRIVATE_EXPEDITED) == 0;
    if !is_issued {
        STATE.store(REFUSED, Relaxed);
    }
    is_issued
}
