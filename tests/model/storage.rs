//! Models with no allocator, or a full one.

use granule::model::{Arch, HeapModel, InlineModel, Kind, MAX_IMPLEMENTATIONS, Refused, Report, Work};

use crate::support::*;

#[test]
fn an_inline_model_learns_and_reports_as_a_heap_one_does() {
    for kind in CURVES {
        let (mut inline, mut heap) = (InlineModel::<2, 8>::new(kind), HeapModel::new(kind));
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (number, work) = (random.usize(..2), Work::sized(100 << random.u32(..8)));
            let sample = jitter(random, work.size() as f64, 0.5);
            assert_eq!(inline.record(CPU, number, &work, sample), heap.record(CPU, number, &work, sample));
            let query = Work::sized(random.u64(..50_000));
            assert_eq!(inline.predict(CPU, 0, &query), heap.predict(CPU, 0, &query));
        }
        assert_eq!(
            format!("{}", Report::new("m").model(&inline)),
            format!("{}", Report::new("m").model(&heap))
        );
    }
}

#[test]
fn a_full_model_gives_up_uncalibrated_rows_and_then_refuses() {
    let mut model = InlineModel::<1, 2>::new(Kind::History);
    let mut record =
        |size, count| (0..count).try_for_each(|_| model.record(CPU, 0, &Work::sized(size), size as f64));
    assert_eq!(
        [record(1, 10), record(2, 3), record(3, 1), record(3, 10), record(4, 1)],
        [Ok(()), Ok(()), Err(Refused::Full), Ok(()), Err(Refused::Full)]
    );
    assert_eq!(model.record(Arch::cuda(0), 0, &Work::sized(1), 1.0), Err(Refused::Full));
    assert_eq!([1, 3].map(|size| model.predict(CPU, 0, &Work::sized(size)).micros()), [Some(1.0), Some(3.0)]);
    let too_high = HeapModel::new(Kind::History).record(CPU, MAX_IMPLEMENTATIONS, &Work::new(), 1.0);
    assert_eq!(too_high, Err(Refused::Full));
}

#[test]
fn an_inline_model_is_as_small_as_documented() {
    assert!(size_of::<InlineModel<1, 0>>() < 1_500 && size_of::<InlineModel<1, 100>>() < 1_500 + 100 * 330);
}
