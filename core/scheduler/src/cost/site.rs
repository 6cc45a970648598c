//! Identifies loops: by their place in the source and the type of their body, or by a name.

use core::panic::Location;
use core::{fmt, ptr};

/// A name under which loops are learned, saved and profiled, in place of their line in the source.
///
/// Give one to a loop inside a wrapper whose callers do different work, or to keep a saved cost across edits.
/// Loops that share a site share one cost. Keep it in a `static`, as its address tells it from others. The
/// iterators' `with_site` has an example.
pub struct Site(Identity);

/// What a [`Site`] stands for.
#[derive(Clone, Copy)]
pub enum Identity {
    /// The name that the user gave it.
    Name(&'static str),
    /// Gives the type name of an unnamed loop's body.
    Body(fn() -> &'static str),
}

impl Site {
    /// A site called `name`.
    pub const fn new(name: &'static str) -> Self {
        Self(Identity::Name(name))
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Identity::Name(name) = self.0 else { return f.write_str("Site") };
        f.debug_tuple("Site").field(&name).finish()
    }
}

/// One monomorphised loop in the source, or one named site.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The call that runs the loop.
    pub location: &'static Location<'static>,
    pub(crate) site: &'static Site,
}

impl Origin {
    /// The loop at `location` that runs a `Body`, unless it is `named`.
    #[inline]
    pub fn of<Body>(location: &'static Location<'static>, named: Option<&'static Site>) -> Self {
        let site = named.unwrap_or(const { &Site(Identity::Body(core::any::type_name::<Body>)) });
        Self { location, site }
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
        if let Identity::Name(name) = self.site.0 { Some(name) } else { None }
    }

    /// What tells it from other loops at its location.
    pub fn identity(self) -> Identity {
        self.site.0
    }
}
