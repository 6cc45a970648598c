//! *Direct* tasks: tiny ones that the submitter runs as it submits them, and that never enter the queues.
//!
//! Queueing a task costs more than a tiny one takes. A task may be direct if it has only one way to run, and nothing else
//! uses its operands in a mode that conflicts. It needs no grant, because only the submitter could add such a use.

use std::sync::Arc;

use smallvec::SmallVec;

use super::lifecycle::TINY;
use super::{DataId, Engine, HOST, Mode, NodeSet, Sample};
use crate::Error;
use crate::node::Region;

impl Engine {
    /// If a task may be direct, this adds its operands' regions to `regions`, and gives the implementation to run. The
    /// submitter must then run that and call `end_direct`.
    #[inline]
    pub(crate) fn start_direct(
        &self,
        class: usize,
        operands: &[(DataId, Mode)],
        regions: &mut SmallVec<[Arc<Region>; 4]>,
    ) -> Option<usize> {
        let ([variant], host) = (&self.classes[class].variants[..], &self.nodes[HOST]) else { return None };
        let is_at_hand = |&(id, mode): &(DataId, Mode)| {
            let data = &self.data[id];
            let is_valid =
                if mode.writes() { data.valid == NodeSet::only(HOST) } else { data.valid.has(HOST) };
            is_valid && data.arriving == NodeSet::EMPTY && data.poison.is_none() && data.would_grant(mode)
        };
        let may_start = variant.site.node == HOST
            && variant.estimate.is_some_and(|micros| micros < TINY)
            && host.reserved < host.width
            && self.calibration.is_none()
            && operands.iter().all(is_at_hand);
        may_start.then(|| {
            operands.iter().for_each(|&(id, _)| regions.push(self.data[id].region(HOST)));
            variant.site.implementation
        })
    }

    #[inline]
    pub(crate) fn end_direct(
        &mut self,
        class: usize,
        operands: &[(DataId, Mode)],
        outcome: Result<Sample, Error>,
    ) {
        self.stats.nodes[HOST].tasks += 1;
        match outcome {
            Ok(sample) => {
                let others = self.nodes[HOST].running.len();
                self.nodes[HOST].backlog += self.classes[class].learn(0, sample, false, others);
            }
            Err(error) => {
                let error = self.failure_on(HOST, class, &error);
                for &(id, _) in operands.iter().filter(|(_, mode)| mode.writes()) {
                    self.data[id].poison = Some(error.clone());
                }
                self.failure.get_or_insert(error);
            }
        }
    }
}
