//! Granule on the two Cortex-M33 cores of Arm's MPS2 board with the AN521 image.

#![no_std]

use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use core::time::Duration;

use cortex_m::asm;
use cortex_m::peripheral::SCB;
use cortex_m::peripheral::scb::VectActive;
use granule::embedded::{Local, Platform, Signal, Timing};

const CORE_NUMBER: *const usize = 0x5001_f000 as _;
/// It counts at 20 MHz.
const COUNTER: *const u32 = 0x5030_2018 as _;
const SECOND_VECTOR_TABLE: *mut *const VectorTable = 0x5002_1114 as _;
/// A core stays in reset while its bit is set.
const WAITING_CORES: *mut u32 = 0x5002_1118 as _;

/// The platform.
#[derive(Default)]
pub struct An521(pub [Local; 2]);

// SAFETY: a core reaches only its own `Local`.
unsafe impl Sync for An521 {}

// SAFETY: each core has its own `Local`, and its handlers get none. An executor's tasks share their core's, as none of them is
// suspended inside a loop. Panics do not unwind.
unsafe impl Platform for An521 {
    unsafe fn local(&self) -> Option<&Local> {
        self.0.get(core_number()).filter(|_| SCB::vect_active() == VectActive::ThreadMode)
    }

    fn timing(&self) -> Timing {
        const { Timing::new(20_000_000, 32).with_hand_off(Duration::from_micros(20)) }
    }

    fn now(&self) -> u64 {
        // SAFETY: the board has this register.
        unsafe { COUNTER.read_volatile() }.into()
    }

    fn park(&self, _: &Signal) {
        asm::wfe();
    }

    fn unpark(&self, _: &Signal) {
        asm::dsb();
        asm::sev();
    }
}

/// 0 or 1.
pub fn core_number() -> usize {
    // SAFETY: the board has this register.
    unsafe { CORE_NUMBER.read_volatile() }
}

#[repr(C, align(128))]
struct VectorTable {
    stack_top: usize,
    reset: AtomicPtr<()>,
    exceptions: [extern "C" fn() -> !; 14],
}

/// Has the second core call `main`, which sees all that this core has written. Call this once.
pub fn start_second_core(main: extern "C" fn() -> !) {
    extern "C" fn fault() -> ! {
        panic!("the second core has faulted")
    }
    static VECTORS: VectorTable =
        VectorTable { stack_top: 0x3808_0000, reset: AtomicPtr::new(null_mut()), exceptions: [fault; 14] };
    // Relaxed: the barrier completes every write before the core starts.
    VECTORS.reset.store(main as *mut (), Relaxed);
    asm::dsb();
    // SAFETY: the board has these registers, and nothing else uses the stack that the table names.
    unsafe {
        SECOND_VECTOR_TABLE.write_volatile(&raw const VECTORS);
        WAITING_CORES.write_volatile(0);
    }
}
