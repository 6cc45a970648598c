//! Resolves the types that callers see into rows of leaves.

use std::collections::{HashMap, HashSet};

use crate::error::{Position, Result, ensure};
use crate::ir::{Definition, Layout, LeafType, Program, Type, Value, ValueType, Variant};
use crate::limits::{BLOCK_DEPTH, RANK, TYPE_LEAVES, WIDTH, check_name};

/// The types that a program defines or its entry points use. Each comes after its parts.
pub(crate) struct Types<'a> {
    pub all: Vec<Resolved>,
    by_name: HashMap<String, usize>,
    definitions: HashMap<&'a str, &'a Definition>,
    total_leaves: usize,
}

pub(crate) struct Resolved {
    pub at: Position,
    pub name: String,
    pub class: Class,
    pub leaves: Vec<LeafType>,
    /// A record's fields, or all the payloads of a sum.
    pub parts: Vec<Part>,
    /// For an array of opaque values: its rank, and their type.
    pub rows: Option<(usize, usize)>,
}

pub(crate) enum Class {
    Plain(LeafType),
    Opaque,
    Record,
    /// Each variant's name and number of parts. A sole variant needs no tag.
    Sum {
        variants: Vec<(String, usize)>,
        tagged: bool,
    },
}

pub(crate) struct Part {
    pub name: String,
    pub ty: usize,
    pub leaves: Vec<usize>,
}

fn are_stored_alike(left: &[LeafType], right: impl ExactSizeIterator<Item = LeafType>) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.is_stored_like(right))
}

impl<'a> Types<'a> {
    pub fn resolve(program: &'a Program) -> Result<Self> {
        let mut types =
            Self { all: vec![], by_name: HashMap::new(), definitions: HashMap::new(), total_leaves: 0 };
        // A server can restore any scalar.
        for name in ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "bool"] {
            types.plain(LeafType::element_named(name, 0).expect("a scalar's name"), Position::default())?;
        }
        for definition in &program.types {
            let (at, name) = (definition.at, definition.name.as_str());
            ensure!(
                types.definitions.insert(name, definition).is_none(),
                at,
                "the type \"{name}\" is defined twice"
            );
        }
        for definition in &program.types {
            types.opaque(&definition.name, definition.at, 0)?;
        }
        let entries = program.functions.iter().filter_map(|function| function.entry.as_ref());
        entries.flat_map(|entry| entry.values()).try_for_each(|value| types.admit(value))?;
        Ok(types)
    }

    /// What the names in C of the opaque type `name` are made from.
    pub fn spelling<'n>(&'n self, name: &'n str) -> &'n str {
        self.definitions.get(name).and_then(|definition| definition.spelling.as_deref()).unwrap_or(name)
    }

    /// The type of an entry point's value.
    pub fn of(&self, value: &Value) -> usize {
        self.by_name[&value.opaque.clone().unwrap_or_else(|| value.leaves[0].ty().to_string())]
    }

    /// The type of an array's elements.
    pub fn element_of(&self, array: LeafType) -> usize {
        let element = if array.element == Type::Unit { "bool".into() } else { array.element_name() };
        self.by_name[&element]
    }

    /// The first use of an opaque type without a definition defines it.
    fn admit(&mut self, value: &Value) -> Result<()> {
        let (at, leaves) = (value.at, value.leaves.iter().map(|leaf| leaf.ty()));
        let Some(name) = &value.opaque else { return self.plain(value.leaves[0].ty(), at).map(drop) };
        let index = match self.find_opaque(name, at)? {
            Some(index) => index,
            None => self.add(Resolved::new(at, name, Class::Opaque, leaves.clone().collect()))?,
        };
        ensure!(
            are_stored_alike(&self.all[index].leaves, leaves),
            at,
            "these values do not fit the type \"{name}\""
        );
        Ok(())
    }

    fn add(&mut self, ty: Resolved) -> Result<usize> {
        let (at, name) = (ty.at, &ty.name);
        self.total_leaves += ty.leaves.len();
        ensure!(ty.leaves.len().max(ty.parts.len()) <= WIDTH, at, "\"{name}\" has over {WIDTH} parts");
        ensure!(self.total_leaves <= TYPE_LEAVES, at, "the types have over {TYPE_LEAVES} parts in all");
        ensure!(ty.leaves.iter().all(|leaf| leaf.rank <= RANK), at, "an array has over {RANK} dimensions");
        self.by_name.insert(ty.name.clone(), self.all.len());
        self.all.push(ty);
        Ok(self.all.len() - 1)
    }

    fn plain(&mut self, leaf: LeafType, at: Position) -> Result<usize> {
        let name = leaf.to_string();
        match self.by_name.get(&name) {
            Some(&index) => Ok(index),
            None => self.add(Resolved::new(at, &name, Class::Plain(leaf), vec![leaf])),
        }
    }

    fn find_opaque(&self, name: &str, at: Position) -> Result<Option<usize>> {
        let is_plain = LeafType::element_named(name.trim_start_matches("[]"), 0).is_some();
        ensure!(!is_plain, at, "\"{name}\" is the name of a built-in type");
        Ok(self.by_name.get(name).copied())
    }

    fn opaque(&mut self, name: &str, at: Position, depth: usize) -> Result<usize> {
        if let Some(index) = self.find_opaque(name, at)? {
            return Ok(index);
        }
        let definition =
            *self.definitions.get(name).ok_or_else(|| at.error(format!("there is no type \"{name}\"")))?;
        let at = definition.at;
        ensure!(
            depth < BLOCK_DEPTH,
            at,
            "\"{name}\" contains itself, or nests over the limit of {BLOCK_DEPTH}"
        );
        let mut ty = Resolved::new(at, name, Class::Opaque, vec![]);
        match &definition.layout {
            Layout::Leaves(leaves) => ty.leaves.clone_from(leaves),
            Layout::Record(fields) => self.record(&mut ty, fields, depth)?,
            Layout::Sum(leaves, variants) => {
                ty.leaves.clone_from(leaves);
                self.sum(&mut ty, variants, depth)?;
            }
        }
        if let Some((rank, element)) = &definition.rows {
            let element_type = self.opaque(element, at, depth + 1)?;
            ensure!((1..=RANK).contains(rank), at, "a rank must be from 1 to {RANK}");
            let rows =
                self.all[element_type].leaves.iter().map(|leaf| LeafType { rank: leaf.rank + rank, ..*leaf });
            let fits = !ty.leaves.is_empty() && are_stored_alike(&ty.leaves, rows);
            ensure!(fits, at, "\"{name}\" is not laid out as {rank} dimensions of \"{element}\"");
            ty.rows = Some((*rank, element_type));
        }
        self.add(ty)
    }

    fn part(&mut self, ty: &ValueType, at: Position, depth: usize) -> Result<usize> {
        match ty {
            ValueType::Plain(leaf) => self.plain(*leaf, at),
            ValueType::Opaque(name) => self.opaque(name, at, depth + 1),
        }
    }

    fn record(&mut self, record: &mut Resolved, fields: &[(String, ValueType)], depth: usize) -> Result<()> {
        let (at, mut names) = (record.at, HashSet::new());
        record.class = Class::Record;
        for (name, ty) in fields {
            check_name(name, at)?;
            ensure!(names.insert(name), at, "the field `{name}` is defined twice");
            let (ty, first) = (self.part(ty, at, depth)?, record.leaves.len());
            record.leaves.extend(&self.all[ty].leaves);
            ensure!(record.leaves.len() <= WIDTH, at, "\"{}\" has over {WIDTH} parts", record.name);
            record.parts.push(Part {
                name: name.clone(),
                ty,
                leaves: (first..record.leaves.len()).collect(),
            });
        }
        Ok(())
    }

    fn sum(&mut self, sum: &mut Resolved, variants: &[Variant], depth: usize) -> Result<()> {
        let (at, mut names) = (sum.at, HashSet::new());
        for Variant { name, payload } in variants {
            ensure!(names.insert(name), at, "the variant `{name}` is defined twice");
            let mut used = HashSet::new();
            for (ty, leaves) in payload {
                let ty = self.part(ty, at, depth)?;
                let are_free = leaves.iter().all(|&leaf| leaf < sum.leaves.len() && used.insert(leaf));
                let fits = are_free
                    && are_stored_alike(&self.all[ty].leaves, leaves.iter().map(|&leaf| sum.leaves[leaf]));
                ensure!(fits, at, "the payload of `{name}` does not fit the places it is given");
                sum.parts.push(Part { name: name.clone(), ty, leaves: leaves.clone() });
            }
        }
        let can_tag = |leaf: &LeafType| {
            leaf.rank == 0 && leaf.element.is_integer() && (leaf.element != Type::I8 || variants.len() <= 256)
        };
        let tagged =
            sum.leaves.first().is_some_and(can_tag) && !sum.parts.iter().any(|part| part.leaves.contains(&0));
        ensure!(
            tagged || variants.len() == 1,
            at,
            "a sum's first place must be an integer, kept for its variant"
        );
        ensure!(variants.len() <= WIDTH, at, "\"{}\" has over {WIDTH} variants", sum.name);
        let variants = variants.iter().map(|variant| (variant.name.clone(), variant.payload.len())).collect();
        sum.class = Class::Sum { variants, tagged };
        Ok(())
    }
}

impl Resolved {
    fn new(at: Position, name: &str, class: Class, leaves: Vec<LeafType>) -> Self {
        Self { at, name: name.into(), class, leaves, parts: vec![], rows: None }
    }
}
