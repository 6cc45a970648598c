//! A context's kappas.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use granule::raw::KappaPrior;

use super::{expect_unset, place};
use crate::context::{self, Context};
use crate::status::{Failure, enter, given};

/// The least work worth sharing, and the measurements behind it, in nanoseconds. 0 is "not measured".
#[repr(C)]
pub struct Kappas {
    /// The least work worth sharing with threads that are awake.
    pub awake_ns: u64,
    /// The least work worth waking a thread for. It follows from the others, or from guesses at them, and cannot be set.
    pub asleep_ns: u64,
    /// From waking a thread to its running.
    pub wake_latency_ns: u64,
    /// What waking a thread costs the waker.
    pub wake_cost_ns: u64,
    /// Room for later releases' fields. It must be zero.
    pub reserved: [u64; 4],
}

/// Reads the kappas, which the context goes on measuring as it runs loops. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_kappas(
    context: Option<&Context>,
    kappas: Option<&mut MaybeUninit<Kappas>>,
) -> c_int {
    enter(|| {
        let pool = context::context(context)?.pool;
        let KappaPrior { awake, wake_latency, wake_cost } = pool.kappa();
        place(kappas)?.write(Kappas {
            awake_ns: awake,
            asleep_ns: pool.parked_kappa(),
            wake_latency_ns: wake_latency,
            wake_cost_ns: wake_cost,
            reserved: [0; _],
        });
        Ok(())
    })
}

/// Has the context go on from each measurement that is not 0, and save it as its own. `asleep_ns` is ignored. One that is
/// outside the range which the context keeps its measurements in is refused. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_set_kappas(context: Option<&Context>, kappas: Option<&Kappas>) -> c_int {
    enter(|| {
        let (pool, kappas) = (context::context(context)?.pool, given(kappas, c"the kappas are null")?);
        expect_unset(&kappas.reserved)?;
        let within = |field, nanos, limit: fn(KappaPrior) -> u64| {
            let [least, most] = pool.kappa_limits().map(limit);
            if nanos == 0 || (least..=most).contains(&nanos) {
                return Ok(nanos);
            }
            let detail = format_args!("{field} is {nanos}, and not from {least} to {most}");
            Err(Failure::refused(c"a kappa is out of range", detail))
        };
        pool.set_kappa(KappaPrior {
            awake: within("awake_ns", kappas.awake_ns, |limit| limit.awake)?,
            wake_latency: within("wake_latency_ns", kappas.wake_latency_ns, |limit| limit.wake_latency)?,
            wake_cost: within("wake_cost_ns", kappas.wake_cost_ns, |limit| limit.wake_cost)?,
        });
        Ok(())
    })
}

/// Measures the kappas now, in under a second and on threads of its own, and goes on from the result. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_calibrate(context: Option<&Context>) -> c_int {
    enter(|| context::context(context).map(|context| _ = context.state.threads.calibrate(|_| ())))
}
