//! A model's answers.

use core::time::Duration;
use core::{error, fmt};

use crate::math::sqrt;

/// What a prediction rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Basis {
    /// Enough samples of this very task.
    Measured,
    /// Samples of smaller and larger tasks.
    Interpolated,
    /// Samples of only smaller or only larger tasks, at most a thousand times so.
    Extrapolated,
    /// The user's cost function.
    Given,
    /// Too little to answer.
    Unknown,
}

impl fmt::Display for Basis {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Measured => "measured",
            Self::Interpolated => "interpolated",
            Self::Extrapolated => "extrapolated",
            Self::Given => "given",
            Self::Unknown => "unknown",
        })
    }
}

/// How long a task is expected to take.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Prediction {
    basis: Basis,
    micros: f64,
    variance: f64,
    pub(super) samples: u64,
}

impl Prediction {
    pub(super) const UNKNOWN: Self = Self { basis: Basis::Unknown, micros: 0.0, variance: 0.0, samples: 0 };

    /// The result is unknown if `micros` is negative or not finite.
    #[inline]
    pub(super) fn new(basis: Basis, micros: f64, variance: f64) -> Self {
        if (0.0..f64::INFINITY).contains(&micros) {
            Self { basis, micros, variance, samples: 0 }
        } else {
            Self::UNKNOWN
        }
    }

    /// What the prediction rests on.
    #[inline]
    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// The mean, unless it is unknown.
    #[inline]
    pub fn micros(&self) -> Option<f64> {
        (self.basis != Basis::Unknown).then_some(self.micros)
    }

    /// The mean as a `Duration`.
    pub fn duration(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.micros()? * 1e-6).ok()
    }

    /// One standard deviation, in microseconds: that of the samples, together with an estimate of the model's
    /// own error where the task was not measured.
    pub fn spread(&self) -> Option<f64> {
        self.micros().map(|_| sqrt(self.variance))
    }

    /// How many samples of this very task there are, even if too few.
    #[inline]
    pub fn samples(&self) -> u64 {
        self.samples
    }
}

/// The prediction of a cost function that returned `micros`.
#[inline]
pub fn given(micros: f64) -> Prediction {
    Prediction::new(Basis::Given, micros, 0.0)
}

/// Why a model refused a sample or a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Refused {
    /// A time was not between 10⁻⁵⁰ and 10⁵⁰, or a parameter was not finite.
    Sample,
    /// There is no room for another architecture, implementation or task.
    Full,
}

impl fmt::Display for Refused {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sample => "a sample's time must be positive and finite, and its parameters finite",
            Self::Full => {
                "the model has no room for another architecture, implementation or task; \
                 give it more room, or record fewer of them"
            }
        })
    }
}

impl error::Error for Refused {}
