//! Types, literals and expressions in C.

use super::names::string;
use crate::ir::{Expr, Kind, Literal, Node, Op, Operator, Piece, Spelling, Type, Var, f16_bits};
use crate::lines::commas;

/// The type of a variable.
pub(super) fn c_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Memory => "struct rt_mem",
        Kind::Scalar(ty) => {
            ["int8_t", "int16_t", "int32_t", "int64_t", "float", "float", "double", "bool", "bool"]
                [ty as usize]
        }
    }
}

pub(super) fn zero(kind: Kind) -> &'static str {
    if kind == Kind::Memory { "RT_NO_MEM" } else { "0" }
}

/// The type that memory holds an element as. Any byte is a valid `bool` there.
pub(super) fn stored(ty: Type) -> Type {
    if matches!(ty, Type::F32 | Type::F64) { ty } else { ty.as_bits() }
}

pub(super) fn stored_type(ty: Type) -> &'static str {
    c_type(Kind::Scalar(stored(ty)))
}

/// Converts a value of type `ty` to `held`, which is that type or its bits.
pub(super) fn encode(ty: Type, held: Type, value: &str) -> String {
    if ty.is_float() && held != ty { format!("to_bits_{ty}({value})") } else { value.into() }
}

pub(super) fn decode(ty: Type, held: Type, value: &str) -> String {
    match ty {
        _ if ty == held => value.into(),
        Type::Bool | Type::Unit => format!("({value} != 0)"),
        _ => format!("from_bits_{ty}({value})"),
    }
}

/// Spells out an implicit conversion that loses bits, which C compilers may warn of.
pub(super) fn narrowed(value: String, from: Kind, to: Kind) -> String {
    if to.is_integer() && to < from { format!("({}){value}", c_type(to)) } else { value }
}

pub(super) fn literal(literal: Literal) -> String {
    match literal {
        Literal::Integer(_, i64::MIN) => "INT64_MIN".into(),
        Literal::Integer(_, number) => number.to_string(),
        Literal::Float(ty, number) => {
            let suffix = if ty == Type::F64 { "" } else { "f" };
            match number {
                _ if number.is_nan() => format!("__builtin_nan{suffix}(\"\")"),
                f64::INFINITY => format!("__builtin_inf{suffix}()"),
                f64::NEG_INFINITY => format!("-__builtin_inf{suffix}()"),
                _ if ty == Type::F64 => format!("{number:?}"),
                _ => format!("{:?}f", number as f32),
            }
        }
        Literal::Bool(truth) => truth.to_string(),
        Literal::Unit => "false".into(),
    }
}

/// A literal as memory holds it.
pub(super) fn stored_literal(value: &Expr) -> String {
    match value.node {
        Node::Literal(Literal::Float(Type::F16, number)) => (f16_bits(number) as i16).to_string(),
        Node::Literal(other) => literal(other),
        _ => unreachable!("the checker allows only literals"),
    }
}

/// The support function for an operator that is no conversion.
fn function(operator: Operator) -> String {
    let (stem, ty) = (operator.stem(), operator.ty);
    match operator.spelling() {
        Spelling::Function if ty.is_float() => format!("{}_{ty}", stem.trim_end_matches('_')),
        // The plain forms wrap, and give 0 for a divisor of 0, so they serve for the others too.
        Spelling::Width => format!("{}{}", stem.trim_end_matches("_nw").trim_end_matches("_safe"), ty.bits()),
        Spelling::Typed if ty == Type::Unit => format!("{stem}_bool"),
        _ => operator.to_string(),
    }
}

fn conversion(operator: Operator, operand: &str) -> String {
    let (from, to) = (operator.ty, operator.result());
    let cast = c_type(Kind::Scalar(to));
    match operator.op {
        Op::ZExt | Op::UIToFP => format!("({cast})(uint{}_t){operand}", from.bits()),
        Op::FPToUI | Op::FPToSI if to >= Type::I32 => format!("{operator}({operand})"),
        Op::FPToUI | Op::FPToSI => format!("({cast})fptosi_{from}_i32({operand})"),
        _ => format!("({cast}){operand}"),
    }
}

/// Writes expressions, given each variable's name.
#[derive(Clone, Copy)]
pub(super) struct Expressions<'a>(pub &'a dyn Fn(Var) -> String);

impl Expressions<'_> {
    /// Any expression. The text binds as tightly as a cast, so it needs no parentheses.
    pub fn any(self, expr: &Expr) -> String {
        match &expr.node {
            Node::Var(var) => self.0(*var),
            Node::Literal(value) => literal(*value),
            Node::Apply(operator, operands) => {
                let operand = |(index, operand)| self.of_kind(operand, Kind::Scalar(operator.operand(index)));
                let operands = commas(operands.iter().enumerate().map(operand));
                match operator.spelling() {
                    Spelling::FromTo => conversion(*operator, &operands),
                    _ => format!("{}({operands})", function(*operator)),
                }
            }
            Node::TooDeep => unreachable!("the checker refuses it"),
        }
    }

    pub fn of_kind(self, expr: &Expr, kind: Kind) -> String {
        narrowed(self.any(expr), expr.kind(), kind)
    }

    /// An expression that is a factor of an allocation's size. Its products saturate where they would wrap.
    pub fn size(self, expr: &Expr) -> String {
        match expr.size_factors() {
            Some(factors) => {
                format!("rt_size_product({})", commas(factors.iter().map(|factor| self.size(factor))))
            }
            None => self.any(expr),
        }
    }

    /// The format and the values for `rt_format`.
    pub fn message<'p>(self, pieces: impl IntoIterator<Item = &'p Piece>) -> String {
        let (mut format, mut values) = (String::new(), String::new());
        for piece in pieces {
            match piece {
                Piece::Text(text) => format += &text.replace('%', "%%"),
                Piece::Value(value) => {
                    let text = self.any(value);
                    let (code, argument) = match value.kind() {
                        Kind::Scalar(Type::Unit) => ("%s", format!(", ((void){text}, \"()\")")),
                        Kind::Scalar(Type::Bool) => ("%b", format!(", (int){text}")),
                        kind if kind.is_integer() => ("%d", format!(", (int64_t){text}")),
                        _ => ("%f", format!(", (double){text}")),
                    };
                    format += code;
                    values += &argument;
                }
            }
        }
        string(&format) + &values
    }
}
