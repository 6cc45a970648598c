//! Finding devices, and what is saved about them.

use granule::devices::{Backend, ErrorKind, Grid, Node, Runtime, RuntimeBuilder};
use granule::model::{Calibration, Kind, Work};
use granule::tensor::Order;
use granule::{ThreadPool, ThreadPoolBuilder};

use crate::kernels::{Fill, everywhere, fill, matrices, matrix, values};
use crate::rig::{self, Rig, devices};

on_each_rig! { links_and_kernels_are_measured_and_saved }

fn links_and_kernels_are_measured_and_saved(rig: Rig) {
    let folder = tempfile::tempdir().unwrap();
    let open = |mode| {
        ThreadPoolBuilder::new().num_threads(2).model_dir(folder.path()).calibration(mode).build().unwrap()
    };
    let run = |pool: &ThreadPool| {
        let mut runtime = rig.runtime_with(pool, |builder| builder);
        let (device, fill) = (devices(&runtime)[0], fill());
        let outcome = runtime.scope(|scope| {
            let [a] = matrices(scope);
            (0..10).try_for_each(|seed| scope.submit_on(device, &fill, (&a,), seed))
        });
        outcome.unwrap();
        let arch = runtime.info(device).arch();
        let samples = |symbol, work| pool.model(symbol, Kind::History).predict(arch, 0, &work).samples();
        let samples = [
            samples("granule.transfer", Work::sized(64)),
            samples("fill", Work::new().buffer::<u32>(&[16, 16])),
        ];
        (samples, runtime.link(Node::HOST, device))
    };
    let (samples, link) = run(&open(Calibration::Learn));
    assert_eq!(samples, [10, 10]);
    assert!(link.latency() > 0.0 && link.bandwidth() > 1.0 && link.bandwidth().is_finite(), "{link:?}");
    let (samples, saved) = run(&open(Calibration::Frozen));
    assert_eq!(samples, [10, 10]);
    assert!(
        (saved.transfer_micros(1 << 20) / link.transfer_micros(1 << 20) - 1.0).abs() < 1e-6,
        "{saved:?} is not {link:?}"
    );
    assert_eq!(run(&open(Calibration::Learn)).0[0], 11);
}

#[test]
#[ignore = "needs a machine without OpenCL and CUDA, or their drivers hidden"]
fn without_drivers_there_is_the_host_alone() {
    for (backend, name) in [(Backend::OpenCl, "no OpenCL device: "), (Backend::Cuda, "no CUDA device: ")] {
        let error = RuntimeBuilder::new().backend(backend).build(rig::pool()).unwrap_err();
        println!("{error}");
        assert!(error.kind() == ErrorKind::NoDevice && error.to_string().starts_with(name), "{error:?}");
    }
    let mut runtime = Runtime::new(rig::pool()).unwrap();
    assert_eq!(runtime.nodes().collect::<Vec<_>>(), [Node::HOST]);
    let outcome = runtime.scope(|scope| {
        let [a] = matrices(scope);
        scope.submit(&fill(), (&a,), 3).and_then(|()| values(&a))
    });
    assert_eq!(outcome.unwrap(), matrix(3).as_slice());
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_buffers_of_the_users_own_can_be_wrapped() {
    let mut runtime = Rig::Real.runtime();
    for device in devices(&runtime) {
        let (owner, mut contents) = (runtime.buffer(device, &[0_u32; 4]).unwrap(), [0_u32; 4]);
        // SAFETY: `owner` has those bytes in that context, and is not used until the scope has ended.
        let mut wrapped = unsafe { runtime.buffer_from_raw(device, owner.as_raw(), 16) }.unwrap();
        let outcome = runtime.scope(|scope| {
            let layout = granule::tensor::Layout::new(&[1, 2], &[4, 2])?.with_offset(1)?;
            scope.submit_on(device, &fill(), (&scope.register_buffer(&mut wrapped, layout)?,), 7)
        });
        outcome.unwrap();
        drop(wrapped);
        owner.read(&mut contents).unwrap();
        assert_eq!((contents, runtime.stats().bytes_moved()), ([0, 7, 0, 8], 0));
    }
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_grids_may_have_more_rows_than_cuda_has_groups() {
    const SHAPE: [usize; 2] = [65_536, 129];
    let mut runtime = Rig::Real.runtime();
    let device = runtime.nodes().last().unwrap();
    let fill = everywhere(Fill::new("tall fill"), "fill", |[c], _| Grid::new([c[1], c[0]]));
    let outcome = runtime.scope(|scope| {
        let tall = scope.register_unwritten(&SHAPE, Order::C)?;
        scope.submit_on(device, &fill, (&tall,), 0)?;
        Ok(tall.acquire()?.view()[SHAPE.map(|len| len - 1)])
    });
    assert_eq!(outcome.unwrap(), 65_535_128);
}
