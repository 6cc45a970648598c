//! Kernels on matrices of integers, whose results show any mistake in order.

use granule::devices::{Error, Grid, Handle, Kernel, Operands, Pod, Read, ReadWrite, Scope, Write};
use granule::tensor::{Order, Tensor, View, ViewMut};

pub const SOURCE: &str = include_str!("kernels.cl");
pub const SPECIAL: &str = include_str!("special.cl");

pub type Fill = Kernel<(Write<u32>,), u32>;
pub type Stir = Kernel<(Read<u32>, Read<u32>, ReadWrite<u32>)>;

fn indices(shape: &[usize]) -> impl Iterator<Item = [usize; 2]> + use<> {
    let (rows, columns) = (shape[0], shape[1]);
    (0..rows).flat_map(move |i| (0..columns).map(move |j| [i, j]))
}

pub fn fill_plainly(mut c: ViewMut<'_, u32>, seed: u32) {
    indices(c.shape()).for_each(|[i, j]| c[[i, j]] = seed.wrapping_add((1000 * i + j) as u32));
}

pub fn stir_plainly(a: View<'_, u32>, b: View<'_, u32>, mut c: ViewMut<'_, u32>) {
    for [i, j] in indices(c.shape()) {
        let [x, y] = [a, b].map(|view| view[[i % view.shape()[0], j % view.shape()[1]]]);
        c[[i, j]] =
            c[[i, j]].wrapping_mul(31).wrapping_add(x.wrapping_mul(7)).wrapping_add(y).wrapping_add(1);
    }
}

pub fn everywhere<A: Operands, V: Pod>(
    kernel: Kernel<A, V>,
    function: &str,
    grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid + Copy + Send + Sync + 'static,
) -> Kernel<A, V> {
    on_devices(kernel, SOURCE, function, grid)
}

pub fn on_devices<A: Operands, V: Pod>(
    kernel: Kernel<A, V>,
    source: &str,
    function: &str,
    grid: impl for<'a> Fn(A::Shapes<'a>, V) -> Grid + Copy + Send + Sync + 'static,
) -> Kernel<A, V> {
    // SAFETY: each of the tests' functions stays within its operands, which are not empty, or else never runs.
    unsafe { kernel.opencl(source, function, grid).cuda(source, function, grid) }
}

pub fn fill() -> Fill {
    let kernel = Fill::new("fill").cpu(|(c,), seed| fill_plainly(c, seed));
    everywhere(kernel, "fill", |[c], _| Grid::grouped([c[1], c[0]], [8, 4]))
}

pub fn stir() -> Stir {
    let kernel = Stir::new("stir").cpu(|(a, b, c), ()| stir_plainly(a, b, c));
    everywhere(kernel, "stir", |[.., c], ()| Grid::grouped([c[1], c[0]], [8, 4]))
}

/// Changes nothing, but makes its node the owner.
pub fn touch<T: Pod>() -> Kernel<(ReadWrite<T>,)> {
    everywhere(Kernel::new("touch").cpu(|_, ()| ()), "touch", |_, ()| Grid::new([1]))
}

/// A matrix of 1 KiB, as `fill` leaves it.
pub fn matrix(seed: u32) -> Tensor<u32> {
    let mut tensor = Tensor::zeroed(&[16, 16], Order::C).unwrap();
    fill_plainly(tensor.view_mut(), seed);
    tensor
}

pub fn matrices<'scope, const N: usize>(scope: &Scope<'scope, '_>) -> [Handle<'scope, u32>; N] {
    std::array::from_fn(|seed| scope.register_owned(matrix(seed as u32)))
}

pub fn values(handle: &Handle<'_, u32>) -> Result<Vec<u32>, Error> {
    Ok(handle.acquire()?.view().iter().copied().collect())
}
