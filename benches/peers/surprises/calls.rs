//! Turns a shape into a sequence of calls, and times them.

use std::hint::black_box;
use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::shapes::{History, Shape, Work};
use crate::Settings;
use crate::kernels::mix;

/// The input of one call.
pub struct Call {
    /// From 0 up.
    pub numbers: Vec<u64>,
    /// The numbers whose items sleep or compute. The others are trivial.
    pub expensive: Range<u64>,
    sleep: Duration,
    rounds: u64,
}

impl Call {
    pub fn trivial(len: u64) -> Self {
        Self { numbers: (0..len).collect(), expensive: 0..0, sleep: Duration::ZERO, rounds: 0 }
    }

    pub fn expensive(shape: &Shape, settings: &Settings) -> Self {
        let (sleep, rounds) = match shape.work {
            Work::Sleep(time) => (time, 0),
            Work::Compute(time) => (Duration::ZERO, settings.rounds_for(time)),
        };
        Self { expensive: shape.expensive.clone(), sleep, rounds, ..Self::trivial(shape.len) }
    }

    /// Does the work of one item. The value is never 0, so that a missing item changes a sum.
    #[inline]
    pub fn item(&self, number: &u64) -> u64 {
        if self.expensive.contains(number) {
            self.work();
        }
        number + 1
    }

    #[inline(never)]
    fn work(&self) {
        if self.sleep.is_zero() {
            black_box(mix(black_box(1), self.rounds));
        } else {
            sleep(self.sleep);
        }
    }

    /// The sum of the values of all items.
    fn total(&self) -> u64 {
        let len = self.numbers.len() as u64;
        len * (len + 1) / 2
    }

    /// Times `site`, which must return the total.
    pub fn time(&self, site: impl Fn(&Self) -> u64) -> Duration {
        let start = Instant::now();
        let total = site(black_box(self));
        let time = start.elapsed();
        assert_eq!(total, self.total(), "a wrong result");
        time
    }
}

#[derive(Default)]
pub struct Times {
    /// Of all calls, without the gaps between them.
    pub total: Duration,
    pub first_expensive: Duration,
}

pub fn time_all(shape: &Shape, settings: &Settings, site: impl Fn(&Call) -> u64) -> Times {
    let expensive = Call::expensive(shape, settings);
    let (cheap, gap) = match shape.history {
        History::Trivial(_) | History::Saved => (Call::trivial(shape.len), Duration::ZERO),
        History::Short(_) => (Call::trivial(64), Duration::ZERO),
        History::Stream(gap) => {
            (Call { rounds: expensive.rounds / 50, ..Call::expensive(shape, settings) }, gap)
        }
    };
    let time_after_gap = |call: &Call| {
        // The caller is busy in a gap, as in a program's serial part. A sleep cannot be as short as 20 µs.
        let start = Instant::now();
        while start.elapsed() < gap {}
        call.time(&site)
    };
    let mut random = fastrand::Rng::with_seed(1);
    let mut times = Times::default();
    for round in 0..shape.expensive_calls(settings) {
        let cheap_calls = match shape.history {
            History::Trivial(calls) | History::Short(calls) => calls,
            History::Stream(_) => random.u32(0..=10),
            History::Saved => 0,
        };
        times.total += (0..cheap_calls).map(|_| time_after_gap(&cheap)).sum();
        let time = time_after_gap(&expensive);
        times.total += time;
        if round == 0 {
            times.first_expensive = time;
        }
    }
    times
}
