//! Atomics and locks, in C.

use super::{Body, Role};
use crate::emit::expr::{decode, encode, stored_type};
use crate::ir::{AtomicOp, Cell, Expr, Kind, Var};
use crate::lines::{commas, say};

impl Body<'_> {
    pub(super) fn load(&self, cell: &Cell) -> String {
        decode_bits(cell, &self.atomic("atomic_load", cell, &[], None))
    }

    pub(super) fn store(&mut self, cell: &Cell, value: &Expr) {
        say!(self.out, "{};", self.atomic("atomic_store", cell, &[], Some(value)));
    }

    pub(super) fn update(&mut self, old: Var, op: AtomicOp, cell: &Cell, value: &Expr) {
        let update = self.atomic(op.name(), cell, &[], Some(value));
        match self.is_live(old) {
            true => self.set(old, decode_bits(cell, &update), Kind::Scalar(cell.element)),
            false => say!(self.out, "{update};"),
        }
    }

    /// A call of an atomic function on the cell's bits.
    fn atomic(&self, function: &str, cell: &Cell, between: &[&str], value: Option<&Expr>) -> String {
        let (element, bits) = (cell.element, cell.element.bits());
        let address =
            format!("(rt_cell{bits} *){}.data + {}", self.name(cell.memory), self.expr(&cell.index));
        let value = value
            .map(|value| encode(element, element.as_bits(), &self.expr_as(value, Kind::Scalar(element))));
        let arguments = commas([&*address].iter().chain(between).chain(&value.as_deref()));
        match self.role {
            Role::AtomicLoop => format!("RT_UNLESS_ALONE({function}{bits}, {arguments})"),
            _ => format!("{function}{bits}({arguments})"),
        }
    }

    pub(super) fn compare_exchange(&mut self, succeeded: Var, cell: &Cell, expected: Var, value: &Expr) {
        let (kind, bits) = (Kind::Scalar(cell.element), cell.element.as_bits());
        self.out.open("{");
        let found = encode(cell.element, bits, &self.expr_as(&expected.into(), kind));
        say!(self.out, "{} found = {found};", stored_type(bits));
        let exchange = self.atomic("atomic_compare_exchange", cell, &["&found"], Some(value));
        match self.is_live(succeeded) {
            true => self.set(succeeded, exchange, succeeded.kind),
            false => say!(self.out, "{exchange};"),
        }
        self.set(expected, decode_bits(cell, "found"), kind);
        self.out.close("}");
    }

    /// Takes a lock, and keeps its address in `held`, so that a failure can release it.
    pub(super) fn lock(&mut self, table: &str, key: &Expr) {
        let (number, key) = (self.lock_table(table), self.expr(key));
        let guard = if self.role == Role::AtomicLoop { "if (subtask != GRANULE_ALONE) " } else { "" };
        say!(self.out, "{guard}held{number} = rt_lock(locks{number}, {key});");
    }

    pub(super) fn unlock(&mut self, table: &str) {
        let number = self.lock_table(table);
        say!(self.out, "held{number} = rt_unlock(held{number});");
    }

    fn lock_table(&mut self, name: &str) -> usize {
        let number = self.env.lock_tables[name];
        self.lock_tables.insert(number);
        number
    }
}

fn decode_bits(cell: &Cell, bits: &str) -> String {
    decode(cell.element, cell.element.as_bits(), bits)
}
