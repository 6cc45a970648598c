//! A layout as StarPU registers, hashes and prints it. The first axis is x.

use core::fmt;

use super::{Cause, Error, Layout};
use crate::model::footprint::Buffer;

impl Layout {
    /// StarPU's tensor: the shape is `[nx, ny, nz, nt]` and the strides are `[1, ldy, ldz, ldt]`. Unlike in
    /// StarPU 1.4, they may come in any order of size.
    ///
    /// # Errors
    ///
    /// If the tensor is too large.
    #[inline]
    pub fn starpu(
        nx: usize,
        ny: usize,
        nz: usize,
        nt: usize,
        ldy: usize,
        ldz: usize,
        ldt: usize,
    ) -> Result<Self, Error> {
        let signed = |stride| isize::try_from(stride).map_err(|_| Cause::TooLarge("stride"));
        Self::new(&[nx, ny, nz, nt], &[1, signed(ldy)?, signed(ldz)?, signed(ldt)?])
    }

    /// The shape as StarPU hashes it: by rank, that of a variable, vector, matrix, block or tensor, and from
    /// five axes on that of an n-dimensional array.
    #[inline]
    pub fn footprint(&self, element_size: usize) -> Buffer {
        match *self.shape() {
            [] => Buffer::variable(element_size),
            [nx] => Buffer::vector(nx),
            [nx, ny] => Buffer::matrix(nx, ny),
            [nx, ny, nz] => Buffer::block([nx, ny, nz]),
            [nx, ny, nz, nt] => Buffer::tensor([nx, ny, nz, nt]),
            _ => Buffer::ndim(self.shape(), element_size),
        }
    }

    /// StarPU's description, such as `T2x3x4x5x8`: a letter, the shape and the element size. The letter is `V`,
    /// `M`, `B` or `T` for one to four axes, and otherwise `N`.
    #[inline]
    pub fn describe(self, element_size: usize) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            f.write_str(["N", "V", "M", "B", "T"].get(self.rank).unwrap_or(&"N"))?;
            self.shape().iter().try_for_each(|len| write!(f, "{len}x"))?;
            write!(f, "{element_size}")
        })
    }

    /// StarPU's display: each axis's length, followed by a tab.
    #[inline]
    pub fn display(self) -> impl fmt::Display {
        fmt::from_fn(move |f| self.shape().iter().try_for_each(|len| write!(f, "{len}\t")))
    }
}
