//! A kernel without the types of its operands, as the engine holds it.

use std::sync::Arc;

use granule_core::model::Kind;

use crate::node::{Code, Grid, Region};
use crate::{Backend, Error};

/// A function of a task's operands, the bytes of its value, and its number of cores.
type Function<R> = Arc<dyn Fn(&[Arc<Region>], &[u8], usize) -> Result<R, Error> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct ErasedKernel {
    pub(crate) name: Arc<str>,
    pub(crate) kind: Kind,
    pub(crate) implementations: Vec<Implementation>,
}

#[derive(Clone)]
pub(crate) struct Implementation {
    pub(crate) backend: Backend,
    pub(crate) name: Option<Arc<str>>,
    /// Whether it says that it can use several cores. Others may still be seen to.
    pub(crate) is_parallel: bool,
    pub(crate) body: Body,
}

#[derive(Clone)]
pub(crate) enum Body {
    /// Only a task that holds the operands in the kernel's modes may call it.
    Cpu(Function<()>),
    Device(Code, Function<Grid>),
}
