//! Dense allocation.

use std::alloc::Layout as Allocation;
use std::cell::Cell;
use std::ptr::NonNull;

use granule::tensor::{self, AllocError, Allocator, ErrorKind, Global, Order, Tensor};

use crate::naive::assert_refused;

/// Grants bytes while it has them.
struct Budget(Cell<usize>);

// SAFETY: the blocks are the global allocator's.
unsafe impl Allocator for Budget {
    fn allocate(&self, block: Allocation) -> Result<NonNull<[u8]>, AllocError> {
        self.0.set(self.0.get().checked_sub(block.size()).ok_or(AllocError)?);
        Global.allocate(block)
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, block: Allocation) {
        self.0.set(self.0.get() + block.size());
        // SAFETY: the caller got the block from `allocate`, and so from the global allocator.
        unsafe { Global.deallocate(start, block) }
    }
}

#[test]
fn a_tensor_is_dense_in_its_order() {
    let mut source = Tensor::filled(&[2, 3], Order::C, 7_u16).unwrap();
    source.view_mut()[[0, 1]] = 1;
    let mut target = Tensor::zeroed(&[2, 3], Order::STARPU).unwrap();
    assert_eq!(target.as_slice(), [0; 6]);
    tensor::copy(&source.view(), &mut target.view_mut()).unwrap();
    assert_eq!((target.layout().strides(), target.as_slice()), (&[1, 2][..], &[7, 7, 1, 7, 7, 7][..]));

    let mut untyped = Tensor::untyped(&[2], Order::C, 3).unwrap();
    untyped.as_mut_slice()[4] = 1;
    assert_eq!((&untyped.view()[[1]], untyped.view().as_ptr().addr() % 16), (&[0, 1, 0][..], 0));
    let message = "an element's size must not be 0";
    assert_refused(Tensor::untyped(&[2], Order::C, 0), ErrorKind::InvalidArgument, message);
    assert!(Tensor::<f64>::zeroed(&[3, 0], Order::C).unwrap().as_slice().is_empty());
}

#[test]
fn memory_comes_from_the_allocator_and_goes_back() {
    let budget = Budget(Cell::new(1_000));
    let tensor = Tensor::<f64, _>::zeroed_in(&[2, 3, 4, 5], Order::STARPU, &budget).unwrap();
    assert_eq!(budget.0.get(), 40);
    let refused = Tensor::untyped_in(&[7, 2], Order::C, 3, &budget);
    assert_refused(refused, ErrorKind::OutOfMemory, "there is no memory for a tensor of 42 bytes");
    let huge = Tensor::filled_in(&[isize::MAX as usize / 2], Order::C, 0_u32, &budget);
    assert_eq!(huge.unwrap_err().kind(), ErrorKind::TooLarge);
    drop(tensor);
    assert_eq!(budget.0.get(), 1_000);
}
