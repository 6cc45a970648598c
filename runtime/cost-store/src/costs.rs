//! Moves loop costs and kappas between a pool and its files.
//!
//! Every program compiles this code, and the tables seldom have over some thousands of entries. So they are sorted by
//! insertion, which compiles far faster than a sort or a map from `std`.

use granule_format::LoopKey;
use granule_scheduler::raw::{KappaPrior, LoopPrior, RawPool};

use crate::files::Update;
use crate::format::UnparsedModel;
use crate::saved::SavedLoop;

/// This crate's one copy of an inline function, which each module that named it would otherwise compile again.
#[inline(never)]
pub(crate) fn digest(origin: granule_scheduler::raw::Origin) -> u64 {
    granule_format::digest(origin)
}

/// The name of the kappas' file. They belong to the machine, so all programs share it.
pub const KAPPA_SYMBOL: &str = "granule.kappa";
/// The most loops in a program's file. Edits move loops, which leaves old entries behind. Those that ran longest ago
/// are dropped first.
const MOST_LOOPS: usize = 2048;

/// The sorted table for a pool to start from. A saved loop replaces an embedded one.
pub(super) fn priors(embedded: &[LoopPrior], saved: &[SavedLoop]) -> Box<[LoopPrior]> {
    let mut priors = Vec::<LoopPrior>::new();
    let key = |prior: &LoopPrior| (prior.digest, prior.log2_len);
    let mut put = |prior: LoopPrior| match priors.binary_search_by_key(&key(&prior), key) {
        Ok(index) => priors[index] = prior,
        Err(index) => priors.insert(index, prior),
    };
    for &prior in embedded {
        put(prior);
    }
    for saved in saved {
        put(saved.prior);
    }
    priors.into()
}

/// Adds what `pool` has learned to the file of `symbol`. With `only_missing`, no saved entry is replaced.
pub(super) fn save_loops(update: &mut Update<'_>, symbol: &str, pool: RawPool<'_>, only_missing: bool) {
    // The loops are sorted so that the file does not depend on where the pool's table happened to put them.
    let mut loops = Vec::<SavedLoop>::new();
    for learned in pool.learned() {
        let new = SavedLoop::new(LoopKey::of(&learned), LoopPrior::of(&learned, digest));
        let order = (new.key(), new.prior);
        loops.insert(loops.partition_point(|other| (other.key(), other.prior).cmp(&order).is_le()), new);
    }
    if loops.is_empty() {
        return;
    }
    update.file::<UnparsedModel>(symbol, &mut |file| {
        let before = file.loops.clone();
        file.put_loops(std::mem::take(&mut loops));
        if only_missing {
            file.put_loops(before.clone());
        }
        file.loops.truncate(MOST_LOOPS);
        Ok(file.loops != before)
    });
}

/// Saves `kappa`, if it has been measured. With `only_missing`, a saved one is not replaced.
pub(super) fn save_kappa(update: &mut Update<'_>, kappa: KappaPrior, only_missing: bool) {
    if kappa == KappaPrior::default() {
        return;
    }
    update.file::<UnparsedModel>(KAPPA_SYMBOL, &mut |file| {
        let is_kept = kappa == file.kappa || only_missing && file.kappa != KappaPrior::default();
        file.put_kappa(kappa);
        Ok(!is_kept)
    });
}
