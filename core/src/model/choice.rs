//! Choosing among implementations. All the state is in the rows, which are saved, so a program
//! continues where its last run ended.

use super::storage::Storage;
use super::{Arch, MAX_IMPLEMENTATIONS, Model, Work};

/// An implementation that looks this many times slower than the best is not tried until it is calibrated.
const MUCH_SLOWER: f64 = 4.0;
/// Rechecking a slower implementation takes at most one part in this many of the time.
const RECHECK_RATIO: f64 = 64.0;
/// What takes the place of `RECHECK_RATIO` for a saved mean, by how often it has been retried. The mean may be from a debug
/// build or a busy machine. One that is right costs these three calls, however many runs there are.
const RETRY_RATIOS: [f64; 3] = [1.0, 4.0, 16.0];
/// A recheck that is due within this many calls is soon enough, and needs no early retry.
const SOON: u64 = 256;

/// Describes one task to each implementation, given its number. The descriptions differ if each has its own size function.
pub trait WorkOf<'a>: Fn(usize) -> &'a Work + Copy {}

impl<'a, F: Fn(usize) -> &'a Work + Copy> WorkOf<'a> for F {}

/// What is known of one implementation for one task.
#[derive(Clone, Copy, Default)]
struct Candidate {
    micros: Option<f64>,
    samples: u64,
    /// The mean of its latest samples, if they are unlike those before.
    recent: Option<f64>,
    /// Its entry of `RETRY_RATIOS`, if one is left and its samples are all saved ones.
    retry_ratio: Option<f64>,
}

impl Candidate {
    /// How many times as long as the fastest it takes, or 0 if that is unknown.
    #[inline]
    fn ratio(&self, least: f64) -> f64 {
        self.micros.map_or(0.0, |micros| micros / least)
    }

    /// Every how many calls it is rechecked, among `count` implementations, and whether that is an early retry.
    #[inline]
    fn period(&self, least: f64, count: usize) -> (u64, bool) {
        // Latest samples that are faster count at once, since rare rechecks would take long to replace the mean.
        let ratio = self.ratio(least).min(self.recent.map_or(f64::INFINITY, |recent| recent / least));
        let period = |parts: f64| ((parts * ratio) as u64).max(count as u64).min(1 << 62).next_power_of_two();
        match (period(RECHECK_RATIO), self.retry_ratio.map(|parts| period(parts).max(SOON))) {
            (usual, Some(early)) if early < usual => (early, true),
            (usual, _) => (usual, false),
        }
    }

    /// Whether it might be the fastest, and has too few samples to tell.
    #[inline]
    fn needs_trial(&self, least: f64, min_samples: u64) -> bool {
        // A single sample may have been a cold start.
        let is_much_slower = self.samples != 1 && self.ratio(least) > MUCH_SLOWER;
        self.samples < min_samples && !is_much_slower
    }
}

/// Whether `choice`, the fastest of the implementations `0..count` as far as `model` knows, rests on too few samples of the task.
pub fn is_guess<'a, S: Storage>(
    model: &mut Model<S>,
    arch: Arch,
    count: usize,
    work_of: impl WorkOf<'a>,
    choice: usize,
) -> bool {
    let (least, min_samples) =
        (model.candidate(arch, choice, work_of(choice)).micros.unwrap_or(f64::INFINITY), model.min_samples());
    count > 1
        && (0..count.min(MAX_IMPLEMENTATIONS))
            .any(|each| model.candidate(arch, each, work_of(each)).needs_trial(least, min_samples))
}

/// The mean of a task's own samples, however few, or else its prediction.
pub fn rough_micros<S: Storage>(
    model: &mut Model<S>,
    arch: Arch,
    implementation: usize,
    work: &Work,
) -> Option<f64> {
    model.candidate(arch, implementation, work).micros
}

/// If a saved mean has an early retry left: after how many times that mean it is due, and the fewest calls before it.
pub fn early_retry<S: Storage>(
    model: &mut Model<S>,
    arch: Arch,
    implementation: usize,
    work: &Work,
) -> Option<(f64, u64)> {
    Some((model.candidate(arch, implementation, work).retry_ratio?, SOON))
}

/// Counts an early retry, which is saved with its sample.
#[cold]
pub fn count_retry<S: Storage>(model: &mut Model<S>, arch: Arch, implementation: usize, work: &Work) {
    let Some(series) = model.find(arch, implementation).map(|index| &mut model.series[index]) else {
        return;
    };
    if let Some(position) = series.position(work.identity()) {
        let retries = &mut series.rows[position].estimate.retries;
        *retries = retries.saturating_add(1);
    }
}

/// As [`Model::choose`], for a task that `work_of` describes to each implementation in its own way.
#[inline]
pub fn choose_by<'a, S: Storage>(
    model: &mut Model<S>,
    arch: Arch,
    count: usize,
    work_of: impl WorkOf<'a>,
) -> usize {
    let (best, least, calls) = model.rank(arch, count, work_of);
    if model.frozen || !model.settings.kind.learns() {
        return best.unwrap_or(0);
    }
    let (mut trial, mut recheck) = (None::<(u64, usize)>, None);
    for implementation in 0..count.min(MAX_IMPLEMENTATIONS) {
        let candidate @ Candidate { samples, recent, .. } =
            model.candidate(arch, implementation, work_of(implementation));
        if candidate.needs_trial(least, model.settings.min_samples()) {
            trial = Some(trial.map_or((samples, implementation), |t| t.min((samples, implementation))));
        } else if Some(implementation) != best {
            // Periods are powers of two and each implementation has its own phase, so no two are due
            // on the same call.
            let (period, is_early) = candidate.period(least, count);
            let is_due = calls % period == period - 1 - implementation as u64;
            if is_due || recent.is_some_and(|recent| recent < least) {
                recheck = Some((implementation, is_due && is_early));
            }
        }
    }
    match (trial, recheck) {
        (Some((_, implementation)), _) | (None, Some((implementation, false))) => implementation,
        (None, Some((implementation, true))) => {
            count_retry(model, arch, implementation, work_of(implementation));
            implementation
        }
        (None, None) => best.unwrap_or(0),
    }
}

/// As [`Model::fastest`], for a task that `work_of` describes to each implementation in its own way.
#[inline]
pub fn fastest_by<'a, S: Storage>(
    model: &mut Model<S>,
    arch: Arch,
    count: usize,
    work_of: impl WorkOf<'a>,
) -> Option<usize> {
    model.rank(arch, count, work_of).0
}

impl<S: Storage> Model<S> {
    /// Which of the implementations `0..count` to run next. Run it and [`record`](Self::record) its time.
    ///
    /// Each is tried until it is calibrated for this task, or clearly four times slower than another. From then
    /// on the answer is the fastest, but each slower one is rechecked for up to a 64th of the time. One that a file
    /// says is `n` times slower is retried within about `n` calls, and twice more in later runs, in case the file is wrong.
    /// A frozen model always answers as [`fastest`](Self::fastest) does, or with 0 if that has no answer.
    ///
    /// ```
    /// # use granule_core as granule;
    /// use granule::model::{Arch, InlineModel, Kind, Work};
    ///
    /// let (mut model, work) = (InlineModel::<2, 8>::new(Kind::History), Work::sized(1000));
    /// for _ in 0..20 {
    ///     let implementation = model.choose(Arch::CPU, 2, &work);
    ///     model.record(Arch::CPU, implementation, &work, [30.0, 20.0][implementation])?;
    /// }
    /// assert_eq!(model.fastest(Arch::CPU, 2, &work), Some(1));
    /// # Ok::<(), granule::model::Refused>(())
    /// ```
    pub fn choose(&mut self, arch: Arch, count: usize, work: &Work) -> usize {
        choose_by(self, arch, count, |_| work)
    }

    /// Which of the implementations `0..count` is expected to be fastest, if anything is known of any. A tie
    /// goes to the lowest.
    pub fn fastest(&mut self, arch: Arch, count: usize, work: &Work) -> Option<usize> {
        fastest_by(self, arch, count, |_| work)
    }

    /// The fastest, its time, and the samples of them all.
    fn rank<'a>(&mut self, arch: Arch, count: usize, work_of: impl WorkOf<'a>) -> (Option<usize>, f64, u64) {
        let (mut best, mut least, mut calls) = (None, f64::INFINITY, 0_u64);
        for implementation in 0..count.min(MAX_IMPLEMENTATIONS) {
            let candidate = self.candidate(arch, implementation, work_of(implementation));
            calls = calls.wrapping_add(candidate.samples);
            if let Some(micros) = candidate.micros.filter(|&micros| micros < least) {
                (best, least) = (Some(implementation), micros);
            }
        }
        (best, least, calls)
    }

    fn candidate(&mut self, arch: Arch, implementation: usize, work: &Work) -> Candidate {
        let series = self.find(arch, implementation).filter(|_| self.settings.kind.learns());
        let row = series.and_then(|index| self.series[index].row_for(work, self.settings.min_samples()));
        match row.filter(|row| row.micros().is_some()) {
            Some(row) => {
                let streak = row.estimate.streak;
                let recent = (streak.left > 0).then_some(streak.moments.mean);
                // A row imported from StarPU gets no samples of other tasks, so a retry would not correct it.
                let is_saved =
                    self.retries_early && !row.has_unsaved() && row.work.identity() == work.identity();
                let retry_ratio =
                    RETRY_RATIOS.get(usize::from(row.estimate.retries)).copied().filter(|_| is_saved);
                Candidate { micros: row.micros(), samples: row.samples(), recent, retry_ratio }
            }
            None => Candidate {
                micros: self.predict(arch, implementation, work).micros(),
                ..Candidate::default()
            },
        }
    }
}
