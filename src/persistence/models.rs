//! A pool's named models.

use std::collections::BTreeMap;
use std::string::String;

use granule_cost_store::{Models, Update};
use granule_store::SharedModel;
use granule_store::raw::{RawSaved, RawSharedModel, Saved};

/// The models that a pool has been asked for, by symbol.
#[derive(Default)]
pub(super) struct NamedModels(pub(super) BTreeMap<String, SharedModel>);

impl Models for NamedModels {
    #[inline]
    fn save(&self, update: &mut Update<'_>, may_restore: bool) {
        for shared in self.0.values() {
            let (unsaved, logged) = shared.take_unsaved();
            logged.unwrap_or_else(|error| update.fail(error));
            let Some(live) = unsaved else { continue };
            let change = &mut |file: &mut Saved| file.absorb_unsaved(&live, may_restore).map(|()| true);
            if !update.file(shared.symbol(), change) {
                shared.restore_unsaved(&live);
            }
        }
    }
}
