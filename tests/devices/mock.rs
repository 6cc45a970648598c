//! Machines that only the mock of NVIDIA's driver can stand for. Each test sets it up in a process of its own.

use granule::devices::{Backend, ErrorKind, Node, Runtime, RuntimeBuilder};

use crate::common;
use crate::kernels::{fill, matrices, matrix, values};
use crate::rig::{self, devices};

/// Runs `test` once for each set of `variables`, and returns what each run wrote on standard error.
fn on_machines<const N: usize>(variables: [&[(&str, &str)]; N], test: impl FnOnce()) -> Option<[String; N]> {
    if common::is_rerun() {
        test();
        return None;
    }
    Some(variables.map(|variables| String::from_utf8(common::rerun(variables).stderr).unwrap()))
}

#[test]
#[ignore = "needs the mock of NVIDIA's driver, and an OpenCL device"]
fn a_card_that_cuda_cannot_use_is_explained_once_and_its_opencl_twin_is_kept() {
    let twin = &Backend::OpenCl.devices().unwrap()[0];
    let name = ("MOCK_CUDA_NAME", twin.name());
    let machines: [&[_]; 4] = [
        &[name, ("MOCK_CUDA_CAPABILITY", "5")],
        &[name, ("MOCK_CUDA_VERSION", "12080")],
        &[name, ("MOCK_CUDA_INIT", "803")],
        &[name],
    ];
    let Some([old_card, old_driver, broken_driver, sound]) = on_machines(machines, || {
        let [_, runtime] = [(); 2].map(|()| Runtime::new(rig::pool()).unwrap());
        let has = |backend| runtime.nodes().any(|node| runtime.info(node).backend() == backend);
        assert_eq!(
            [has(Backend::Cuda), has(Backend::OpenCl)],
            [runtime.notes().is_empty(), !runtime.notes().is_empty()]
        );
        let asked_for = RuntimeBuilder::new().backend(Backend::Cuda).device(twin).build(rig::pool());
        assert_eq!(asked_for.map(|runtime| runtime.nodes().len()).ok(), has(Backend::Cuda).then_some(4));
    }) else {
        return;
    };
    for (stderr, cause) in [
        (old_card, "is not used: NVRTC 13.0 is too new for a card of compute capability 5.0"),
        (
            old_driver,
            "cuda0 (NAME) is not used: NVRTC 13.0 is too new for the driver, which is for CUDA 12.8",
        ),
        (broken_driver, "no CUDA device: cuInit gave error 803"),
    ] {
        assert_eq!(stderr.replace(twin.name(), "NAME").matches(cause).count(), 1, "{stderr}");
    }
    assert_eq!(sound, "");
}

#[test]
#[ignore = "needs the mock of NVIDIA's driver"]
fn a_card_that_does_not_open_is_explained_and_the_other_is_used() {
    on_machines([&[("MOCK_CUDA_BUSY", "1")]], || {
        let runtime = Runtime::new(rig::pool()).unwrap();
        assert_eq!(runtime.info(devices(&runtime)[0]).to_string(), "cuda1");
        let [note] = &runtime.notes()[..] else { panic!("{:?}", runtime.notes()) };
        assert!(note.starts_with("cuda0 ") && note.ends_with("CUDA_ERROR_DEVICE_UNAVAILABLE"), "{note}");
    });
}

#[test]
#[ignore = "needs the mock of NVIDIA's driver"]
fn copies_between_cards_that_vanish_go_through_the_host() {
    on_machines([&[("MOCK_CUDA_IOMMU", "1")], &[]], || {
        let mut runtime = RuntimeBuilder::new().backend(Backend::Cuda).build(rig::pool()).unwrap();
        let [first, second] = devices(&runtime)[..] else { panic!("the mock has two devices") };
        let outcome = runtime.scope(|scope| {
            let [a] = matrices(scope);
            scope.submit_on(first, &fill(), (&a,), 5)?;
            scope.submit_on(second, &crate::kernels::touch(), (&a,), ())?;
            values(&a)
        });
        assert_eq!(outcome.unwrap(), matrix(5).as_slice());
        let routes = [second, Node::HOST].map(|to| runtime.stats().traffic(first, to).transfers);
        let vanish = std::env::var_os("MOCK_CUDA_IOMMU").is_some();
        assert_eq!((routes, runtime.notes().len()), if vanish { ([0, 1], 2) } else { ([1, 0], 0) });
    });
}

#[test]
#[ignore = "needs the mock of NVIDIA's driver"]
fn a_module_that_once_found_no_memory_is_loaded_later() {
    on_machines([&[("MOCK_CUDA_FULL_LOADS", "2")]], || {
        let card = &Backend::Cuda.devices().unwrap()[0];
        let mut runtime = RuntimeBuilder::new().device(card).build(rig::pool()).unwrap();
        let (device, fill) = (devices(&runtime)[0], fill());
        let outcome = runtime.scope(|scope| {
            let [a] = matrices(scope);
            scope.submit_on(device, &fill, (&a,), 0)?;
            assert_eq!(scope.wait().unwrap_err().kind(), ErrorKind::OutOfMemory);
            (0..10).try_for_each(|seed| scope.submit(&fill, (&a,), seed))?;
            values(&a)
        });
        assert_eq!(outcome.unwrap(), matrix(9).as_slice());
        assert!(runtime.stats().tasks(device) > 0);
    });
}
