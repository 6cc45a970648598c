//! The names under which sites are listed.
//!
//! Under the stand-in for `rayon-core`, all of rayon's iterators and sorts call `join` from a few lines of rayon's
//! source. So such a site is named from the type of its closures, which holds the types of all that the user passed. The
//! operation is read from rayon's private paths, so a later rayon may give a vaguer label.

use std::mem;
use std::sync::Arc;

use granule_scheduler::raw::{Identity, Origin};
use granule_text::type_name::{
    is_join_in_rayon, take_part, take_path, take_rest_of_path, take_segment, without_final_colons,
};

/// It is a copy, as a C caller's name dies with its context.
pub(super) type Label = Arc<str>;

pub(super) fn of(origin: Origin) -> Label {
    let label = match origin.identity() {
        Identity::Name(name) => name,
        Identity::Body(type_name) if is_join_in_rayon(type_name()) => &of_join_in_rayon(type_name()),
        Identity::Body(_) => &format!("{}", origin.location),
    };
    Arc::from(label)
}

/// The user's functions and the operation, as in `app::main (for_each)`; or, if there are none, the operation and the
/// first type that is not rayon's, as in `rayon (sum of u32)`. It reads a saved key as well as a whole type name.
pub fn of_join_in_rayon(mut type_name: &str) -> String {
    let (mut functions, mut operation, mut items) = (Vec::new(), "join", String::new());
    let (mut previous, mut method) = ("", "");
    while let Some(path) = take_path(&mut type_name) {
        let (mut segments, is_trait) = (path, mem::replace(&mut previous, path) == "as");
        match take_segment(&mut segments) {
            // An iterator's last consumer is the innermost, and a method's own functions come after that.
            "rayon" => operation = operation_in(segments).unwrap_or(operation),
            // These are keywords, or segments that follow generic arguments.
            "" | "as" | "dyn" | "for" | "impl" | "mut" => {}
            first => {
                if items.is_empty() {
                    items = format!(" of {path}{}", take_rest_of_path(&mut { type_name }));
                }
                if segments.is_empty() || matches!(first, "alloc" | "core" | "std") {
                    continue;
                }
                // `<Type as Trait>::method` is named after its type if that is the user's, and otherwise after its trait.
                let rest = match method_after(type_name, is_trait) {
                    Some(rest) if mem::replace(&mut method, rest) == rest => continue,
                    rest => rest.unwrap_or(type_name),
                };
                if let Some(function) = function(path, rest)
                    && !functions.contains(&function)
                {
                    functions.push(function);
                }
            }
        }
    }
    let Some((first, others)) = functions.split_first() else { return format!("rayon ({operation}{items})") };
    let mut label = first.clone();
    for function in others {
        label = label + ", " + function;
    }
    format!("{label} ({operation})")
}

/// The operation that a path within rayon belongs to, if it shows one.
fn operation_in(mut path: &str) -> Option<&str> {
    Some(match [take_segment(&mut path), take_segment(&mut path), take_segment(&mut path)] {
        ["slice", "sort", "recurse"] => "par_sort_unstable",
        ["slice", "sort", _] => "par_sort",
        ["iter", _, ""] => return None,
        ["iter", "ParallelIterator" | "IndexedParallelIterator", method] => method,
        ["iter", "collect" | "extend", _] => "collect",
        ["iter", "find_first_last", _] => "find",
        ["iter", "noop", _] => "for_each",
        ["iter", module, name] if name.ends_with("Consumer") => module,
        _ => return None,
    })
}

/// The text from `::method` on, if `text` follows the path of the type or the trait in `<Type as Trait>::method`.
fn method_after(mut text: &str, is_trait: bool) -> Option<&str> {
    take_rest_of_path(&mut text);
    if !is_trait {
        text = text.strip_prefix(" as ")?;
        take_rest_of_path(&mut text);
    }
    text.strip_prefix(">")
}

/// The function that starts with `path` and goes on in `text`, or that holds the closure there, without generic
/// arguments. It is `None` for a type.
fn function(path: &str, mut text: &str) -> Option<String> {
    let (mut function, mut has_closure) = (String::from(path), false);
    while let Some(part) = take_part(&mut text) {
        has_closure |= part.starts_with("{");
        if part.starts_with(":") {
            function += without_final_colons(part);
        }
    }
    // Only the case of its name tells a function that is passed as it is from a type.
    let (mut segments, mut name) = (function.as_str(), "");
    while !segments.is_empty() {
        name = take_segment(&mut segments);
    }
    (has_closure || matches!(name.as_bytes(), [b'a'..=b'z', ..])).then_some(function)
}

#[cfg(test)]
mod tests {
    use std::panic::Location;

    use granule_scheduler::Site;

    use super::*;

    /// The label of a `join` of two closures from rayon's `function`, in which `~` stands for `rayon::iter::` and `{}`
    /// for a closure. The names here are those of rayon 1.12.
    fn label(function: &str) -> String {
        let closure = format!("{function}::{{}}").replace("{}", "{{closure}}").replace('~', "rayon::iter::");
        let type_name = format!("({closure}, {closure})");
        assert!(is_join_in_rayon(&type_name));
        of_join_in_rayon(&type_name)
    }

    /// The label of an iterator over a slice.
    fn over(item: &str, consumer: &str) -> String {
        let producer = format!("rayon::slice::IterProducer<'_, {item}>");
        label(&format!("~plumbing::bridge_producer_consumer::helper<{producer}, {consumer}>"))
    }

    #[test]
    fn a_closure_is_named_after_the_function_that_holds_it() {
        for (function, expected) in [
            ("app::main::{}", "app::main"),
            ("app::main::{}::{}", "app::main"),
            ("app::main::{closure#2}", "app::main"),
            ("app::größe<fn(u8) -> u8, 3>::{}", "app::größe"),
            ("app::TABLE::{}::{}", "app::TABLE"),
            ("app::Grid<u32>::step::{}", "app::Grid::step"),
            ("<app::Grid<u32> as app::Filter>::run::{}", "app::Grid::run"),
            ("<alloc::vec::Vec<u8> as app::Filter<u8>>::run::{}", "app::Filter::run"),
            ("app::m::<impl app::Filter for u8>::run::{}", "app::m::run"),
            ("lib::each<app::main::{}>::{}", "lib::each, app::main"),
            ("&app::square", "app::square"),
        ] {
            let label = over("app::Cell", &format!("~for_each::ForEachConsumer<'_, {function}>"));
            assert_eq!(label, format!("{expected} (for_each)"));
        }
    }

    #[test]
    fn the_operation_is_the_one_that_ends_the_iterator() {
        for (consumer, expected) in [
            ("~map::MapConsumer<'_, ~sum::SumConsumer<u32>, app::f::{}>", "sum"),
            ("~map::MapConsumer<'_, ~collect::consumer::CollectConsumer<'_, u32>, app::f::{}>", "collect"),
            ("~filter::FilterConsumer<'_, ~extend::ListVecConsumer, app::f::{}>", "collect"),
            ("~copied::CopiedConsumer<~reduce::ReduceConsumer<'_, app::f::{}, app::f::{}>>", "reduce"),
            ("~map_with::MapWithConsumer<'_, ~noop::NoopConsumer, i32, app::f::{}>", "for_each"),
            ("~find_first_last::FindConsumer<'_, app::f::{}>", "find"),
            (
                "~map::MapConsumer<'_, ~sum::SumConsumer<usize>, ~ParallelIterator::count::one<app::f::{}>>",
                "count",
            ),
        ] {
            assert_eq!(over("u32", consumer), format!("app::f ({expected})"));
        }
        let chain = "<~chain::Chain<~filter::Filter<rayon::slice::Iter<'_, u32>, app::f::{}>, rayon::slice::Iter<'_, u32>> \
                     as ~ParallelIterator>::drive_unindexed<~for_each::ForEachConsumer<'_, app::g::{}>>";
        assert_eq!(label(chain), "app::f, app::g (for_each)");
        let sort = "rayon::slice::sort::recurse<u32, \
                    <[u32] as rayon::slice::ParallelSliceMut<u32>>::par_sort_unstable_by<app::f::{}>::{}>";
        assert_eq!(label(sort), "app::f (par_sort_unstable)");
    }

    #[test]
    fn without_a_function_of_the_users_the_items_are_named() {
        assert_eq!(over("u32", "~sum::SumConsumer<u32>"), "rayon (sum of u32)");
        assert_eq!(over("app::V<f32>", "~sum::SumConsumer<app::V<f32>>"), "rayon (sum of app::V<f32>)");
        let sort = "rayon::slice::sort::par_merge<u32, <u32 as core::cmp::PartialOrd>::lt>";
        assert_eq!(label(sort), "rayon (par_sort of u32)");
        assert_eq!(label("rayon::later"), "rayon (join)");
    }

    #[test]
    fn other_sites_are_listed_by_their_name_or_place() {
        static NAMED: Site = Site::new("(rayon::named");
        let location = Location::caller();
        assert_eq!(*of(Origin::of::<(u8, u8)>(location, None)), location.to_string());
        assert_eq!(&*of(Origin::of::<()>(location, Some(&NAMED))), "(rayon::named");
    }
}
