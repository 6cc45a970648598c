//! Which loop is which: within a run by address, and between runs by name.

#![forbid(unsafe_code)]

use core::panic::Location;
use core::{fmt, ptr};

/// A name under which loops are learned, saved and profiled, in place of their line in the source.
///
/// Give one to a loop inside a wrapper whose callers do different work, or to keep a saved cost across edits.
/// Loops that share a site share one cost. Keep it in a `static`, as its address tells it from others. The
/// iterators' `with_site` has an example.
pub struct Site(Label);

enum Label {
    Name(&'static str),
    /// The type name of a loop's body.
    Body(fn() -> &'static str),
}

impl Site {
    /// A site called `name`.
    pub const fn new(name: &'static str) -> Self {
        Self(Label::Name(name))
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.0 {
            Label::Name(name) => name,
            Label::Body(type_name) => type_name(),
        };
        f.debug_tuple("Site").field(&text).finish()
    }
}

/// One monomorphised loop in the source, or one named site.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub(super) location: &'static Location<'static>,
    pub(super) site: &'static Site,
}

impl Origin {
    #[inline]
    pub(super) fn of<Body>(location: &'static Location<'static>, named: Option<&'static Site>) -> Self {
        Self { location, site: named.unwrap_or(const { &Site(Label::Body(core::any::type_name::<Body>)) }) }
    }

    /// Tells origins apart within this process, almost always.
    #[inline]
    pub(super) fn address(self) -> usize {
        let site = ptr::from_ref(self.site).addr();
        match self.site.0 {
            Label::Name(_) => site,
            Label::Body(_) => ptr::from_ref(self.location).addr() ^ site.rotate_left(usize::BITS / 2),
        }
    }

    pub(super) fn name(self) -> Option<&'static str> {
        match self.site.0 {
            Label::Name(name) => Some(name),
            Label::Body(_) => None,
        }
    }

    pub(super) fn lasting_key(self) -> LoopKey<'static> {
        let (file, line, column) = (self.location.file(), self.location.line(), self.location.column());
        match self.site.0 {
            Label::Name(name) => LoopKey::Name(name),
            Label::Body(type_name) => LoopKey::Source { file, line, column, body: type_name() },
        }
    }
}

/// What identifies a loop in another run of the same program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the fields are a source location's")]
pub enum LoopKey<'a> {
    /// A named [`Site`].
    Name(&'a str),
    /// A place in the source, and the type name of the loop's body.
    Source { file: &'a str, line: u32, column: u32, body: &'a str },
}

impl LoopKey<'_> {
    /// The key's FNV-1a hash. Tables that users embed hold these, so it must never change.
    pub const fn digest(self) -> u64 {
        const fn mix(mut hash: u64, mut bytes: &[u8]) -> u64 {
            while let [byte, rest @ ..] = bytes {
                (hash, bytes) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), rest);
            }
            hash
        }
        const BASIS: u64 = 0xcbf2_9ce4_8422_2325;
        match self {
            Self::Name(name) => mix(BASIS, name.as_bytes()),
            Self::Source { file, line, column, body } => {
                let place = ((line as u64) << 32 | column as u64).to_le_bytes();
                mix(mix(mix(BASIS, file.as_bytes()), &place), body.as_bytes())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_fnv_1a() {
        assert_eq!(LoopKey::Name("foobar").digest(), 0x8594_4171_f739_67e8);
        let source = LoopKey::Source { file: "f", line: 0x42, column: 0x41, body: "b" };
        assert_eq!(source.digest(), LoopKey::Name("fA\0\0\0B\0\0\0b").digest());
    }
}
