//! Files that releases wrote. Every later release must open them, so never change one; add a folder instead.

use std::fs;

use granule::model::embedded::Table;
use granule::model::{
    Arch, Basis, Format, HeapModel, InlineModel, Kind, Model, ModelFile, Storage, Store, Work,
};
use granule::raw::Saved;
use granule_runtime::AsRawPool;

use crate::support::*;

include!("data/v1/embedded.rs");

/// The keys in files follow from the calls that describe a task, so these must go on finding their rows.
fn assert_knows_everything<S: Storage>(model: &mut Model<S>) {
    let shaped = Work::new().buffer::<f32>(&[960, 960]).buffer::<f64>(&[7]).with_flops(2e9).with_tag(3);
    let resized = Work::new().buffer::<u8>(&[5]).with_size(77).with_parameters(&[1.5, 0.0, -2.0]);
    for (arch, number, work, micros) in [
        (Arch::cuda(1), 0, shaped, 250.0),
        (Arch::cores(4), 2, resized, 0.125),
        (CPU, 0, Work::sized(1000), 15.0),
    ] {
        let prediction = model.predict(arch, number, &work);
        assert_eq!((prediction.basis(), prediction.micros()), (Basis::Measured, Some(micros)));
    }
    assert_near(model.predict(CPU, 0, &Work::sized(3000)).micros().unwrap(), 35.0, 1e-6);
}

#[test]
fn version_1_files_open_whole() {
    let files = files_in(&data("v1"), ".json");
    assert_eq!(files.len(), 5);
    for path in files {
        let written = ModelFile::read(&path).unwrap().to_text(Format::Granule).unwrap();
        // A loop's body is written as its key, which leaves closures out.
        assert_eq!(
            written,
            fs::read_to_string(&path).unwrap().replace('\r', "").replace("::{{closure}}", "")
        );
    }
    let file = Saved::read(&data("v1/everything.json")).unwrap();
    assert_eq!((file.loops.len(), file.kappa.awake), (2, 1_700));
    assert_knows_everything(&mut file.model.unwrap());
}

#[test]
fn a_version_1_store_is_found_and_added_to() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path());
    fs::create_dir_all(store.path()).unwrap();
    for path in files_in(&data("v1"), ".json") {
        fs::copy(&path, store.path().join(path.file_name().unwrap())).unwrap();
    }
    assert_eq!(
        store.symbols().unwrap(),
        ["BLAS/Gemm", "everything", "gemm_mlr", "memset_linear", "qsort_linear"]
    );
    record(&pool(dir.path()), "BLAS/Gemm", 1, 5.0);
    assert_eq!(saved(dir.path(), "BLAS/Gemm").series()[0].rows().len(), 13);
}

#[test]
fn a_version_1_table_loads_without_an_allocator() {
    let mut inline = InlineModel::<3, 6>::new(Kind::History);
    assert_eq!(
        [MODELS.load("absent", &mut inline), MODELS.load("everything", &mut inline)],
        [Ok(false), Ok(true)]
    );
    assert_knows_everything(&mut inline);
    assert!(MODELS.load("everything", &mut InlineModel::<3, 1>::new(Kind::History)).is_err());
    let queries = [
        Work::sized(50_000),
        Work::new().buffer::<f32>(&[1000]),
        Work::new().with_parameters(&[9.0, 9.0, 9.0]),
    ];
    for path in files_in(&data("v1"), ".json") {
        let (file, mut loaded) = (ModelFile::read(path).unwrap(), HeapModel::new(Kind::History));
        assert!(MODELS.load(file.symbol(), &mut loaded).unwrap());
        let mut original = file.into_model().unwrap();
        assert_eq!(
            queries.map(|work| loaded.predict(CPU, 0, &work)),
            queries.map(|work| original.predict(CPU, 0, &work))
        );
    }
}

#[test]
fn a_pool_starts_from_a_table_unless_the_store_knows_better() {
    let (dir, table): (_, Table) = (tempfile::tempdir().unwrap(), MODELS);
    record(&pool(dir.path()), "qsort_linear", 10, 3.0);
    let pool = builder(dir.path()).embedded_models(table).build().unwrap();
    assert_knows_everything(&mut pool.model("everything", Kind::PowerPlusConstant).snapshot());
    assert_eq!(pool.model("qsort_linear", Kind::Power).snapshot().series()[0].rows().len(), 1);
    assert_eq!(pool.pool().kappa().awake, 1_700);
}
