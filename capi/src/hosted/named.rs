//! The values that a context keeps by name. C may hold pointers to them for as long as the context lasts.

use std::collections::BTreeMap;
use std::sync::Arc;

use granule_platform_std::fork::{ForkMutex, Rank};

/// Entries are never removed. Names and values are in `Arc`s only so that pointers to them stay valid as the map
/// moves them about.
pub(super) struct Named<T>(ForkMutex<BTreeMap<Arc<str>, Arc<T>>>);

impl<T: Send + Sync + 'static> Named<T> {
    pub(super) fn new() -> Self {
        Self(ForkMutex::new(Rank::Inner, BTreeMap::new()))
    }

    pub(super) fn find(&self, name: &str) -> Option<&T> {
        // SAFETY: the map keeps the value until `self` is dropped.
        self.0.lock().get(name).map(|value| unsafe { &*Arc::as_ptr(value) })
    }

    /// The value called `name`. A new one is made from a copy of the name that lasts as long as that value. If two
    /// threads each make one, the later is dropped.
    pub(super) fn get<'a>(&'a self, name: &str, make: impl FnOnce(&'a str) -> T) -> &'a T {
        let value = self.find(name).map(std::ptr::from_ref).unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            // The value is made outside the lock, since making a model takes locks of an earlier rank.
            // SAFETY: the text lasts until the value is about to be dropped, and no value reads it as it drops.
            let value = Arc::new(make(unsafe { &*Arc::as_ptr(&name) }));
            Arc::as_ptr(self.0.lock().entry(Arc::clone(&name)).or_insert_with(|| Arc::clone(&value)))
        });
        // SAFETY: the map keeps the value until `self` is dropped.
        unsafe { &*value }
    }
}
