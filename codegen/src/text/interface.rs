//! Parses type definitions and entry points.

use super::Parser;
use crate::error::Result;
use crate::ir::{Definition, Entry, Layout, Leaf, LeafType, Value, ValueType, Variant};

impl Parser<'_> {
    pub(super) fn definitions(&mut self) -> Result<()> {
        while self.text.eat_word("type") {
            let at = self.text.position();
            let name = self.text.string()?;
            let spelling = self.text.eat_word("as").then(|| self.text.string()).transpose()?;
            self.text.expect("=")?;
            let forms = ["opaque", "array", "record", "record_array", "sum"];
            let form = self.text.eat_mapped(|word| forms.contains(&word).then_some(word));
            let form = form.ok_or_else(|| self.text.expected(&format!("one of {}", forms.join(", "))))?;
            let rows = if form.ends_with("array") { Some(self.rows()?) } else { None };
            let layout = match form {
                "opaque" | "array" => Layout::Leaves(self.until_brace(Self::leaf_type)?),
                "sum" => self.between("{", "}", Self::sum)?,
                _ => Layout::Record(self.until_brace(|parser| Ok((parser.label()?, parser.value_type()?)))?),
            };
            self.program.types.push(Definition { at, name, spelling, layout, rows });
        }
        Ok(())
    }

    fn until_brace<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.text.expect("{")?;
        let mut items = vec![];
        while !self.text.eat("}") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn label(&mut self) -> Result<String> {
        let label = self.text.name()?.into();
        self.text.expect(":")?;
        Ok(label)
    }

    fn rows(&mut self) -> Result<(usize, String)> {
        let rank = self.text.eat_mapped(|word| word.strip_suffix('d')?.parse().ok());
        Ok((rank.ok_or_else(|| self.text.expected("a rank, such as `1d`"))?, self.text.string()?))
    }

    fn leaf_type(&mut self) -> Result<LeafType> {
        let rank = self.bracketed(|_| Ok(()))?.len();
        self.text
            .eat_mapped(|word| LeafType::element_named(word, rank))
            .ok_or_else(|| self.text.expected("a type"))
    }

    fn value_type(&mut self) -> Result<ValueType> {
        if self.text.eat_word("opaque") {
            self.text.string().map(ValueType::Opaque)
        } else {
            self.leaf_type().map(ValueType::Plain)
        }
    }

    fn sum(&mut self) -> Result<Layout> {
        let leaves = self.list("[", "]", Self::leaf_type)?;
        let mut variants = vec![];
        while self.text.eat("#") {
            let mut variant = Variant { name: self.text.name()?.into(), payload: vec![] };
            while self.text.eat("(") {
                let ty = self.value_type()?;
                self.text.expect(",")?;
                variant.payload.push((ty, self.list("[", "]", |parser| parser.text.count())?));
                self.text.expect(")")?;
            }
            variants.push(variant);
        }
        Ok(Layout::Sum(leaves, variants))
    }

    /// What follows `Name:`.
    pub(super) fn entry(&mut self) -> Result<Entry> {
        let mut entry = Entry { name: self.text.string()?, arguments: vec![], results: vec![] };
        self.text.expect("Arguments:")?;
        while !self.text.eat("Results:") {
            entry.arguments.push((self.label()?, self.value()?));
        }
        while !self.text.starts_with("Body:") {
            entry.results.push(self.value()?);
        }
        Ok(entry)
    }

    fn value(&mut self) -> Result<Value> {
        let at = self.text.position();
        let unique = self.text.eat("*");
        let opaque = self.text.eat_word("opaque").then(|| self.text.string()).transpose()?;
        let leaves = if opaque.is_some() { self.until_brace(Self::leaf)? } else { vec![self.leaf()?] };
        Ok(Value { at, unique, opaque, leaves })
    }

    fn leaf(&mut self) -> Result<Leaf> {
        let shape = self.bracketed(Self::expr)?;
        let element = self.ty()?;
        if !shape.is_empty() {
            self.text.expect_word("at")?;
        }
        let var = self.var()?;
        self.space()?;
        Ok(Leaf { var, element, unsigned: self.text.eat("(unsigned)") && element.is_integer(), shape })
    }
}
