//! Parses expressions, and the cells, views and messages made of them.

use super::Parser;
use crate::error::{Result, ensure};
use crate::ir::{Cell, Expr, Kind, Message, Operator, Piece, Var, View};
use crate::limits::EXPRESSION_DEPTH;

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.expr_within(0)
    }

    fn expr_within(&mut self, depth: usize) -> Result<Expr> {
        let at = self.text.position();
        ensure!(depth <= EXPRESSION_DEPTH, at, "operators are nested over the limit of {EXPRESSION_DEPTH}");
        let expr = if let Some(literal) = self.text.literal()? {
            literal.into()
        } else if let Some(operator) = self.text.eat_callee(Operator::named) {
            Expr::apply(operator, self.operands(operator, depth + 1)?)
        } else {
            let name = self.text.name().map_err(|_| self.text.expected("an expression"))?;
            ensure!(
                !self.text.line_goes_on_with("("),
                at,
                "`{name}` is no operator or built-in function; an operator's name ends in its width, and your own function needs `call`"
            );
            self.resolve(&name, at)?.into()
        };
        Ok(expr.placed(at))
    }

    /// Takes both `(a) (b)` and `(a, b)`.
    fn operands(&mut self, operator: Operator, depth: usize) -> Result<Vec<Expr>> {
        let mut operands = vec![];
        while self.text.line_goes_on_with("(")
            || (operands.len() < operator.arity() && self.text.starts_with("("))
        {
            operands.append(&mut self.list("(", ")", |parser| parser.expr_within(depth))?);
        }
        Ok(operands)
    }

    /// What follows the memory's name in `m<T>[E]`.
    pub(super) fn cell_of(&mut self, memory: Var) -> Result<Cell> {
        self.text.expect("<")?;
        let volatile = self.text.eat_word("volatile");
        let element = self.ty()?;
        self.space()?;
        self.text.expect(">")?;
        Ok(Cell { memory, element, index: self.between("[", "]", Self::expr)?, volatile })
    }

    pub(super) fn cell(&mut self) -> Result<Cell> {
        let memory = self.var()?;
        self.cell_of(memory)
    }

    pub(super) fn view(&mut self) -> Result<View> {
        let memory = self.var()?;
        self.space()?;
        self.text.expect("+")?;
        Ok(View { memory, offset: self.expr()?, strides: self.bracketed(Self::expr)? })
    }

    pub(super) fn message(&mut self) -> Result<Message> {
        let pieces = self.list("{", "}", |parser| {
            if parser.text.starts_with("\"") {
                return parser.text.string().map(Piece::Text);
            }
            let value = parser.expr()?;
            parser.text.expect(":")?;
            let (said, is) = (Kind::Scalar(parser.ty()?), value.kind());
            ensure!(said.accepts(is), value.at, "this value has type {is}, not {said}");
            Ok(Piece::Value(value))
        })?;
        Ok(Message { pieces })
    }
}
