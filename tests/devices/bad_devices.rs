//! Devices that cannot run a task, are short of memory for a while, or are lost.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use granule::devices::testing::Simulated;
use granule::devices::{Backend, ErrorKind, Grid, Kernel, Node, ReadWrite, Runtime, RuntimeBuilder};
use granule::tensor::{Layout, Order, Tensor};

use crate::common;
use crate::kernels::{SPECIAL, fill, matrices, matrix, on_devices, stir, stir_plainly, touch, values};
use crate::rig::{self, Rig, devices, in_lockstep, one_device};

type Update = Kernel<(ReadWrite<u32>,)>;

fn increment(name: &str) -> Update {
    Update::new(name).cpu(|(mut x,), ()| x.iter_mut().for_each(|x| *x += 1))
}

/// Runs each of `kernels` 30 times on one value, which they must all increment.
fn count_with(runtime: &mut Runtime<'_>, kernels: &[Update]) {
    let outcome = runtime.scope(|scope| {
        let count = scope.register_owned(Tensor::zeroed(&[1], Order::C)?);
        kernels
            .iter()
            .cycle()
            .take(30 * kernels.len())
            .try_for_each(|kernel| scope.submit(kernel, (&count,), ()))?;
        values(&count)
    });
    assert_eq!(outcome.unwrap(), [30 * kernels.len() as u32]);
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_code_that_does_not_compile_runs_elsewhere_with_one_note() {
    let (mut runtime, source) =
        (Rig::Real.runtime(), "GRANULE_KERNEL void add(GRANULE_GLOBAL no_double *x) {}");
    let kernels =
        ["first", "second"].map(|name| on_devices(increment(name), source, "add", |_, ()| Grid::new([1])));
    let before = runtime.notes().len();
    (0..3).for_each(|_| count_with(&mut runtime, &kernels));
    let notes = &runtime.notes()[before..];
    assert_eq!(notes.len(), devices(&runtime).len(), "{notes:#?}");
    assert!(
        notes.iter().all(|note| note.contains("so it runs elsewhere") && note.contains("no_double")),
        "{notes:#?}"
    );
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_groups_that_are_too_large_run_elsewhere() {
    let (mut runtime, grid) = (Rig::Real.runtime(), |_: [&[usize]; 1], ()| Grid::grouped([1], [1 << 20]));
    count_with(&mut runtime, &[on_devices(increment("crowded"), crate::kernels::SOURCE, "touch", grid)]);
    assert!(
        devices(&runtime)
            .iter()
            .all(|&device| runtime.stats().tasks(device) == 0 && !runtime.is_lost(device))
    );
}

#[test]
fn a_device_that_no_data_reaches_fails_no_task_and_is_tried_ever_more_rarely() {
    let (pool, device) = (common::pool(1), Simulated::default());
    let (faults, mut runtime) =
        (device.copies_until_fault.clone(), in_lockstep([device]).build(&pool).unwrap());
    let (kernel, mut tried) = (increment("unreachable"), Vec::new());
    let outcome = runtime.scope(|scope| {
        let count = scope.register_owned(Tensor::zeroed(&[1], Order::C)?);
        for number in 0..300 {
            faults.store(1, Relaxed);
            scope.submit(&kernel, (&count,), ()).and_then(|()| scope.wait())?;
            tried.extend((faults.load(Relaxed) == 0).then_some(number));
        }
        values(&count)
    });
    assert_eq!((outcome.unwrap(), tried, runtime.notes().len()), (vec![300], vec![1, 65], 1));
}

#[test]
fn a_passing_lack_of_memory_bans_nothing() {
    let (pool, device) = (common::pool(1), Simulated { memory: 4200, ..Simulated::default() });
    let mut runtime = in_lockstep([device]).build(&pool).unwrap();
    let (device, touch) = (devices(&runtime)[0], touch());
    let hog = runtime.buffer(device, &[0_u8; 4100]).unwrap();
    let outcome = runtime.scope(|scope| {
        let [a, b] = matrices(scope);
        let run =
            |count| (0..count).try_for_each(|_| scope.submit(&touch, (&a,), ())).and_then(|()| scope.wait());
        run(1000)?;
        scope.submit_on(device, &fill(), (&b,), 1)?;
        assert_eq!(
            (scope.wait().unwrap_err().kind(), scope.stats().tasks(device)),
            (ErrorKind::OutOfMemory, 0)
        );
        drop(hog);
        run(70)?;
        assert!(scope.stats().tasks(device) > 0);
        scope.submit_on(device, &fill(), (&b,), 1)
    });
    outcome.unwrap();
}

#[test]
fn a_cap_that_the_driver_lowered_is_lifted_again() {
    let (pool, device) = (common::pool(1), Simulated { memory: 4200, ..Simulated::default() });
    let mut runtime = in_lockstep([device]).build(&pool).unwrap();
    let device = devices(&runtime)[0];
    let mut hog = Some(runtime.buffer(device, &[0_u8; 3000]).unwrap());
    let outcome = runtime.scope(|scope| {
        let all = matrices::<4>(scope);
        for _ in 0..30 {
            all.iter().try_for_each(|handle| handle.fetch(device))?;
            hog.take().inspect(|_| assert_eq!(scope.stats().peak_memory(device), 1024));
        }
        Ok(())
    });
    assert_eq!(outcome.map(|()| runtime.stats().peak_memory(device)).unwrap(), 4096);
}

#[test]
fn tasks_run_while_a_driver_waits_to_allocate_or_free() {
    let traits = Simulated::default();
    let (mut runtime, device) = one_device(traits.clone(), 1024);
    let outcome = runtime.scope(|scope| {
        let ([large, other], small) =
            (matrices(scope), scope.register_owned(Tensor::<u32>::zeroed(&[1], Order::C)?));
        // The first fetch allocates. The second needs another size, and so frees first.
        for handle in [&large, &small] {
            let (driver, calls) = (traits.memory_lock.lock(), traits.memory_calls.load(Relaxed));
            handle.prefetch(device)?;
            while traits.memory_calls.load(Relaxed) == calls {
                thread::yield_now();
            }
            scope.submit_on(Node::HOST, &fill(), (&other,), 9)?;
            assert_eq!(values(&other)?, matrix(9).as_slice());
            drop(driver);
            scope.wait()?;
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_lost_device_takes_exactly_the_data_that_was_only_there() {
    let traits = Simulated::default();
    let ((mut runtime, device), mut borrowed) = (one_device(traits.clone(), usize::MAX), matrix(0));
    let outcome = runtime.scope(|scope| {
        let ([only, shared, apart], whole) = (matrices(scope), scope.register(borrowed.view_mut()));
        let tiles = whole.partition(&[8, 16])?;
        for handle in [&only, &shared, &tiles[[1, 0]]] {
            scope.submit_on(device, &fill(), (handle,), 7)?;
        }
        scope.submit_on(Node::HOST, &fill(), (&tiles[[0, 0]],), 5)?;
        shared.fetch(Node::HOST).and_then(|()| scope.wait())?;

        traits.copies_until_loss.store(1, Relaxed);
        assert_eq!(apart.fetch(device).unwrap_err().kind(), ErrorKind::DeviceLost);
        assert!(values(&only).unwrap_err().to_string().starts_with("tensor 0 (shape [16, 16]) has no value"));
        assert_eq!([values(&shared)?, values(&apart)?], [matrix(7).as_slice(), matrix(2).as_slice()]);
        scope.submit(&fill(), (&only,), 3)?;
        assert_eq!(values(&only)?, matrix(3).as_slice());
        scope.wait()
    });
    // The borrowed data could not be brought home.
    assert!(outcome.unwrap_err().to_string().starts_with("tile 1 of tensor 3 (shape [8, 16]) has no value"));
    assert_eq!(borrowed.as_slice()[..128], matrix(5).as_slice()[..128]);
    let lost = "tensor 0 (shape [16, 16]), tile 1 of tensor 3 (shape [8, 16])";
    assert_eq!(runtime.notes(), [format!("simulated0 is lost, and with it {lost}: a planted fault")]);
    assert!(runtime.is_lost(device));
    count_with(&mut runtime, &[increment("later")]);
    let outcome =
        runtime.scope(|scope| scope.submit_on(device, &fill(), (&scope.register_owned(matrix(0)),), 1));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::DeviceLost);
}

#[test]
fn data_whose_home_is_lost_stays_until_its_transfers_have_ended() {
    let (pool, traits) = (common::pool(1), Simulated::default());
    let mut runtime = in_lockstep([traits.clone()]).build(&pool).unwrap();
    let [mut x, mut y] = [(); 2].map(|()| runtime.buffer(devices(&runtime)[0], &[1_u32; 4]).unwrap());
    traits.copies_until_loss.store(1, Relaxed);
    let outcome = runtime.scope(|scope| {
        let (layout, [sum]) = (Layout::c(&[2, 2])?, matrices(scope));
        let inputs = (scope.register_buffer(&mut x, layout)?, scope.register_buffer(&mut y, layout)?);
        scope.submit_on(Node::HOST, &stir(), (&inputs.0, &inputs.1, &sum), ())
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::DeviceLost);
    count_with(&mut runtime, &[increment("later")]);
}

#[test]
fn a_lost_tile_is_reported_though_another_has_failed() {
    let traits = Simulated::default();
    let ((mut runtime, device), mut borrowed) = (one_device(traits.clone(), usize::MAX), matrix(0));
    let outcome = runtime.scope(|scope| {
        let whole = scope.register(borrowed.view_mut());
        let tiles = whole.partition(&[8, 16])?;
        scope.submit_on(
            Node::HOST,
            &Update::new("fragile").cpu(|_, ()| Err("bad data")),
            (&tiles[[0, 0]],),
            (),
        )?;
        scope.submit_on(device, &fill(), (&tiles[[1, 0]],), 7)?;
        assert_eq!(scope.wait().unwrap_err().kind(), ErrorKind::Kernel);
        traits.copies_until_loss.store(1, Relaxed);
        Ok(())
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::DeviceLost);
}

/// Each tensor ends right, or with an error that tells of the loss.
#[test]
fn a_loss_at_any_moment_gives_no_wrong_value() {
    let (stir, mut outcomes) = (stir(), [0; 2]);
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let traits = [(); 2].map(|()| Simulated { has_peers: seed % 4 < 2, ..Simulated::default() });
        let builder = match seed % 2 {
            0 => in_lockstep(traits.clone()),
            _ => traits.iter().cloned().fold(RuntimeBuilder::new(), RuntimeBuilder::simulated),
        };
        let pool = common::pool(2);
        let mut runtime = builder.memory_cap(4 << 10).build(&pool).unwrap();
        traits[0].copies_until_loss.store(random.usize(1..25), Relaxed);
        let mut expected: Vec<_> = (0..6).map(matrix).collect();
        let outcome = runtime.scope(|scope| {
            let handles = matrices::<6>(scope);
            for _ in 0..random.usize(5..40) {
                let c = random.usize(..6);
                let [a, b] = [(); 2].map(|()| (c + random.usize(1..6)) % 6);
                scope.submit(&stir, (&handles[a], &handles[b], &handles[c]), ())?;
                let mut updated = std::mem::replace(&mut expected[c], matrix(0));
                stir_plainly(expected[a].view(), expected[b].view(), updated.view_mut());
                expected[c] = updated;
            }
            Ok((scope.wait(), handles.each_ref().map(values)))
        });
        let (waited, results) = outcome.unwrap();
        let is_harmless = runtime.notes().iter().all(|note| !note.contains("tensor"));
        assert!(waited.is_ok() || !is_harmless, "seed {seed}: {waited:?}");
        for (result, expected) in results.iter().zip(&expected) {
            match result {
                Ok(values) => assert_eq!(values, expected.as_slice(), "seed {seed}"),
                Err(error) => {
                    assert!(error.kind() == ErrorKind::DeviceLost && !is_harmless, "seed {seed}: {error:?}")
                }
            }
            outcomes[usize::from(result.is_ok())] += usize::from(runtime.is_lost(devices(&runtime)[0]));
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_faults_lose_the_device_and_the_work_goes_on() {
    // The fault also ends every other use of the device in this process.
    if !common::is_rerun() {
        let stderr = String::from_utf8(common::rerun(&[]).stderr).unwrap();
        return assert_eq!(
            stderr.matches("granule: cuda0 is lost, and with it tensor 0 (shape [16, 16]): ").count(),
            1,
            "{stderr}"
        );
    }
    let card = &Backend::Cuda.devices().unwrap()[0];
    let mut runtime = RuntimeBuilder::new().device(card).build(rig::pool()).unwrap();
    let (device, faulty) =
        (devices(&runtime)[0], on_devices(increment("faulty"), SPECIAL, "fault", |_, ()| Grid::new([1])));
    let outcome = runtime.scope(|scope| {
        let ([finished], count) = (matrices(scope), scope.register_owned(Tensor::zeroed(&[1], Order::C)?));
        scope.submit_on(device, &fill(), (&finished,), 4).and_then(|()| scope.wait())?;
        (0..30).try_for_each(|_| scope.submit(&faulty, (&count,), ()))?;
        assert_eq!(values(&count)?, [30]);
        Ok(values(&finished).unwrap_err().kind())
    });
    assert_eq!((outcome.unwrap(), runtime.is_lost(device)), (ErrorKind::DeviceLost, true));
    let later =
        ["a", "b", "c"].map(|name| on_devices(increment(name), SPECIAL, "fault", |_, ()| Grid::new([1])));
    (0..20).for_each(|_| count_with(&mut runtime, &later));
    drop(runtime);
    count_with(&mut Runtime::new(rig::pool()).unwrap(), &[increment("in a new runtime")]);
}
