-- For tests of what Futhark's own scheduler gets wrong.

entry gather_sum (n: i64) (last: i64) : i64 =
  let xs = map (\i -> i * i % 7) (iota n)
  in i64.sum (tabulate n (\i -> (opaque xs)[if i == n - 1 then last else i]))

entry harmonic (n: i64) : f32 = f32.sum (tabulate n (\i -> 1 / f32.i64 (i + 1)))

entry float_bins (n: i64) (bins: i64) : f32 =
  f32.sum (hist (+) 0 bins (tabulate n (% 3)) (tabulate n (\i -> 1 / f32.i64 (i + 1))))

entry column_sums (n: i64) (m: i64) : i64 =
  let step a b = if a[0] < 0 then b else map2 (+) a b
  in i64.sum (reduce step (replicate m 0) (tabulate_2d n m (+)))

entry long (n: i64) : i64 = reduce (^) 0 (iota n)

entry root (x: f64) : f64 = f64.cbrt x

-- The operator runs with its bin locked, and fails on the item `bad`.
entry checked_rows (n: i64) (bad: i64) : i64 =
  let add (a: [2]i64) (b: [2]i64) = assert (b[0] != bad) [a[0] + b[0], a[1] + b[1]]
  in (hist add [0, 0] (2 * n) (replicate n 0) (tabulate n (\i -> [i, 1])))[0, 1]

-- Reverse-mode differentiation adds floats atomically, in a map.
entry derivative (n: i64) : f32 =
  let loss (xs: []f32) = f32.sum (tabulate n (\i -> xs[i % 3] / f32.i64 (i + 1)))
  in f32.sum (vjp loss (opaque [1, 2, 3]) 1)

-- Its bins are named as Futhark names its locks.
entry largest (door_locks: *[]f32) (n: i64) : f32 =
  f32.sum (reduce_by_index door_locks f32.max 0 (tabulate n (% 3)) (tabulate n f32.i64))

-- Its scratch array is small at first, and then has `n` elements.
entry scratch (n: i64) : i64 =
  loop sum = 0 for k in opaque [10, n] do
    let xs = opaque (tabulate k (+ sum)) in xs[sum % k] + xs[k - 1]
