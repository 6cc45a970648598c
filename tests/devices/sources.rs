//! What device code may use, and how it is launched.

use granule::devices::{Backend, ErrorKind, Grid, Kernel, Read, Write};
use granule::tensor::{Layout, Order};

use crate::kernels::{SPECIAL, matrices, on_devices, values};
use crate::rig::{Rig, devices};

fn portable(scale: u32) -> Kernel<(Write<u64>,)> {
    let kernel =
        on_devices(Kernel::new("portable"), include_str!("portable.cl"), "portable", |_, ()| Grid::new([14]));
    let option = &format!("-DSCALE={scale}");
    // SAFETY: these only define numbers.
    unsafe {
        kernel
            .header("offset.h", "\u{feff}#pragma once\r\n#include \"base.h\"\r\n#define OFFSET (BASE + 1)")
            .header("base.h", "#define BASE 99")
            .compiler_option(Backend::OpenCl, option)
            .compiler_option(Backend::Cuda, option)
    }
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_devices_share_helpers_constants_integers_headers_and_options() {
    let mut runtime = Rig::Real.runtime();
    let floats = [3.0, f32::INFINITY, f32::MAX, f32::MIN_POSITIVE, f32::EPSILON, std::f32::consts::PI];
    let integers = [1, 1, u64::MAX, 65_535, u32::MAX.into(), 1 << 63, u64::MAX];
    for (device, scale) in devices(&runtime).into_iter().flat_map(|device| [(device, 3), (device, 5)]) {
        let outcome = runtime.scope(|scope| {
            let x = scope.register_unwritten(&[14], Order::C)?;
            scope.submit_on(device, &portable(scale), (&x,), ())?;
            x.into_tensor()
        });
        let expected =
            [&floats.map(|it| it.to_bits().into())[..], &integers, &[u64::from(3 * scale + 100)]].concat();
        assert_eq!(outcome.unwrap().as_slice(), expected);
    }
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_compilers_name_a_missing_header_and_refuse_a_bad_option() {
    let mut runtime = Rig::Real.runtime();
    let grid = |_: [&[usize]; 1], ()| Grid::new([14]);
    let bare = on_devices(Kernel::new("bare"), include_str!("portable.cl"), "portable", grid);
    // SAFETY: it never runs.
    let confused = unsafe {
        portable(3).compiler_option(Backend::OpenCl, "--no-such").compiler_option(Backend::Cuda, "--no-such")
    };
    for device in devices(&runtime) {
        for (kernel, cause) in [(&bare, "offset.h"), (&confused, "no-such")] {
            let outcome = runtime.scope(|scope| {
                scope.submit_on(device, kernel, (&scope.register_unwritten(&[14], Order::C)?,), ())
            });
            let error = outcome.unwrap_err();
            assert!(error.kind() == ErrorKind::Compile && error.to_string().contains(cause), "{error:?}");
        }
    }
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_kernels_take_eight_operands_within_the_least_argument_size() {
    type In = Read<u32>;
    let eight = Kernel::<(In, In, In, In, In, In, In, Write<u32>), [u32; 16]>::new("eight");
    let (mut runtime, eight) =
        (Rig::Real.runtime(), on_devices(eight, SPECIAL, "eight", |_, _| Grid::new([1])));
    let forward = Layout::c(&[2, 2]).unwrap();
    let reversed = forward.reverse(0).and_then(|layout| layout.reverse(1)).unwrap();
    for (device, layout) in devices(&runtime).into_iter().flat_map(|it| [(it, forward), (it, reversed)]) {
        let mut buffer = runtime.buffer(device, &[70_u32, 0, 0, 70]).unwrap();
        let outcome = runtime.scope(|scope| {
            let g = scope.register_buffer(&mut buffer, layout)?;
            let ([a, b, c, d, e, f], sum) = (matrices(scope), scope.register_unwritten(&[2], Order::C)?);
            scope.submit_on(device, &eight, (&a, &b, &c, &d, &e, &f, &g, &sum), [500; 16])?;
            values(&sum)
        });
        let (sums, info) = (outcome.unwrap(), runtime.info(device));
        assert_eq!(sums[0], 6 * 15_015 + 15 + 70 + 500);
        // PoCL states the least limit that OpenCL allows, but does not enforce it.
        let is_narrow = layout == forward && info.name().starts_with("pthread");
        assert!(sums[1] <= 1024 || !is_narrow, "{} bytes on {info}", sums[1]);
    }
}

#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn real_open_groups_have_one_size_for_every_length() {
    let group = Kernel::<(Write<u32>,), u32>::new("group");
    let group = on_devices(group, SPECIAL, "group", |_, len| Grid::new([len as usize]));
    let mut runtime = Rig::Real.runtime();
    for (device, len) in
        devices(&runtime).into_iter().flat_map(|it| [(it, 40_000), (it, 40_009), (it, 40_002)])
    {
        let outcome = runtime.scope(|scope| {
            let size = scope.register_unwritten(&[1], Order::C)?;
            scope.submit_on(device, &group, (&size,), len).and_then(|()| values(&size))
        });
        assert_eq!(outcome.unwrap(), [256], "{len} on {}", runtime.info(device));
    }
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel() {
    use granule::devices::testing::{SCATTER_SOURCE, compile_to_ptx};

    let quoted = |text: &str| {
        let (_, rest) = text.split_once("const SOURCE: &str = \"").unwrap();
        rest.split_once("\";").unwrap().0.replace("///", "")
    };
    let sources = [
        SCATTER_SOURCE,
        crate::kernels::SOURCE,
        SPECIAL,
        include_str!("../../examples/cholesky/tiles.cl"),
        include_str!("../../benches/devices/kernels.cl"),
        &quoted(include_str!("../../docs/devices.md")),
        &quoted(include_str!("../../devices/src/kernel/mod.rs")),
    ];
    // The last is newer than any NVRTC.
    for capability in [75, 90, 999] {
        for source in sources {
            let names: Vec<_> = source
                .split("GRANULE_KERNEL void ")
                .skip(1)
                .filter_map(|rest| rest.split('(').next())
                .collect();
            let ptx = compile_to_ptx(source, capability).unwrap();
            assert!(
                !names.is_empty() && names.iter().all(|name| ptx.contains(&format!(".entry {name}("))),
                "{ptx}"
            );
            assert!(ptx.contains("[144]"), "a `granule_layout` has the size that the host gives it");
        }
        assert!(portable(3).to_ptx(capability).unwrap()[0].contains(".entry portable("));
    }
    let error = compile_to_ptx("\nGRANULE_KERNEL void broken() { no_such_name = 1; }", 75).unwrap_err();
    let text = error.to_string();
    assert!(
        error.kind() == ErrorKind::Compile && text.contains("(2)") && text.contains("no_such_name"),
        "{text}"
    );
}
