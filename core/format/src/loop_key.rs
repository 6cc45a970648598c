//! Identifies a loop from one run of a program to the next.

use granule_scheduler::raw::{Identity, Origin};
use granule_scheduler::{LearnedLoop, Site};

use super::body_key::BodyKey;

/// What identifies a loop in another run of the same program, also one built with a later Granule or compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the fields are a source location's")]
pub enum LoopKey<'a> {
    /// A named [`Site`].
    Name(&'a str),
    /// A place in the source, and the type name of the loop's body, of which only the [`BodyKey`] counts.
    Source { file: &'a str, line: u32, column: u32, body: &'a str },
}

impl LoopKey<'static> {
    /// The key by which a later run finds `learned`.
    #[inline]
    pub fn of(learned: &LearnedLoop) -> Self {
        Self::at(Origin::from(learned))
    }

    #[inline]
    fn at(origin: Origin) -> Self {
        let (file, line, column) = (origin.location.file(), origin.location.line(), origin.location.column());
        match origin.identity() {
            Identity::Name(name) => Self::Name(name),
            Identity::Body(type_name) => Self::Source { file, line, column, body: type_name() },
        }
    }
}

/// The digest of the key of the loops at `origin`, by which a pool finds their priors.
#[inline]
pub fn digest(origin: Origin) -> u64 {
    LoopKey::at(origin).digest()
}

impl LoopKey<'_> {
    /// The key of the loops that are given `site`.
    #[inline]
    pub fn named(site: &'static Site) -> Self {
        LoopKey::at(Origin::of::<()>(core::panic::Location::caller(), Some(site)))
    }

    /// The key's FNV-1a hash. Tables that users embed hold these, so it must never change.
    #[inline]
    pub fn digest(self) -> u64 {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        let mut mix = |bytes: &[u8]| {
            for &byte in bytes {
                hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            }
        };
        match self {
            Self::Name(name) => mix(name.as_bytes()),
            Self::Source { file, line, column, body } => {
                mix(file.as_bytes());
                mix(&(u64::from(line) << 32 | u64::from(column)).to_le_bytes());
                BodyKey::new(body).write(|part| mix(part.as_bytes()));
            }
        }
        hash
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_fnv_1a() {
        assert_eq!(LoopKey::Name("foobar").digest(), 0x8594_4171_f739_67e8);
        let source = LoopKey::Source { file: "f", line: 0x42, column: 0x41, body: "granule::A<u8, a::b>" };
        assert_eq!(source.digest(), LoopKey::Name("fA\0\0\0B\0\0\0a::b, u8").digest());
    }
}
