//! What is measured: the groups of cases, with their sizes.

use std::fmt;

/// A case of `driver.c`, and the two numbers that it takes.
#[derive(Clone, Copy)]
pub struct Cell {
    pub case: &'static str,
    pub n: u64,
    pub m: u64,
}

impl Cell {
    /// The same case with ten times the data.
    pub fn tenfold(self) -> Self {
        let is_square = self.case == "mandelbrot";
        Self { n: if is_square { (10 * self.n * self.n).isqrt() } else { 10 * self.n }, ..self }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { case, n, m } = self;
        f.pad(&if *m == 0 { format!("{case} {n}") } else { format!("{case} {n}, {m}") })
    }
}

/// Each program with its second number (such as bins, columns or steps), a large length, and three lengths that
/// take about 3, 30 and 300 µs on one thread.
const PROGRAMS: [(&str, u64, u64, [u64; 3]); 22] = [
    ("filter", 0, 4_000_000, [500, 4_000, 15_000]),
    ("gather", 0, 2_000_000, [3_000, 25_000, 200_000]),
    ("hist_atomic", 16, 4_000_000, [400, 4_000, 40_000]),
    ("hist_locks", 256, 8_000_000, [1_000, 15_000, 150_000]),
    ("mandelbrot", 100, 600, [8, 25, 80]),
    ("map", 0, 10_000_000, [8_000, 70_000, 300_000]),
    ("nested", 1_000, 20_000, [8, 80, 700]),
    ("reduce", 0, 10_000_000, [3_000, 30_000, 300_000]),
    ("reduce_ordered", 0, 20_000_000, [2_000, 20_000, 200_000]),
    ("scan", 0, 10_000_000, [5_000, 50_000, 400_000]),
    ("scatter", 0, 8_000_000, [3_000, 30_000, 200_000]),
    ("stencil", 4, 300_000, [40, 400, 4_000]),
    ("breadth_first", 4, 1_000_000, [200, 2_000, 12_000]),
    ("gradient", 1_000, 1_000_000, [200, 3_000, 30_000]),
    ("heat", 4, 2_000_000, [400, 4_000, 40_000]),
    ("kmeans", 8, 2_000_000, [200, 2_000, 20_000]),
    ("matrix_product", 20, 2_000_000, [200, 3_000, 30_000]),
    ("radix_sort", 4, 2_000_000, [300, 3_000, 25_000]),
    ("segmented", 20, 5_000_000, [600, 6_000, 50_000]),
    ("sparse_product", 8, 4_000_000, [600, 6_000, 60_000]),
    ("summed_area", 100, 4_000_000, [1_500, 15_000, 120_000]),
    ("three_levels", 3, 10_000_000, [3_000, 30_000, 300_000]),
];

pub fn large() -> Vec<Cell> {
    let programs = PROGRAMS.map(|(case, m, n, _)| Cell { case, n, m });
    // The histograms' other branch, with more bins than keys; and nested versions.
    let others = [
        ("hist_atomic", 500_000, 1_000_000),
        ("hist_locks", 300_000, 600_000),
        ("nested", 1, 10_000_000),
        ("three_levels", 10_000_000, 1),
    ];
    programs.into_iter().chain(others.map(|(case, n, m)| Cell { case, n, m })).collect()
}

pub fn small() -> Vec<Cell> {
    PROGRAMS.iter().flat_map(|&(case, m, _, lengths)| lengths.map(|n| Cell { case, n, m })).collect()
}

/// Each kind of histogram, from far fewer bins than items to far more.
pub fn histograms() -> Vec<Cell> {
    let items_and_bins = [
        (4_000_000, 16),
        (4_000_000, 4_000),
        (4_000_000, 100_000),
        (4_000_000, 1_500_000),
        (100_000, 100_000),
        (4_000_000, 4_000_000),
        (100_000, 20_000_000),
        (20_000_000, 20_000_000),
    ];
    ["counts", "maxima", "pairs"]
        .into_iter()
        .flat_map(|case| items_and_bins.map(|(n, m)| Cell { case, n, m }))
        .collect()
}

/// A case on which Futhark's scheduler does badly.
pub struct Stress {
    pub label: &'static str,
    pub cell: Cell,
    pub threads: usize,
    /// Whether the figure is CPU time over wall time, instead of time over the sequential build's.
    pub counts_cpu: bool,
    pub target: Option<f64>,
}

pub fn stress() -> Vec<Stress> {
    let time = |label, case, n, m, threads, target| Stress {
        label,
        cell: Cell { case, n, m },
        threads,
        counts_cpu: false,
        target,
    };
    let waiting = |label, threads| time(label, "one_long", 64, 10_000_000, threads, None);
    vec![
        time("20,000 dynamic loops of 64", "tiny_dynamic", 64, 20_000, 2, Some(1.5)),
        time("500 of them, on 8 threads", "tiny_dynamic", 64, 500, 8, None),
        time("200,000 static loops of 64", "tiny_static", 64, 200_000, 2, None),
        time("3,000 static loops of 20,000", "tiny_static", 20_000, 3_000, 2, None),
        time("Skewed reduction", "skewed", 100_000, 2_000, 2, Some(0.6)),
        Stress { counts_cpu: true, target: Some(1.1), ..waiting("One long item: cores in use", 2) },
        waiting("One long item, on 8 threads", 8),
    ]
}
