//! Reads an atomic in Futhark's C. It has one of three forms, where CELL is `&((int32_t *) mem_1.mem)[INDEX]`:
//!
//! ```text
//! old_2 = __atomic_fetch_add(CELL, (int32_t) value_3, …);
//! run_loop_4 = __atomic_compare_exchange_n(CELL, &old_bits_5, …);    ends a retry loop
//! continue_6 = __atomic_compare_exchange_n(CELL, &old_7, 1, …);      takes a lock, or with 0 releases it
//! ```

use crate::error::Position;
use crate::ir::{Action, AtomicOp, Cell, Expr, Op, Operator, Statement, Type, Var, Variable};
use crate::limits::EXPRESSION_DEPTH;

/// The number that ends a name. C spells the rest otherwise, but within a function the number alone tells names apart.
pub(super) fn number(name: &str) -> &str {
    name.rsplit('_').next().unwrap_or(name)
}

/// Whether this is one of the program's atomics. Those of Futhark's scheduler have no numbered result.
pub(super) fn is_atomic(line: &str) -> bool {
    line.split_once(" = __atomic_")
        .is_some_and(|(result, _)| result.chars().all(is_in_word) && number(result).parse::<u64>().is_ok())
}

/// The statement that `line` stands for. The end of a retry loop stays unknown, as the loop itself says more of it.
pub(super) fn parse(line: &str, scope: &[Var], variables: &[Variable]) -> Option<Action> {
    let mut c = Reader { rest: line, scope, variables };
    let result = c.var()?;
    c.eat("= __atomic_")?;
    let function = c.word();
    c.eat("(&((")?;
    let element = c.integer_type()?;
    c.eat("*)")?;
    let memory = c.var()?;
    c.eat(".mem");
    c.eat(")[")?;
    // Futhark cuts the index to 32 bits, which is wrong for large arrays.
    c.eat("sext_i64_i32");
    let index = c.sum(0)?;
    c.eat("],")?;

    if let Some(operator) = function.strip_prefix("fetch_") {
        let op = AtomicOp::named(&format!("atomic_{operator}"))?;
        return Some(Action::Atomic {
            old: result,
            op,
            cell: Cell::new(memory, element, index),
            value: c.sum(0)?,
        });
    }
    c.eat("&").filter(|()| function == "compare_exchange_n")?;
    c.var()?;
    if !line.starts_with("continue_") {
        return Some(Action::UnknownAtomic);
    }
    let table = variables[memory.index()].name.clone();
    let swap = match c.eat(", 1,") {
        Some(()) => Action::Lock(table, index),
        None => c.eat(", 0,").map(|()| Action::Unlock(table))?,
    };
    let steps = [swap, Action::Assign(result, 1_i32.into())];
    Some(Action::Block(steps.map(|action| Statement { at: Position::default(), action }).into()))
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    rest: &'a str,
    scope: &'a [Var],
    variables: &'a [Variable],
}

impl<'a> Reader<'a> {
    fn eat(&mut self, text: &str) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(text)?;
        Some(())
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let word;
        (word, self.rest) = text.split_at(text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()));
        word
    }

    fn integer_type(&mut self) -> Option<Type> {
        Type::named(&format!("i{}", self.word().strip_prefix("int")?.strip_suffix("_t")?))
    }

    fn var(&mut self) -> Option<Var> {
        let wanted = number(self.word());
        self.scope.iter().rev().copied().find(|var| number(&self.variables[var.index()].name) == wanted)
    }

    fn sum(&mut self, depth: usize) -> Option<Expr> {
        let mut sum = self.product(depth)?;
        while let Some(op) =
            self.eat("+").map(|()| Op::AddNoWrap).or_else(|| self.eat("-").map(|()| Op::SubNoWrap))
        {
            sum = Expr::binary(op, Type::I64, sum, self.product(depth)?);
        }
        Some(sum)
    }

    fn product(&mut self, depth: usize) -> Option<Expr> {
        let mut product = self.factor(depth)?;
        while self.eat("*").is_some() {
            product = Expr::binary(Op::MulNoWrap, Type::I64, product, self.factor(depth)?);
        }
        Some(product)
    }

    fn factor(&mut self, depth: usize) -> Option<Expr> {
        let depth = Some(depth + 1).filter(|&depth| depth < EXPRESSION_DEPTH)?;
        if self.eat("(").is_some() {
            // A cast only gives a literal or an operand the type that it has in the text.
            if { *self }.integer_type().is_some() {
                self.word();
                return self.eat(")").and_then(|()| self.factor(depth));
            }
            let inner = self.sum(depth)?;
            return self.eat(")").map(|()| inner);
        }
        let mut after = *self;
        let (sign, word) = (after.eat("-").map_or("", |()| "-"), after.word());
        if let Ok(literal) = format!("{sign}{word}").parse::<i64>() {
            *self = after;
            return Some(literal.into());
        } else if after.eat("(").is_none() {
            return self.var().map(Expr::from);
        }
        *self = after;
        let mut operands = vec![self.sum(depth)?];
        while self.eat(",").is_some() {
            operands.push(self.sum(depth)?);
        }
        self.eat(")")?;
        Some(Expr::apply(Operator::named(word).filter(|_| sign.is_empty())?, operands))
    }
}
