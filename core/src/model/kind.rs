//! The kinds of model.

use super::{Arch, MAX_PARAMETERS, Work};

/// The most terms that a multiple regression has, besides its constant.
pub const MAX_TERMS: usize = 16;

/// How a model answers for a task that it has not measured often enough. For one that it has, every kind that
/// learns answers with the measured mean. Below, `n` is the task's flop count, or else its size.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
// The first kind is then all zeros.
#[repr(u8)]
pub enum Kind {
    /// Between the measured tasks on either side, on log axes, leaning to the trend of them all. It assumes the
    /// least.
    #[default]
    History,
    /// `alpha·n^beta`, which StarPU calls linear.
    Power,
    /// `a·n^b + c`, which StarPU calls non-linear.
    PowerPlusConstant,
    /// A constant plus a multiple of each term.
    Multiple(Terms),
    /// Your function's microseconds on one CPU core. They are divided by the number of cores, or by 13.33 for
    /// CUDA and 12.22 for OpenCL. Nothing is learned.
    Common(fn(&Work) -> f64),
    /// Your function's microseconds for an architecture and an implementation. Nothing is learned.
    PerArch(fn(Arch, usize, &Work) -> f64),
}

impl Kind {
    #[inline]
    pub(super) const fn learns(&self) -> bool {
        !matches!(self, Self::Common(_) | Self::PerArch(_))
    }
}

/// The name that `kind` has in files.
pub const fn kind_name(kind: &Kind) -> &'static str {
    match kind {
        Kind::History => "history",
        Kind::Power => "power",
        Kind::PowerPlusConstant => "power-plus-constant",
        Kind::Multiple(_) => "multiple",
        Kind::Common(_) | Kind::PerArch(_) => "function",
    }
}

/// The settings of a model that its fits depend on.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) kind: Kind,
    /// `min_samples`, with the bits of its default flipped, so that an empty model is all zeros.
    flipped_min_samples: u64,
}

impl Settings {
    const MIN_SAMPLES: u64 = 10;

    pub(super) const fn new(kind: Kind) -> Self {
        Self::with(kind, Self::MIN_SAMPLES)
    }

    pub(super) const fn with(kind: Kind, min_samples: u64) -> Self {
        Self { kind, flipped_min_samples: min_samples ^ Self::MIN_SAMPLES }
    }

    /// How many samples calibrate a task.
    #[inline]
    pub(super) fn min_samples(&self) -> u64 {
        self.flipped_min_samples ^ Self::MIN_SAMPLES
    }

    /// How many rows a fit needs, to tasks like `work`.
    #[inline]
    pub(super) fn least_rows(&self, work: &Work) -> usize {
        let Kind::Multiple(terms) = &self.kind else { return 2 };
        terms.values(work).filter(|&value| value != 0.0).count() + 1
    }
}

/// The terms of a multiple regression, each a product of powers of a task's parameters.
///
/// ```
/// # use granule_core as granule;
/// use granule::model::{Kind, Terms};
///
/// // For parameters m, n and k: m·n·k, m·n and k².
/// const GEMM: Kind = Kind::Multiple(Terms::new(&[&[1, 1, 1], &[1, 1], &[0, 0, 2]]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    len: u8,
    exponents: [[u8; MAX_PARAMETERS]; MAX_TERMS],
}

impl Terms {
    /// Takes each term's exponent for each parameter. With no terms, each parameter is one.
    ///
    /// # Panics
    ///
    /// If there are more than [`MAX_TERMS`] terms or [`MAX_PARAMETERS`] parameters.
    pub const fn new(terms: &[&[u8]]) -> Self {
        assert!(terms.len() <= MAX_TERMS, "a regression has at most 16 terms");
        let (mut exponents, mut term) = ([[0; MAX_PARAMETERS]; MAX_TERMS], 0);
        while term < terms.len() {
            assert!(terms[term].len() <= MAX_PARAMETERS, "a task has at most 8 parameters");
            exponents[term].split_at_mut(terms[term].len()).0.copy_from_slice(terms[term]);
            term += 1;
        }
        Self { len: terms.len() as u8, exponents }
    }

    /// Each term's exponents, up to the last that is not 0.
    pub fn exponents(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let given = |term: &[u8]| term.iter().rposition(|&power| power != 0).map_or(0, |last| last + 1);
        self.exponents[..self.len.into()].iter().map(move |term| &term[..given(term)])
    }

    /// How many terms there are, besides the constant.
    #[inline]
    pub(super) fn len(&self) -> usize {
        if self.len == 0 { MAX_PARAMETERS } else { self.len.into() }
    }

    /// 1 for the constant, then each term's value.
    #[inline]
    pub(super) fn values(&self, work: &Work) -> impl Iterator<Item = f64> {
        core::iter::once(1.0).chain((0..self.len()).map(move |term| {
            if self.len == 0 {
                return work.parameters[term];
            }
            // Reading the exponents as one word lets the loop skip those that are 0.
            let (mut exponents, mut product) = (u64::from_le_bytes(self.exponents[term]), 1.0);
            while exponents != 0 {
                let parameter = exponents.trailing_zeros() / 8;
                product *= work.parameters[parameter as usize];
                exponents -= 1 << (8 * parameter);
            }
            product
        }))
    }
}
