//! Footprints, against what StarPU's own library computed.

use granule::model::footprint::{self, Buffer};
use granule::model::{Arch, HeapModel, Kind, Work};
use granule::raw::RawWork;

fn buffer(text: &str) -> Buffer {
    let (kind, rest) = text.split_once(':').unwrap_or((text, "/0"));
    let (shape, element) = rest.split_once('/').unwrap();
    let shape: Vec<usize> = shape.split('x').filter_map(|len| len.parse().ok()).collect();
    let element = element.parse().unwrap();
    match (kind, &shape[..]) {
        ("void", []) => Buffer::void(),
        ("variable", []) => Buffer::variable(element),
        ("vector", &[len]) => Buffer::vector(len),
        ("matrix", &[nx, ny]) => Buffer::matrix(nx, ny),
        ("block", &[nx, ny, nz]) => Buffer::block([nx, ny, nz]),
        ("tensor", &[nx, ny, nz, nt]) => Buffer::tensor([nx, ny, nz, nt]),
        ("ndim", shape) => Buffer::ndim(shape, element),
        _ => panic!("unknown buffer {text}"),
    }
}

#[test]
fn all_eighty_match_starpu() {
    let rows: Vec<_> = include_str!("data/footprints.tsv").lines().skip(1).collect();
    assert_eq!(rows.len(), 80);
    for row in rows {
        let fields: Vec<_> = row.split('\t').collect();
        let buffers = || fields[0].split(' ').filter(|&text| text != "none").map(buffer);
        let task = match fields[0].strip_prefix("size_base:") {
            Some(size) => footprint::of_size(size.parse().unwrap()),
            None => footprint::of_task(buffers()),
        };
        assert_eq!(format!("{task:08x}"), fields[2], "{row}");
        if fields[1] != "-" {
            assert_eq!(format!("{:08x}", buffers().next().unwrap().shape_hash()), fields[1], "{row}");
        }
    }
}

#[test]
fn a_task_has_starpus_footprint_and_size() {
    assert_eq!(Work::new().footprint(), 0);
    assert_eq!(Work::new().buffer::<f32>(&[1000]).with_size(4096).with_flops(5.0).footprint(), 0xcabf_b472);
    let work =
        Work::new().buffer::<f32>(&[2, 3, 4]).buffer::<f32>(&[2, 3]).buffer::<f32>(&[2]).buffer::<f64>(&[]);
    assert_eq!((work.footprint(), work.size()), (0x1dcd_1fc8, 136));
    assert_eq!(Work::new().buffer::<f32>(&[2, 3, 4, 5, 6]).footprint(), 0x52c7_622b);
}

#[test]
fn fault_16_each_architecture_keeps_its_own_history() {
    let archs = [Arch::CPU, Arch::cores(2), Arch::cuda(0), Arch::cuda(1), Arch::opencl(0), Arch::opencl(1)];
    assert_kept_apart(archs.map(|arch| (arch, Work::sized(1))));
    assert_eq!(archs.map(|arch| arch.to_string().parse::<Arch>().unwrap()), archs);
    for bad in ["", "gpu", "cuda-1", "cuda4096", "cpux", "cpu+", "cpu+cpu+cpu+cpu+cpu"] {
        assert!(bad.parse::<Arch>().is_err(), "{bad:?}");
    }
}

#[test]
fn fault_17_element_sizes_and_colliding_shapes_are_told_apart() {
    let of = |shape: &[usize], bytes| Work::new().untyped_buffer(shape, bytes);
    let same_footprint =
        [of(&[256, 65536], 4), of(&[256, 65536], 8), of(&[512, 131_072], 4), of(&[65536, 256], 4)];
    assert_eq!(same_footprint.map(|work| work.footprint()), [0; 4]);
    assert_kept_apart(same_footprint.map(|work| (Arch::CPU, work)));
    let same_size = [
        of(&[8], 4).buffer::<f64>(&[8]),
        of(&[8], 8).buffer::<f32>(&[8]),
        of(&[96], 1),
        of(&[96], 1).with_tag(0),
    ];
    assert_kept_apart(same_size.map(|work| (Arch::CPU, work)));
}

fn assert_kept_apart<const N: usize>(tasks: [(Arch, Work); N]) {
    let mut model = HeapModel::new(Kind::History);
    for (cost, (arch, work)) in (1..).map(f64::from).zip(&tasks) {
        (0..10).for_each(|_| model.record(*arch, 0, work, cost).unwrap());
    }
    let mut model = crate::support::reloaded(&model);
    for (cost, (arch, work)) in (1..).map(f64::from).zip(&tasks) {
        assert_eq!(model.predict(*arch, 0, work).micros(), Some(cost));
    }
}

#[test]
fn tasks_known_by_their_parameters_alone_do_not_meet() {
    let key = |n: u32| Work::new().with_parameters(&[(n % 500).into(), (n / 500).into()]).parts().0;
    assert_eq!((0..250_000).map(key).collect::<std::collections::HashSet<_>>().len(), 250_000);
    let (plain, tagged) = (Work::new(), Work::new().with_tag(7));
    assert_eq!(tagged.buffer::<u8>(&[9]).footprint(), plain.buffer::<u8>(&[9]).footprint());
}
