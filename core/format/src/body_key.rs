//! The part of a loop's saved key that tells apart the loops at one place in the source.
//!
//! A generic function has one loop in the source, but its instances have different costs. Only the type name of the
//! loop's body tells them apart. Most of that name consists of Granule's private types, and its spelling is the
//! compiler's choice, so the key keeps only these *terms* of it:
//!
//! - each outermost path that is the user's, such as an item's type or the function that holds a closure, with the
//!   names in its generic arguments;
//! - each primitive type outside those paths, except `usize`, which Granule's own types use for indices;
//! - each *label*: a type of Granule's that is in a module called `label`. Labels tell apart the loops that one call
//!   runs, such as the passes of a scan.
//!
//! All of rayon's iterators start from a few places in rayon's source. So the key of a `join` there also has the name
//! `closure` for each closure among generic arguments, which tells a loop from one that is nested in it.
//!
//! The terms are sorted and none is repeated, so it does not matter how Granule's types nest or how often they mention
//! one. The key of a key is that key, so one function serves a live loop and the text in a file.
//!
//! Users' files hold these keys. A change to the rules needs a migration in the model store.

use core::fmt;
use core::iter::{self, once};

use granule_text::type_name::{
    CLOSURE, is_join_in_rayon, take_path, take_path_or_closure, take_rest_of_path,
};

/// A key keeps the first so many terms. Loops that differ only in later ones share a saved cost.
const MAX_TERMS: usize = 12;

const PRIMITIVES: [&str; 18] = [
    "bool", "char", "f128", "f16", "f32", "f64", "i128", "i16", "i32", "i64", "i8", "isize", "str", "u128",
    "u16", "u32", "u64", "u8",
];

/// What the user wrote of a body's type name. It displays as, for example, `app::scale<f32>, f32`.
#[derive(Clone, Copy, Debug)]
pub struct BodyKey<'a> {
    /// Sorted and distinct, with the unused places last.
    terms: [Option<Term<'a>>; MAX_TERMS],
}

impl<'a> BodyKey<'a> {
    /// The key of a type name, or of a key's text. It accepts any text.
    #[inline]
    pub fn new(mut type_name: &'a str) -> Self {
        let mut key = Self { terms: [None; MAX_TERMS] };
        let names_closures = is_join_in_rayon(type_name);
        while let Some(path) = take_path(&mut type_name) {
            let (prefix, path, rest) = match (Owner::of(path), label_in(path)) {
                (Owner::User, _) => ("", path, take_rest_of_path(&mut type_name)),
                (Owner::Granule, Some(label)) => ("granule::label::", label, ""),
                (Owner::Language, _) if PRIMITIVES.contains(&path) => ("", path, ""),
                _ => continue,
            };
            key.insert(Term { prefix, path, rest, names_closures });
        }
        key
    }

    #[inline]
    fn insert(&mut self, mut term: Term<'a>) {
        for place in &mut self.terms {
            let Some(held) = place else { return *place = Some(term) };
            match term.text().cmp(held.text()) {
                core::cmp::Ordering::Less => core::mem::swap(held, &mut term),
                core::cmp::Ordering::Equal => return,
                core::cmp::Ordering::Greater => {}
            }
        }
    }

    /// Passes the key's text to `write`, in parts.
    pub fn write(&self, mut write: impl FnMut(&str)) {
        for (index, term) in self.terms.iter().flatten().enumerate() {
            write(if index == 0 { "" } else { ", " });
            term.text().for_each(&mut write);
        }
    }
}

impl fmt::Display for BodyKey<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut result = Ok(());
        self.write(|part| result = result.and_then(|()| f.write_str(part)));
        result
    }
}

#[derive(Clone, Copy, Debug)]
struct Term<'a> {
    prefix: &'static str,
    path: &'a str,
    /// The path's generic arguments and the segments after them, as the compiler spelled them.
    rest: &'a str,
    names_closures: bool,
}

impl<'a> Term<'a> {
    /// The path, and then the names in the rest as one flat list: `app::Grid<Vec, f32, run>`.
    #[inline]
    fn text(self) -> impl Iterator<Item = &'a str> {
        let (mut rest, mut is_open) = (self.rest, false);
        let list = iter::from_fn(move || match take_argument(&mut rest, self.names_closures) {
            Some(name) => Some([if core::mem::replace(&mut is_open, true) { ", " } else { "<" }, name]),
            None => core::mem::take(&mut is_open).then_some([">", ""]),
        });
        once([self.prefix, self.path]).chain(list).flatten()
    }
}

/// Who chose a path's spelling.
#[derive(Clone, Copy)]
enum Owner {
    Granule,
    /// The standard library, whose private modules appear in type names and change between releases.
    Library,
    /// A name without a crate: a primitive, a keyword, a number, or a segment that follows generic arguments.
    Language,
    User,
}

impl Owner {
    #[inline]
    fn of(path: &str) -> Self {
        match path.split_once(':') {
            None | Some(("", _)) => Self::Language,
            // Granule keeps partial results in `arrayvec`'s vectors. Keys that the first release saved name `heapless`'s.
            Some(("core" | "alloc" | "std" | "hashbrown" | "arrayvec" | "heapless", _)) => Self::Library,
            Some((name, _)) if name == "granule" || name.starts_with("granule_") => Self::Granule,
            Some(_) => Self::User,
        }
    }
}

#[inline]
fn last_segment(path: &str) -> &str {
    path.rsplit_once(':').map_or(path, |(_, last)| last)
}

#[inline]
fn label_in(path: &str) -> Option<&str> {
    let name = last_segment(path);
    path.strip_suffix(name)?.ends_with("::label::").then_some(name)
}

/// Removes the next lasting name from the generic arguments of a user's path.
#[inline]
fn take_argument<'a>(text: &mut &'a str, names_closures: bool) -> Option<&'a str> {
    loop {
        let path = take_path_or_closure(text)?;
        match (Owner::of(path), last_segment(path)) {
            (_, CLOSURE) if names_closures => return Some("closure"),
            (_, CLOSURE) => {}
            (Owner::User, _) => return Some(path),
            (Owner::Granule, _) => _ = take_rest_of_path(text),
            // Some compilers print `for<'a>` and the default allocator and hasher, and others leave them out.
            (_, "for" | "Global" | "RandomState") => {}
            (_, name) => return Some(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn key(type_name: &str) -> String {
        BodyKey::new(type_name).to_string()
    }

    #[test]
    fn only_what_the_user_wrote_is_kept() {
        for (type_name, expected) in [
            ("granule_core::A<granule::B<'_, u8, false>, heapless::Vec<usize, 22>>", "u8"),
            (
                "granule::A<app::f::{{closure}}, core::option::Option<app::T>, app::f::{{closure}}>",
                "app::T, app::f",
            ),
            ("granule::f<granule::A<f32>, app::g<f32, 3>::{{closure}}>::{{closure}}", "app::g<f32, 3>, f32"),
            ("(app::Grid<alloc::vec::Vec<u8>>::run::{{closure}}, u16)", "app::Grid<Vec, u8, run>, u16"),
            ("<app::A as app::Filter>::run::{{closure}}", "app::A, app::Filter"),
            (
                "app::f<fn(u8) -> u16, granule::A<i8>, app::Größe>, bool",
                "app::f<fn, u8, u16, app::Größe>, bool",
            ),
            ("granule_core::iter::label::Outer, app::label::Own", "app::label::Own, granule::label::Outer"),
        ] {
            assert_eq!(key(type_name), expected);
        }
    }

    #[test]
    fn loops_at_one_place_in_rayon_differ_by_function_nesting_items_and_operation() {
        let pair = |closure: String| format!("({closure}::{{{{closure}}}}, {closure}::{{{{closure}}}})");
        let mut type_names = Vec::new();
        for function in
            ["app::main", "app::main::{{closure}}", "app::f<u8>", "app::f<u16>", "<app::A as app::T>::f"]
        {
            for item in ["i32", "usize"] {
                for consumer in ["for_each::ForEachConsumer", "find::FindConsumer"] {
                    let producer = format!("rayon::range::IterProducer<{item}>");
                    let consumer = format!("rayon::iter::{consumer}<'_, {function}::{{{{closure}}}}>");
                    type_names.push(pair(format!(
                        "rayon::iter::plumbing::bridge_producer_consumer::helper<{producer}, {consumer}>"
                    )));
                    type_names.push(pair(format!(
                        "<rayon::iter::chain::Chain<{producer}> as rayon::iter::ParallelIterator>::drive<{consumer}>"
                    )));
                }
            }
        }
        let keys: BTreeSet<_> = type_names.iter().map(|type_name| key(type_name)).collect();
        assert_eq!(keys.len(), type_names.len());
        assert!(keys.iter().all(|text| key(text) == *text));
        assert_eq!(
            key(&type_names[0]),
            "rayon::iter::plumbing::bridge_producer_consumer::helper<rayon::range::IterProducer, i32, \
             rayon::iter::for_each::ForEachConsumer, app::main, closure, closure>"
        );
    }

    #[test]
    fn rayons_types_in_a_loop_of_granules_name_no_closures() {
        assert_eq!(key("granule::A<rayon::iter::Map<app::f::{{closure}}>>"), "rayon::iter::Map<app::f>");
        let method = "(<rayon::A<app::f::{{closure}}> as app::T>::g::{{closure}}, u8)";
        assert_eq!(key(method), "app::T, rayon::A<app::f>, u8");
    }

    #[test]
    fn the_compilers_spelling_does_not_matter() {
        for (one, other) in [
            ("app::f::{{closure}}", "app::f::{closure#1}"),
            ("app::f::{{closure}}", "app::f::{closure@src/main.rs:3:5}"),
            ("app::Row<'_>", "app::Row"),
            ("app::f<for<'a> fn(&'a u8)>", "app::f<fn(&u8)>"),
            ("app::f<alloc::vec::Vec<u8, alloc::alloc::Global>>", "app::f<std::vec::Vec<u8>>"),
        ] {
            assert_eq!(key(one), key(other));
        }
    }

    #[test]
    fn the_key_of_any_key_is_that_key() {
        const PARTS: [&str; 22] = [
            "app::",
            "b::",
            "core::",
            "granule::",
            "label::",
            "::",
            ":",
            "f",
            "é",
            "u8",
            "f32",
            "for",
            "<",
            ">",
            "->",
            ", ",
            "{",
            "}",
            "'",
            " ",
            "\"",
            "granule",
        ];
        let mut state = 1_u32;
        let mut part = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            PARTS[(state >> 16) as usize % PARTS.len()]
        };
        for len in (0..20_000).map(|round| round % 120) {
            let text: String = iter::repeat_with(&mut part).take(len).collect();
            assert_eq!(key(&key(&text)), key(&text), "{text}");
        }
    }
}
