//! Tasks and transfers that fail.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use granule::devices::testing::{FakeClock, FakeTask, Simulated};
use granule::devices::{Error, ErrorKind, Grid, Kernel, Link, Node, ReadWrite, Runtime, RuntimeBuilder};
use granule::tensor::{Layout, Order, Tensor, ViewMut};

use crate::common;
use crate::kernels::{fill, matrices, matrix, stir, touch, values};
use crate::rig::{Rig, devices, in_lockstep, one_device};

type Update = Kernel<(ReadWrite<u32>,)>;

on_each_rig! { a_failure_reaches_its_dependents_alone, the_tiles_beside_a_failed_one_get_home }

fn failing() -> Update {
    Update::new("fragile").cpu(|_, ()| Err("out of tune"))
}

fn a_failure_reaches_its_dependents_alone(rig: Rig) {
    let mut runtime = rig.runtime();
    let (device, stir) = (devices(&runtime)[0], stir());
    let panicking = Update::new("fragile").cpu(|_, ()| -> () { resume_unwind(Box::new("out of tune")) });
    for kernel in [failing(), panicking] {
        let outcome = runtime.scope(|scope| {
            let [input, bad, worse, apart] = matrices(scope);
            scope.submit_on(Node::HOST, &kernel, (&bad,), ())?;
            // A chain that recursion could not follow.
            (0..3000).try_for_each(|_| scope.submit(&stir, (&input, &bad, &worse), ()))?;
            scope.submit_on(device, &fill(), (&apart,), 8)?;
            scope.submit_on(device, &touch(), (&input,), ())?;

            for error in [values(&bad).unwrap_err(), values(&worse).unwrap_err(), scope.wait().unwrap_err()] {
                let text = error.to_string();
                assert!(
                    text.starts_with("task `fragile` failed on cpu") && text.ends_with("out of tune"),
                    "{text}"
                );
                assert_eq!(error.kind(), ErrorKind::Kernel);
            }
            assert_eq!(
                (values(&input)?, values(&apart)?),
                (matrix(0).as_slice().into(), matrix(8).as_slice().into())
            );
            scope.submit(&fill(), (&worse,), 9)?;
            assert_eq!(values(&worse)?, matrix(9).as_slice());
            Ok(())
        });
        outcome.unwrap();
    }
}

fn the_tiles_beside_a_failed_one_get_home(rig: Rig) {
    let (mut runtime, mut data) = (rig.runtime(), [1; 4]);
    let device = devices(&runtime)[0];
    let outcome = runtime.scope(|scope| {
        let whole = scope.register(ViewMut::new(&mut data, Layout::c(&[1, 4])?)?);
        let tiles = whole.partition(&[1, 2])?;
        scope.submit_on(Node::HOST, &failing(), (&tiles[[0, 0]],), ())?;
        scope.submit_on(device, &fill(), (&tiles[[0, 1]],), 5)?;
        tiles.join();
        assert!(whole.acquire().is_err());
        Ok(())
    });
    assert_eq!((outcome.unwrap_err().kind(), data), (ErrorKind::Kernel, [1, 1, 5, 6]));
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_compilers_logs_reach_the_dependents() {
    let mut runtime = Rig::Real.runtime();
    let source = "\u{feff}\r\nGRANULE_KERNEL void broken() { no_such_name = 1; }";
    for (source, function, cause) in
        [(source, "broken", "no_such_name"), ("", "absent", "no kernel `absent`")]
    {
        let grid = |_: [&[usize]; 1], ()| Grid::new([1]);
        // SAFETY: it never runs.
        let broken =
            unsafe { Update::new("broken").opencl(source, function, grid).cuda(source, function, grid) };
        for device in devices(&runtime) {
            let outcome = runtime.scope(|scope| {
                let [a, b, c] = matrices(scope);
                scope.submit_on(device, &broken, (&a,), ())?;
                scope.submit(&stir(), (&a, &b, &c), ())?;
                assert_eq!(values(&b)?, matrix(1).as_slice());
                values(&c)
            });
            let error = outcome.unwrap_err();
            assert!(error.kind() == ErrorKind::Compile && error.to_string().contains(cause), "{error:?}");
        }
    }
}

#[test]
fn a_fault_in_any_part_of_a_transfer_is_noticed() {
    let device = Simulated::default();
    let (faults, (mut runtime, device)) = (device.copies_until_fault.clone(), one_device(device, usize::MAX));
    let (planes, pieces) =
        (Layout::new(&[3, 100, 100], &[10_201, 102, 1]), Layout::new(&[6000, 100], &[-100, 1]));
    for (layout, part) in
        [planes.unwrap(), pieces.unwrap()].into_iter().flat_map(|it| [(it, 1), (it, 2), (it, 3)])
    {
        let mut data = vec![4_u32; layout.span().end];
        let outcome = runtime.scope(|scope| {
            let handle = scope.register(ViewMut::new(&mut data, layout)?);
            for (to, from) in [(device, Node::HOST), (Node::HOST, device)] {
                scope.submit_on(from, &touch(), (&handle,), ())?;
                scope.wait()?;
                faults.store(part, Ordering::Relaxed);
                assert!(handle.fetch(to).unwrap_err().to_string().ends_with("a planted fault"));
                assert_eq!(scope.wait().unwrap_err().kind(), ErrorKind::Driver);
                // The source is as good as before.
                handle.fetch(to)?;
            }
            Ok(())
        });
        outcome.unwrap();
        assert!(data.iter().all(|&value| value == 4));
    }
}

#[test]
fn an_only_copy_that_cannot_be_saved_stays() {
    let device = Simulated::default();
    let (faults, (mut runtime, device)) = (device.copies_until_fault.clone(), one_device(device, 1024));
    let outcome = runtime.scope(|scope| {
        let [a, b] = matrices(scope);
        scope.submit_on(device, &fill(), (&a,), 6)?;
        scope.wait()?;
        faults.store(1, Ordering::Relaxed);
        scope.submit_on(device, &fill(), (&b,), 7)?;
        assert_eq!(scope.wait().unwrap_err().kind(), ErrorKind::Driver);
        values(&a)
    });
    assert_eq!(outcome.unwrap(), matrix(6).as_slice());
}

#[test]
fn a_failed_way_home_fails_the_scope() {
    let device = Simulated::default();
    let (faults, (mut runtime, device)) = (device.copies_until_fault.clone(), one_device(device, usize::MAX));
    let mut data = matrix(0);
    faults.store(1, Ordering::Relaxed);
    let outcome =
        runtime.scope(|scope| scope.submit_on(device, &fill(), (&scope.register(data.view_mut()),), 1));
    assert_eq!(outcome.unwrap_err().to_string(), "a transfer from simulated0 to cpu failed: a planted fault");
}

#[test]
fn a_failed_partition_leaves_a_buffer_as_it_was() {
    let device = Simulated::default();
    let (faults, (mut runtime, device)) = (device.copies_until_fault.clone(), one_device(device, usize::MAX));
    let (mut buffer, mut contents) = (runtime.buffer(device, &[1_u32, 2, 3, 4]).unwrap(), [0_u32; 4]);
    faults.store(1, Ordering::Relaxed);
    let outcome = runtime.scope(|scope| {
        let whole = scope.register_buffer::<u32>(&mut buffer, Layout::c(&[1, 4])?)?;
        whole.partition(&[1, 2])?.join();
        assert!(whole.acquire().is_err());
        Ok(())
    });
    buffer.read(&mut contents).unwrap();
    assert_eq!((outcome.unwrap_err().kind(), contents), (ErrorKind::Driver, [1, 2, 3, 4]));
}

#[test]
fn the_tiles_of_a_failed_partition_lend_no_memory_that_an_eviction_writes() {
    let device = Simulated::default();
    let (faults, (mut runtime, device)) = (device.copies_until_fault.clone(), one_device(device, 1024));
    let mut data = matrix(0);
    let outcome = runtime.scope(|scope| {
        let (whole, [other]) = (scope.register(data.view_mut()), matrices(scope));
        scope.submit_on(device, &fill(), (&whole,), 6)?;
        scope.wait()?;
        faults.store(1, Ordering::Relaxed);
        let tiles = whole.partition(&[8, 16])?;
        let quarters = tiles[[1, 0]].partition(&[4, 16])?;
        for tile in [&tiles[[0, 0]], &quarters[[1, 0]]] {
            scope.submit_on(Node::HOST, &fill(), (tile,), 7)?;
            assert!(tile.acquire_write_only().unwrap_err().to_string().ends_with("a planted fault"));
        }
        other.fetch(device)
    });
    assert_eq!((outcome.unwrap_err().kind(), runtime.stats().tasks(Node::HOST)), (ErrorKind::Driver, 0));
    assert_eq!((data.as_slice(), runtime.stats().evictions(device)), (matrix(6).as_slice(), 1));
}

/// Which of some tasks fail, when each has the next of `lengths` and ends before the next begins.
fn failures(runtime: &mut Runtime<'_>, kernel: &Update, lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let outcome = runtime.scope(|scope| {
        let mut failed = Vec::new();
        for (number, len) in lengths.enumerate() {
            scope.submit(kernel, (&scope.register_owned(Tensor::zeroed(&[len], Order::C)?),), ())?;
            failed.extend(scope.wait().is_err().then_some(number));
        }
        Ok(failed)
    });
    outcome.unwrap()
}

#[test]
fn an_implementation_that_always_fails_is_tried_ever_more_rarely() {
    for shapes in [1, 300] {
        let pool = common::pool(1);
        let mut runtime = in_lockstep([]).build(&pool).unwrap();
        let lengths = (0..300).map(|number| 1 + number % shapes);
        assert_eq!(failures(&mut runtime, &failing().cpu(|_, ()| ()), lengths), [0, 65]);
    }
}

#[test]
fn an_implementation_that_failed_once_gets_its_work_back() {
    let (pool, is_first) = (common::pool(1), AtomicBool::new(true));
    let has_recovered = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_recovered);
    let kernel = Update::new("unlucky").cpu(move |_, ()| {
        if is_first.swap(false, Ordering::Relaxed) {
            return Err("bad data");
        }
        flag.store(true, Ordering::Relaxed);
        Ok(())
    });
    let mut runtime = in_lockstep([]).build(&pool).unwrap();
    assert_eq!(failures(&mut runtime, &kernel.cpu(|_, ()| ()), std::iter::repeat_n(4, 70)), [0]);
    assert!(has_recovered.load(Ordering::Relaxed));
}

#[test]
fn a_scope_can_end_with_the_users_own_error() {
    #[derive(Debug, PartialEq)]
    enum Own {
        Input,
        Task(ErrorKind),
    }

    impl From<Error> for Own {
        fn from(error: Error) -> Self {
            Self::Task(error.kind())
        }
    }

    let mut runtime = RuntimeBuilder::new().build(crate::rig::pool()).unwrap();
    for (ending, expected) in [(Err(Own::Input), Own::Input), (Ok(()), Own::Task(ErrorKind::Kernel))] {
        let mut data = matrix(0);
        let outcome = runtime.try_scope(|scope| {
            scope.submit(&fill(), (&scope.register(data.view_mut()),), 3)?;
            scope.submit(&failing(), (&scope.register_owned(matrix(0)),), ())?;
            ending
        });
        assert_eq!((outcome, data.as_slice()), (Err(expected), matrix(3).as_slice()));
    }
}

#[test]
fn tasks_that_a_panic_left_behind_never_run() {
    static PANICS: AtomicBool = AtomicBool::new(true);
    let cost = |_: FakeTask<'_>| if PANICS.load(Ordering::Relaxed) { common::plant(1) } else { 1.0 };
    let clock = FakeClock { threads: 1, link: Link::new(1.0, 1.0), cost: Box::new(cost) };
    let mut runtime = RuntimeBuilder::new().fake_clock(clock).build(crate::rig::pool()).unwrap();
    let (fill, mut data) = (fill(), [0_u32; 2]);
    let cut_short = common::catch(|| {
        runtime.scope(|scope| {
            let halves = ViewMut::new(&mut data, Layout::c(&[2, 1])?)?.tiles(&[1, 1])?;
            halves.map(|half| scope.register(half)).try_for_each(|half| scope.submit(&fill, (&half,), 7))
        })
    });
    assert!(cut_short.is_err());
    PANICS.store(false, Ordering::Relaxed);
    let next = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime.scope(|_| Ok(()))));
    assert_eq!(data, [0, 0], "it was written after its borrow had ended");
    assert!(next.unwrap().unwrap_err().to_string().contains("an earlier scope"));
}
