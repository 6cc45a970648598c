//! Converts the loop keys that the release e8e3855 wrote.
//!
//! Its `body` is the whole type name of the loop's body. `BodyKey` reduces that to what the user wrote, but two things
//! cannot be derived in that way: the labels of the loops that one call runs, and the sites of Granule's own loops.

use granule_format::{LoopKey, sites};
use granule_scheduler::Site;
use granule_scheduler::raw::LoopPrior;

use crate::saved::SavedLoop;

/// The end of a file's path in that release, a line and a column, and the site that the loop there has now.
static OWN_LOOPS: [(&str, u32, u32, &Site); 12] = [
    ("src/tensor.rs", 106, 16, &sites::C_COPY),
    ("src/acquire.rs", 87, 32, &sites::DEVICE_READ),
    ("src/transfer/mod.rs", 118, 23, &sites::DEVICE_PACK),
    ("src/transfer/mod.rs", 149, 29, &sites::DEVICE_UNPACK),
    ("src/domain/relocate.rs", 37, 64, &sites::RANK_COPY),
    ("src/transfer/outgoing.rs", 78, 38, &sites::MESSAGE_PACK),
    ("src/transfer/outgoing.rs", 79, 14, &sites::MESSAGE_PACK),
    ("src/transfer/incoming.rs", 130, 42, &sites::MESSAGE_UNPACK),
    ("src/transfer/incoming.rs", 131, 18, &sites::MESSAGE_UNPACK),
    ("src/transfer/exchange.rs", 151, 26, &sites::HALO_PACK),
    ("src/transfer/exchange.rs", 159, 22, &sites::HALO_COPY),
    ("src/transfer/exchange.rs", 177, 26, &sites::HALO_UNPACK),
];

/// The entry for a `key` from a file of any release.
pub(crate) fn migrate(key: LoopKey<'_>, prior: LoopPrior) -> SavedLoop {
    let LoopKey::Source { file, line, column, body } = key else { return SavedLoop::new(key, prior) };
    match own_site(file, line, column, body) {
        Some(site) => SavedLoop::new(LoopKey::named(site), prior),
        None => SavedLoop::new(LoopKey::Source { file, line, column, body: &with_labels(body) }, prior),
    }
}

/// The site of an entry that was saved for a place in Granule's own source. All such loops were tensor copies.
fn own_site(file: &str, line: u32, column: u32, body: &str) -> Option<&'static Site> {
    let &(path, .., site) = OWN_LOOPS.iter().find(|own| (own.1, own.2) == (line, column))?;
    let is_copy = body.contains("granule_core::tensor::copy::tiles::Tiles");
    (is_copy && file.replace('\\', "/").ends_with(path)).then_some(site)
}

/// `body` with the labels that its type names stand for. Later releases write none of those names.
fn with_labels(body: &str) -> String {
    let has = |path: &str| body.contains(&format!("granule_core::iter::{path}<"));
    // The scan's inner loop had a closure within the outer loop's closure.
    let is_outer_carry = has("consume::scan::carry") && !body.ends_with("::{{closure}}::{{closure}}>>");
    let labels = [
        ("Outer", has("adapt::flatten::Layer") || is_outer_carry),
        ("Part", has("adapt::linked::Linked")),
        ("Carry", has("consume::scan::carry")),
        ("SharedBins", has("consume::histogram::histogram")),
        ("AddBins", has("consume::histogram::add_up")),
    ];
    let labels =
        labels.iter().filter(|(_, applies)| *applies).map(|(name, _)| format!("granule::label::{name}, "));
    labels.collect::<String>() + body
}
