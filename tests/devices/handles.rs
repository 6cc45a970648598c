//! Replicas' states, kinds of registration, and what is refused.

use std::mem;
use std::sync::{Mutex, mpsc};

use granule::devices::ReplicaState::{Invalid, Owner, Shared};
use granule::devices::{Error, ErrorKind, Kernel, Node, ReadWrite};
use granule::prelude::*;
use granule::tensor::{Layout, Order, View, ViewMut};

use crate::common;
use crate::kernels::{fill, matrices, matrix, stir, touch, values};
use crate::rig::{Rig, devices};

on_each_rig! {
    replicas_are_owned_shared_or_invalid,
    data_without_a_home_stays_where_it_is_written,
    borrowed_data_gets_home_whatever_is_forgotten,
    an_owned_tensor_comes_back,
    a_broadcast_view_can_be_read_anywhere,
}

fn replicas_are_owned_shared_or_invalid(rig: Rig) {
    let mut runtime = rig.runtime();
    let device = devices(&runtime)[0];
    let outcome = runtime.scope(|scope| {
        let [a] = matrices(scope);
        let now = || ([a.state(Node::HOST), a.state(device)], scope.stats().bytes_moved());
        assert_eq!(now(), ([Owner, Invalid], 0));
        scope.submit_on(device, &fill(), (&a,), 3)?;
        scope.wait()?;
        assert_eq!(now(), ([Invalid, Owner], 0), "writing copies nothing");
        assert_eq!((values(&a)?, values(&a)?), (matrix(3).as_slice().into(), matrix(3).as_slice().into()));
        assert_eq!(now(), ([Shared, Shared], 1024));
        drop(a.acquire_mut()?);
        assert_eq!(now(), ([Owner, Invalid], 1024));
        scope.submit_on(device, &touch(), (&a,), ())?;
        drop(a.acquire_write_only()?);
        assert_eq!(now(), ([Owner, Invalid], 2048));
        Ok(())
    });
    outcome.unwrap();
}

fn data_without_a_home_stays_where_it_is_written(rig: Rig) {
    let mut runtime = rig.runtime();
    let device = devices(&runtime)[0];
    let outcome = runtime.scope(|scope| {
        let [a, b] = [(); 2].map(|()| scope.register_unwritten::<u32>(&[16, 16], Order::C).unwrap());
        assert_eq!([a.state(Node::HOST), a.state(device)], [Invalid; 2]);
        [&a, &b].into_iter().try_for_each(|handle| scope.submit_on(device, &fill(), (handle,), 1))?;
        scope.submit_on(device, &stir(), (&a, &a, &b), ())?;
        b.into_tensor()
    });
    assert_eq!(outcome.unwrap().view()[[0, 1]], 2 * (31 + 7 + 1) + 1);
    assert_eq!(runtime.stats().bytes_moved(), 1024);
}

fn borrowed_data_gets_home_whatever_is_forgotten(rig: Rig) {
    let mut runtime = rig.runtime();
    let device = devices(&runtime)[0];
    for ending in 0..4 {
        let (mut data, mut other) = ([0; 4], [0]);
        let outcome = common::catch(|| {
            runtime.scope(|scope| {
                let apart = scope.register(ViewMut::new(&mut other, Layout::c(&[1, 1])?)?);
                scope.submit_on(device, &fill(), (&apart,), 4)?;
                mem::forget(apart.acquire()?);
                mem::forget(apart);

                let whole = scope.register(ViewMut::new(&mut data, Layout::c(&[1, 4])?)?);
                let halves = whole.partition(&[1, 2])?;
                let quarters = halves[[0, 1]].partition(&[1, 1])?;
                scope.submit_on(device, &fill(), (&quarters[[0, 1]],), 9)?;
                mem::forget(quarters);
                match ending {
                    0 => {
                        halves.join();
                        assert_eq!(values(&whole)?, [0, 0, 0, 9]);
                    }
                    1 => mem::forget(halves),
                    2 => common::plant(1),
                    _ => return whole.fetch(device),
                }
                mem::forget(whole);
                Ok(())
            })
        });
        assert_eq!(
            outcome.map(|outcome| outcome.is_ok()).ok(),
            [Some(true), Some(true), None, Some(false)][ending]
        );
        assert_eq!((data, other), ([0, 0, 0, 9], [4]));
    }
}

fn an_owned_tensor_comes_back(rig: Rig) {
    let (mut runtime, tensor) = (rig.runtime(), matrix(0));
    let (device, address) = (devices(&runtime)[0], tensor.as_slice().as_ptr());
    let outcome = runtime.scope(|scope| {
        let handle = scope.register_owned(tensor);
        scope.submit_on(device, &fill(), (&handle.partition(&[16, 16])?[[0, 0]],), 2)?;
        handle.prefetch(device)?;
        handle.into_tensor()
    });
    let tensor = outcome.unwrap();
    assert_eq!((tensor.as_slice(), tensor.as_slice().as_ptr()), (matrix(2).as_slice(), address));
}

fn a_broadcast_view_can_be_read_anywhere(rig: Rig) {
    let (mut runtime, row) = (rig.runtime(), [10, 20]);
    for node in runtime.nodes() {
        let mut data = [0; 6];
        let outcome = runtime.scope(|scope| {
            let rows = scope.register_read_only(View::new(&row, Layout::c(&[2])?)?.broadcast(&[3, 2])?);
            let sums = scope.register(ViewMut::new(&mut data, Layout::c(&[3, 2])?)?);
            scope.submit_on(node, &stir(), (&rows, &rows, &sums), ())
        });
        outcome.unwrap();
        assert_eq!(data, [81, 161, 81, 161, 81, 161]);
    }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect("it is refused");
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn aliasing_is_refused() {
    let (fill, stir, constant) = (fill(), stir(), matrix(0));
    let outcome = Rig::Simulated.runtime().scope(|scope| {
        let ([a, b], access) = (matrices(scope), ErrorKind::Access);
        assert_refused(scope.submit(&stir, (&b, &a, &a), ()), access, "operands 1 and 2 are the same data");

        let guard = a.acquire()?;
        scope.submit(&stir, (&a, &a, &b), ())?;
        assert_refused(
            scope.submit(&fill, (&a,), 0),
            access,
            "task `fill` was refused: operand 0: the data is acquired",
        );
        assert_refused(a.acquire_mut(), access, "acquired");
        assert_refused(a.partition(&[1, 1]), access, "acquired");
        drop(guard);

        let guard = a.acquire_mut()?;
        assert_refused(scope.submit(&stir, (&a, &a, &b), ()), access, "acquired");
        assert_refused(a.prefetch(Node::HOST), access, "acquired");
        drop(guard);

        mem::forget(a.partition(&[8, 8])?);
        assert_refused(a.acquire(), access, "partitioned");

        let constant = scope.register_read_only(constant.view());
        assert_refused(scope.submit(&fill, (&constant,), 0), access, "read-only");
        assert_refused(constant.partition(&[8, 8])?[[1, 1]].acquire_write_only(), access, "read-only");

        let blank = scope.register_unwritten::<u32>(&[2, 2], Order::C)?;
        assert_refused(scope.submit(&stir, (&b, &b, &blank), ()), access, "never been written");
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_forgotten_guard_bars_tasks_but_not_the_way_home() {
    let (fill, mut data) = (fill(), [0_u32; 4]);
    let outcome = Rig::Simulated.runtime().scope(|scope| {
        let handle = scope.register(ViewMut::new(&mut data, Layout::c(&[2, 2])?)?);
        let mut guard = handle.acquire_mut()?;
        guard.view_mut()[[1, 0]] = 7;
        mem::forget(guard);
        assert_refused(scope.submit(&fill, (&handle,), 1), ErrorKind::Access, "acquired");
        assert_refused(handle.acquire(), ErrorKind::Access, "acquired");
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(data, [0, 0, 7, 0]);
}

/// A worker that waits runs broadcasts, and a progress callback can take a handle into one.
#[test]
fn a_call_from_within_a_waiting_call_is_refused() {
    let pool = granule::ThreadPoolBuilder::new().num_threads(1).stack_size(4 << 20).build().unwrap();
    pool.install(|| call_from_within_a_waiting_call(&pool));
}

fn call_from_within_a_waiting_call(pool: &granule::ThreadPool) {
    let (fill, (open, gate)) = (fill(), mpsc::channel());
    let gate = Mutex::new(gate);
    let gated = Kernel::<(ReadWrite<u32>,)>::new("gated")
        .cpu(move |_, ()| gate.lock().unwrap().recv_timeout(common::FOREVER));
    let mut runtime = Rig::Simulated.runtime_with(pool, |builder| builder);
    let device = devices(&runtime)[0];
    let (mut buffer, mut outcomes) = (runtime.buffer(device, &[0_u32; 256]).unwrap(), Vec::new());
    let outcome = runtime.scope(|scope| {
        let ([a, b], layout) = (matrices(scope), Layout::c(&[16, 16])?);
        let mut buffer = Some(&mut buffer);
        scope.submit_on(device, &gated, (&a,), ())?;
        let intruder = (0..0).into_par_iter().with_progress(|_| {
            open.send(()).unwrap();
            outcomes = vec![
                b.acquire().map(drop),
                b.acquire_mut().map(drop),
                b.fetch(device),
                b.prefetch(device),
                b.partition(&[8, 8]).map(drop),
                scope.attach(&b, buffer.take().unwrap(), layout),
                scope.wait(),
                // It would write the data under the guard that is about to be made.
                scope.submit(&fill, (&a,), 9),
            ];
        });
        let intruder = Mutex::new(Some(intruder));
        let guard = granule::in_place_scope(|tasks| {
            tasks.spawn_broadcast(move |_, _| drop(intruder.lock().unwrap().take()));
            a.acquire()
        })?;
        scope.wait()?;
        assert!(guard.view().iter().eq(matrix(0).as_slice()));
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(outcomes.len(), 8);
    outcomes.into_iter().for_each(|outcome| assert_refused(outcome, ErrorKind::Access, "another call"));
}

#[test]
fn what_does_not_fit_is_refused() {
    let (mut runtime, other) = (Rig::Simulated.runtime(), Rig::Simulated.runtime());
    let device = devices(&runtime)[0];
    let [mut short, mut overlapping, mut unlike] =
        [(); 3].map(|()| runtime.buffer(device, &[0_u32; 8]).unwrap());
    let mut foreign = other.buffer(device, &[0_u32; 8]).unwrap();
    assert_refused(short.read(&mut [0_u32; 7]), ErrorKind::Layout, "28 bytes");
    let outcome = runtime.scope(|scope| {
        let ([a], layout) = (matrices(scope), ErrorKind::Layout);
        assert_refused(scope.register_buffer::<u32>(&mut short, Layout::c(&[9])?), layout, "9");
        assert_refused(
            scope.register_buffer::<u32>(&mut overlapping, Layout::new(&[2, 2], &[1, 1])?),
            layout,
            "",
        );
        assert_refused(
            scope.register_buffer::<u32>(&mut foreign, Layout::c(&[8])?),
            ErrorKind::NoDevice,
            "another",
        );
        assert_refused(scope.attach(&a, &mut unlike, Layout::c(&[2, 4])?), layout, "[16, 16]");
        assert_refused(a.partition(&[4]), layout, "no tiles");
        assert_refused(a.partition(&[4, 0]), layout, "no tiles");
        assert_refused(scope.register_unwritten::<u64>(&[usize::MAX / 8], Order::C), layout, "");
        let nowhere = granule::devices::Kernel::<()>::new("nowhere");
        assert_refused(scope.submit(&nowhere, (), ()), ErrorKind::NoDevice, "`nowhere`");
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn joining_is_linear_in_the_tiles() {
    const TILES: usize = 500;
    let mut runtime = crate::rig::in_lockstep([Default::default()]).build(crate::rig::pool()).unwrap();
    let (device, fill, mut data) = (devices(&runtime)[0], fill(), [0; TILES]);
    let outcome = runtime.scope(|scope| {
        let whole = scope.register(ViewMut::new(&mut data, Layout::c(&[1, TILES])?)?);
        let tiles = whole.partition(&[1, 1])?;
        tiles.iter().zip(0..).try_for_each(|(tile, seed)| scope.submit_on(device, &fill, (tile,), seed))
    });
    outcome.unwrap();
    assert!(data.into_iter().eq(0..TILES as u32));
    assert!(runtime.operand_visits() < 20 * TILES as u64, "{}", runtime.operand_visits());
}
