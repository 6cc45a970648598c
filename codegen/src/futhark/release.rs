//! The releases of Futhark whose text is understood, and all that differs between them.
//!
//! The text is a debugging aid with no promise of stability, so a release is listed only when it has been run.

use std::fmt;

use crate::ir::{Op, Operator, Program, Type};

/// A release of Futhark whose text is understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    name: &'static str,
    /// Whether the type `module.name` is `module_name` in C. It is otherwise a hash.
    spells_modules: bool,
}

/// Since 0.25.32, a line that starts so gives the next statement's place in the source.
pub(crate) const PLACE_MARK: &str = "@ ";

/// The names that 0.25.32 has for operators that 0.25.27 calls otherwise.
pub(crate) fn operator_aliases() -> impl Iterator<Item = (String, Operator)> {
    [Type::F16, Type::F32, Type::F64].into_iter().flat_map(|ty| {
        let (bits, operator) = (ty.as_bits(), |op| Operator { op, ty, target: None });
        [
            (format!("fptobits_{ty}_{bits}"), operator(Op::ToBits)),
            (format!("bitstofp_{bits}_{ty}"), operator(Op::FromBits)),
        ]
    })
}

impl Release {
    /// Each release, the oldest first.
    pub const ALL: [Self; 2] =
        [Self { name: "0.25.27", spells_modules: false }, Self { name: "0.25.32", spells_modules: true }];

    /// The release with this number, such as `0.25.27`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|release| release.name == name)
    }

    /// Gives the program's types the names that this release's C API has for them.
    pub(super) fn name_types(self, program: &mut Program) {
        let spell = |word: &str| word.replacen('.', "_", 1);
        for definition in program.types.iter_mut().filter(|_| self.spells_modules) {
            let spelling: String = definition.name.split_inclusive(',').map(spell).collect();
            definition.spelling = Some(spelling).filter(|spelling| *spelling != definition.name);
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}
