//! What is measured, and the targets.
//!
//! A cell packs a strided `f32` tensor into a dense one, or unpacks it. Rows are padded by their own length, up to 16 elements.
//!
//! Memory bounds the short rows of a large tensor: their padding is fetched too, and unpacking must read each cache line that
//! it writes. The rows of an odd transpose do not start on cache lines, so vectors straddle lines and cannot be written past the
//! cache. In the halo face across x, every second element is on another page.

use std::fmt;

use granule::tensor::Layout;

const SMALL: usize = 256 << 10;
const LARGE: usize = 128 << 20;

/// A strided tensor, which is packed to a dense one in C order or unpacked from it.
pub struct Cell {
    pub name: String,
    pub element_size: usize,
    pub layout: Layout,
    /// The least speed on one thread, over the best peer's.
    pub target: f64,
}

impl Cell {
    fn new(name: String, element_size: usize, shape: &[usize], strides: &[usize]) -> Self {
        let strides: Vec<isize> = strides.iter().map(|&stride| stride as isize).collect();
        Self { name, element_size, layout: Layout::new(shape, &strides).unwrap(), target: 0.9 }
    }

    pub fn size(&self) -> usize {
        self.layout.size(self.element_size).unwrap()
    }

    pub fn target_on_two(&self) -> Option<f64> {
        (self.size() > LARGE / 2).then_some(1.6)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Pack,
    Unpack,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Pack { "pack" } else { "unpack" })
    }
}

pub fn all() -> Vec<Cell> {
    let mut cells = Vec::new();
    for (size, label) in [(SMALL, "256 KiB"), (LARGE, "128 MiB")] {
        let name = |what: &str| format!("{label} {what}");
        for row in [1, 4, 16, 256, 4096] {
            let (name, rows, pitch) = (name(&format!("rows of {row}")), size / 4 / row, row + row.min(16));
            let cell = if row == 1 {
                Cell::new(name, 4, &[rows], &[pitch])
            } else {
                Cell::new(name, 4, &[rows, row], &[pitch, 1])
            };
            cells.push(Cell { target: if (row, size) == (4, SMALL) { 3.0 } else { cell.target }, ..cell });
        }
        // Rows that start on cache lines, that also collide in the cache, and that do neither.
        let (shapes, target): (&[_], _) = match size {
            SMALL => (&[[256, 256], [255, 257]], 3.0),
            _ => (&[[5792, 5792], [4096, 8192], [5791, 5795]], 8.0),
        };
        for &[rows, columns] in shapes {
            let cell =
                Cell::new(name(&format!("transpose {rows}x{columns}")), 4, &[rows, columns], &[1, rows]);
            cells.push(Cell { target, ..cell });
        }
        for channels in [3, 64] {
            let side = if size == SMALL { (size / 4 / channels).isqrt() } else { 224 };
            let (plane, name) = (side * side, name(&format!("NCHW to NHWC, {channels} channels")));
            let shape = [size / 4 / channels / plane, side, side, channels];
            cells.push(Cell::new(name, 4, &shape, &[channels * plane, side, 1, plane]));
        }
        let side = (size / 3).isqrt();
        cells.push(Cell::new(name("RGB to planes"), 1, &[3, side, side], &[1, 3 * side, 3]));
    }
    // A cube of 256³ `f64` with a halo of one.
    let (y, z) = (258, 258 * 258);
    for (across, strides) in [("x", [z, y]), ("y", [z, 1]), ("z", [y, 1])] {
        let face = Cell::new(format!("512 KiB halo face across {across}"), 8, &[256, 256], &strides);
        cells.push(Cell { layout: face.layout.with_offset(z + y + 1).unwrap(), ..face });
    }
    cells
}
