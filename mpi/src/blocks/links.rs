//! Which cells go to which rank.
//!
//! Each axis is worked out alone, as a list of intervals, and a link is one interval from each axis. Two ranks
//! list the links between them in the same order, so one tag serves for all.

use std::ops::Range;

use super::{Axis, Blocks};

/// A box of cells that goes to, or comes from, one rank. The boxes that a rank receives are disjoint, and are
/// listed in C order.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) peer: usize,
    pub(crate) cells: Vec<Range<usize>>,
    /// On how many axes it lies in the receiver's halo.
    pub(crate) halo_axes: usize,
}

struct Interval {
    /// Which of this axis's parts the peer has.
    part: usize,
    cells: Range<usize>,
    is_halo: bool,
}

impl Axis {
    /// What `part` stores: each interval as counted in its local tensor, and as counted in the owner's block.
    fn sources(&self, part: usize) -> Vec<(Interval, Range<usize>)> {
        let (own, len) = (self.part(part), self.cuts[self.parts()]);
        let (mut sources, mut at, end) = (Vec::new(), 0, own.len() + 2 * self.halo);
        if own.is_empty() {
            return sources;
        }
        let end = if self.periodic { end } else { end.min(len - own.start + self.halo) };
        if !self.periodic {
            at = self.halo.saturating_sub(own.start);
        }
        while at < end {
            let index = ((own.start + at) as i128 - self.halo as i128).rem_euclid(len as i128) as usize;
            let owner = self.cuts.partition_point(|&cut| cut <= index) - 1;
            let (first, count) = (index - self.cuts[owner], (self.cuts[owner + 1] - index).min(end - at));
            let interval = Interval { part: owner, cells: at..at + count, is_halo: at != self.halo };
            sources.push((interval, first..first + count));
            at += count;
        }
        sources
    }

    /// The intervals of `part`'s block that each part stores.
    fn readers(&self, part: usize) -> Vec<Interval> {
        let read_by = |reader| {
            let ours = self.sources(reader).into_iter().filter(move |(interval, _)| interval.part == part);
            ours.map(move |(interval, cells)| Interval { part: reader, cells, ..interval })
        };
        (0..self.parts()).flat_map(read_by).collect()
    }

    /// The parts that `range` meets, counted from its start.
    fn overlaps(&self, range: &Range<usize>) -> Vec<Interval> {
        let within = |cut: usize| cut.clamp(range.start, range.end) - range.start;
        let interval = |part| Interval {
            part,
            cells: within(self.cuts[part])..within(self.cuts[part + 1]),
            is_halo: false,
        };
        (0..self.parts()).map(interval).filter(|interval| !interval.cells.is_empty()).collect()
    }
}

impl Blocks {
    /// The boxes of `rank`'s local tensor that an exchange fills.
    pub(crate) fn halo_sources(&self, rank: usize) -> Vec<Link> {
        let sources = |(axis, part): (&Axis, _)| axis.sources(part).into_iter().map(|pair| pair.0).collect();
        self.halo_links(self.coordinates(rank).map(sources))
    }

    /// The boxes of `rank`'s block that halos hold.
    pub(crate) fn halo_readers(&self, rank: usize) -> Vec<Link> {
        self.halo_links(self.coordinates(rank).map(|(axis, part)| axis.readers(part)))
    }

    /// The blocks that a box of the whole tensor meets, counted from its corner.
    pub(crate) fn overlaps(&self, cells: &[Range<usize>]) -> Vec<Link> {
        self.links(self.axes.iter().zip(cells).map(|(axis, range)| axis.overlaps(range)))
    }

    fn halo_links(&self, intervals: impl Iterator<Item = Vec<Interval>>) -> Vec<Link> {
        self.links(intervals).into_iter().filter(|link| link.halo_axes > 0).collect()
    }

    fn links(&self, intervals: impl Iterator<Item = Vec<Interval>>) -> Vec<Link> {
        let mut links = vec![Link { peer: 0, cells: Vec::new(), halo_axes: 0 }];
        for (axis, intervals) in self.axes.iter().zip(intervals) {
            let extend = |link: &Link, interval: &Interval| Link {
                peer: link.peer * axis.parts() + interval.part,
                cells: link.cells.iter().chain([&interval.cells]).cloned().collect(),
                halo_axes: link.halo_axes + usize::from(interval.is_halo),
            };
            links =
                (links.iter().flat_map(|link| intervals.iter().map(move |interval| extend(link, interval))))
                    .filter(|link| self.corners || link.halo_axes <= 1)
                    .collect();
        }
        links
    }
}
