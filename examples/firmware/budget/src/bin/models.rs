//! Prints the most stack that recording and predicting take, for each kind of model that learns.

#![no_std]
#![no_main]

use core::fmt::Write;
use core::hint::black_box;

use granule::model::{Arch, InlineModel, Kind, Terms, Work};

/// `.ci/cross` checks that this takes no flash.
static mut EMPTY_MODEL: InlineModel<2, 32> = InlineModel::new(Kind::History);

#[rustfmt::skip]
const MOST_TERMS: Terms = Terms::new(&[
    &[1], &[0, 1], &[0, 0, 1], &[0, 0, 0, 1], &[2], &[0, 2], &[0, 0, 2], &[0, 0, 0, 2],
    &[1, 1], &[1, 0, 1], &[1, 0, 0, 1], &[0, 1, 1], &[0, 1, 0, 1], &[0, 0, 1, 1], &[1, 1, 1], &[1, 1, 1, 1],
]);

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: this is its only use, and `main` runs once.
    let model = unsafe { &mut *black_box(&raw mut EMPTY_MODEL) };
    let kinds = [
        ("history", Kind::History),
        ("power", Kind::Power),
        ("power plus constant", Kind::PowerPlusConstant),
        ("16 terms", Kind::Multiple(MOST_TERMS)),
    ];
    let (mut out, mut record, mut predict) = (debugger::stdout(), 0, 0);
    debugger::exit(kinds.into_iter().try_for_each(|(name, kind)| {
        model.set_kind(kind);
        // Each of 24 tasks is calibrated. Then tasks that run only once fill the model, so that it must make room.
        for number in (0..24 * 12).map(|sample| sample % 24).chain(100..140) {
            let (work, micros) = task(number);
            record = stack_of(&mut || model.record(Arch::CPU, 0, &work, micros).unwrap()).max(record);
        }
        for (work, _) in [3, 50, 1_000].map(task) {
            predict = stack_of(&mut || _ = model.predict(Arch::CPU, 0, &work).micros().unwrap()).max(predict);
        }
        writeln!(
            out,
            "{name}: record {} predict {}",
            core::mem::take(&mut record),
            core::mem::take(&mut predict)
        )
    }))
}

fn task(number: u32) -> (Work, f64) {
    let hash =
        |salt: u32| (number + salt).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b);
    let parameters = [1, 1_000, 2_000, 3_000].map(|salt| f64::from(hash(salt) % 97 + 1));
    let size = parameters.iter().product::<f64>();
    (Work::sized(size as u64).with_parameters(&parameters), 40.0 + 0.5 * size)
}

/// Fills the stack below this call with a pattern, and finds how much of that `call` overwrites.
#[inline(never)]
fn stack_of(call: &mut dyn FnMut()) -> usize {
    const PATTERN: u32 = 0x5a5a_a5a5;
    const WORDS: usize = 2_048;
    let top: *mut u32;
    // SAFETY: it only reads a register.
    unsafe { core::arch::asm!("mov {}, sp", out(reg) top) };
    for depth in 1..=WORDS {
        // SAFETY: the stack has this much room, and no interrupt is enabled.
        unsafe { top.sub(depth).write_volatile(PATTERN) };
    }
    black_box(call)();
    // SAFETY: as above.
    4 * (1..=WORDS).rfind(|&depth| unsafe { top.sub(depth).read_volatile() } != PATTERN).unwrap_or(0)
}
