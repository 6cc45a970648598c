//! Runs consecutive chunks of a loop on its caller, outside the fast path.

use super::body::{Flow, LoopCursor};
use super::rest::{Rest, RestGuard, Runner};
use crate::chunk::{Limits, take_front};
use crate::cost::Origin;
use crate::platform::Nanos;
use crate::policy::{self, Credit, IfWatches};
use crate::queue::Popped;
use crate::state::QueueGuard;

/// How a caller offers the rest of its loop during each chunk.
#[derive(Clone, Copy)]
pub(super) struct OfferOptions<'a> {
    pub(super) owner: &'a QueueGuard<'a>,
    pub(super) origin: Origin,
    /// The site's, which says how long a chunk may be.
    pub(super) credit: Credit,
    /// Whether the offers are public, and the loop's first wakes a thread.
    pub(super) is_eager: bool,
}

pub(super) type Offers<'a> = IfWatches<OfferOptions<'a>>;

impl<'a> OfferOptions<'a> {
    pub(super) fn private(owner: &'a QueueGuard<'a>, origin: Origin) -> Self {
        Self { owner, origin, credit: Credit::NONE, is_eager: false }
    }
}

/// What came of `run_chunks`.
#[derive(Default)]
pub(super) struct Ran {
    pub(super) is_stopped: bool,
    /// The index from which a thief has finished the loop, if one has, and its work.
    pub(super) stolen: Option<(usize, Nanos)>,
}

/// Is told how many items ran and how many are still to run, and gives about the length of another chunk.
type AfterChunk<'a> = &'a mut dyn FnMut(usize, usize) -> Option<usize>;

/// Runs about `wanted` items on the caller, and goes on for as long as `after_chunk` says.
#[inline(always)]
pub(super) fn run_chunks(
    offers: Offers<'_>,
    cursor: &mut LoopCursor<'_>,
    wanted: usize,
    after_chunk: AfterChunk<'_>,
) -> Ran {
    match (offers.get(), cursor.runner.get()) {
        (Some(&offering), Some(&runner))
            if cursor.stolen().is_none()
                || cursor.remaining.len() <= offering.owner.context.pool.threads() =>
        {
            with_offers(offering, runner, cursor, wanted, after_chunk)
        }
        _ => Ran {
            is_stopped: without_offers(cursor, wanted, after_chunk) != Flow::Continue,
            ..Ran::default()
        },
    }
}

/// The length of a further chunk in the same partial result, if a loop of `len` has any items `left` for one.
#[inline(always)]
fn next_len(limits: Limits, len: usize, wanted: usize, left: usize) -> Option<usize> {
    (left > 0 && !limits.folds_chunks_apart(len)).then(|| limits.chunk_len(wanted, left))
}

fn without_offers(cursor: &mut LoopCursor<'_>, wanted: usize, after_chunk: AfterChunk<'_>) -> Flow {
    let stolen = IfWatches::new(|| cursor.stolen());
    let (limits, remaining) = (cursor.limits, &mut *cursor.remaining);
    let first = take_front(remaining, limits.chunk_len(wanted, remaining.len()));
    let (mut items, mut last_flow) = (first.len(), Flow::Continue);
    let mut next = |flow| {
        last_flow = if stolen.get().is_some_and(|rest| rest.is_stopped()) { Flow::Stop } else { flow };
        let left = if last_flow == Flow::Continue { remaining.len() } else { 0 };
        items = next_len(limits, remaining.end, after_chunk(items, left)?, left)?;
        Some(take_front(remaining, items))
    };
    // SAFETY: the chunks come from the front of `remaining`, which is unused and follows what the folder has run.
    unsafe { cursor.folder.run(first, &mut next) };
    last_flow
}

fn with_offers(
    OfferOptions { owner, origin, credit, is_eager }: OfferOptions<'_>,
    runner: Runner<'_>,
    cursor: &mut LoopCursor<'_>,
    wanted: usize,
    after_chunk: AfterChunk<'_>,
) -> Ran {
    let (limits, len, stolen) = (cursor.limits, cursor.remaining.end, cursor.stolen());
    let longest = policy::longest_part(len, owner.context.pool.threads(), credit);
    // SAFETY: the runner is the cursor's.
    let rest = unsafe { Rest::new(owner, cursor.body, (origin, limits, len), runner) };
    // SAFETY: the offer is finished or dropped below.
    let offer = unsafe { RestGuard::new(&rest) };
    let first = take_front(cursor.remaining, limits.chunk_len(wanted.min(longest), cursor.remaining.len()));
    cursor.remaining.start = len;
    // SAFETY: the cursor has just given these indices up.
    unsafe { offer.push(first.end) };
    if is_eager {
        rest.job.publish(first.start == 0);
    }
    let (mut chunk, mut last_flow) = (first.clone(), Flow::Continue);
    let mut next = |flow| {
        last_flow = if stolen.is_some_and(Rest::is_stopped) { Flow::Stop } else { flow };
        let goes_on = offer.pop() != Some(Popped::Stolen) && last_flow == Flow::Continue;
        let left = if goes_on { len - chunk.end } else { 0 };
        let items = next_len(limits, len, after_chunk(chunk.len(), left)?.min(longest), left)?;
        chunk = chunk.end..chunk.end + items;
        // SAFETY: some items are left, so the job has been popped, and these are the last of its indices.
        unsafe { offer.push(chunk.end) };
        if is_eager {
            rest.job.publish(false);
        }
        Some(chunk.clone())
    };
    // SAFETY: the chunks come from the front of the unused indices, which follow what the folder has run.
    let finished = unsafe {
        cursor.folder.run(first, &mut next);
        offer.finish(cursor.folder, last_flow)
    };
    *cursor.remaining = finished.left;
    Ran { is_stopped: finished.is_stopped, stolen: finished.stolen }
}
