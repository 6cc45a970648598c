//! A copy that is ordered among the commands of the user's own queue or stream.
//!
//! Rectangles go on that queue, and nothing waits. Any other copy needs the host to pack, so it waits for the queue,
//! runs on a stream of ours, and has ended before the user can add another command.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use granule_core::raw::RawPool;
use granule_core::tensor::raw::Plan;

use super::{Rectangles, StagedStream, Transfer, dense_like, peers};
use crate::node::{Device, Region, host};
use crate::{Backend, Error};

/// Copies between two tensors of one shape, of which one or both are on `device` and the other is the host's. `own` is
/// a stream of that device, which this makes if it needs one.
///
/// # Safety
///
/// `queue` is as `Device::borrow_stream` requires. Until it has run the copy, both memories stay, and only its other
/// commands use the elements. Those of `to` are distinct.
pub(crate) unsafe fn copy(
    pool: &RawPool<'_>,
    (device, own): (&Arc<dyn Device>, &mut Option<StagedStream>),
    queue: *mut c_void,
    from: Region,
    to: Region,
) -> Result<(), Error> {
    // SAFETY: the contract is the same.
    let mut queue = unsafe { device.borrow_stream(queue) }?;
    if from.layout.is_empty() {
        return Ok(());
    }
    let is_within_device = !from.memory.is_on_host() && !to.memory.is_on_host();
    let limits = if is_within_device { peers::limits(&**device, &**device) } else { device.limits() };
    let plan = Plan::new(&from.layout, &to.layout, from.element_size)?;
    let is_direct = !is_within_device || is_allowed_within(device.info().backend, &from, &to);
    if let Some(rectangles) = Rectangles::of(&plan, limits).filter(|_| is_direct) {
        // SAFETY: the plan covers only the elements, which the caller leaves to the queue.
        return rectangles.iter().try_for_each(|rect| unsafe { queue.copy(&rect, &from.memory, &to.memory) });
    }

    let own = match own {
        Some(own) => own,
        None => own.insert(StagedStream::new(device)?),
    };
    let mut route = vec![Arc::new(from), Arc::new(to)];
    if is_within_device {
        let Region { layout, element_size, .. } = *route[0];
        let memory = Arc::new(host::allocate(layout.size(element_size)?, 1)?);
        route.insert(1, Arc::new(Region { memory, layout: dense_like(&layout), element_size }));
    }
    queue.finish()?;
    route.windows(2).try_for_each(|ends| {
        let transfer =
            Transfer { from: Arc::clone(&ends[0]), to: Arc::clone(&ends[1]), limits: device.limits() };
        // SAFETY: one end is the host's and the other the device's, and the queue has no command left that uses them.
        unsafe { own.transfer(pool, &transfer) }.map(drop)
    })
}

/// Whether a driver can copy between two tensors of its device. Ranges of memory that overlap would give an error or an
/// undefined result, and OpenCL also refuses two pitches within one buffer.
fn is_allowed_within(backend: Backend, from: &Region, to: &Region) -> bool {
    let bytes = |region: &Region| {
        let Range { start, end } = region.layout.span();
        [start, end]
            .map(|elements| region.memory.address.addr().saturating_add(elements * region.element_size))
    };
    let ([from_start, from_end], [to_start, to_end]) = (bytes(from), bytes(to));
    let are_apart = from_end <= to_start || to_end <= from_start;
    match backend {
        // An OpenCL buffer is an object, whose address says nothing of where its bytes are.
        Backend::OpenCl => {
            from.memory.address != to.memory.address
                || are_apart && from.layout.strides() == to.layout.strides()
        }
        _ => are_apart,
    }
}
