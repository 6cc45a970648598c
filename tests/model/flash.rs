//! Firmware's store, on a flash that is simulated.

use std::fs;

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};
use granule::embedded::store::{Error, Item, LoadedLoops, Store};
use granule::embedded::{DynamicPool, Pool, StdPlatform};
use granule::model::{Arch, Format, HeapModel, InlineModel, Kind, MAX_SERIES, ModelFile, Refused, Work};
use granule::prelude::*;
use granule::raw::{Contents, Form};
use granule::{Site, tensor::Global};
use granule_core::raw::{KappaPrior, RawPool};
use granule_core::store::FlashRegion;

use crate::support::{data, feed, files_in, model_of, text_of};

const SECTOR: usize = 512;

/// NOR flash that loses power after so many bytes have been erased or written.
#[derive(Clone)]
struct Flash {
    bytes: Vec<u8>,
    power: usize,
    /// The byte that was changing then. With `has_ecc`, reading it fails until it is erased.
    torn: Option<usize>,
    has_ecc: bool,
    failing_reads: usize,
}

impl Flash {
    fn new(bank_bytes: usize) -> Self {
        Self {
            bytes: vec![0xff; 2 * bank_bytes],
            power: usize::MAX,
            torn: None,
            has_ecc: false,
            failing_reads: 0,
        }
    }

    fn store(&mut self) -> Store<FlashRegion<&mut Self>> {
        let end = self.bytes.len() as u32;
        Store::new(FlashRegion::new(self, 0..end).unwrap())
    }

    fn change(&mut self, at: usize, byte: u8) -> Result<(), NorFlashErrorKind> {
        let Some(power) = self.power.checked_sub(1) else {
            (self.bytes[at], self.torn) = (byte ^ (byte ^ self.bytes[at]) & 0x55, Some(at));
            return Err(NorFlashErrorKind::Other);
        };
        (self.bytes[at], self.power, self.torn) = (byte, power, self.torn.filter(|&torn| torn != at));
        Ok(())
    }

    /// The text of the model that is saved as `symbol`.
    fn model(&mut self, symbol: &str) -> Option<String> {
        let mut model = HeapModel::new(Kind::History);
        self.store().load_model(symbol, &mut model).unwrap().then(|| text_of(&model, Format::Granule))
    }
}

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 4;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len()).unwrap();
        let range = offset as usize..offset as usize + bytes.len();
        if self.has_ecc && self.torn.is_some_and(|torn| range.contains(&torn)) || self.failing_reads > 0 {
            self.failing_reads = self.failing_reads.saturating_sub(1);
            return Err(NorFlashErrorKind::Other);
        }
        bytes.copy_from_slice(&self.bytes[range]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.bytes.len()
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 32;
    const ERASE_SIZE: usize = SECTOR;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to).unwrap();
        // Backwards, so that a header outlasts the records behind it.
        (from..to).rev().try_for_each(|at| self.change(at as usize, 0xff))
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len()).unwrap();
        (offset as usize..).zip(bytes).try_for_each(|(at, byte)| self.change(at, self.bytes[at] & byte))
    }
}

fn model(micros: f64) -> HeapModel {
    model_of(Kind::History, &[10, 20], |size| micros * size)
}

fn text(model: &HeapModel) -> Option<String> {
    Some(text_of(model, Format::Granule))
}

fn new_pool() -> Pool<'static> {
    *DynamicPool::new_in(StdPlatform::new(), 1, 256, Global).unwrap().leak()
}

fn run(pool: Pool<'_>, site: &'static Site, len: usize) {
    pool.install(|| (0..len).into_par_iter().with_site(site).for_each(|item| _ = std::hint::black_box(item)));
}

/// The names and lengths of the loops in a dump, with the most recently run first.
fn loops_in(flash: &Flash) -> Vec<String> {
    let loops = Contents::parse(&flash.bytes).unwrap().files.into_iter().flat_map(|file| file.loops);
    loops.map(|saved| format!("{:?} {}", saved.key(), saved.prior.log2_len)).collect()
}

#[test]
fn losing_power_at_any_byte_leaves_the_old_state_or_the_new() {
    let [old, new, later] = [1.0, 2.0, 3.0].map(model);
    let save =
        |flash: &mut Flash, model| flash.store().save([Item::model("a", model), Item::model("b", model)]);
    for (earlier_saves, has_ecc) in [(0, true), (1, false), (2, false), (3, true)] {
        let mut before = Flash { has_ecc, ..Flash::new(SECTOR) };
        (0..earlier_saves)
            .for_each(|left| _ = save(&mut before, if left + 1 == earlier_saves { &old } else { &later }));
        let (old, new_text, mut changes) = (text(&old).filter(|_| earlier_saves > 0), text(&new), 0);
        let is_whole = (0..).any(|power| {
            let mut flash = Flash { power, ..before.clone() };
            let outcome = save(&mut flash, &new);
            flash.power = usize::MAX;
            let found = flash.model("a");
            assert!(
                found == flash.model("b") && (found == new_text || found == old && outcome.is_err()),
                "{power}"
            );
            save(&mut flash, &later).unwrap();
            assert_eq!(flash.model("a"), text(&later));
            changes = power;
            outcome.is_ok()
        });
        assert!(is_whole && changes == 2 * SECTOR);
    }
}

#[test]
fn losing_power_in_a_clear_and_again_in_a_save_leaves_the_store_usable() {
    let saved = model(1.0);
    let mut flash = Flash::new(SECTOR);
    // The second bank's first block was being erased, and there is no state.
    (flash.torn, flash.has_ecc, flash.power) = (Some(SECTOR), true, 0);
    assert!(flash.store().save([Item::model("a", &saved)]).is_err());
    assert!(flash.torn.unwrap() >= SECTOR, "the save spoiled the bank that could be read");
    flash.power = usize::MAX;
    flash.store().save([Item::model("a", &saved)]).unwrap();
    assert_eq!(flash.model("a"), text(&saved));
}

#[test]
fn a_dump_of_too_many_models_is_refused() {
    let (mut flash, empty) = (Flash::new(256 * SECTOR), HeapModel::new(Kind::History));
    flash.store().save(std::iter::repeat_n(Item::model("a", &empty), MAX_SERIES + 1)).unwrap();
    assert!(Contents::parse(&flash.bytes).unwrap_err().to_string().contains("4096 models"));
}

#[test]
fn every_model_that_a_file_can_hold_comes_back_whole() {
    let paths = files_in(&data("v1"), ".json").into_iter().chain(files_in(&data("45"), ".demo"));
    for saved in paths.filter_map(|path| ModelFile::read(path).unwrap().into_model()) {
        let (mut flash, mut loaded) = (Flash::new(32 * SECTOR), HeapModel::new(*saved.kind()));
        loaded.set_min_samples(saved.min_samples());
        flash.store().save([Item::model("é\0\"", &saved)]).unwrap();
        assert_eq!(flash.store().load_model("é\0\"", &mut loaded), Ok(true));
        let dumped = Contents::parse(&flash.bytes).unwrap().files.remove(0);
        assert_eq!(
            (text(&loaded), text(&dumped.model.unwrap()), &*dumped.symbol),
            (text(&saved), text(&saved), "é\0\"")
        );
    }
}

#[test]
fn a_loop_starts_from_its_saved_cost_and_a_pool_from_its_kappas() {
    static SLOW: Site = Site::new("slow");
    static ROOM: LoadedLoops<4> = LoadedLoops::new();
    let wait = |millis| {
        (0..2)
            .into_par_iter()
            .with_site(&SLOW)
            .for_each(|_| std::thread::sleep(std::time::Duration::from_millis(millis)))
    };
    let (mut flash, first, second) = (Flash::new(SECTOR), new_pool(), new_pool());
    assert_eq!(flash.store().load_pool(first, &ROOM), Ok(0));
    first.install(|| wait(50));
    RawPool::of(&first).set_kappa(KappaPrior { awake: 3_000, wake_latency: 50_000, wake_cost: 4_000 });
    flash.store().save([Item::pool(first)]).unwrap();
    // A pool that has measured nothing replaces nothing.
    flash.store().save([Item::pool(new_pool())]).unwrap();

    assert_eq!(flash.store().load_pool(second, &ROOM), Ok(1));
    assert_eq!(RawPool::of(&second).kappa(), RawPool::of(&first).kappa());
    second.install(|| wait(0));
    assert!(second.learned().next().unwrap().cost(2).as_millis() >= 25);
    assert_eq!(flash.store().load_pool(second, &ROOM), Err(Error::AlreadyLoaded));
}

#[test]
fn what_was_not_used_is_saved_again_and_old_loops_give_way() {
    static SITES: [Site; 3] = [Site::new("a"), Site::new("b"), Site::new("c")];
    let mut flash = Flash::new(SECTOR);
    let mut boot = |site: usize, len, models: &[Item<'_>]| {
        let pool = new_pool();
        run(pool, &SITES[site], len);
        flash.store().save(models.iter().copied().chain([Item::pool(pool)])).unwrap();
        (loops_in(&flash), flash.model("kept"))
    };
    boot(0, 4, &[Item::model("kept", &model(1.0))]);
    boot(1, 4, &[]);
    boot(0, 8, &[]);
    let expected = [r#"Name("b") 2"#, r#"Name("a") 3"#, r#"Name("a") 2"#].map(String::from).to_vec();
    assert_eq!(boot(1, 4, &[]), (expected, text(&model(1.0))));

    let (loops, kept) = (1..12).map(|log2_len| boot(2, 1 << log2_len, &[])).last().unwrap();
    assert!(
        loops.len() >= 5
            && loops.into_iter().zip((0..12).rev()).all(|(name, len)| name == format!(r#"Name("c") {len}"#))
    );
    assert_eq!(kept, text(&model(1.0)));
}

#[test]
fn a_failure_names_its_cause_and_loses_nothing() {
    let (mut flash, small, mut large) = (Flash::new(SECTOR), model(1.0), model(1.0));
    flash.store().save([Item::model("op", &small)]).unwrap();
    (1..10).for_each(|size| feed(&mut large, size, [1.0]));
    assert_eq!(flash.store().save([Item::model("op", &large)]), Err(Error::Full));
    assert_eq!(
        flash.store().load_model("op", &mut InlineModel::<1, 1>::new(Kind::History)),
        Err(Error::Model(Refused::Full))
    );
    flash.failing_reads = 4;
    assert_eq!(flash.store().save([]), Err(Error::Storage(NorFlashErrorKind::Other)));
    flash.failing_reads = 1;
    flash.store().save([]).unwrap();
    assert_eq!((flash.model("op"), flash.model("o")), (text(&small), None));
    flash.store().clear().unwrap();
    assert_eq!(flash.model("op"), None);

    for offsets in [0..0, 0..512, 256..1_280, 0..2_048] {
        assert!(FlashRegion::new(&mut flash, offsets).err().unwrap().to_string().contains("512"));
    }
}

#[test]
fn a_newer_release_s_state_is_left_alone() {
    let mut flash = Flash { bytes: fs::read(data("store/newer.bin")).unwrap(), ..Flash::new(0) };
    assert_eq!(flash.store().save([]), Err(Error::Newer));
    assert_eq!(flash.store().load_model("op", &mut model(1.0)), Err(Error::Newer));
    assert!(Contents::parse(&flash.bytes).unwrap_err().to_string().contains("newer release"));
}

#[test]
fn a_state_of_version_1_opens_on_a_chip_and_as_a_dump() {
    let mut flash = Flash { bytes: fs::read(data("store/v1.bin")).unwrap(), ..Flash::new(0) };
    let mut fft = InlineModel::<1, 4>::new(Kind::Power);
    assert_eq!(flash.store().load_model("fft", &mut fft), Ok(true));
    assert_eq!(fft.predict(Arch::CPU, 0, &Work::sized(1_024)).micros(), Some(85.0));
    static ROOM: LoadedLoops<4> = LoadedLoops::new();
    assert_eq!(flash.store().load_pool(new_pool(), &ROOM), Ok(2));

    // A dump of the whole chip also has the magic in the firmware's code.
    let chip = [b"code\x89GRANULE\x01\0\0\0more code", &flash.bytes[..]].concat();
    let Contents { files, form, .. } = Contents::parse(&chip).unwrap();
    assert_eq!((form, &*files[0].symbol, files[1].kappa.awake), (Form::Dump, "fft", 300_000));
    let source = r#"Source { file: "src/main.rs", line: 7, column: 9, body: "app::main" } 4"#;
    assert_eq!(loops_in(&flash), [r#"Name("blur rows") 10"#, source]);
    assert!(Contents::parse(&chip[..100]).unwrap_err().to_string().contains("no whole state"));
}
