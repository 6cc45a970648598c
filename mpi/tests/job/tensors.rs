//! Tensors with random strides, whose every element and padding can be checked.

use fastrand::Rng;
use granule::tensor::{Layout, View, ViewMut};

pub const BLANK: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct Strided {
    pub data: Vec<u32>,
    pub layout: Layout,
}

impl Strided {
    /// Dense in some order of the axes; or else padded, reversed and stepped too.
    pub fn blank(shape: &[usize], rng: &mut Rng) -> Self {
        let (mut axes, is_dense) = ((0..shape.len()).collect::<Vec<_>>(), rng.u8(..3) == 0);
        if rng.bool() {
            rng.shuffle(&mut axes);
        }
        let (mut strides, mut stride) = (vec![0; shape.len()], if is_dense || rng.bool() { 1 } else { 2 });
        for &axis in axes.iter().rev() {
            strides[axis] = if is_dense || rng.u8(..4) > 0 { stride } else { -stride };
            stride = stride * shape[axis].max(1) as isize + if is_dense { 0 } else { rng.isize(0..3) };
        }
        Self::laid_out(Layout::new(shape, &strides).unwrap())
    }

    pub fn laid_out(layout: Layout) -> Self {
        Self { data: vec![BLANK; layout.span().end + 1], layout }
    }

    /// With `value` at each index for which it gives one. It is asked in C order.
    pub fn with(mut self, mut value: impl FnMut(&[usize]) -> Option<u32>) -> Self {
        // Unoptimised, this is most of the tests' time, so it steps from one position to the next.
        let (shape, strides, data) = (self.layout.shape(), self.layout.strides(), &mut self.data[..]);
        let (index, mut position) = (&mut vec![0; shape.len()][..], self.layout.offset() as isize);
        for _ in 0..self.layout.len() {
            if let Some(value) = value(index) {
                data[position as usize] = value;
            }
            let mut axis = shape.len();
            while axis > 0 {
                axis -= 1;
                (index[axis], position) = (index[axis] + 1, position + strides[axis]);
                if index[axis] < shape[axis] {
                    break;
                }
                (index[axis], position) = (0, position - shape[axis] as isize * strides[axis]);
            }
        }
        self
    }

    /// With each element's place in C order, plus `salt`.
    pub fn numbered(self, salt: usize) -> Self {
        let mut next = salt as u32;
        self.with(|_| {
            next += 1;
            Some(next - 1)
        })
    }

    pub fn view(&self) -> View<'_, u32> {
        View::new(&self.data, self.layout).unwrap()
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, u32> {
        ViewMut::new(&mut self.data, self.layout).unwrap()
    }

    pub fn is_blank(&self) -> bool {
        self.data.iter().all(|&element| element == BLANK)
    }
}

/// One for each way that a tensor travels: in the header, direct, as long rows, and packed in many pieces.
pub fn each_route() -> [Layout; 4] {
    let rows = |strides| Layout::new(&[600, 500], strides).unwrap();
    [Layout::c(&[3, 5]).unwrap(), rows(&[500, 1]), rows(&[503, 1]), rows(&[1001, 2])]
}
