//! Connects a pool to the model store: loads when it starts or a model is first asked for, and saves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::string::{String, ToString};
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering};
use std::vec::Vec;
use std::{env, fmt, format, process};

use granule_core::raw::{HeapPool, KappaPrior, LoopKey, RawPool};
use granule_platform_std::fork::{self, ForkMutex, Rank};
use granule_store::{Locked, SavedLoop};

use crate::ThreadPool;
use crate::environment::warn;
use crate::model::embedded::Table;
use crate::model::{Calibration, FileError, HeapModel, Kind, ModelFile, SharedModel, Store};
use crate::native::Native;

/// The kappas are the machine's, so all programs share them.
pub const KAPPA_SYMBOL: &str = "granule.kappa";
/// Edits move loops, which leaves old entries behind. Beyond this many, those that ran longest ago go.
const MOST_LOOPS: usize = 2048;

/// A pool's models, and its place in the store if it has one.
pub(crate) struct Link {
    store: Option<Store>,
    calibration: Calibration,
    log_samples: bool,
    table: Option<Table>,
    loops_symbol: String,
    /// The process that made it, and its `fork::count`.
    origin: (u32, usize),
    ledger: ForkMutex<Ledger>,
    /// Whether a last save is under way or has been made. `Relaxed`: it only spares a second one.
    is_closed: AtomicBool,
}

#[derive(Default)]
struct Ledger {
    models: BTreeMap<String, SharedModel>,
    /// The files that have been warned of. All the system's errors count as one, under the empty path.
    warned: BTreeSet<std::path::PathBuf>,
}

impl Ledger {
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

    fn load_locked(
        &mut self,
        locked: &Locked<'_, Native>,
        symbol: &str,
    ) -> Result<Option<ModelFile>, FileError> {
        locked.load(symbol, |error, aside| {
            self.warn_once(error, format_args!("set aside as {}", aside.display()))
        })
    }

    /// A reset is done on opening, as at the save it would erase what other processes of the same run had saved.
    fn discard(&mut self, store: &Store, symbol: &str) -> Result<(), FileError> {
        if store.folder.file_of(symbol).exists() {
            let locked = store.folder.lock()?;
            // Reading it first spares a damaged file, and a newer release's.
            self.load_locked(&locked, symbol)?;
            locked.remove_file(symbol)?;
        }
        Ok(())
    }
}

/// Something to save.
enum Change {
    Model(SharedModel, HeapModel),
    Loops(Vec<SavedLoop>),
    Kappa(KappaPrior),
}

fn process_id() -> u32 {
    // On some other targets this panics.
    if cfg!(any(unix, windows)) { process::id() } else { 0 }
}

impl Link {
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
        let ledger = ForkMutex::new(Rank::Outer, Ledger::default());
        Self {
            store,
            calibration,
            log_samples,
            table,
            loops_symbol,
            origin,
            ledger,
            is_closed: AtomicBool::new(false),
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }

    fn is_child(&self) -> bool {
        process_id() != self.origin.0
    }

    pub(crate) fn writable_store(&self) -> Option<&Store> {
        self.store.as_ref().filter(|_| self.calibration != Calibration::Frozen)
    }

    /// Starts `pool` from the table and from the files, which take precedence.
    pub(crate) fn resume(&self, pool: &mut HeapPool<Native>) {
        let (ledger, mut priors) = (&mut self.ledger(), BTreeMap::new());
        let saved = self.load(ledger, &self.loops_symbol).unwrap_or_default().loops;
        let embedded = self.table.iter().flat_map(Table::loops).copied();
        for prior in embedded.chain(saved.iter().map(|saved| saved.prior)) {
            priors.insert((prior.digest, prior.log2_len), prior);
        }
        pool.set_priors(priors.into_values().collect());
        self.table.inspect(|table| table.set_kappa(&pool.pool().into_pool()));
        // Other programs use the kappas too, so a reset leaves them until there are new ones.
        if self.calibration != Calibration::Reset {
            self.load(ledger, KAPPA_SYMBOL).inspect(|file| pool.pool().set_kappa(file.kappa));
        }
    }

    fn load(&self, ledger: &mut Ledger, symbol: &str) -> Option<ModelFile> {
        let store = self.store.as_ref()?;
        if self.calibration == Calibration::Reset {
            ledger.discard(store, symbol).unwrap_or_else(|error| ledger.warn_once(&error, "it is not reset"));
            return None;
        }
        let error = match store.load(symbol) {
            Ok(file) => return file,
            Err(error) => error,
        };
        // It is read again under the lock, as another process may have replaced it by then.
        if error.is_damaged()
            && let Some(Ok(locked)) = self.writable_store().map(|store| store.folder.lock())
            && let Ok(file) = ledger.load_locked(&locked, symbol)
        {
            return file;
        }
        ledger.warn_once(&error, "going on without it");
        None
    }

    fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        let mut ledger = self.ledger();
        if let Some(model) = ledger.models.get(symbol) {
            return model.clone();
        }
        let mut model = self.load(&mut ledger, symbol).and_then(ModelFile::into_model).unwrap_or_else(|| {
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
        ledger.models.insert(symbol.into(), model.clone());
        model
    }

    /// When the pool is dropped, or else at exit. A later exit handler may yet use the pool and drop it.
    pub(crate) fn save_at_end(&self, pool: RawPool<'_>) {
        let _ = self.close(pool);
        self.is_closed.store(false, Ordering::Relaxed);
    }

    /// The last save. It warns of a failure as well as returning it, since few callers look at the result.
    fn close(&self, pool: RawPool<'_>) -> Result<(), FileError> {
        let mut first = None;
        if !self.is_closed.swap(true, Ordering::Relaxed) {
            self.save(pool, |ledger, error| {
                ledger.warn_once(&error, "what was learned has not been saved");
                first.get_or_insert(error);
            });
        }
        first.map_or(Ok(()), Err)
    }

    /// Saves all that it can, and tells `failed` of the rest.
    fn save(&self, pool: RawPool<'_>, mut failed: impl FnMut(&mut Ledger, FileError)) {
        let Some(store) = self.writable_store() else { return };
        // Without a count of forks, a child's own samples cannot be told from its parent's.
        if self.is_child() && fork::count() == self.origin.1 {
            return;
        }
        let mut ledger = self.ledger();
        let mut changes = Vec::new();
        for shared in ledger.models.values().cloned().collect::<Vec<_>>() {
            let (unsaved, logged) = shared.take_unsaved();
            logged.unwrap_or_else(|error| failed(&mut ledger, error));
            changes.extend(unsaved.map(|model| Change::Model(shared, model)));
        }
        let mut loops: Vec<_> =
            pool.learned().map(|entry| SavedLoop::new(LoopKey::of(&entry), (&entry).into())).collect();
        loops.sort_by(|a, b| (a.key(), a.prior).cmp(&(b.key(), b.prior)));
        changes.extend((!loops.is_empty()).then_some(Change::Loops(loops)));
        changes.extend(Some(pool.kappa()).filter(|kappa| *kappa != KappaPrior::default()).map(Change::Kappa));
        if changes.is_empty() {
            return;
        }
        let locked = store.folder.lock().map_err(|error| failed(&mut ledger, error));
        for change in changes {
            let outcome = locked.as_ref().map_err(|_| ()).and_then(|locked| {
                self.apply(&mut ledger, locked, &change).map_err(|error| failed(&mut ledger, error))
            });
            if let (Err(()), Change::Model(shared, copy)) = (outcome, &change) {
                shared.restore_unsaved(copy);
            }
        }
    }

    fn apply(
        &self,
        ledger: &mut Ledger,
        locked: &Locked<'_, Native>,
        change: &Change,
    ) -> Result<(), FileError> {
        let symbol = match change {
            Change::Model(shared, _) => shared.symbol(),
            Change::Loops(_) => &self.loops_symbol,
            Change::Kappa(_) => KAPPA_SYMBOL,
        };
        let mut file = ledger.load_locked(locked, symbol)?.unwrap_or_default();
        file.symbol = symbol.into();
        let only_missing = self.calibration == Calibration::AsNeeded;
        // What a child has that the file lacks, its parent has yet to save.
        let may_restore = !self.is_child();
        match (change, &mut file.model) {
            (Change::Model(_, live), none @ None) if may_restore => *none = Some(live.clone()),
            (Change::Model(_, live), saved) => {
                let saved = saved.get_or_insert_with(|| HeapModel::new(*live.kind()));
                saved
                    .absorb_unsaved(live, may_restore)
                    .map_err(|full| FileError::unsupported(full.to_string()))?;
            }
            (Change::Loops(loops), _) => {
                let before = file.loops.clone();
                file.put_loops(loops.clone());
                if only_missing {
                    file.put_loops(before.clone());
                }
                file.loops.truncate(MOST_LOOPS);
                if file.loops == before {
                    return Ok(());
                }
            }
            (Change::Kappa(kappa), _) => {
                if *kappa == file.kappa || only_missing && file.kappa != KappaPrior::default() {
                    return Ok(());
                }
                file.put_kappa(*kappa);
            }
        }
        locked.write(&file)
    }
}

impl ThreadPool {
    /// This pool's model called `symbol`, which may be any text. The first call loads it from the store, if there
    /// is one, and sets its kind; later calls give the same model. Keep the handle rather than asking again.
    pub fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        self.duties.link.model(symbol, kind)
    }

    /// Where it loads and saves, if anywhere.
    pub fn store(&self) -> Option<&Store> {
        self.duties.link.store.as_ref()
    }

    /// Adds the samples taken since the last save to the store, with the loop costs and kappas. It does nothing
    /// without a store, or if frozen.
    ///
    /// # Errors
    ///
    /// The first file that could not be saved. The others have been, and its samples wait for the next save.
    pub fn save(&self) -> Result<(), FileError> {
        let mut first = None;
        self.duties.link.save(self.pool(), |ledger, error| {
            ledger.tell(&error);
            first.get_or_insert(error);
        });
        first.map_or(Ok(()), Err)
    }

    /// For the C library: does what dropping the pool would, but returns the outcome of its save.
    #[doc(hidden)]
    pub fn close(&self) -> Result<(), FileError> {
        self.shut_down();
        self.duties.link.close(self.pool())
    }
}
