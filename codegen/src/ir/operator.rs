//! Every operator, conversion and built-in function: its name, and the types it takes.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use super::Type;
use crate::futhark::release::operator_aliases;

#[derive(Clone, Copy)]
enum Domain {
    Int,
    Float,
    Bool,
    Any,
}

impl Domain {
    fn contains(self, ty: Type) -> bool {
        match self {
            Self::Int => ty.is_integer(),
            Self::Float => ty.is_float(),
            Self::Bool => ty == Type::Bool,
            Self::Any => true,
        }
    }
}

#[derive(Clone, Copy)]
enum Signature {
    /// This many operands and the result, all of the operator's type.
    Closed(usize),
    /// This many operands, giving `bool`.
    Test(usize),
    /// One operand, giving `i32`.
    Count,
    /// An operand and an `i32`.
    Scale,
    /// A `bool` and two operands.
    Choice,
    Encode,
    Decode,
    Convert(Domain),
}

/// How an operator's name shows its types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// `add32 (a) (b)`
    Width,
    /// `hypot32 (a, b)`
    Function,
    /// `eq_i32 (a) (b)`
    Typed,
    /// `logand (a) (b)`
    Bare,
    /// `sext_i8_i32 (a)`
    FromTo,
}

macro_rules! operators {
    ($($domain:ident $signature:expr, $spelling:ident: $($op:ident $name:literal),+;)+) => {
        /// An operator, conversion or built-in function, apart from its type. `docs/ir.md` says what each does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[doc = concat!("`", $name, "`, on ", stringify!($domain), ".")] $op,)+)+
        }

        impl Op {
            const ALL: &[Self] = &[$($(Self::$op,)+)+];

            fn describe(self) -> (&'static str, Domain, Signature, Spelling) {
                use Signature::*;
                match self {
                    $($(Self::$op => ($name, Domain::$domain, $signature, Spelling::$spelling),)+)+
                }
            }
        }
    };
}

operators! {
    Int Closed(2), Width:
        Add "add", Sub "sub", Mul "mul", AddNoWrap "add_nw", SubNoWrap "sub_nw", MulNoWrap "mul_nw",
        SDiv "sdiv", SMod "smod", SQuot "squot", SRem "srem", UDiv "udiv", UMod "umod",
        SDivUp "sdiv_up", UDivUp "udiv_up",
        SDivSafe "sdiv_safe", SModSafe "smod_safe", SQuotSafe "squot_safe", SRemSafe "srem_safe",
        UDivSafe "udiv_safe", UModSafe "umod_safe", SDivUpSafe "sdiv_up_safe", UDivUpSafe "udiv_up_safe",
        SMin "smin", SMax "smax", UMin "umin", UMax "umax", Pow "pow",
        Shl "shl", LShr "lshr", AShr "ashr", And "and", Or "or", Xor "xor";
    Int Closed(1), Width: Abs "abs", Complement "complement", SSignum "ssignum", USignum "usignum";
    Int Test(2), Width: SLt "slt", SLe "sle", ULt "ult", ULe "ule";
    Int Count, Function: Clz "clz", Ctz "ctz", Popc "popc";
    Int Closed(2), Function: SMulHi "smul_hi", UMulHi "umul_hi";
    Int Closed(3), Function: SMadHi "smad_hi", UMadHi "umad_hi";

    Float Closed(2), Width:
        FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FMod "fmod", FMin "fmin", FMax "fmax", FPow "fpow";
    Float Closed(1), Width: FAbs "fabs", FSignum "fsignum";
    Float Test(2), Width: FLt "lt", FLe "le";
    Float Closed(1), Function:
        Sqrt "sqrt", RSqrt "rsqrt", Cbrt "cbrt", Exp "exp", Log "log", Log2 "log2_", Log10 "log10_", Log1p "log1p_",
        Sin "sin", Cos "cos", Tan "tan", Asin "asin", Acos "acos", Atan "atan",
        SinPi "sinpi", CosPi "cospi", TanPi "tanpi", AsinPi "asinpi", AcosPi "acospi", AtanPi "atanpi",
        Sinh "sinh", Cosh "cosh", Tanh "tanh", Asinh "asinh", Acosh "acosh", Atanh "atanh",
        Gamma "gamma", LGamma "lgamma", Erf "erf", Erfc "erfc", Ceil "ceil", Floor "floor", Round "round";
    Float Closed(2), Function:
        Atan2 "atan2_", Atan2Pi "atan2pi_", Hypot "hypot", CopySign "copysign", NextAfter "nextafter";
    Float Closed(3), Function: Lerp "lerp", Mad "mad", Fma "fma";
    Float Test(1), Function: IsNan "isnan", IsInf "isinf";
    Float Scale, Function: Ldexp "ldexp";
    Float Encode, Function: ToBits "to_bits";
    Float Decode, Function: FromBits "from_bits";

    Any Test(2), Typed: Eq "eq";
    Any Closed(1), Typed: Neg "neg";
    Any Choice, Typed: Cond "cond";
    Bool Closed(2), Bare: LogAnd "logand", LogOr "logor", LLt "llt", LLe "lle";

    Int Convert(Domain::Int), FromTo: ZExt "zext", SExt "sext";
    Int Convert(Domain::Float), FromTo: UIToFP "uitofp", SIToFP "sitofp";
    Int Convert(Domain::Bool), FromTo: IToB "itob";
    Float Convert(Domain::Int), FromTo: FPToUI "fptoui", FPToSI "fptosi";
    Float Convert(Domain::Float), FromTo: FPConv "fpconv";
    Float Convert(Domain::Bool), FromTo: FToB "ftob";
    Bool Convert(Domain::Int), FromTo: BToI "btoi";
    Bool Convert(Domain::Float), FromTo: BToF "btof";
}

/// An operator at a type. Only a conversion has a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operator {
    pub op: Op,
    pub ty: Type,
    pub target: Option<Type>,
}

static BY_NAME: LazyLock<HashMap<String, Operator>> = LazyLock::new(|| {
    let targets = || Type::ALL.into_iter().map(Some).chain([None]);
    let at_type = |op, ty| targets().map(move |target| Operator { op, ty, target });
    let all = Op::ALL.iter().flat_map(|&op| Type::ALL.into_iter().flat_map(move |ty| at_type(op, ty)));
    let named = all.filter(|operator| operator.exists()).map(|operator| (operator.to_string(), operator));
    named.chain(operator_aliases()).collect()
});

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        BY_NAME.get(name).copied()
    }

    pub fn exists(self) -> bool {
        let (_, domain, signature, _) = self.op.describe();
        let target_fits = match (signature, self.target) {
            (Signature::Convert(targets), Some(target)) => targets.contains(target),
            (Signature::Convert(_), None) => false,
            (_, target) => target.is_none(),
        };
        domain.contains(self.ty) && target_fits
    }

    /// The name without types.
    pub fn stem(self) -> &'static str {
        self.op.describe().0
    }

    pub fn spelling(self) -> Spelling {
        self.op.describe().3
    }

    pub fn arity(self) -> usize {
        match self.op.describe().2 {
            Signature::Closed(count) | Signature::Test(count) => count,
            Signature::Scale => 2,
            Signature::Choice => 3,
            _ => 1,
        }
    }

    pub fn operand(self, index: usize) -> Type {
        match self.op.describe().2 {
            Signature::Scale if index == 1 => Type::I32,
            Signature::Choice if index == 0 => Type::Bool,
            Signature::Decode => self.ty.as_bits(),
            _ => self.ty,
        }
    }

    pub fn result(self) -> Type {
        match self.op.describe().2 {
            Signature::Test(_) => Type::Bool,
            Signature::Count => Type::I32,
            Signature::Encode => self.ty.as_bits(),
            _ => self.target.unwrap_or(self.ty),
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (stem, ty) = (self.stem(), self.ty);
        match self.spelling() {
            Spelling::Width | Spelling::Function => write!(out, "{stem}{}", ty.bits()),
            Spelling::Typed => write!(out, "{stem}_{ty}"),
            Spelling::Bare => out.write_str(stem),
            Spelling::FromTo => write!(out, "{stem}_{ty}_{}", self.result()),
        }
    }
}
