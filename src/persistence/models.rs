//! A pool's named models.

use std::any::Any;
use std::collections::BTreeMap;
use std::string::String;

use granule_store::SharedModel;
use granule_store::raw::{RawSharedModel, Saved};

use super::files::Update;

/// The models that a pool has been asked for, by symbol.
#[derive(Default)]
pub(super) struct Models(pub(super) BTreeMap<String, SharedModel>);

/// [`Models`] as the rest of the pool holds them. Since they are behind this trait, a program that uses no model
/// compiles none of the code that saves or drops one.
pub(super) trait AnyModels: Any + Send {
    /// Adds each model's unsaved samples to its file. With `may_restore`, what the file has lost is written again too.
    fn save(&self, update: &mut Update<'_>, may_restore: bool);
}

impl AnyModels for Models {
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
