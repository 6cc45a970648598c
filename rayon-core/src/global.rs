//! Starts the global pool, and connects it to the store that the environment names, if any.

use std::sync::Arc;

use granule_cost_store::Session;
use granule_platform_std::fork;
use granule_runtime::{Config, Pool, StartGlobal, global};

/// Starts the global pool with the default settings.
#[derive(Clone, Copy)]
pub(crate) struct WithDefaults;

impl StartGlobal for WithDefaults {
    fn global_pool() -> &'static Arc<Pool> {
        global::get().unwrap_or_else(|| {
            global::stay_loaded();
            fork::initialise(|| {
                let session = Session::from_environment();
                let config = Config { follows_rayon: true, ..Config::default() };
                let pool = global::get_or_start(config, &mut |storage| session.load_costs(storage));
                drop(session.attach(pool));
                pool
            })
        })
    }
}

/// Makes `pool` the global one, unless there is one already, and returns whether it did.
#[inline]
pub(crate) fn set(pool: &Arc<Pool>, session: Session) -> bool {
    global::stay_loaded();
    fork::initialise(|| global::set(pool).then(|| session.attach(pool)).is_some())
}
