//! Which shared work was started from within which.
//!
//! A waiting thread helps only the descendants of what it waits for. It could otherwise start an unrelated
//! item that wants a lock it already holds, and its stack could grow without bound.

use super::ThreadContext;
use super::sleep::Bell;
use crate::sync::RelaxedUsize;

/// One piece of shared work. It lives on its caller's stack, and ends after all its descendants.
pub(super) struct Frame {
    parent: *const Frame,
    /// One bit for this frame and each ancestor. Bits are shared, so it can only rule descent out.
    lineage: usize,
    /// Where the caller sleeps while it waits. It outlives the frame.
    bell: *const Bell,
    /// A loop's board. For other work it is beyond any board's number.
    tag: usize,
    /// 0, or one more than the index of the thread that stole this work: the likeliest to have some on offer.
    pub(super) thief: RelaxedUsize,
}

// SAFETY: a frame changes only in an atomic, and points to frames and bells, which are `Sync`.
unsafe impl Sync for Frame {}

impl Frame {
    /// A child of the work that this thread is inside. `tag` picks its bit.
    ///
    /// # Safety
    ///
    /// The frame must not outlive the calling function, nor `bell`.
    #[inline]
    pub(super) unsafe fn new(context: ThreadContext<'_>, tag: usize, bell: &Bell) -> Self {
        let parent = context.frame();
        // SAFETY: the thread's frame outlives this call.
        let inherited = unsafe { parent.as_ref() }.map_or(0, |parent| parent.lineage);
        Self {
            parent,
            lineage: inherited | 1 << (tag % usize::BITS as usize),
            bell,
            tag,
            thief: RelaxedUsize::new(0),
        }
    }

    /// A frame that no other work encloses.
    #[cfg(all(test, feature = "alloc", not(loom)))]
    pub(super) fn outermost() -> Self {
        static BELL: Bell = Bell::new();
        Self {
            parent: core::ptr::null(),
            lineage: 1,
            bell: &raw const BELL,
            tag: 0,
            thief: RelaxedUsize::new(0),
        }
    }

    #[inline]
    pub(super) fn lineage(&self) -> usize {
        self.lineage
    }

    /// False if work with this `lineage` is surely no descendant.
    #[inline]
    pub(super) fn may_have_started(&self, lineage: usize) -> bool {
        lineage & self.lineage == self.lineage
    }

    /// Whether this is `other`, or was started from within it.
    pub(super) fn is_within(&self, other: &Frame) -> bool {
        Self::line(Some(self)).any(|frame| core::ptr::eq(frame, other))
    }

    /// The bells of the callers that may be waiting for work within `innermost`, and may help with it.
    pub(super) fn bells(innermost: Option<&Self>) -> impl Iterator<Item = &Bell> {
        // SAFETY: a frame's bell outlives it.
        Self::line(innermost).map(|frame| unsafe { &*frame.bell })
    }

    /// The tags from `innermost` outwards, among them the enclosing loops' boards.
    pub(super) fn boards(innermost: Option<&Self>) -> impl Iterator<Item = usize> {
        Self::line(innermost).map(|frame| frame.tag)
    }

    #[inline]
    pub(super) fn parent(&self) -> Option<&Frame> {
        // SAFETY: a frame's parent outlives it, and is only ever borrowed shared.
        unsafe { self.parent.as_ref() }
    }

    fn line(innermost: Option<&Self>) -> impl Iterator<Item = &Frame> {
        core::iter::successors(innermost, |frame| frame.parent())
    }
}
