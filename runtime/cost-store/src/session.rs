//! Connects a pool to the store. Its costs are loaded when it starts. They are saved on request, when the pool is
//! dropped, and at exit if it is still alive then.

use std::any::Any;
use std::path::Path;
use std::sync::{Arc, MutexGuard, OnceLock};
use std::{env, process};

use granule_platform_std::fork::{self, ForkMutex, Rank};
use granule_runtime::exit::{self, ExitHook};
use granule_runtime::{Native, Pool, Storage, global};
use granule_scheduler::raw::LoopPrior;

use crate::costs::{self, KAPPA_SYMBOL};
use crate::error::FileError;
use crate::files::{self, Update, Warnings};
use crate::folder::Folder;
use crate::format::{StoredModel, UnparsedModel};
use crate::saved::Saved;
use crate::settings::{Calibration, calibration_from_environment, dir_from_environment, machine_folder};

/// One pool's use of the store.
pub struct Session {
    folder: Option<Folder>,
    calibration: Calibration,
    /// The name of this program's file of loop costs.
    loops_symbol: String,
    /// The id of the process that opened the store, and its `fork::count` then.
    opened_in: (u32, usize),
    state: ForkMutex<State>,
}

/// The part of a [`Session`] that is behind its lock.
#[derive(Default)]
pub struct State {
    /// What is saved together with the pool's costs.
    pub models: Option<Box<dyn Models>>,
    warnings: Warnings,
    /// Whether the pool's last save has been made. The C library then frees the names of the pool's sites, so no later
    /// save may read them. The exit hook could otherwise do so, on another thread.
    is_closed: bool,
}

/// A pool's models. Since they are behind this trait, a program that uses none compiles none of the code that saves or
/// drops one.
pub trait Models: Any + Send {
    /// Adds each model's unsaved samples to its file. With `may_restore`, what the file has lost is written again too.
    fn save(&self, update: &mut Update<'_>, may_restore: bool);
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
    /// A session as `GRANULE_MODEL_DIR`, `GRANULE_HOSTNAME` and `GRANULE_CALIBRATE` describe it. If the first is not
    /// set, it touches no file.
    pub fn from_environment() -> Self {
        let folder = dir_from_environment().map(|dir| machine_folder(&dir, Arc::new(Native::default())));
        Self::new(folder, calibration_from_environment().unwrap_or_default())
    }

    /// A session that loads and saves in `folder`, if there is one.
    pub fn new(folder: Option<Folder>, calibration: Calibration) -> Self {
        let (mut loops_symbol, mut opened_in) = (String::from("granule.loops"), (0, 0));
        if folder.is_some() {
            opened_in = (process_id(), fork::count());
            if let Some(program) = env::current_exe().ok().as_deref().and_then(Path::file_stem) {
                loops_symbol = format!("{loops_symbol}.{}", program.display());
            }
        }
        let state = ForkMutex::new(Rank::Outer, State::default());
        Self { folder, calibration, loops_symbol, opened_in, state }
    }

    /// Starts a new pool from the saved loop costs and kappas.
    pub fn load_costs(&self, storage: &mut Storage) {
        self.load_costs_over(&[], storage);
    }

    /// Like [`load_costs`](Self::load_costs), with the costs in `embedded` for loops that the store does not have.
    pub fn load_costs_over(&self, embedded: &[LoopPrior], storage: &mut Storage) {
        let state = &mut self.lock();
        let saved = self.load::<UnparsedModel>(&self.loops_symbol, state).unwrap_or_default().loops;
        storage.set_priors(costs::priors(embedded, &saved), costs::digest);
        // Other programs use the kappas too, so a reset leaves their file until there are new ones.
        if self.calibration != Calibration::Reset
            && let Some(file) = self.load::<UnparsedModel>(KAPPA_SYMBOL, state)
        {
            storage.pool().set_kappa(file.kappa);
        }
    }

    /// Has `pool` saved when the result is dropped, or else at exit.
    ///
    /// The global pool is saved at exit whatever becomes of the result. It keeps the first session that is attached to
    /// it, so that all front ends use the store of the one that started it. A front end must therefore start that pool
    /// and attach its session within one call of [`fork::initialise`], which keeps the others waiting meanwhile.
    pub fn attach(self, pool: &Pool) -> Attachment {
        static GLOBAL: OnceLock<Arc<Shared>> = OnceLock::new();
        let register = || {
            let shared = Arc::new(Shared { session: self, storage: pool.storage() });
            if shared.session.writable_folder().is_some() {
                exit::register(Arc::<Shared>::downgrade(&shared));
            }
            shared
        };
        let is_global = global::is(pool);
        let shared = if is_global { Arc::clone(fork::get_or_init(&GLOBAL, register)) } else { register() };
        Attachment { shared, is_global }
    }

    /// Where it loads, if anywhere.
    pub fn folder(&self) -> Option<&Folder> {
        self.folder.as_ref()
    }

    /// Where it saves, if anywhere.
    pub fn writable_folder(&self) -> Option<&Folder> {
        self.folder().filter(|_| self.calibration != Calibration::Frozen)
    }

    /// Whether it loads, learns and saves.
    pub fn calibration(&self) -> Calibration {
        self.calibration
    }

    /// Waits for the session's lock, whose rank is [`Rank::Outer`].
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// The file of `symbol` that the pool should start from, if there is one that can be read.
    pub fn load<M: StoredModel>(&self, symbol: &str, state: &mut State) -> Option<Saved<M>> {
        files::load(self.folder()?, self.calibration, symbol, &mut state.warnings)
    }

    /// Saves all that it can, and returns the first failure.
    fn save(&self, storage: &Storage, occasion: Occasion) -> Result<(), FileError> {
        let Some(folder) = self.writable_folder() else { return Ok(()) };
        let is_child = process_id() != self.opened_in.0;
        // If the handlers for `fork` did not run, a child's own samples cannot be told from its parent's.
        if is_child && fork::count() == self.opened_in.1 {
            return Ok(());
        }
        let State { models, warnings, is_closed } = &mut *self.lock();
        if *is_closed {
            return Ok(());
        }
        *is_closed = occasion == Occasion::Drop;
        let mut update = Update::new(folder, warnings, occasion != Occasion::Request);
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

/// A pool's ownership of its session. Dropping it makes the last save, unless the pool is the global one.
#[must_use = "dropping it ends the saving of any pool but the global one"]
pub struct Attachment {
    shared: Arc<Shared>,
    is_global: bool,
}

/// What the exit hook needs too.
struct Shared {
    session: Session,
    storage: Arc<Storage>,
}

impl Attachment {
    /// The pool's session.
    pub fn session(&self) -> &Session {
        &self.shared.session
    }

    /// Saves all that it can, and returns the first failure.
    pub fn save(&self) -> Result<(), FileError> {
        self.session().save(&self.shared.storage, Occasion::Request)
    }

    /// Makes the last save. Once this has returned, no thread reads the pool's sites to save them.
    pub fn close(&self) -> Result<(), FileError> {
        self.session().save(&self.shared.storage, Occasion::Drop)
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        if !self.is_global {
            // A failure has been printed.
            let _ = self.close();
        }
    }
}

impl ExitHook for Shared {
    fn at_exit(&self) {
        // A failure has been printed.
        let _ = self.session.save(&self.storage, Occasion::Exit);
    }
}
