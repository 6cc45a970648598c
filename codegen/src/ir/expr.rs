//! Expressions, which have no effects and cannot fail.

use super::{Kind, Literal, Op, Operator, Type, Var};
use crate::error::Position;
use crate::limits::EXPRESSION_DEPTH;

/// An expression. A [`Var`], an integer, a float, a `bool` and `()` convert into one.
///
/// ```
/// use granule_codegen::{Expr, Op, Type};
///
/// let sum = Expr::binary(Op::Add, Type::I32, 40, 2);
/// let root = Expr::unary(Op::Sqrt, Type::F64, Expr::convert(Op::SIToFP, Type::I32, Type::F64, sum));
/// ```
#[derive(Clone, Debug)]
pub struct Expr {
    pub(crate) at: Position,
    pub(crate) node: Node,
    depth: u16,
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Var(Var),
    Literal(Literal),
    Apply(Operator, Vec<Expr>),
    /// Stands for a tree too deep to walk, or even to drop. The checker refuses it.
    TooDeep,
}

impl Expr {
    /// An operator or built-in function of one operand.
    pub fn unary(op: Op, ty: Type, operand: impl Into<Self>) -> Self {
        Self::apply(Operator { op, ty, target: None }, vec![operand.into()])
    }

    /// An operator or built-in function of two operands.
    pub fn binary(op: Op, ty: Type, left: impl Into<Self>, right: impl Into<Self>) -> Self {
        Self::apply(Operator { op, ty, target: None }, vec![left.into(), right.into()])
    }

    /// A built-in function of three operands.
    pub fn ternary(op: Op, ty: Type, a: impl Into<Self>, b: impl Into<Self>, c: impl Into<Self>) -> Self {
        Self::apply(Operator { op, ty, target: None }, vec![a.into(), b.into(), c.into()])
    }

    /// A conversion, such as [`Op::SExt`].
    pub fn convert(op: Op, from: Type, to: Type, operand: impl Into<Self>) -> Self {
        Self::apply(Operator { op, ty: from, target: Some(to) }, vec![operand.into()])
    }

    /// The nearest `f16`.
    pub fn f16(number: f32) -> Self {
        Literal::float(Type::F16, number.into()).into()
    }

    pub(crate) fn apply(operator: Operator, operands: Vec<Self>) -> Self {
        let depth = operands.iter().map(|operand| operand.depth).max().unwrap_or(0).saturating_add(1);
        let too_deep = usize::from(depth) > EXPRESSION_DEPTH;
        let node = if too_deep { Node::TooDeep } else { Node::Apply(operator, operands) };
        Self { at: Position::default(), node, depth }
    }

    pub(crate) fn placed(self, at: Position) -> Self {
        Self { at, ..self }
    }

    pub(crate) fn kind(&self) -> Kind {
        match &self.node {
            Node::Var(var) => var.kind,
            Node::Literal(literal) => Kind::Scalar(literal.ty()),
            Node::Apply(operator, _) => Kind::Scalar(operator.result()),
            Node::TooDeep => Kind::Scalar(Type::Unit),
        }
    }

    pub(crate) fn as_var(&self) -> Option<Var> {
        if let Node::Var(var) = self.node { Some(var) } else { None }
    }

    pub(crate) fn as_integer(&self) -> Option<i64> {
        if let Node::Literal(Literal::Integer(_, number)) = self.node { Some(number) } else { None }
    }

    /// The operands, if this is a 64-bit product that is promised not to wrap.
    pub(crate) fn size_factors(&self) -> Option<&[Self]> {
        self.operands_of(Op::MulNoWrap).filter(|_| self.kind() == Kind::Scalar(Type::I64))
    }

    /// The operands, if this applies `op`.
    pub(crate) fn operands_of(&self, op: Op) -> Option<&[Self]> {
        match &self.node {
            Node::Apply(operator, operands) if operator.op == op => Some(operands),
            _ => None,
        }
    }

    pub(crate) fn for_each_var(&self, each: &mut impl FnMut(Var)) {
        match &self.node {
            Node::Var(var) => each(*var),
            Node::Apply(_, operands) => operands.iter().for_each(|operand| operand.for_each_var(each)),
            Node::Literal(_) | Node::TooDeep => {}
        }
    }

    pub(crate) fn any_var(&self, mut test: impl FnMut(Var) -> bool) -> bool {
        let mut found = false;
        self.for_each_var(&mut |var| found |= test(var));
        found
    }
}

macro_rules! leaves {
    ($($source:ty, $value:pat => $node:expr;)+) => {$(
        impl From<$source> for Expr {
            fn from($value: $source) -> Self {
                Self { at: Position::default(), node: $node, depth: 0 }
            }
        }
    )+};
}

leaves! {
    Var, var => Node::Var(var);
    Literal, literal => Node::Literal(literal);
    i8, number => Node::Literal(Literal::Integer(Type::I8, number.into()));
    i16, number => Node::Literal(Literal::Integer(Type::I16, number.into()));
    i32, number => Node::Literal(Literal::Integer(Type::I32, number.into()));
    i64, number => Node::Literal(Literal::Integer(Type::I64, number));
    f32, number => Node::Literal(Literal::Float(Type::F32, number.into()));
    f64, number => Node::Literal(Literal::Float(Type::F64, number));
    bool, truth => Node::Literal(Literal::Bool(truth));
    (), () => Node::Literal(Literal::Unit);
}
