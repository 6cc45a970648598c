//! The running cost of one task: a mean that ignores rare spikes and follows lasting changes.
//!
//! A *spike* is far from the mean both as a ratio and in standard deviations. It is counted but kept out of the
//! mean, unless spikes have become common. A *streak* is an unbroken series of samples on one side of the mean,
//! clear of it by a fifth. One that lasts replaces the mean. Both are saved, so that they continue
//! across short runs of a program.

/// The mean weighs the latest this many samples most. It follows a slow drift within a few hundred.
const WINDOW: f64 = 128.0;
const SPIKE_RATIO: f64 = 4.0;
const SPIKE_DEVIATIONS: f64 = 6.0;
/// Spikes are common once they are 8 of the latest 64 or so samples.
const COMMON_SPIKES: f64 = 8.0;
const SPIKE_DECAY: f64 = 1.0 - 1.0 / 64.0;
const STREAK_RATIO: f64 = 1.2;
/// The length at which a streak replaces the mean. Where one sample in five is slow, eight slow ones in a row
/// happen by chance once in 400,000.
const SHORT_STREAK: u8 = 8;
/// The length that a streak needs if it is within two standard deviations of the mean, as the fast samples
/// between those slow ones are.
const LONG_STREAK: u8 = 40;

/// A weighted mean and variance, updated in a way that never subtracts two large sums.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// How many samples there are.
    pub weight: f64,
    /// Their mean.
    pub mean: f64,
    /// Their variance.
    pub variance: f64,
}

impl Moments {
    pub(super) const NONE: Self = Self { weight: 0.0, mean: 0.0, variance: 0.0 };

    #[inline]
    const fn of(sample: f64) -> Self {
        Self { weight: 1.0, mean: sample, variance: 0.0 }
    }

    #[inline]
    fn check(self) -> Result<(), &'static str> {
        let Self { weight, mean, variance } = self;
        require(weight == 0.0 || (1.0..1e30).contains(&weight), "a weight must be 0, or at least 1")?;
        // Rounding may take a mean just beyond the bounds on a sample.
        let is_mean = is_time(mean * 2.0) || is_time(mean / 2.0) || weight == 0.0 && mean == 0.0;
        require(is_mean, "a mean must be positive and finite")?;
        require((0.0..1e110).contains(&variance), "a variance must be finite and not negative")
    }

    /// Pools with `other`. The samples here count for at most `most_weight`, so that old ones fade.
    #[inline]
    fn join(&mut self, most_weight: f64, other: Self) {
        if other.weight == 0.0 {
            return;
        }
        if self.weight == 0.0 {
            *self = other;
            return;
        }
        let own_weight = if self.weight < most_weight { self.weight } else { most_weight };
        let (share, step) = (other.weight / (own_weight + other.weight), other.mean - self.mean);
        self.variance = (1.0 - share) * (self.variance + share * step * step) + share * other.variance;
        self.mean += share * step;
        self.weight += other.weight;
    }

    #[inline]
    pub(super) fn pool(&mut self, other: Self) {
        self.join(f64::INFINITY, other);
    }

    #[inline]
    fn is_beyond(&self, deviations: f64, sample: f64) -> bool {
        (sample - self.mean) * (sample - self.mean) > deviations * deviations * self.variance
    }

    #[inline]
    fn is_spike(&self, sample: f64) -> bool {
        (sample > SPIKE_RATIO * self.mean || SPIKE_RATIO * sample < self.mean)
            && self.is_beyond(SPIKE_DEVIATIONS, sample)
    }
}

/// Consecutive samples that are all well above, or all well below, the mean. They may be a lasting change.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Streak {
    /// How many more samples the streak needs to replace the mean. 0 if there is no streak.
    pub left: u8,
    /// The threshold. A sample continues the streak if it is on the same side of this as those so far.
    pub bar: f64,
    /// The streak's samples so far.
    pub moments: Moments,
}

impl Streak {
    const NONE: Self = Self { left: 0, bar: 0.0, moments: Moments::NONE };

    #[inline]
    fn start(level: &Moments, sample: f64) -> Option<Self> {
        let bar = if sample > level.mean * STREAK_RATIO {
            level.mean * STREAK_RATIO
        } else if sample * STREAK_RATIO < level.mean {
            level.mean / STREAK_RATIO
        } else {
            return None;
        };
        let left = if sample < level.mean && level.is_spike(sample) {
            // Times have a floor but no ceiling, so the few samples before were more likely a cold start.
            (level.weight as u8).clamp(1, SHORT_STREAK)
        } else if level.is_beyond(2.0, sample) {
            SHORT_STREAK
        } else {
            LONG_STREAK
        };
        Some(Self { left, bar, moments: Moments::of(sample) })
    }

    /// Adds `sample`, and returns whether it continues the streak. An ignored spike counts towards the streak's
    /// length, but not towards its mean.
    #[inline]
    fn extend(&mut self, sample: f64, ignored: bool) -> bool {
        if self.left == 0 || SPIKE_RATIO * sample < self.moments.mean {
            return false;
        }
        if ignored && sample > SPIKE_RATIO * self.moments.mean {
            return true;
        }
        let same_side = (sample > self.bar) == (self.moments.mean > self.bar);
        if same_side {
            self.moments.pool(Moments::of(sample));
        }
        same_side
    }
}

/// What became of a sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Counted,
    Ignored,
    /// It replaced the mean, as the first sample or as the last of a streak.
    NewLevel,
}

/// The statistics of one task's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// Every sample ever, spikes too.
    pub samples: u64,
    /// The samples since the last lasting change.
    pub level: Moments,
    /// The current streak, if any.
    pub streak: Streak,
    /// A fading count of spikes.
    pub spikes: f64,
    /// How many later runs have retried the task early, in case this mean is far too high.
    pub retries: u8,
}

impl Estimate {
    /// An estimate from a count, a mean and a variance. If the mean cannot be a time, only the count is kept.
    pub const fn from_summary(samples: u64, mean: f64, variance: f64) -> Self {
        let variance = if variance >= 0.0 && variance <= 1e100 { variance } else { 0.0 };
        let level = Moments { weight: samples as f64, mean, variance };
        let level = if samples > 0 && is_time(mean) { level } else { Moments::NONE };
        Self { samples, level, streak: Streak::NONE, spikes: 0.0, retries: 0 }
    }

    /// For one that was read from a file: says what is wrong with its numbers, if anything.
    #[inline]
    pub fn check(&self) -> Result<(), &'static str> {
        let Streak { left, bar, moments } = self.streak;
        if left > 0 {
            let is_under_way = left <= LONG_STREAK && moments.weight > 0.0 && bar.is_finite();
            require(is_under_way, "a streak must have begun, and not ended")?;
            moments.check()?;
        }
        self.level.check()?;
        require((0.0..=100.0).contains(&self.spikes), "spikes must be from 0 to 100")
    }

    #[inline]
    pub(super) fn add(&mut self, sample: f64) -> Outcome {
        self.samples = self.samples.saturating_add(1);
        if self.level.weight == 0.0 {
            self.level = Moments::of(sample);
            return Outcome::NewLevel;
        }
        let spike = self.level.is_spike(sample);
        // A small count is set to 0, since decaying further would reach subnormal numbers, which are slow.
        self.spikes = if self.spikes < 0.01 { 0.0 } else { self.spikes * SPIKE_DECAY } + f64::from(spike);
        let ignored = spike && self.spikes <= COMMON_SPIKES;
        if !self.streak.extend(sample, ignored) {
            self.streak = Streak::start(&self.level, sample).unwrap_or(Streak::NONE);
        }
        if self.streak.left == 1 {
            self.replace_mean(self.streak.moments);
            self.spikes = 0.0;
            return Outcome::NewLevel;
        }
        self.streak.left = self.streak.left.saturating_sub(1);
        if ignored {
            return Outcome::Ignored;
        }
        self.level.join(WINDOW, Moments::of(sample));
        Outcome::Counted
    }

    #[inline]
    fn replace_mean(&mut self, level: Moments) {
        (self.level, self.streak, self.retries) = (level, Streak::NONE, 0);
    }

    /// Adds later samples, of which only a summary is left.
    #[inline]
    pub(super) fn add_batch(&mut self, batch: Batch) {
        let samples = self.samples.saturating_add(batch.samples);
        if batch.moments.weight < SHORT_STREAK.into() {
            // So few samples may all be spikes, so they go through the same tests as single ones.
            (0..batch.moments.weight as u8).for_each(|_| _ = self.add(batch.moments.mean));
        } else if self.level.is_spike(batch.moments.mean) {
            self.replace_mean(batch.moments);
        } else {
            self.level.join(WINDOW, batch.moments);
        }
        self.samples = samples;
    }

    /// Pools with `other`, treating neither as the more recent.
    pub(super) fn merge(&mut self, other: &Self) {
        if self.samples == 0 {
            *self = *other;
        } else {
            self.samples = self.samples.saturating_add(other.samples);
            self.level.pool(other.level);
        }
    }
}

#[inline]
fn require(holds: bool, rule: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(rule) }
}

/// Whether `micros` is acceptable as a time. The bounds keep squares and their sums finite.
#[inline]
pub const fn is_time(micros: f64) -> bool {
    micros >= 1e-50 && micros <= 1e50
}

/// The samples since the last save.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Batch {
    pub(super) samples: u64,
    pub(super) moments: Moments,
}

impl Batch {
    pub(super) const NONE: Self = Self { samples: 0, moments: Moments::NONE };

    #[inline]
    pub(super) fn add(&mut self, sample: f64, outcome: Outcome, after: &Estimate) {
        self.samples += 1;
        match outcome {
            Outcome::Counted => self.moments.join(WINDOW, Moments::of(sample)),
            Outcome::Ignored => {}
            Outcome::NewLevel => {
                self.moments = Moments { weight: after.level.weight.min(self.samples as f64), ..after.level };
            }
        }
    }
}
