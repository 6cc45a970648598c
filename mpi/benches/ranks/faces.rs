//! Two ranks on a ring swap both faces of one axis of a cube.

use std::ffi::c_int;
use std::marker::PhantomData;

use bytemuck::Pod;
use granule::tensor::{Order, Tensor};
use granule_mpi::Blocks;
use granule_mpi::mpi::ffi;
use granule_mpi::mpi::traits::{AsRaw, Equivalence};
use peak_alloc::PeakAlloc;

use crate::{Bench, median};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const SIDES: [usize; 5] = [16, 32, 64, 128, 256];
/// Each face's name, its axis and the halo. Across the last axis, a face's rows are as short as the halo.
const FACES: [(&str, usize, [usize; 3]); 7] = [
    ("dense", 0, [1, 0, 0]),
    ("x", 0, [1; 3]),
    ("y", 1, [1; 3]),
    ("z1", 2, [1; 3]),
    ("z2", 2, [2; 3]),
    ("z3", 2, [3; 3]),
    ("z4", 2, [4; 3]),
];
const PAIRS: usize = 31;

pub fn run(bench: &Bench) {
    run_for(bench, |number| number as f64);
    run_for(bench, |number| f32::from_bits(number as u32));
}

pub fn run_tenfold(bench: &Bench) {
    let side = SIDES[SIDES.len() - 1];
    for (face, axis, halo) in FACES {
        let [small, large] = [side, (10 * side * side).isqrt()]
            .map(|side| compare(bench, side, axis, halo, |number| f32::from_bits(number as u32 >> 1)));
        let (ours, theirs) = (large.ours / small.ours, large.theirs / small.theirs);
        let [small, large] = [small, large].map(|figures| figures.heap.div_ceil(1_000));
        bench.print(format_args!(
            "tenfold {face:6} growth of time: granule {ours:5.1}  subarray {theirs:5.1}  heap {small} to {large} kB"
        ));
    }
}

struct Figures {
    ours: f64,
    theirs: f64,
    speedup: f64,
    /// The bytes that planning and a first exchange take at most, beyond the buffers kept from earlier ones.
    heap: usize,
}

fn run_for<T: Pod + Equivalence + PartialEq>(bench: &Bench, cell: fn(usize) -> T) {
    for (face, axis, halo) in FACES {
        for side in SIDES {
            let name = format!("face {} {face}/{side}", std::any::type_name::<T>());
            if bench.selects(&name) {
                let Figures { ours, theirs, speedup, .. } = compare(bench, side, axis, halo, cell);
                bench.print(format_args!(
                    "{name:19} granule {ours:8.1} µs  subarray {theirs:8.1} µs  speed-up {speedup:.2}"
                ));
            }
        }
    }
}

fn compare<T: Pod + Equivalence + PartialEq>(
    bench: &Bench,
    side: usize,
    axis: usize,
    halo: [usize; 3],
    cell: fn(usize) -> T,
) -> Figures {
    let grid = [0, 1, 2].map(|each| if each == axis { 2 } else { 1 });
    let blocks = Blocks::on_grid(&grid.map(|parts| parts * side), &grid).unwrap().with_halo(&halo).unwrap();
    let domain = bench.ranks.decompose(blocks.periodic(&grid.map(|parts| parts == 2)).unwrap()).unwrap();
    let subarrays = Subarrays::<T>::new(side, axis, halo);
    let numbered = || {
        let mut local = Tensor::zeroed(domain.local_shape(), Order::C).unwrap();
        let cells = local.as_mut_slice().iter_mut().enumerate();
        cells.for_each(|(index, place)| *place = cell(2 * index + bench.ranks.rank()));
        local
    };

    let (mut local, mut expected) = (numbered(), numbered());
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let mut plan = domain.halo(&local.view()).unwrap();
    plan.exchange(&mut local.view_mut()).unwrap();
    let heap = HEAP.peak_usage().saturating_sub(before);
    subarrays.exchange(bench, &mut expected);
    assert!(local.as_slice() == expected.as_slice(), "the two exchanges differ");

    let calls = (40_000 / (side * side)).max(2);
    let pair = |_| {
        let ours = bench.time(calls, || plan.exchange(&mut local.view_mut()).unwrap());
        (ours, bench.time(calls, || subarrays.exchange(bench, &mut local)))
    };
    let pairs: Vec<_> = (0..PAIRS).map(pair).collect();
    let of = |figure: fn(&(f64, f64)) -> f64| median(pairs.iter().map(figure));
    Figures { ours: of(|pair| pair.0), theirs: of(|pair| pair.1), speedup: of(|pair| pair.1 / pair.0), heap }
}

/// The exchange as a C program would write it, with its datatypes made beforehand.
struct Subarrays<T> {
    element: PhantomData<T>,
    shape: [usize; 3],
    /// The low halo, the high halo, the high face and the low face.
    types: [ffi::MPI_Datatype; 4],
}

impl<T: Pod + Equivalence> Subarrays<T> {
    fn new(side: usize, axis: usize, halo: [usize; 3]) -> Self {
        let (shape, width) = (halo.map(|width| side + 2 * width), halo[axis]);
        let subarray = |start| {
            let (mut lens, mut starts) = ([side; 3], halo);
            (lens[axis], starts[axis]) = (width, start);
            let [shape, lens, starts] = [shape, lens, starts].map(|list| list.map(|entry| entry as c_int));
            // SAFETY: each list has three entries.
            unsafe {
                let (mut datatype, order) = (ffi::RSMPI_DATATYPE_NULL, ffi::MPI_ORDER_C as c_int);
                let [shape, lens, starts] = [&shape, &lens, &starts].map(|list| list.as_ptr());
                ffi::MPI_Type_create_subarray(
                    3,
                    shape,
                    lens,
                    starts,
                    order,
                    T::equivalent_datatype().as_raw(),
                    &mut datatype,
                );
                ffi::MPI_Type_commit(&mut datatype);
                datatype
            }
        };
        Self { element: PhantomData, shape, types: [0, width + side, side, width].map(subarray) }
    }

    fn exchange(&self, bench: &Bench, local: &mut Tensor<T>) {
        assert_eq!(local.layout().shape(), self.shape);
        let cells = local.as_mut_slice().as_mut_ptr().cast();
        let (peer, world) = (1 - bench.ranks.rank() as c_int, bench.world.as_raw());
        // SAFETY: the types lie within the tensor, the halos are apart from the faces, and all is done on return.
        unsafe {
            let mut requests = [ffi::RSMPI_REQUEST_NULL; 4];
            for (index, (&datatype, request)) in self.types.iter().zip(&mut requests).enumerate() {
                match index as c_int {
                    tag @ ..2 => ffi::MPI_Irecv(cells, 1, datatype, peer, tag, world, request),
                    tag => ffi::MPI_Isend(cells, 1, datatype, peer, tag - 2, world, request),
                };
            }
            ffi::MPI_Waitall(4, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE);
        }
    }
}

impl<T> Drop for Subarrays<T> {
    fn drop(&mut self) {
        for datatype in &mut self.types {
            // SAFETY: the type is ours.
            unsafe { ffi::MPI_Type_free(datatype) };
        }
    }
}
