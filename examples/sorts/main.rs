//! Three sorts whose winner changes with size, and a model that learns where.
//!
//!     GRANULE_MODEL_DIR=models cargo run --release --example sorts
//!
//! A second run starts with what the first learned. With `GRANULE_CALIBRATE=frozen` it only uses that. Calls
//! measure a sort only while it might win; with the argument `calibrate`, every sort is first measured at every size.

use std::error::Error;
use std::io::{self, Write};

use granule::model::{self, Arch, Kind, Variants, Work};

type Sort = fn(&mut [u32]);

const SORTS: [(&str, Sort); 3] =
    [("insertion", insertion_sort), ("standard", <[u32]>::sort), ("radix", radix_sort)];
const LENS: [usize; 8] = [4, 16, 64, 256, 1_024, 4_096, 16_384, 65_536];
const CALLS: usize = 60;

fn insertion_sort(keys: &mut [u32]) {
    for end in 1..keys.len() {
        let (key, mut hole) = (keys[end], end);
        while hole > 0 && keys[hole - 1] > key {
            keys[hole] = keys[hole - 1];
            hole -= 1;
        }
        keys[hole] = key;
    }
}

fn radix_sort(keys: &mut [u32]) {
    let mut sorted = keys.to_vec();
    for byte in 0..4 {
        let (digit, mut next) = (|key: u32| usize::from(key.to_le_bytes()[byte]), [0; 257]);
        keys.iter().for_each(|&key| next[digit(key) + 1] += 1);
        (0..256).for_each(|digit| next[digit + 1] += next[digit]);
        for &key in &*keys {
            sorted[next[digit(key)]] = key;
            next[digit(key)] += 1;
        }
        keys.copy_from_slice(&sorted);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let sorts = Variants::named(model::shared("sorts", Kind::History), &SORTS.map(|(name, _)| name));
    sorts.model().set_size_unit("keys");
    let (mut random, mut out) = (fastrand::Rng::with_seed(1), io::stdout().lock());
    let mut random_keys = |len| (0..len).map(|_| random.u32(..)).collect::<Vec<_>>();
    if std::env::args_os().any(|argument| argument == "calibrate") {
        sorts.calibrate(LENS, &mut random_keys, |variant, keys| SORTS[variant].1(keys))?;
    }
    writeln!(
        out,
        "{:>7}{}  chosen",
        "keys",
        SORTS.map(|(name, _)| format!("{name:>13} µs  calls")).concat()
    )?;
    for len in LENS {
        let mut calls = [0; SORTS.len()];
        for _ in 0..CALLS {
            let mut keys = random_keys(len);
            sorts.run(len, |variant| {
                calls[variant] += 1;
                SORTS[variant].1(&mut keys);
            });
            assert!(keys.is_sorted());
        }
        write!(out, "{len:>7}")?;
        for (variant, calls) in calls.into_iter().enumerate() {
            let micros = sorts.model().predict(Arch::CPU, variant, &Work::sized(len as u64)).micros();
            write!(out, "{:>16}{calls:>7}", micros.map_or("?".into(), |micros| format!("{micros:.2}")))?;
        }
        writeln!(out, "  {}", SORTS[sorts.choice(len)].0)?;
    }
    Ok(())
}
