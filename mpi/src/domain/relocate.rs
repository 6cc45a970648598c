//! Moves boxes of cells from one tensor on each rank to another.

#![forbid(unsafe_code)]

use std::ops::Range;

use granule::tensor::{View, ViewMut};
use granule_core::iter::label;
use granule_core::tensor::raw::copy;

use crate::blocks::Link;
use crate::{Error, Payload, Ranks};

/// Sends the boxes `sends` of `from`, and fills the boxes `receives` of `to`. A rank's own cells are copied.
pub(super) fn relocate<T: Payload + ?Sized>(
    ranks: &Ranks,
    (from, sends): (Option<View<'_, T>>, &[Link]),
    (to, receives): (Option<ViewMut<'_, T>>, &[Link]),
) -> Result<(), Error> {
    ranks.scope(|scope| {
        let (mut kept, mut kept_into) = (None, None);
        if let Some(to) = to {
            split_into_boxes(to, 0, receives, &mut |link, cells| {
                if link.peer == ranks.rank() {
                    kept_into = Some(cells);
                    return Ok(());
                }
                scope.receive_on(ranks.collective_route(link.peer), T::untyped_mut(cells)).map(drop)
            })?;
        }
        for (link, from) in sends.iter().zip(from.into_iter().cycle()) {
            let cells = narrow(from, &link.cells)?;
            if link.peer == ranks.rank() {
                kept = Some(cells);
            } else {
                scope.send_on(ranks.collective_route(link.peer), T::untyped(cells))?;
            }
        }
        let call = granule::raw::named(&label::RANK_COPY);
        Ok(kept.zip(kept_into).map_or(Ok(()), |(from, mut to)| copy(call, &from, &mut to))?)
    })
}

pub(super) fn narrow<'a, T: Payload + ?Sized>(
    view: View<'a, T>,
    cells: &[Range<usize>],
) -> Result<View<'a, T>, Error> {
    Ok(cells.iter().enumerate().try_fold(view, |view, (axis, range)| view.slice(axis, range.clone()))?)
}

/// Splits `view` into the boxes of `links`, which fill it in C order, and are alike on the axes before `axis`.
fn split_into_boxes<'a, T: Payload + ?Sized>(
    mut view: ViewMut<'a, T>,
    axis: usize,
    links: &[Link],
    visit: &mut impl FnMut(&Link, ViewMut<'a, T>) -> Result<(), Error>,
) -> Result<(), Error> {
    if axis == view.shape().len() {
        return links.first().map_or(Ok(()), |link| visit(link, view));
    }
    for slab in links.chunk_by(|a, b| a.cells[axis] == b.cells[axis]) {
        let (front, back) = view.split_at(axis, slab[0].cells[axis].len())?;
        split_into_boxes(front, axis + 1, slab, visit)?;
        view = back;
    }
    Ok(())
}
