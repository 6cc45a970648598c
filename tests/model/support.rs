//! What these tests share.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use granule::model::{Arch, Format, HeapModel, Kind, ModelFile, Prediction, Store, Terms, Work};
use granule::{ThreadPool, ThreadPoolBuilder};

pub const CPU: Arch = Arch::CPU;
pub const GEMM: Kind = Kind::Multiple(Terms::new(&[&[1, 1, 1], &[1, 1], &[0, 0, 2]]));
pub const CURVES: [Kind; 3] = [Kind::History, Kind::Power, Kind::PowerPlusConstant];

pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/model/data").join(path)
}

/// The files in a folder whose names end in `suffix`.
pub fn files_in(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_str().unwrap().ends_with(suffix));
    paths.sort();
    paths
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, relative: f64) {
    assert!(
        (actual - expected).abs() <= relative * expected.abs(),
        "{actual} is not within {relative} of {expected}"
    );
}

pub fn feed(model: &mut HeapModel, size: u64, samples: impl IntoIterator<Item = f64>) {
    samples.into_iter().for_each(|micros| model.record(CPU, 0, &Work::sized(size), micros).unwrap());
}

/// A model with ten samples of `cost` at each size.
pub fn model_of(kind: Kind, sizes: &[u64], cost: impl Fn(f64) -> f64) -> HeapModel {
    let mut model = HeapModel::new(kind);
    sizes.iter().for_each(|&size| feed(&mut model, size, [cost(size as f64); 10]));
    model
}

pub fn predict(model: &mut HeapModel, size: u64) -> Prediction {
    model.predict(CPU, 0, &Work::sized(size))
}

#[track_caller]
pub fn micros(model: &mut HeapModel, size: u64) -> f64 {
    predict(model, size).micros().expect("a prediction")
}

pub fn text_of(model: &HeapModel, format: Format) -> String {
    ModelFile::new("test", model.clone()).to_text(format).unwrap()
}

#[track_caller]
pub fn parse(text: impl AsRef<[u8]>) -> HeapModel {
    ModelFile::parse(text.as_ref()).unwrap().into_model().unwrap()
}

/// The model as the next run finds it.
pub fn reloaded(model: &HeapModel) -> HeapModel {
    parse(text_of(model, Format::Granule))
}

/// Scatters a time evenly by up to `by`, relatively.
pub fn jitter(random: &mut fastrand::Rng, micros: f64, by: f64) -> f64 {
    micros * (1.0 + by * (2.0 * random.f64() - 1.0))
}

/// A model of any kind, with spikes, streaks and awkward numbers.
pub fn random_model(random: &mut fastrand::Rng) -> HeapModel {
    let mut model =
        HeapModel::new(random.choice([Kind::History, Kind::Power, Kind::PowerPlusConstant, GEMM]).unwrap());
    for _ in 0..random.usize(..12) {
        let arch = random.choice([CPU, Arch::cores(4), Arch::cuda(1), Arch::opencl(0)]).unwrap();
        let size = random.u64(..) >> random.u32(..64);
        let work = match random.u8(..4) {
            0 => Work::sized(size),
            1 => Work::sized(size).with_flops(random.f64() * 1e9),
            2 => Work::new().buffer::<f64>(&[random.usize(..999), 7]),
            _ => Work::new().with_parameters(&[random.f64(), -2.0, 1e9 * random.f64()]),
        };
        let (implementation, level) = (random.usize(..3), 10_f64.powi(random.i32(-9..12)));
        for _ in 0..random.usize(1..30) {
            let spike = if random.u8(..8) == 0 { 400.0 } else { 1.0 };
            model.record(arch, implementation, &work, jitter(random, level * spike, 0.4)).unwrap();
        }
    }
    model
}

/// Damages `text` in a few places, as editors, disks and people do.
pub fn mutate(random: &mut fastrand::Rng, text: &[u8]) -> Vec<u8> {
    const PIECES: [&str; 12] =
        ["0", "-1", "nan", "-inf", "1e308", "4294967296", "\n", "#", "\"", ",", "}", "\0"];
    let mut text = text.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=text.len());
        let end = text.len().min(start + random.usize(..12));
        text.splice(start..end, random.choice(PIECES).unwrap().bytes().filter(|_| !start.is_multiple_of(3)));
    }
    text
}

pub fn builder(dir: &Path) -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().num_threads(1).model_dir(dir)
}

pub fn pool(dir: &Path) -> ThreadPool {
    builder(dir).build().unwrap()
}

/// Records `count` samples of `micros` for the one task that `samples` and `saved` look at.
pub fn record(pool: &ThreadPool, symbol: &str, count: usize, micros: f64) {
    let model = pool.model(symbol, Kind::History);
    (0..count).for_each(|_| model.record(CPU, 0, &Work::sized(1), micros).unwrap());
}

#[track_caller]
pub fn saved(dir: &Path, symbol: &str) -> HeapModel {
    Store::new(dir).load(symbol).unwrap().expect("a saved file").into_model().unwrap()
}

#[track_caller]
pub fn samples(dir: &Path, symbol: &str) -> u64 {
    predict(&mut saved(dir, symbol), 1).samples()
}

#[cfg(unix)]
pub fn file_of(dir: &Path, symbol: &str) -> PathBuf {
    Store::new(dir).path().join(format!("{symbol}.json"))
}

pub fn is_child() -> bool {
    env::var_os("GRANULE_TEST_CHILD").is_some()
}

/// Runs the current test again in another process, whose model folder is `dir`.
pub fn child(dir: &Path) -> Command {
    // Under an emulator, that has to start it.
    let mut words =
        env::var_os("GRANULE_TEST_RUNNER").into_iter().chain([env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    command.stdout(Stdio::piped());
    command.envs([("GRANULE_TEST_CHILD", "1"), ("GRANULE_NUM_THREADS", "1")]).env("GRANULE_MODEL_DIR", dir);
    command
}
