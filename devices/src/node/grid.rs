//! How many times a device runs a kernel's function, and in which groups.

#![forbid(unsafe_code)]

/// How many times a device runs a kernel's function, along one to three axes.
///
/// It may be rounded up to whole groups, so the function must ignore indices beyond the size.
///
/// CUDA allows 65,535 groups along the second and the third axis, so the longest should come first. A grid beyond
/// that cannot run there; [`Grid::new`] shapes its groups to reach 256 times as far on the second axis, or 64
/// times on the third.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) size: [usize; 3],
    pub(crate) group: Option<[usize; 3]>,
}

impl Grid {
    /// CUDA's limit along each axis, for every compute capability.
    #[cfg(any(feature = "opencl", feature = "cuda"))]
    pub(crate) const MOST_GROUPS: [usize; 3] = [(1 << 31) - 1, 65_535, 65_535];

    /// In groups whose size is left open. Nothing runs if an axis has length 0.
    pub fn new<const AXES: usize>(size: [usize; AXES]) -> Self {
        Self { size: padded(size), group: None }
    }

    /// In groups of exactly this size, whose members share memory and barriers. CUDA calls them blocks.
    ///
    /// # Panics
    ///
    /// If the group has an axis of length 0.
    pub fn grouped<const AXES: usize>(size: [usize; AXES], group: [usize; AXES]) -> Self {
        assert!(!group.contains(&0), "a group has at least one member");
        Self { size: padded(size), group: Some(padded(group)) }
    }

    /// The size of a group, on a device that allows so many `members` in one, and so many along each of the `axes`.
    ///
    /// An open group has powers of two, whatever the grid's lengths, since some drivers compile a kernel again for
    /// each size. Each axis first gets the members that keep its groups within CUDA's limit. The rest go to the
    /// earliest axes, as the first varies fastest among neighbouring members.
    #[cfg(any(feature = "opencl", feature = "cuda"))]
    pub(crate) fn group_within(&self, members: usize, axes: [usize; 3]) -> [usize; 3] {
        /// A group of this many fits the registers of a CUDA multiprocessor, however many the kernel takes.
        const OPEN_MEMBERS: usize = 256;
        if let Some(group) = self.group {
            return group;
        }
        let round_down = |limit: usize| 1 << limit.max(1).ilog2();
        let (members, mut group): (usize, _) = (round_down(members.min(OPEN_MEMBERS)), [1; 3]);
        for wanted in [[0, 1, 2].map(|axis| self.size[axis].div_ceil(Self::MOST_GROUPS[axis])), self.size] {
            for axis in 0..3 {
                let room = members / group.iter().product::<usize>() * group[axis];
                group[axis] = wanted[axis].min(room).min(round_down(axes[axis])).next_power_of_two();
            }
        }
        group
    }
}

fn padded<const AXES: usize>(lengths: [usize; AXES]) -> [usize; 3] {
    const { assert!(AXES >= 1 && AXES <= 3, "a grid has one to three axes") };
    [0, 1, 2].map(|axis| lengths.get(axis).copied().unwrap_or(1))
}
