-- Twelve of the test programs, those of `programs/`, and the cases on which Futhark's own scheduler does badly.

module entries = import "../../tests/futhark/programs/entries_and_errors"
module filtering = import "../../tests/futhark/programs/filter"
module atomic = import "../../tests/futhark/programs/hist_atomic"
module locks = import "../../tests/futhark/programs/hist_locks"
module fractal = import "../../tests/futhark/programs/mandelbrot"
module mapping = import "../../tests/futhark/programs/map"
module nesting = import "../../tests/futhark/programs/nested"
module reducing = import "../../tests/futhark/programs/reduce"
module ordered = import "../../tests/futhark/programs/reduce_ordered"
module scanning = import "../../tests/futhark/programs/scan"
module scattering = import "../../tests/futhark/programs/scatter"
module ring = import "../../tests/futhark/programs/stencil"

entry run_gather xs is = entries.gather xs is
entry run_filter xs = filtering.main xs
entry run_hist_atomic bins keys = atomic.count bins keys
entry run_hist_locks [n] bins (keys: [n]u8) (values: [n]u8) = locks.main bins keys values
entry run_mandelbrot n limit = fractal.main n limit
entry run_map [n] a (xs: [n]i32) (ys: [n]i32) = mapping.main a xs ys
entry run_nested [n] [m] (rows: [n][m]i32) (v: [m]i32) = nesting.main rows v
entry run_reduce xs = reducing.sum_and_max xs
entry run_reduce_ordered digits = ordered.main digits
entry run_scan xs = scanning.main xs
entry run_scatter by xs = scattering.main by xs
entry run_stencil steps cells = ring.main steps cells

module breadth_first = import "programs/breadth_first"
module gradient = import "programs/gradient"
module heat = import "programs/heat"
module kmeans = import "programs/kmeans"
module matrix_product = import "programs/matrix_product"
module radix_sort = import "programs/radix_sort"
module segmented = import "programs/segmented"
module sparse_product = import "programs/sparse_product"
module summed_area = import "programs/summed_area"
module three_levels = import "programs/three_levels"
module histograms = import "programs/histograms"

entry run_breadth_first m xs = breadth_first.main m xs
entry run_gradient m xs = gradient.main m xs
entry run_heat m xs = heat.main m xs
entry run_kmeans m xs = kmeans.main m xs
entry run_matrix_product m xs = matrix_product.main m xs
entry run_radix_sort m xs = radix_sort.main m xs
entry run_segmented m xs = segmented.main m xs
entry run_sparse_product m xs = sparse_product.main m xs
entry run_summed_area m xs = summed_area.main m xs
entry run_three_levels m xs = three_levels.main m xs
entry run_counts m xs = histograms.counts m xs
entry run_maxima m xs = histograms.maxima m xs
entry run_pairs m xs = histograms.pairs m xs

-- A while loop makes a map's schedule dynamic.
def shrink (x: i32) = loop x while x > 15 do x >> 4

def churn (rounds: i64) (seed: i64) : u64 =
  (loop (x, left) = (u64.i64 seed, rounds) while left > 0 do ((x ^ (x >> 29)) * 0xbf58476d1ce4e5b9, left - 1)).0

entry run_tiny_dynamic [n] (steps: i32) (xs: [n]i32) : [n]i32 =
  loop xs for step < steps do tabulate n (\i -> shrink (xs[n - 1 - i] + step) + i32.i64 i)

entry run_tiny_static [n] (steps: i32) (xs: [n]i32) : [n]i32 =
  loop xs for step < steps do tabulate n (\i -> xs[n - 1 - i] * 3 + step)

-- All the work lies in the last tenth.
entry run_skewed (n: i64) (rounds: i64) : u64 =
  u64.sum (tabulate n (\i -> churn (if i >= n - n / 10 then rounds else 0) i))

-- All the work lies in the last item, so every other thread can only wait.
entry run_one_long (n: i64) (rounds: i64) : []u64 =
  tabulate n (\i -> churn (if i == n - 1 then rounds else 0) i)
