//! Each form as a rayon user would write it. Each library compiles this same file.

use super::library::*;
use crate::Settings;
use crate::kernels::mix;
use crate::surprises::calls::{Call, Times, time_all};
use crate::surprises::shapes::{Form, History, Shape};

pub fn run(shape: &Shape, settings: &Settings) -> Times {
    let site = |call: &Call| total(shape.form, call);
    let is_saved = matches!(shape.history, History::Saved);
    let folder = is_saved.then(|| tempfile::tempdir().expect("a folder for the store"));
    let store = folder.as_ref().map(|folder| folder.path());
    if is_saved {
        // The pool saves to the store when it is dropped.
        let trivial = Call::trivial(shape.len);
        pool(shape.threads, store).install(|| (0..1_000).for_each(|_| _ = trivial.time(site)));
    }
    pool(shape.threads, store).install(|| time_all(shape, settings, site))
}

/// Runs every item of `call`, and returns the sum of their values.
fn total(form: Form, call: &Call) -> u64 {
    let numbers = &call.numbers[..];
    let item = |number: &u64| call.item(number);
    match form {
        Form::Join => pair(call, numbers),
        Form::Recursion => recursion(call, numbers, 4),
        Form::Lopsided => recursion(call, numbers, 1),
        Form::Sum => numbers.par_iter().map(item).sum(),
        Form::FloatSum => numbers.par_iter().map(|number| item(number) as f64).sum::<f64>() as u64,
        Form::MaxLen1 => numbers.par_iter().with_max_len(1).map(item).sum(),
        Form::Collect => numbers.par_iter().map(item).collect::<Vec<_>>().iter().sum(),
        Form::MapInit => {
            let through_buffer = |buffer: &mut Vec<u64>, number| {
                buffer.clear();
                buffer.push(item(number));
                buffer[0]
            };
            numbers.par_iter().map_init(Vec::new, through_buffer).sum()
        }
        Form::Search => {
            let len = numbers.len() as u64;
            let last = numbers.par_iter().find_first(|number| item(number) == len);
            last.map_or(0, |last| (last + 1) * (last + 2) / 2)
        }
        Form::Dyn => {
            let body: &(dyn Fn(&u64) -> u64 + Sync) =
                if call.expensive.is_empty() { &|number| number + 1 } else { &item };
            numbers.par_iter().map(body).sum()
        }
        Form::ChunkPerThread => {
            let chunks = numbers.par_chunks(numbers.len().div_ceil(current_num_threads()));
            chunks.map(|chunk| chunk.iter().map(item).sum::<u64>()).sum()
        }
        Form::InnerLoop => numbers.par_chunks(16).map(|row| row.par_iter().map(item).sum::<u64>()).sum(),
        Form::InnerJoin => numbers.par_chunks(2).map(|two| pair(call, two)).sum(),
        Form::Sort => {
            let mut sorted = numbers.to_vec();
            sorted.par_sort_unstable_by(|a, b| mix(item(a), 2).cmp(&mix(b + 1, 2)));
            assert!(sorted.is_sorted_by_key(|number| mix(number + 1, 2)));
            sorted.iter().map(|number| number + 1).sum()
        }
    }
}

fn pair(call: &Call, two: &[u64]) -> u64 {
    let (left, right) = join(|| call.item(&two[0]), || call.item(&two[1]));
    left + right
}

fn recursion(call: &Call, numbers: &[u64], left_eighths: usize) -> u64 {
    if let [number] = numbers {
        return call.item(number);
    }
    let (left, right) = numbers.split_at((numbers.len() * left_eighths).div_ceil(8));
    let (left, right) = join(|| recursion(call, left, left_eighths), || recursion(call, right, left_eighths));
    left + right
}
