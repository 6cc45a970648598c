//! Identifies loops: by an address within one run of a program, and by a [`LoopKey`] between runs.

use core::panic::Location;
use core::{fmt, ptr};

use super::body_key::BodyKey;

/// A name under which loops are learned, saved and profiled, in place of their line in the source.
///
/// Give one to a loop inside a wrapper whose callers do different work, or to keep a saved cost across edits.
/// Loops that share a site share one cost. Keep it in a `static`, as its address tells it from others. The
/// iterators' `with_site` has an example.
pub struct Site(Identity);

enum Identity {
    Name(&'static str),
    /// Gives the type name of an unnamed loop's body.
    Body(fn() -> &'static str),
}

impl Site {
    /// A site called `name`.
    pub const fn new(name: &'static str) -> Self {
        Self(Identity::Name(name))
    }

    fn text(&self) -> &'static str {
        match self.0 {
            Identity::Name(name) => name,
            Identity::Body(type_name) => type_name(),
        }
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Site").field(&self.text()).finish()
    }
}

/// One monomorphised loop in the source, or one named site.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub(crate) location: &'static Location<'static>,
    pub(crate) site: &'static Site,
}

impl Origin {
    #[inline]
    pub(crate) fn of<Body>(location: &'static Location<'static>, named: Option<&'static Site>) -> Self {
        Self {
            location,
            site: named.unwrap_or(const { &Site(Identity::Body(core::any::type_name::<Body>)) }),
        }
    }

    /// A number that tells origins apart within this process. In a rare collision, two loops share a cost.
    #[inline]
    pub(crate) fn address(self) -> usize {
        let site = ptr::from_ref(self.site).addr();
        match self.site.0 {
            Identity::Name(_) => site,
            Identity::Body(_) => ptr::from_ref(self.location).addr() ^ site.rotate_left(usize::BITS / 2),
        }
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        match self.site.0 {
            Identity::Name(name) => Some(name),
            Identity::Body(_) => None,
        }
    }

    pub(crate) fn lasting_key(self) -> LoopKey<'static> {
        let (file, line, column) = (self.location.file(), self.location.line(), self.location.column());
        match self.site.0 {
            Identity::Name(name) => LoopKey::Name(name),
            Identity::Body(type_name) => LoopKey::Source { file, line, column, body: type_name() },
        }
    }
}

/// What identifies a loop in another run of the same program, also one built with a later Granule or compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the fields are a source location's")]
pub enum LoopKey<'a> {
    /// A named [`Site`].
    Name(&'a str),
    /// A place in the source, and the type name of the loop's body, of which only the [`BodyKey`] counts.
    Source { file: &'a str, line: u32, column: u32, body: &'a str },
}

impl LoopKey<'_> {
    /// The key of the loops that are given `site`.
    pub fn named(site: &Site) -> Self {
        Self::Name(site.text())
    }

    /// The key's FNV-1a hash. Tables that users embed hold these, so it must never change.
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
