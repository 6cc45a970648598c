//! Device code, and what its compilers are given.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(any(feature = "opencl", feature = "cuda")),
    allow(dead_code, reason = "only drivers run code")
)]

use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, ErrorKind};

/// Neither compiler has these. The prelude defines what kernels use of them, so they are empty.
const STANDARD_HEADERS: [&str; 5] = ["float.h", "limits.h", "math.h", "stddef.h", "stdint.h"];

/// The integers of `stdint.h`, as both languages can spell them.
const INTEGERS: [(&str, &str); 8] = [
    ("int8_t", "signed char"),
    ("uint8_t", "unsigned char"),
    ("int16_t", "short"),
    ("uint16_t", "unsigned short"),
    ("int32_t", "int"),
    ("uint32_t", "unsigned"),
    ("int64_t", "granule_int"),
    ("uint64_t", "granule_unsigned"),
];

/// One function of some OpenCL C or CUDA C.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Code {
    pub(crate) source: Arc<Source>,
    pub(crate) function: Arc<str>,
}

impl Code {
    pub(crate) fn new(source: &str, function: &str) -> Self {
        Self { source: Arc::new(Source::new(source)), function: function.into() }
    }

    pub(crate) fn lacks(&self, cause: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Compile, format_args!("the source has no kernel `{}`: {cause}", self.function))
    }
}

/// All that one compilation depends on.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Source {
    text: Arc<str>,
    /// The text of each header, by name.
    pub(crate) headers: BTreeMap<String, Arc<str>>,
    pub(crate) options: Vec<String>,
}

// Each launch looks its code up, so the text itself is not hashed.
impl Hash for Source {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.text.len(), self.options.len()).hash(hasher);
    }
}

/// A `Source` as a compiler takes it.
pub(crate) struct Texts {
    /// The prelude and the user's text.
    pub(crate) text: CString,
    /// The name and the text of each header.
    pub(crate) headers: Vec<(CString, CString)>,
    pub(crate) options: Vec<CString>,
}

impl Source {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: text.into(), headers: BTreeMap::new(), options: Vec::new() }
    }

    #[cfg(feature = "opencl")]
    pub(crate) fn may_include(&self) -> bool {
        self.text.split('#').skip(1).any(|directive| directive.trim_start().starts_with("include"))
    }

    /// `preface` goes before the prelude.
    pub(crate) fn texts(&self, preface: &str) -> Result<Texts, Error> {
        let c_string = |text: &str| {
            let why = "the source, a header or an option contains a NUL";
            CString::new(text).map_err(|_| Error::new(ErrorKind::Compile, why))
        };
        // Editors add a byte-order mark, which compilers accept only at the very start.
        let file =
            |start: &str, text: &str| c_string(&[start, text.trim_start_matches('\u{feff}'), "\n"].concat());
        let mut headers = BTreeMap::from(STANDARD_HEADERS.map(|name| (name, "")));
        headers.extend(self.headers.iter().map(|(name, text)| (&**name, &**text)));
        let mut start = [preface, include_str!("prelude.cl")].concat();
        // Code that was written for these compilers often declares such integers itself, and not as we would.
        for (name, spelling) in INTEGERS {
            if !self.headers.values().chain([&self.text]).any(|text| declares_type(text, name)) {
                start += &format!("typedef {spelling} {name};\n");
            }
        }
        Ok(Texts {
            text: file(&(start + "#line 1\n"), &self.text)?,
            headers: headers
                .into_iter()
                .map(|(name, text)| Ok((c_string(name)?, file("", text)?)))
                .collect::<Result<_, Error>>()?,
            options: self.options.iter().map(|option| c_string(option)).collect::<Result<_, _>>()?,
        })
    }
}

/// Whether `text` has a `typedef` or a `using` that declares `name`.
fn declares_type(text: &str, name: &str) -> bool {
    text.split(';').any(|statement| {
        let words =
            statement.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let words: Vec<_> = words.collect();
        words.contains(&"typedef") && words.last() == Some(&name)
            || words.windows(2).any(|pair| pair == ["using", name])
    })
}

/// What one device has compiled.
pub(crate) struct Compiled<K, P>(Mutex<HashMap<K, Result<P, Error>>>);

impl<K, P> Default for Compiled<K, P> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, P> Compiled<K, P> {
    /// Calls `op` with the program for `key`. An error in the source is kept like a program, so that nothing is
    /// compiled twice. Any other, such as a lack of memory, may pass, and is not kept.
    pub(crate) fn with<R>(
        &self,
        key: K,
        compile: impl FnOnce() -> Result<P, Error>,
        op: impl FnOnce(&P) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let mut programs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let program = match programs.remove(&key).unwrap_or_else(compile) {
            Err(error) if error.kind() != ErrorKind::Compile => return Err(error),
            program => programs.entry(key).or_insert(program),
        };
        op(program.as_ref().map_err(Error::clone)?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_declaration_of_an_integer_replaces_ours() {
        for (text, declares) in [
            ("typedef unsigned long\tuint64_t ;", true),
            ("int a;\r\nusing uint64_t = unsigned long;", true),
            ("typedef uint64_t index;", false),
            ("using Index = uint64_t;", false),
            ("// It gives a uint64_t; see below.", false),
        ] {
            assert_eq!(super::declares_type(text, "uint64_t"), declares, "{text}");
        }
    }
}
