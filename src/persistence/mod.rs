//! Connects a pool to the model store. Costs are loaded when the pool starts, and a model when it is first asked for.
//! Both are saved on request, when the pool is dropped, and at exit if it is still alive then.

mod costs;
mod files;
mod models;
mod settings;
mod store;

use std::any::Any;
use std::boxed::Box;
use std::path::Path;
use std::string::String;
use std::sync::Arc;
use std::{env, format, process};

use granule_core::model::embedded::Table;
use granule_core::model::raw::embedded_loops;
use granule_core::model::{HeapModel, Kind};
use granule_platform_std::fork::{self, ForkMutex, Rank};
use granule_runtime::exit::{self, ExitHook};
use granule_runtime::{Native, Storage};
use granule_store::raw::{RawSharedModel, Saved, StoredModel, UnparsedModel};
use granule_store::{FileError, SharedModel};

pub use self::costs::KAPPA_SYMBOL;
use self::files::{Update, Warnings};
use self::models::{AnyModels, Models};
pub use self::settings::Calibration;
pub(crate) use self::settings::{Place, Settings};
pub use self::store::{Store, folder};

/// A pool's models, and its place in the store if it has one.
pub(crate) struct Session {
    store: Option<Store>,
    calibration: Calibration,
    logs_samples: bool,
    table: Option<Table>,
    /// The name of this program's file of loop costs.
    loops_symbol: String,
    /// The id of the process that opened the store, and its `fork::count` then.
    opened_in: (u32, usize),
    state: ForkMutex<State>,
}

#[derive(Default)]
struct State {
    models: Option<Box<dyn AnyModels>>,
    warnings: Warnings,
    /// Whether the pool's last save has been made. The C library then frees the names of the pool's sites, so no later
    /// save may read them. The exit hook could otherwise do so, on another thread.
    is_closed: bool,
}

/// Why a pool is being saved.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Request,
    /// The process is ending. A later exit handler may yet use the pool and drop it.
    Exit,
    Drop,
}

fn process_id() -> u32 {
    // On some other targets, `process::id` panics.
    if cfg!(any(unix, windows)) { process::id() } else { 0 }
}

impl Session {
    pub(crate) fn open(settings: Settings) -> Self {
        let (store, calibration) = (settings.store(), settings.calibration());
        let (mut loops_symbol, mut opened_in) = (String::from("granule.loops"), (0, 0));
        if store.is_some() {
            opened_in = (process_id(), fork::count());
            if let Some(program) = env::current_exe().ok().as_deref().and_then(Path::file_stem) {
                loops_symbol = format!("{loops_symbol}.{}", program.display());
            }
        }
        let table = settings.table.filter(|_| calibration != Calibration::Reset);
        let state = ForkMutex::new(Rank::Outer, State::default());
        Self {
            store,
            calibration,
            logs_samples: settings.logs_samples(),
            table,
            loops_symbol,
            opened_in,
            state,
        }
    }

    /// Starts a new pool from the embedded table and from the files, which take precedence.
    pub(crate) fn load_costs(&self, storage: &mut Storage) {
        let warnings = &mut self.state.lock().warnings;
        let saved = self.load::<UnparsedModel>(&self.loops_symbol, warnings).unwrap_or_default().loops;
        storage.set_priors(
            costs::priors(self.table.as_ref().map_or(&[], embedded_loops), &saved),
            granule_core::raw::digest,
        );
        if let Some(table) = self.table {
            table.set_kappa(&storage.pool().into_pool());
        }
        // Other programs use the kappas too, so a reset leaves their file until there are new ones.
        if self.calibration != Calibration::Reset
            && let Some(file) = self.load::<UnparsedModel>(KAPPA_SYMBOL, warnings)
        {
            storage.pool().set_kappa(file.kappa);
        }
    }

    fn load<M: StoredModel>(&self, symbol: &str, warnings: &mut Warnings) -> Option<Saved<M>> {
        files::load(self.store.as_ref()?, self.calibration, symbol, warnings)
    }

    fn writable_store(&self) -> Option<&Store> {
        self.store.as_ref().filter(|_| self.calibration != Calibration::Frozen)
    }

    #[inline]
    fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        let State { models, warnings, .. } = &mut *self.state.lock();
        let models: &mut dyn Any = &mut **models.get_or_insert_with(|| Box::new(Models::default()));
        let Models(models) = models.downcast_mut().expect("only `Models` implements `AnyModels`");
        if let Some(model) = models.get(symbol) {
            return model.clone();
        }
        let mut model = self.load(symbol, warnings).and_then(|file| file.model).unwrap_or_else(|| {
            let mut model = HeapModel::new(kind);
            // A model is a hint, so an embedded one that loads only in part will do.
            let _ = self.table.map(|table| table.load(symbol, &mut model));
            model
        });
        model.set_kind(kind);
        model.set_frozen(self.calibration == Calibration::Frozen);
        let log =
            self.writable_store().filter(|_| self.logs_samples).map(|store| store.folder.log_of(symbol));
        let model =
            SharedModel::saved::<Native>(symbol, model, self.calibration == Calibration::AsNeeded, log);
        models.insert(symbol.into(), model.clone());
        model
    }

    /// Saves all that it can, and returns the first failure.
    fn save(&self, storage: &Storage, occasion: Occasion) -> Result<(), FileError> {
        let Some(store) = self.writable_store() else { return Ok(()) };
        let is_child = process_id() != self.opened_in.0;
        // If the handlers for `fork` did not run, a child's own samples cannot be told from its parent's.
        if is_child && fork::count() == self.opened_in.1 {
            return Ok(());
        }
        let State { models, warnings, is_closed } = &mut *self.state.lock();
        if *is_closed {
            return Ok(());
        }
        *is_closed = occasion == Occasion::Drop;
        let mut update = Update::new(store, warnings, occasion != Occasion::Request);
        if let Some(models) = models {
            // What a forked child has that the file lacks is for its parent to save.
            models.save(&mut update, !is_child);
        }
        let only_missing = self.calibration == Calibration::AsNeeded;
        costs::save_loops(&mut update, &self.loops_symbol, storage.pool(), only_missing);
        costs::save_kappa(&mut update, storage.pool().kappa(), only_missing);
        update.finish()
    }
}

/// A pool's ownership of its session. Dropping it makes the last save.
pub(crate) struct Persistence(Arc<Shared>);

/// What the exit hook needs too.
struct Shared {
    session: Session,
    storage: Arc<Storage>,
}

impl Persistence {
    pub(crate) fn new(session: Session, storage: Arc<Storage>) -> Self {
        let shared = Arc::new(Shared { session, storage });
        if shared.session.writable_store().is_some() {
            exit::register(Arc::<Shared>::downgrade(&shared));
        }
        Self(shared)
    }

    #[inline]
    pub(crate) fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        self.0.session.model(symbol, kind)
    }

    #[inline]
    pub(crate) fn store(&self) -> Option<&Store> {
        self.0.session.store.as_ref()
    }

    pub(crate) fn save(&self) -> Result<(), FileError> {
        self.0.session.save(&self.0.storage, Occasion::Request)
    }

    /// Makes the last save. Once this has returned, no thread reads the pool's sites to save them.
    pub(crate) fn close(&self) -> Result<(), FileError> {
        self.0.session.save(&self.0.storage, Occasion::Drop)
    }
}

impl Drop for Persistence {
    fn drop(&mut self) {
        // A failure has been printed.
        let _ = self.close();
    }
}

impl ExitHook for Shared {
    fn at_exit(&self) {
        // A failure has been printed.
        let _ = self.session.save(&self.storage, Occasion::Exit);
    }
}
