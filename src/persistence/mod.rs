//! Connects a pool to the model store. `granule-cost-store` loads and saves its costs, and says when. This module adds
//! the builder's settings, and the models, each of which is loaded when it is first asked for.

mod models;
mod settings;
mod store;

use std::any::Any;
use std::boxed::Box;
use std::sync::Arc;

use granule_core::model::embedded::Table;
use granule_core::model::raw::embedded_loops;
use granule_core::model::{HeapModel, Kind};
pub use granule_cost_store::settings::Calibration;
use granule_cost_store::{Attachment, State};
use granule_runtime::{Pool, Storage};
use granule_store::raw::{CostFunction, ParsedModel, RawSharedModel};
use granule_store::{FileError, SharedModel};

use self::models::NamedModels;
pub(crate) use self::settings::{Place, Settings};
pub use self::store::{Store, folder};

/// A pool's models, and its place in the store if it has one. Dropping it makes the last save.
pub(crate) struct Persistence {
    attachment: Attachment,
    store: Option<Store>,
    table: Option<Table>,
    logs_samples: bool,
}

impl Persistence {
    /// Calls `start` with a function that loads a new pool's costs from the embedded table and from the files, which
    /// take precedence.
    pub(crate) fn start(
        mut settings: Settings,
        start: impl FnOnce(&mut dyn FnMut(&mut Storage)) -> Arc<Pool>,
    ) -> (Arc<Pool>, Self) {
        let session = settings.session();
        settings.table.take_if(|_| session.calibration() == Calibration::Reset);
        let mut is_new = false;
        let pool = start(&mut |storage| {
            is_new = true;
            if let Some(table) = settings.table {
                table.set_kappa(&storage.pool().into_pool());
            }
            session.load_costs_over(settings.table.as_ref().map_or(&[], embedded_loops), storage);
        });
        if !is_new {
            // The stand-in for `rayon-core` has started the global pool, so the builder is refused and sets nothing.
            settings = Settings::default();
        }
        let attachment = session.attach(&pool);
        let store = attachment.session().folder().map(|folder| Store { folder: folder.clone() });
        (pool, Self { attachment, store, table: settings.table, logs_samples: settings.logs_samples() })
    }

    /// The model called `symbol`, and whether it is new. Only then do `kind` and `cost` count.
    #[inline]
    pub(crate) fn model(&self, symbol: &str, kind: Kind, cost: Option<CostFunction>) -> (SharedModel, bool) {
        let session = self.attachment.session();
        let mut state = session.lock();
        if let Some(model) = named_models(&mut state).0.get(symbol) {
            return (model.clone(), false);
        }
        let saved = session.load::<ParsedModel>(symbol, &mut state).and_then(|file| file.model);
        let mut model = saved.unwrap_or_else(|| {
            let mut model = HeapModel::new(kind);
            // A model is a hint, so an embedded one that loads only in part will do.
            let _ = self.table.map(|table| table.load(symbol, &mut model));
            model
        });
        model.set_kind(kind);
        model.set_frozen(session.calibration() == Calibration::Frozen);
        let log = session.writable_folder().filter(|_| self.logs_samples);
        let is_paused = session.calibration() == Calibration::AsNeeded;
        let model = SharedModel::saved(symbol, model, cost, is_paused, log);
        named_models(&mut state).0.insert(symbol.into(), model.clone());
        (model, true)
    }

    #[inline]
    pub(crate) fn store(&self) -> Option<&Store> {
        self.store.as_ref()
    }

    #[inline]
    pub(crate) fn save(&self) -> Result<(), FileError> {
        self.attachment.save()
    }

    /// As [`Attachment::close`].
    #[inline]
    pub(crate) fn close(&self) -> Result<(), FileError> {
        self.attachment.close()
    }
}

#[inline]
fn named_models(state: &mut State) -> &mut NamedModels {
    let models: &mut dyn Any = &mut **state.models.get_or_insert_with(|| Box::new(NamedModels::default()));
    models.downcast_mut().expect("only `NamedModels` implements `Models`")
}
