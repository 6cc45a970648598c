//! The calls that `std` lacks on POSIX systems, as pthread_atfork(3) and pthread_sigmask(3) describe them.

use std::ffi::c_int;
use std::mem;

use libc::sigset_t;

/// The signals that the CPU or `abort` raises in a thread. No worker blocks them.
const FAULTS: [c_int; 7] =
    [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGSYS, libc::SIGTRAP];

/// The signals that go to a thread for its own writes or its own CPU time. A new thread has them as its creator does.
const OF_THE_THREAD: [c_int; 4] = [libc::SIGPIPE, libc::SIGXFSZ, libc::SIGPROF, libc::SIGVTALRM];

/// A set of signals.
#[derive(Clone, Copy)]
struct Set(sigset_t);

impl Set {
    /// How many bytes hold the first 64 signals. Those beyond are real-time signals, on the few systems that have any.
    const WORD_BYTES: usize = if size_of::<sigset_t>() < 8 { size_of::<sigset_t>() } else { 8 };

    fn empty() -> Self {
        // SAFETY: the set holds only integers, and is writable.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigemptyset(&mut set);
            Self(set)
        }
    }

    fn full() -> Self {
        let mut set = Self::empty();
        // SAFETY: the set is writable.
        unsafe { libc::sigfillset(&mut set.0) };
        set
    }

    fn with(mut self, signals: &[c_int]) -> Self {
        // SAFETY: the set is writable.
        signals.iter().for_each(|&signal| _ = unsafe { libc::sigaddset(&mut self.0, signal) });
        self
    }

    fn without(mut self, signals: &[c_int]) -> Self {
        // SAFETY: the set is writable.
        signals.iter().for_each(|&signal| _ = unsafe { libc::sigdelset(&mut self.0, signal) });
        self
    }

    /// The first 64 signals.
    fn word(self) -> u64 {
        let mut word = 0_u64;
        // SAFETY: both have that many bytes, all of them integers'.
        unsafe { (&raw mut word).cast::<u8>().copy_from((&raw const self.0).cast(), Self::WORD_BYTES) };
        word
    }

    fn with_word(mut self, word: u64) -> Self {
        // SAFETY: both have that many bytes, all of them integers'.
        unsafe { (&raw mut self.0).cast::<u8>().copy_from((&raw const word).cast(), Self::WORD_BYTES) };
        self
    }

    /// Changes this thread's mask as `how` says, and returns the mask that it had.
    fn apply(self, how: c_int) -> Self {
        let mut before = Self::empty();
        // SAFETY: one set is readable and the other writable.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }
}

/// Calls `spawn` with the process's signals blocked, so that a thread which it starts has them blocked from the first.
///
/// The system gives a signal to any thread that does not block it. Were that ours, a program that blocks the signal
/// in its own threads, to wait for it with `sigwait`, would be killed.
pub fn with_signals_blocked<R>(spawn: impl FnOnce() -> R) -> R {
    struct Restore(Set);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.apply(libc::SIG_SETMASK);
        }
    }
    let _restore = Restore(Set::full().without(&FAULTS).without(&OF_THE_THREAD).apply(libc::SIG_BLOCK));
    spawn()
}

/// Unblocks the faults on a new thread, whose creator may have blocked every signal.
pub(crate) fn unblock_faults() {
    Set::empty().with(&FAULTS).apply(libc::SIG_UNBLOCK);
}

pub(crate) fn signal_mask() -> Option<u64> {
    Some(Set::empty().apply(libc::SIG_BLOCK).word())
}

pub(crate) fn swap_signal_mask(mask: u64) -> Option<u64> {
    Some(Set::full().with_word(mask).without(&FAULTS).apply(libc::SIG_SETMASK).word())
}

/// Has the C library call `prepare` before each `fork`, and one of the others after it. If it lacks the memory for
/// that, it calls none, and a child's loops run on their callers alone.
///
/// # Safety
///
/// It is sound to call `in_child` on the only thread of a forked child.
pub(crate) unsafe fn at_fork(
    prepare: extern "C" fn(),
    in_parent: extern "C" fn(),
    in_child: unsafe extern "C" fn(),
) {
    // SAFETY: the C library calls `in_child` only as the contract allows, and forgets all three if this code is
    // unloaded.
    unsafe { libc::pthread_atfork(Some(prepare), Some(in_parent), Some(in_child)) };
}
