//! Just enough reading of generated C to find its names and functions.

use std::collections::BTreeSet;

/// `source` without its comments and the insides of its literals, which hold the user's words.
pub(super) fn without_text(source: &str) -> String {
    let (mut code, mut rest) = (String::with_capacity(source.len()), source);
    while let Some(start) = rest.find(['/', '"', '\'']) {
        code += &rest[..start];
        rest = &rest[start..];
        let len = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            code.push(' ');
            comment.find("*/").map_or(rest.len(), |end| end + 4)
        } else if rest.starts_with('/') {
            code.push('/');
            1
        } else {
            code += "\"\"";
            literal_len(rest.as_bytes())
        };
        rest = &rest[len..];
    }
    code + rest
}

/// The length of the literal that `text` starts with. A literal that is not closed ends with its line.
fn literal_len(text: &[u8]) -> usize {
    let mut escaped = false;
    let mut ends = |byte| {
        let was_escaped = escaped;
        escaped = !escaped && byte == b'\\';
        !was_escaped && (byte == text[0] || byte == b'\n')
    };
    text[1..].iter().position(|&byte| ends(byte)).map_or(text.len(), |end| end + 2)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Each identifier or number, with all the code after it.
pub(super) fn words(code: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = code;
    std::iter::from_fn(move || {
        rest = &rest[rest.find(is_word)?..];
        let word;
        (word, rest) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        Some((word, rest))
    })
}

/// The member that `rest` starts by selecting, as in `.name`.
pub(super) fn member(rest: &str) -> Option<&str> {
    words(rest.strip_prefix('.')?).next().map(|(member, _)| member)
}

/// The memory block that a line takes from a closure.
pub(super) fn captured(line: &str) -> Option<&str> {
    let declared =
        line.trim_start().strip_prefix("struct memblock ").filter(|rest| rest.contains("->free_"))?;
    words(declared).next().map(|(name, _)| name)
}

/// The memory block that a line writes, which is its first pointer.
pub(super) fn stored_to(line: &str) -> Option<&str> {
    let is_store =
        line.trim_start().starts_with("((") || line.contains("lmad_copy") || line.contains("atomic_");
    words(line.split_once("*) ").filter(|_| is_store)?.1).next().map(|(name, _)| name)
}

/// A function's definition.
pub(super) struct Function<'a> {
    pub(super) name: &'a str,
    pub(super) parameters: &'a str,
    pub(super) body: &'a str,
}

impl Function<'_> {
    /// Whether it is a version of an operation, which the scheduler calls with its plan.
    pub(super) fn is_version(&self) -> bool {
        self.name.starts_with("futhark_mc_") && self.parameters.contains("scheduler_info")
    }
}

/// The definitions in `code`, whose outermost braces close in the first column.
pub(super) fn functions(code: &str) -> impl Iterator<Item = Function<'_>> {
    code.split("\n}").filter_map(|piece| {
        // Declarations that open and close on one line may come first.
        let (head, body) = piece
            .match_indices('{')
            .find_map(|(at, _)| Some((piece[..at].trim_end().strip_suffix(')')?, &piece[at + 1..])))?;
        let (front, parameters) = head.rsplit_once('(')?;
        Some(Function { name: front.trim_end().rsplit(|c| !is_word(c)).next()?, parameters, body })
    })
}

/// The versions and loops that pass `test`, and those that run them. Futhark defines each before its user.
pub(super) fn running(code: &str, test: impl Fn(&Function) -> bool) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for function in functions(code).filter(|function| function.name.starts_with("futhark_mc_")) {
        if test(&function) || words(function.body).any(|(word, _)| names.contains(word)) {
            names.insert(function.name);
        }
    }
    names
}

/// The outer versions of the operations that are inside no other.
pub(super) fn outermost(code: &str) -> BTreeSet<&str> {
    let callers = functions(code).filter(|function| !function.name.starts_with("futhark_mc_"));
    callers.flat_map(|function| assigned_to("top_level_fn", function.body)).collect()
}

/// The functions that `body` puts in the `field` of a struct.
pub(super) fn assigned_to<'a>(field: &'a str, body: &'a str) -> impl Iterator<Item = &'a str> {
    let assignments = words(body).filter(move |(word, _)| *word == field);
    assignments.filter_map(|(_, rest)| Some(words(rest.strip_prefix(" = ")?).next()?.0))
}
