//! Whatever the readers accept can be used, and written in a form that reads back the same.
//!
//! From `platform-std/store`, with a nightly compiler:
//! `mkdir -p fuzz/corpus/model_files && cargo fuzz run model_files fuzz/corpus/model_files ../../tests/model/data`

#![no_main]

use granule_core::model::raw::{RawArch, UnsavedSamples};
use granule_core::model::{HeapModel, Work};
use granule_cost_store::StoredModel;
use granule_store::raw::{
    BUS_EXTENSIONS, Contents, IndexedModel, RawSaved, Saved, UnparsedModel, parse_bus_file,
};
use granule_store::{Bus, Format};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bus = Bus::default();
    for extension in BUS_EXTENSIONS {
        let _ = parse_bus_file(&mut bus, extension, bytes);
    }
    let _ = bus.transfer_micros(0, 1, 1 << 20);
    let _ = granule_cost_store::Saved::<UnparsedModel>::parse(bytes);
    for mut file in Contents::parse(bytes).into_iter().flat_map(|contents| contents.files) {
        check_round_trips(&file);
        if let Some(model) = &mut file.model {
            exercise(model);
            check_save(bytes, model);
            check_round_trips(&file);
        }
    }
});

fn check_round_trips(file: &Saved) {
    let own = file.to_text(Format::Granule).unwrap();
    assert_eq!(Saved::parse(own.as_bytes()).unwrap().to_text(Format::Granule).unwrap(), own);
    // Gaps among implementations and slots are written out, which would only slow the search.
    let series = || file.model.iter().flat_map(|model| model.series());
    let devices = || series().flat_map(|series| series.arch().devices());
    if series().all(|series| series.implementation() < 8) && devices().all(|it| it.id.max(it.cores) < 64) {
        for text in [Format::Starpu45, Format::Starpu2012].into_iter().flat_map(|format| file.to_text(format))
        {
            Saved::parse(text.as_bytes()).unwrap().starpu_display().unwrap();
        }
    }
}

fn exercise(model: &mut HeapModel) {
    let saved = model.clone();
    for series in saved.series().iter().take(4) {
        let (arch, implementation) = (series.arch(), series.implementation());
        let others = [Work::sized(5_000), Work::sized(9).with_flops(1e6).with_parameters(&[2.0, 3.0])];
        for work in series.rows().iter().take(4).map(|row| row.work()).chain(&others) {
            let prediction = model.predict(arch, implementation, work);
            assert!(prediction.micros().is_none_or(|micros| micros.is_finite() && micros >= 0.0));
            assert!(prediction.spread().is_none_or(|spread| spread >= 0.0));
            assert!(model.choose(arch, 3, work) < 3);
            model.record(arch, implementation, work, 12.5).unwrap();
        }
    }
    model.merge(&saved).unwrap();
}

/// Adds the new samples of `live` to the file that it came from, as a save does.
fn check_save(bytes: &[u8], live: &HeapModel) {
    let Ok(mut file) = granule_cost_store::Saved::<IndexedModel>::parse(bytes) else { return };
    let Some(model) = &mut file.model else { return };
    IndexedModel::keep_text(model, bytes.to_vec());
    model.absorb(live.copy_unsaved().unwrap(), false).unwrap();
    Saved::parse(file.to_json().unwrap().as_bytes()).unwrap();
}
