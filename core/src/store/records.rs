//! The contents of the records of loops and kappas. `docs/model-format.md` describes the fields.

use super::bytes::{Sink, Source};
use crate::raw::{BodyKey, KappaPrior, LoopKey, LoopPrior};

#[inline]
pub(super) fn encode_kappa(sink: &mut dyn Sink, kappa: KappaPrior) {
    sink.u64s(&[kappa.awake, kappa.wake_latency, kappa.wake_cost]);
}

#[inline]
pub(super) fn decode_kappa(source: &mut dyn Source) -> Option<KappaPrior> {
    Some(KappaPrior { awake: source.u64()?, wake_latency: source.u64()?, wake_cost: source.u64()? })
}

/// The key follows the cost. A chip finds a loop by its digest, and only the reader of dumps needs the key.
#[inline]
pub(super) fn encode_loop(sink: &mut dyn Sink, prior: &LoopPrior, key: LoopKey<'_>) {
    sink.u64s(&[prior.digest, prior.work, prior.wide]);
    sink.put(&[prior.log2_len, prior.halvings]);
    sink.u32(prior.threads);
    match key {
        LoopKey::Name(name) => sink.text(name),
        LoopKey::Source { file, line, column, body } => {
            sink.text(file);
            sink.u32(line);
            sink.u32(column);
            BodyKey::new(body).write(|part| sink.put(part.as_bytes()));
        }
    }
}

/// Reads a loop's record up to its key.
#[inline]
pub(super) fn decode_cost(source: &mut dyn Source) -> Option<LoopPrior> {
    let (digest, work, wide) = (source.u64()?, source.u64()?, source.u64()?);
    let ([log2_len, halvings], threads) = (source.array()?, source.u32()?);
    (log2_len < 64).then_some(LoopPrior { digest, log2_len, work, wide, halvings, threads })
}
