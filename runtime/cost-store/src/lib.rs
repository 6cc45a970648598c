//! The files of Granule's model store, and a pool's loop costs and kappas in them. `granule-store` adds the models.
//!
//! ```
//! use granule_cost_store::Session;
//! use granule_runtime::{Config, Pool};
//!
//! let session = Session::from_environment();
//! let pool = Pool::start(Config::default(), &mut |storage| session.load_costs(storage));
//! let attachment = session.attach(&pool);
//! // The pool is dropped first, so that its threads have ended by the time their costs are saved.
//! drop(pool);
//! drop(attachment);
//! ```
//!
//! Programs use this crate through `granule` or the stand-in for `rayon-core`. Only what those export is kept from
//! release to release.

#![forbid(unsafe_code)]

mod costs;
mod error;
mod files;
mod folder;
mod format;
pub mod json;
mod lock;
mod loop_keys;
mod name;
mod saved;
mod session;
pub mod settings;
pub mod text;

pub use granule_runtime::environment::warn;

pub use self::costs::KAPPA_SYMBOL;
pub use self::error::{FileError, RawFileError};
pub use self::files::Update;
pub use self::folder::{Folder, Locked, append, replace_file};
pub use self::format::{StoredModel, UnparsedModel, is_json};
pub use self::name::machine_key;
pub use self::saved::{MAX_ROWS, Saved, SavedLoop};
pub use self::session::{Attachment, Models, Session, State};
