//! What closure conversion finds.

use std::collections::{BTreeSet, HashSet};

use crate::ir::{Statement, Var};

/// A function's body, a version of an operation, or a loop's body; without the frames inside it.
pub(crate) struct Frame<'a> {
    pub body: &'a [Statement],
    /// The variables whose values are needed.
    pub live: HashSet<Var>,
    /// The variables that it assigns, also through an operation's results.
    pub assigned: HashSet<Var>,
    /// The variables that are factors of an allocation's size.
    pub sizes: HashSet<Var>,
    /// The live variables that it does not declare.
    pub free: BTreeSet<Var>,
    /// Its operations and its loops, each in the order of the text.
    pub operations: Vec<Closure<'a>>,
    pub loops: Vec<Frame<'a>>,
}

/// An operation with what its closure holds. A result goes both in and out.
pub(crate) struct Closure<'a> {
    pub captures: BTreeSet<Var>,
    pub results: BTreeSet<Var>,
    pub versions: Vec<Frame<'a>>,
    pub split: Split,
}

/// How finely the scheduler may split an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Split {
    /// Nothing depends on where the iterations are cut, so they may come in any chunks.
    Chunks,
    /// Each subtask needs a few scalars, so there may be many.
    Fine,
    /// Each subtask needs an array, so there should be few.
    Coarse,
    /// One subtask for each thread, and one in all in a reproducible context. With more, Futhark's histograms turn from
    /// private copies to atomics.
    PerThread,
}
