//! The names of a library's types and functions. They are Futhark's, so that its clients compile unchanged.

use crate::check::{Class, Types};
use crate::ir::{LeafType, Type};
use crate::limits::BLOCK_DEPTH;
use crate::lines::joined;

pub(super) struct Symbols<'a> {
    pub types: &'a Types<'a>,
    /// What follows `futhark_` in each type's struct.
    stems: Vec<String>,
}

fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A name that is no identifier gets GHC's Z-encoding.
fn escaped(name: &str) -> String {
    if is_identifier(name) {
        return name.into();
    }
    let escape = |letter: char| match letter {
        'z' | 'Z' => format!("{letter}{letter}"),
        '\'' => "zq".into(),
        '_' => "_".into(),
        _ if letter.is_ascii_alphanumeric() => letter.into(),
        _ => format!("z{:x}U", u32::from(letter)),
    };
    name.chars().map(escape).collect()
}

/// Spells out the tuples and arrays in the type that `text` starts with, and gives the rest of the text.
fn spelt_out(text: &str, depth: usize) -> Option<(String, &str)> {
    let element = text.trim_start_matches("[]");
    if depth > BLOCK_DEPTH {
        None
    } else if element.len() < text.len() {
        let (element_name, rest) = spelt_out(element, depth + 1)?;
        Some((format!("arr{}d_{element_name}", (text.len() - element.len()) / 2), rest))
    } else if let Some(mut rest) = text.strip_prefix('(') {
        let mut fields = vec![];
        while !rest.starts_with(')') {
            let field;
            (field, rest) =
                spelt_out(if fields.is_empty() { rest } else { rest.strip_prefix(", ")? }, depth + 1)?;
            fields.push(field);
        }
        Some((format!("tup{}_{}", fields.len(), joined(fields, "_")), &rest[1..]))
    } else {
        let (name, rest) = text.split_at(text.find([',', ')']).unwrap_or(text.len()));
        (!name.is_empty() && is_identifier(name)).then(|| (name.into(), rest))
    }
}

fn opaque_stem(name: &str, spelling: &str) -> String {
    match spelt_out(spelling, 0) {
        _ if name == "()" => "opaque_unit".into(),
        Some((spelling, "")) => format!("opaque_{spelling}"),
        _ => format!("opaque_{:x}", md5::compute(name)),
    }
}

/// The C type of a scalar or an element. An `f16` travels as its bits.
pub(super) fn element_type(leaf: LeafType) -> String {
    match leaf.element {
        Type::F16 => "uint16_t".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        Type::Bool | Type::Unit => "bool".into(),
        integer => format!("{}int{}_t", if leaf.unsigned { "u" } else { "" }, integer.bits()),
    }
}

pub(super) fn entry(name: &str) -> String {
    format!("futhark_entry_{}", escaped(name))
}

impl<'a> Symbols<'a> {
    pub fn new(types: &'a Types<'a>) -> Self {
        let stems = types.all.iter().map(|ty| match ty.class {
            Class::Plain(leaf) => format!("{}_{}d", leaf.element_name(), leaf.rank),
            _ => opaque_stem(&ty.name, types.spelling(&ty.name)),
        });
        Self { types, stems: stems.collect() }
    }

    pub fn is_scalar(&self, ty: usize) -> bool {
        matches!(self.types.all[ty].class, Class::Plain(LeafType { rank: 0, .. }))
    }

    pub fn structure(&self, ty: usize) -> String {
        format!("struct futhark_{}", self.stems[ty])
    }

    /// The type as callers hold it, ready for a name to follow.
    pub fn c_type(&self, ty: usize) -> String {
        match self.is_scalar(ty) {
            true => element_type(self.types.all[ty].leaves[0]) + " ",
            false => self.structure(ty) + " *",
        }
    }

    pub fn function(&self, verb: &str, ty: usize) -> String {
        format!("futhark_{verb}_{}", self.stems[ty])
    }

    /// A function for one field or variant.
    pub fn member_function(&self, verb: &str, ty: usize, member: &str) -> String {
        format!("{}_{}", self.function(verb, ty), escaped(member))
    }
}
