use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};

use crate::common::{Meeting, numbers, pool, property};
use crate::slow;

#[test]
fn collecting_keeps_order_and_the_later_of_equal_keys() {
    property(12, |random| {
        let v = numbers(random);
        let entry = |(index, n): (usize, &u64)| (slow(n), index);
        macro_rules! into_each {
            ($($collection:ty),*; $($map:ty),*) => {
                $(agree!(v.iter().copied().collect::<$collection>(), v.par_iter().map(slow).collect::<$collection>());)*
                $(agree!(
                    v.iter().enumerate().map(entry).collect::<$map>(),
                    v.par_iter().enumerate().map(entry).collect::<$map>()
                );)*
            };
        }
        into_each!(VecDeque<_>, LinkedList<_>, BTreeSet<_>, HashSet<_>, Box<[_]>; HashMap<_, _>, BTreeMap<_, _>);
        agree!(v.iter().max().copied(), v.par_iter().map(slow).collect::<BinaryHeap<_>>().pop());

        let letter = |n: &u64| char::from_u32(32 + slow(n) as u32).unwrap();
        agree!(v.iter().map(letter).collect::<String>(), v.par_iter().map(letter).collect::<String>());
        let words: Vec<String> = v.iter().map(u64::to_string).collect();
        agree!(words.concat(), words.par_iter().map(String::as_str).collect::<String>());
        agree!(words.concat(), words.par_iter().cloned().collect::<String>());
    });
}

#[test]
fn splitting_and_extending() {
    property(20, |random| {
        let (v, w) = (numbers(random), numbers(random));
        let pair = |n: &u64| (slow(n), n.to_string());
        type Columns = (Vec<u64>, Vec<String>);
        agree!(v.iter().map(pair).collect::<Columns>(), Columns::from(v.par_iter().map(pair).unzip()));
        agree!(
            v.iter().filter(|n| **n > 9).map(pair).collect::<(BTreeSet<_>, String)>(),
            v.par_iter().filter(|n| **n > 9).map(pair).collect::<(BTreeSet<_>, String)>()
        );
        agree!(
            v.iter().partition::<Vec<u64>, _>(|n| **n < 100),
            v.par_iter().partition::<Vec<u64>, Vec<u64>, _>(|n| slow(n) < 100)
        );
        agree!([&w[..], &v[..], &w[..]].concat(), {
            let mut all = w.clone();
            all.par_extend(v.par_iter().map(slow));
            all.par_extend(&w);
            all
        });
        agree!(v.clone(), {
            let mut reused = w.clone();
            v.par_iter().map(slow).collect_into_vec(&mut reused);
            reused
        });
        agree!(v.iter().chain(&w).copied().collect::<HashSet<_>>(), {
            let mut all: HashSet<u64> = w.iter().copied().collect();
            all.par_extend(&v);
            all
        });
    });
}

#[test]
fn iterating_over_the_standard_collections() {
    property(8, |random| {
        let v = numbers(random);
        macro_rules! over_each {
            ($($collection:expr),*) => {$(
                let collection = $collection;
                agree!(collection.iter().collect::<Vec<_>>(), collection.par_iter().collect::<Vec<_>>());
                agree!(collection.clone().into_iter().collect::<Vec<_>>(), collection.clone().into_par_iter().collect::<Vec<_>>());
            )*};
        }
        let mut wrapped = VecDeque::from(v.clone());
        wrapped.rotate_left(v.len() / 3);
        let entries = || v.iter().copied().zip(0_u64..);
        over_each!(
            wrapped.clone(),
            LinkedList::from_iter(v.clone()),
            BinaryHeap::from(v.clone()),
            BTreeSet::from_iter(v.clone()),
            HashSet::<_>::from_iter(v.clone()),
            BTreeMap::from_iter(entries()),
            HashMap::<_, _>::from_iter(entries()),
            v.first().copied(),
            v.get(9).copied().ok_or(())
        );
        agree!(wrapped.iter().zip(0..).map(|(n, at)| n + at).collect::<VecDeque<_>>(), {
            let mut deque = wrapped.clone();
            deque.par_iter_mut().enumerate().for_each(|(at, n)| *n += at as u64);
            deque
        });
        agree!(v.iter().map(|&n| (n, n)).collect::<HashMap<_, _>>(), {
            let mut map: HashMap<_, _> = entries().collect();
            map.par_iter_mut().for_each(|(key, value)| *value = slow(key));
            map
        });
    });
}

#[test]
fn of_equal_keys_the_first_stays() {
    use std::sync::Arc;
    let keys = [Arc::new(1), Arc::new(1)];
    agree!(true, Arc::ptr_eq(&keys[0], keys.par_iter().collect::<BTreeSet<_>>().first().unwrap()));
}

#[test]
fn joining_collected_runs_does_not_double_a_new_vector() {
    use granule::prelude::*;

    let meeting = Meeting::default();
    let run = |len: u64| {
        meeting.wait_for(2);
        0..len
    };
    let items: Vec<u64> = pool(2).install(|| [8_192, 1_000].into_par_iter().flat_map_iter(run).collect());
    assert_eq!((items.len(), items.capacity()), (9_192, 9_192));
}
