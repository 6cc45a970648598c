//! MPI's derived datatypes, for the two cases in which they are the faster way.

use std::ffi::c_int;

use granule::tensor::{Layout, Order};
use granule_core::tensor::raw::Plan;
use mpi::environment::is_finalized;
use mpi::ffi;

/// The bytes that Open MPI sends through shared memory without waiting for the receiver, less some for headers.
pub(super) const EAGER: usize = 4000;
/// Up to this many bytes, several such messages take less time than one that waits for the receiver.
pub(super) const FEW_EAGER: usize = 3 * EAGER;

/// Whether MPI walks `size` bytes in rows of `row` sooner than they pass through our buffers. It takes about 4 ns
/// a row on each side, but copies twice where we copy four times. The `ranks` benchmark shows both thresholds.
pub(super) fn has_long_rows(size: usize, row: usize) -> bool {
    row >= 256 && size > EAGER || row >= 24 && size > FEW_EAGER
}

/// The copy from a box of a view to a buffer that holds it in C order.
pub(super) fn packing(cells: &Layout, element_size: usize) -> Plan {
    Plan::new(cells, &cells.packed(Order::C), element_size).expect("the shapes are equal")
}

/// Whether MPI should use the view's own memory for what `packing` would copy.
pub(super) fn suits_mpi(packing: &Plan) -> bool {
    packing.axes().is_empty() || has_long_rows(packing.size(), packing.row())
}

/// A committed type, made of bytes. It may be dropped while a message uses it.
pub(super) struct Datatype(ffi::MPI_Datatype);

impl Datatype {
    /// The bytes that each of the `packings` reads, in the order that it writes them; together under 2 GiB.
    pub(super) fn of(packings: impl Iterator<Item = Plan>) -> Self {
        let part = |packing: Plan| {
            let rows = packing.axes().iter().fold(Self::bytes(packing.row()), |inner, axis| {
                // SAFETY: the inner type is live.
                Self::new(|new| unsafe {
                    ffi::MPI_Type_create_hvector(count(axis.len), 1, axis.from as _, inner.0, new)
                })
            });
            (packing.start().0, rows)
        };
        Self::joining(&packings.map(part).collect::<Vec<_>>())
    }

    /// `len` bytes, of which the last is one place further on; see [`open_gap`].
    pub(super) fn gapped(len: usize) -> Self {
        Self::joining(&[(0, Self::bytes(len - 1)), (len, Self::bytes(1))])
    }

    pub(super) fn raw(&self) -> ffi::MPI_Datatype {
        self.0
    }

    fn bytes(len: usize) -> Self {
        // SAFETY: it takes only a constant.
        Self::new(|new| unsafe { ffi::MPI_Type_contiguous(count(len), ffi::RSMPI_UINT8_T, new) })
    }

    fn joining(parts: &[(usize, Self)]) -> Self {
        let (starts, types): (Vec<_>, Vec<_>) =
            parts.iter().map(|(start, part)| (*start as ffi::MPI_Aint, part.0)).unzip();
        let ones = vec![1; parts.len()];
        // SAFETY: the lists are equally long, and the types are live.
        Self::new(|new| unsafe {
            ffi::MPI_Type_create_struct(
                count(parts.len()),
                ones.as_ptr(),
                starts.as_ptr(),
                types.as_ptr(),
                new,
            );
            ffi::MPI_Type_commit(new)
        })
    }

    fn new(create: impl FnOnce(&mut ffi::MPI_Datatype) -> c_int) -> Self {
        // SAFETY: it is a constant.
        let mut new = unsafe { ffi::RSMPI_DATATYPE_NULL };
        // These errors go to the application's handler, which may return.
        assert!(create(&mut new) == ffi::MPI_SUCCESS as c_int, "MPI could not make a datatype");
        Self(new)
    }
}

impl Drop for Datatype {
    fn drop(&mut self) {
        if !is_finalized() {
            // SAFETY: the type is ours. MPI keeps it for the types and messages that use it.
            unsafe { ffi::MPI_Type_free(&mut self.0) };
        }
    }
}

/// Lays out the first `len` bytes as [`Datatype::gapped`] reads them.
///
/// Within a host, MPI hands a long contiguous message to the kernel, which for a buffer that was just written
/// takes up to twice as long as the shared memory that other messages go through.
pub(super) fn open_gap(buffer: &mut [u8], len: usize) {
    buffer[len] = buffer[len - 1];
}

pub(super) fn count(len: usize) -> c_int {
    len.try_into().expect("a message has under 2 GiB")
}
