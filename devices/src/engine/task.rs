//! A task, as the engine holds it from its submission until its end.

use smallvec::SmallVec;

use super::data::Mode;
use super::ids::{DataId, HOST};
use super::variant::Site;
use crate::Error;

pub(super) type Value = SmallVec<[u8; 24]>;

pub(crate) enum Action {
    Run {
        class: usize,
        value: Value,
    },
    /// Makes the one operand valid on the task's node, and does nothing else.
    Fetch {
        is_awaited: bool,
    },
    /// Hands a parent's value to its tiles. The first operand is the parent, and the others are the tiles.
    Partition,
    /// Hands the tiles' values back to their parent. The operands are as for `Partition`.
    Join,
    Unregister,
}

pub(crate) struct Task {
    pub(super) action: Action,
    /// Data that the task writes appears only once here.
    pub(super) operands: SmallVec<[(DataId, Mode); 3]>,
    /// The node that the task must go to, if it is not free to be placed.
    pub(super) bound: Option<usize>,
    /// How many operands it has not been granted.
    pub(super) blocked: usize,
    pub(super) node: usize,
    /// Which of its class's variants it has been placed as.
    pub(super) variant: Option<usize>,
    /// Whether it was placed so in order to measure that variant.
    pub(super) is_trial: bool,
    /// The sites that have failed it.
    pub(super) failed_sites: Vec<Site>,
    /// Whether it has requested memory on its node, and whether the driver has refused that.
    pub(super) has_requested: bool,
    pub(super) was_refused: bool,
    pub(super) is_admitted: bool,
    /// The operand whose transfer it waits for. Those before it are ready, and stay so.
    pub(super) awaited_operand: Option<usize>,
    /// Its part of its node's `inbound`.
    pub(super) inbound: f64,
    /// Why one of its transfers failed.
    pub(super) error: Option<Error>,
}

impl Task {
    #[inline]
    pub(crate) fn new(
        bound: Option<usize>,
        action: Action,
        operands: impl IntoIterator<Item = (DataId, Mode)>,
    ) -> Self {
        Self {
            action,
            operands: operands.into_iter().collect(),
            bound,
            blocked: 0,
            node: bound.unwrap_or(HOST),
            variant: None,
            is_trial: false,
            failed_sites: Vec::new(),
            has_requested: false,
            was_refused: false,
            is_admitted: false,
            awaited_operand: None,
            inbound: 0.0,
            error: None,
        }
    }

    pub(crate) fn on(
        node: usize,
        action: Action,
        operands: impl IntoIterator<Item = (DataId, Mode)>,
    ) -> Self {
        Self::new(Some(node), action, operands)
    }

    pub(super) fn class(&self) -> Option<usize> {
        match self.action {
            Action::Run { class, .. } => Some(class),
            _ => None,
        }
    }
}
