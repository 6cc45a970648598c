//! The algorithm of `loops.rs`, built on Granule, on rayon and on plain loops.

macro_rules! parallel {
    ($module:ident, $library:ident) => {
        pub mod $module {
            use $library::prelude::*;

            include!("loops.rs");

            fn histogram(plane: &Plane) -> Vec<usize> {
                let count = |mut counts: Vec<usize>, &value: &f32| {
                    counts[bin(value)] += 1;
                    counts
                };
                let add = |left: Vec<usize>, right: Vec<usize>| {
                    left.iter().zip(right).map(|(left, right)| left + right).collect()
                };
                plane.values.par_iter().fold(|| vec![0; BINS], count).reduce(|| vec![0; BINS], add)
            }
        }
    };
}

parallel!(on_granule, granule);
parallel!(on_rayon, rayon);

pub mod plain {
    use std::slice::{ChunksMut, Iter, IterMut};

    include!("loops.rs");

    fn histogram(plane: &Plane) -> Vec<usize> {
        let mut counts = vec![0; BINS];
        for &value in &plane.values {
            counts[bin(value)] += 1;
        }
        counts
    }

    trait PlainLoops<T> {
        fn par_iter(&self) -> Iter<'_, T>;
        fn par_iter_mut(&mut self) -> IterMut<'_, T>;
        fn par_chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T>;
    }

    impl<T> PlainLoops<T> for [T] {
        fn par_iter(&self) -> Iter<'_, T> {
            self.iter()
        }

        fn par_iter_mut(&mut self) -> IterMut<'_, T> {
            self.iter_mut()
        }

        fn par_chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
            self.chunks_mut(size)
        }
    }
}
