//! Granule on the nRF51's one Cortex-M0. Its clock is a 16-bit timer at 1 MHz, which wraps every 66 ms.

#![no_std]

use core::time::Duration;

use cortex_m::peripheral::SCB;
use cortex_m::peripheral::scb::VectActive;
use granule::embedded::{Local, Platform, Timing};

/// Registers of TIMER0, which counts 16 bits unless told otherwise, at 16 MHz halved `PRESCALER` times.
const START: *mut u32 = 0x4000_8000 as _;
const CAPTURE: *mut u32 = 0x4000_8040 as _;
const CAPTURED: *const u32 = 0x4000_8540 as _;
const PRESCALER: *mut u32 = 0x4000_8510 as _;

pub struct Nrf51(pub Local);

pub fn start_clock() {
    // SAFETY: the chip has these registers, and nothing else uses this timer.
    unsafe {
        PRESCALER.write_volatile(4);
        START.write_volatile(1);
    }
}

// SAFETY: only the one thread reaches the `Local`.
unsafe impl Sync for Nrf51 {}

// SAFETY: there is one core, whose handlers get no `Local`. Panics do not unwind.
unsafe impl Platform for Nrf51 {
    unsafe fn local(&self) -> Option<&Local> {
        (SCB::vect_active() == VectActive::ThreadMode).then_some(&self.0)
    }

    fn timing(&self) -> Timing {
        const { Timing::new(1_000_000, 16).with_hand_off(Duration::from_micros(300)) }
    }

    fn now(&self) -> u64 {
        // SAFETY: as in `start_clock`.
        unsafe {
            CAPTURE.write_volatile(1);
            CAPTURED.read_volatile().into()
        }
    }
}
