//! Connects a pool to the model store: loads when it starts or a model is first asked for, and saves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::string::String;
use std::sync::{Arc, MutexGuard};
use std::vec::Vec;
use std::{env, fmt, format, process};

use granule_core::model::raw::embedded_loops;
use granule_core::raw::{KappaPrior, LoopKey, RawPool};
use granule_platform_std::fork::{self, ForkMutex, Rank};
use granule_store::raw::{Locked, RawSharedModel, Saved, SavedLoop, StoredModel, UnparsedModel};

use crate::ThreadPool;
use crate::model::embedded::Table;
use crate::model::{Calibration, FileError, HeapModel, Kind, SharedModel, Store};
use granule_runtime::environment::warn;
use granule_runtime::exit::{self, ExitHook};
use granule_runtime::{AsRawPool, Native, Storage};

/// The kappas are the machine's, so all programs share them.
pub const KAPPA_SYMBOL: &str = "granule.kappa";
/// Edits move loops, which leaves old entries behind. Beyond this many, those that ran longest ago go.
const MOST_LOOPS: usize = 2048;

/// A pool's models, and its place in the store if it has one.
pub(crate) struct Persistence {
    store: Option<Store>,
    calibration: Calibration,
    log_samples: bool,
    table: Option<Table>,
    loops_symbol: String,
    /// The process that made it, and its `fork::count`.
    origin: (u32, usize),
    state: ForkMutex<State>,
}

#[derive(Default)]
struct State {
    models: BTreeMap<String, SharedModel>,
    /// Saves `models`. It is set along with the first, so that a program that uses none does not compile it.
    save_models: Option<fn(&mut Save<'_>)>,
    /// The files that have been warned of. All the system's errors count as one, under the empty path.
    warned: BTreeSet<std::path::PathBuf>,
    /// Whether the pool's last save has been made. The C library then frees the names of the pool's sites, so no later
    /// save may read them. An exit hook could otherwise do so, on another thread.
    is_closed: bool,
}

impl State {
    /// Whether this is the first that the user hears of it.
    fn tell(&mut self, error: &FileError) -> bool {
        let subject = error.path().filter(|_| error.io_error().is_none());
        self.warned.insert(subject.unwrap_or(Path::new("")).into())
    }

    fn warn_once(&mut self, error: &FileError, consequence: impl fmt::Display) {
        if self.tell(error) {
            warn(format_args!("{error}; {consequence}"));
        }
    }

    fn load_locked<M: StoredModel>(
        &mut self,
        locked: &Locked<'_, Native>,
        symbol: &str,
    ) -> Result<Option<Saved<M>>, FileError> {
        locked.load(symbol, |error, aside| {
            self.warn_once(error, format_args!("set aside as {}", aside.display()))
        })
    }

    /// A reset is done on opening, as at the save it would erase what other processes of the same run had saved.
    fn discard<M: StoredModel>(&mut self, store: &Store, symbol: &str) -> Result<(), FileError> {
        if store.folder.file_of(symbol).exists() {
            let locked = store.folder.lock()?;
            // Reading it first spares a damaged file, and a newer release's.
            self.load_locked::<M>(&locked, symbol)?;
            locked.remove_file(symbol)?;
        }
        Ok(())
    }
}

fn process_id() -> u32 {
    // On some other targets this panics.
    if cfg!(any(unix, windows)) { process::id() } else { 0 }
}

impl Persistence {
    pub(crate) fn new(
        store: Option<Store>,
        calibration: Calibration,
        log_samples: bool,
        table: Option<Table>,
    ) -> Self {
        let (mut loops_symbol, mut origin) = (String::from("granule.loops"), (0, 0));
        if store.is_some() {
            origin = (process_id(), fork::count());
            if let Some(program) = env::current_exe().ok().as_deref().and_then(Path::file_stem) {
                loops_symbol = format!("{loops_symbol}.{}", program.to_string_lossy());
            }
        }
        let table = table.filter(|_| calibration != Calibration::Reset);
        let state = ForkMutex::new(Rank::Outer, State::default());
        Self { store, calibration, log_samples, table, loops_symbol, origin, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    fn is_child(&self) -> bool {
        process_id() != self.origin.0
    }

    pub(crate) fn writable_store(&self) -> Option<&Store> {
        self.store.as_ref().filter(|_| self.calibration != Calibration::Frozen)
    }

    /// Starts `pool` from the table and from the files, which take precedence.
    pub(crate) fn load_costs(&self, pool: &mut Storage) {
        let (state, mut priors) = (&mut self.state(), BTreeMap::new());
        let saved = self.load::<UnparsedModel>(state, &self.loops_symbol).unwrap_or_default().loops;
        let embedded = self.table.iter().flat_map(embedded_loops).copied();
        for prior in embedded.chain(saved.iter().map(|saved| saved.prior)) {
            priors.insert((prior.digest, prior.log2_len), prior);
        }
        pool.set_priors(priors.into_values().collect());
        self.table.inspect(|table| table.set_kappa(&pool.pool().into_pool()));
        // Other programs use the kappas too, so a reset leaves them until there are new ones.
        if self.calibration != Calibration::Reset {
            self.load::<UnparsedModel>(state, KAPPA_SYMBOL).inspect(|file| pool.pool().set_kappa(file.kappa));
        }
    }

    fn load<M: StoredModel>(&self, state: &mut State, symbol: &str) -> Option<Saved<M>> {
        let store = self.store.as_ref()?;
        if self.calibration == Calibration::Reset {
            state
                .discard::<M>(store, symbol)
                .unwrap_or_else(|error| state.warn_once(&error, "it is not reset"));
            return None;
        }
        let error = match store.folder.load(symbol) {
            Ok(file) => return file,
            Err(error) => error,
        };
        // It is read again under the lock, as another process may have replaced it by then.
        if error.is_damaged()
            && let Some(Ok(locked)) = self.writable_store().map(|store| store.folder.lock())
            && let Ok(file) = state.load_locked(&locked, symbol)
        {
            return file;
        }
        state.warn_once(&error, "going on without it");
        None
    }

    #[inline]
    fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        let mut state = self.state();
        if let Some(model) = state.models.get(symbol) {
            return model.clone();
        }
        let mut model = self.load(&mut state, symbol).and_then(|file| file.model).unwrap_or_else(|| {
            let mut model = HeapModel::new(kind);
            // A model is a hint, so a part of one will do.
            let _ = self.table.map(|table| table.load(symbol, &mut model));
            model
        });
        model.set_kind(kind);
        let store = self.writable_store().filter(|_| self.log_samples);
        let log = store.map(|store| store.folder.log_of(symbol));
        model.set_frozen(self.calibration == Calibration::Frozen);
        let model =
            SharedModel::saved::<Native>(symbol, model, self.calibration == Calibration::AsNeeded, log);
        state.save_models = Some(|save| save.models());
        state.models.insert(symbol.into(), model.clone());
        model
    }

    /// Saves, and warns of a failure as well as returning it, since there may be no caller to look at the result.
    fn save_or_warn(&self, pool: RawPool<'_>, is_last: bool) -> Result<(), FileError> {
        let mut first = None;
        self.save(pool, is_last, |state, error| {
            state.warn_once(&error, "what was learned has not been saved");
            first.get_or_insert(error);
        });
        first.map_or(Ok(()), Err)
    }

    /// Saves all that it can, and tells `failed` of the rest.
    fn save(&self, pool: RawPool<'_>, is_last: bool, mut failed: impl FnMut(&mut State, FileError)) {
        let Some(store) = self.writable_store() else { return };
        // Without a count of forks, a child's own samples cannot be told from its parent's.
        if self.is_child() && fork::count() == self.origin.1 {
            return;
        }
        let mut state = self.state();
        if state.is_closed {
            return;
        }
        state.is_closed = is_last;
        let mut loops: Vec<_> =
            pool.learned().map(|entry| SavedLoop::new(LoopKey::of(&entry), (&entry).into())).collect();
        loops.sort_by(|a, b| (a.key(), a.prior).cmp(&(b.key(), b.prior)));
        let mut save =
            Save { persistence: self, store, state: &mut state, locked: None, failed: &mut failed };
        if let Some(save_models) = save.state.save_models {
            save_models(&mut save);
        }
        save.loops(loops);
        save.kappa(pool.kappa());
    }
}

/// One save of all that a pool has learned.
struct Save<'a> {
    persistence: &'a Persistence,
    store: &'a Store,
    state: &'a mut State,
    /// The folder's lock, or `Some(None)` if taking it failed. It is taken once there is something to save.
    locked: Option<Option<Locked<'a, Native>>>,
    failed: &'a mut dyn FnMut(&mut State, FileError),
}

impl Save<'_> {
    #[inline]
    fn models(&mut self) {
        // What a forked child has that the file lacks, its parent has yet to save.
        let may_restore = !self.persistence.is_child();
        for shared in self.state.models.values().cloned().collect::<Vec<_>>() {
            let (unsaved, logged) = shared.take_unsaved();
            logged.unwrap_or_else(|error| (self.failed)(self.state, error));
            let Some(live) = unsaved else { continue };
            let change = &mut |file: &mut Saved| file.absorb_unsaved(&live, may_restore).map(|()| true);
            if !self.update(shared.symbol(), change) {
                shared.restore_unsaved(&live);
            }
        }
    }

    fn loops(&mut self, mut loops: Vec<SavedLoop>) {
        if loops.is_empty() {
            return;
        }
        let only_missing = self.persistence.calibration == Calibration::AsNeeded;
        self.update::<UnparsedModel>(&self.persistence.loops_symbol, &mut |file| {
            let before = file.loops.clone();
            file.put_loops(std::mem::take(&mut loops));
            if only_missing {
                file.put_loops(before.clone());
            }
            file.loops.truncate(MOST_LOOPS);
            Ok(file.loops != before)
        });
    }

    fn kappa(&mut self, kappa: KappaPrior) {
        if kappa == KappaPrior::default() {
            return;
        }
        let only_missing = self.persistence.calibration == Calibration::AsNeeded;
        self.update::<UnparsedModel>(KAPPA_SYMBOL, &mut |file| {
            let is_kept = kappa == file.kappa || only_missing && file.kappa != KappaPrior::default();
            file.put_kappa(kappa);
            Ok(!is_kept)
        });
    }

    /// Reads the file of `symbol`, and writes it back if `change` returns true. Returns whether nothing failed.
    fn update<M: StoredModel>(
        &mut self,
        symbol: &str,
        change: &mut dyn FnMut(&mut Saved<M>) -> Result<bool, FileError>,
    ) -> bool {
        let lock = || self.store.folder.lock().map_err(|error| (self.failed)(self.state, error)).ok();
        let Some(locked) = self.locked.get_or_insert_with(lock) else { return false };
        let outcome = self.state.load_locked(locked, symbol).and_then(|file| {
            let mut file = Saved { symbol: symbol.into(), ..file.unwrap_or_default() };
            if change(&mut file)? { locked.write(&file) } else { Ok(()) }
        });
        outcome.map_err(|error| (self.failed)(self.state, error)).is_ok()
    }
}

/// Saves what a pool has learned when it is dropped, and at exit if it is still alive then.
pub(crate) struct Saver(Arc<PoolAndStore>);

struct PoolAndStore {
    storage: Arc<Storage>,
    persistence: Persistence,
}

impl Saver {
    pub(crate) fn new(persistence: Persistence, storage: Arc<Storage>) -> Self {
        let shared = Arc::new(PoolAndStore { storage, persistence });
        if shared.persistence.writable_store().is_some() {
            exit::register(Arc::<PoolAndStore>::downgrade(&shared));
        }
        Self(shared)
    }

    /// Makes the last save. Once this has returned, no thread reads the pool's sites to save them.
    fn close(&self) -> Result<(), FileError> {
        self.0.persistence.save_or_warn(self.0.storage.pool(), true)
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

impl ExitHook for PoolAndStore {
    fn at_exit(&self) {
        // This need not be the last save, as a later exit handler may use the pool and then drop it.
        let _ = self.persistence.save_or_warn(self.storage.pool(), false);
    }
}

impl ThreadPool {
    /// This pool's model called `symbol`, which may be any text. The first call loads it from the store, if there
    /// is one, and sets its kind; later calls give the same model. Keep the handle rather than asking again.
    #[inline]
    pub fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        self.saver.0.persistence.model(symbol, kind)
    }

    /// Where it loads and saves, if anywhere.
    pub fn store(&self) -> Option<&Store> {
        self.saver.0.persistence.store.as_ref()
    }

    /// Adds the samples taken since the last save to the store, with the loop costs and kappas. It does nothing
    /// without a store, or if frozen.
    ///
    /// # Errors
    ///
    /// The first file that could not be saved. The others have been, and its samples wait for the next save.
    pub fn save(&self) -> Result<(), FileError> {
        let mut first = None;
        self.saver.0.persistence.save(self.pool(), false, |state, error| {
            state.tell(&error);
            first.get_or_insert(error);
        });
        first.map_or(Ok(()), Err)
    }
}

/// Drops `pool`, and returns the outcome of its last save.
///
/// # Errors
///
/// As [`ThreadPool::save`].
#[inline]
pub fn close(pool: ThreadPool) -> Result<(), FileError> {
    pool.shut_down();
    pool.saver.close()
}
