//! A pool's named models.

use std::collections::BTreeMap;
use std::string::String;

use granule_cost_store::{Models, Update};
use granule_store::SharedModel;
use granule_store::raw::save_model;

/// The models that a pool has been asked for, by symbol.
#[derive(Default)]
pub(super) struct NamedModels(pub(super) BTreeMap<String, SharedModel>);

impl Models for NamedModels {
    #[inline]
    fn save(&self, update: &mut Update<'_>, may_restore: bool) {
        self.0.values().for_each(|shared| save_model(shared, update, may_restore));
    }
}
