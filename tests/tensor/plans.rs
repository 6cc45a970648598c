//! The planner finds the fewest axes, and the right kind of kernel.

use granule::tensor::{ErrorKind, Layout, Order};
use granule_core::tensor::raw::{Axis, Kind, Plan};

fn packing(shape: &[usize], strides: &[isize]) -> Plan {
    let from = Layout::new(shape, strides).unwrap();
    Plan::new(&from, &from.packed(Order::C), 4).unwrap()
}

#[test]
fn each_kind_is_chosen_for_its_strides() {
    let kind = |shape, strides| packing(shape, strides).kind();
    assert_eq!(kind(&[2, 1, 50], &[50, 7, 1]), Kind::Memcpy);
    assert_eq!(kind(&[2, 1, 50], &[51, 7, 1]), Kind::LongRows);
    assert_eq!(kind(&[9, 2, 3], &[7, 3, 1]), Kind::ShortRows);
    assert_eq!(kind(&[9, 2, 2], &[7, 2, 1]), Kind::Elements);
    assert_eq!(kind(&[9, 2, 2], &[0, 9, -1]), Kind::Elements);
    assert_eq!(kind(&[9, 2, 2], &[1, 50, 10]), Kind::Transpose(2));
}

#[test]
fn axes_are_dropped_turned_sorted_and_merged() {
    let plan = packing(&[5, 1, 4, 3, 2], &[48, 99, 12, 4, 1]);
    assert_eq!((plan.row(), plan.axes(), plan.size()), (8, &[Axis { len: 60, from: 16, to: 8 }][..], 480));

    let twisted = Layout::c(&[2, 3, 4]).unwrap().reverse(1).unwrap().permute(&[2, 0, 1]).unwrap();
    let plan = Plan::new(&twisted, &twisted.with_offset(10).unwrap(), 8).unwrap();
    assert_eq!((plan.row(), plan.axes(), plan.start()), (192, &[][..], (0, 16)));
    assert_eq!(packing(&[3, 0], &[1, 5]).size(), 0);
}

#[test]
fn a_plan_refuses_strides_that_overflow_as_bytes() {
    let (far, near) = (Layout::new(&[2], &[isize::MAX / 2]).unwrap(), Layout::c(&[2]).unwrap());
    assert_eq!(Plan::new(&near, &far, 4).unwrap_err().kind(), ErrorKind::TooLarge);
}
