-- Accumulators, and histograms that update their bins in place: each kind of atomic, with and without contention.
-- case accumulators: 40000 3
-- case accumulators: 40000 9001
-- case operators: 40000 50000
-- case operators: 40000 3
-- case fixed_size: 300000
-- case failing: 40000 -1
-- case failing: 40000 20000

def checksum [n] (xs: [n]i64) = i64.sum (map2 (\x i -> x * (i + 1)) xs (iota n))

entry accumulators (n: i64) (k: i64) =
  let squares (xs: []i64) = i64.sum (tabulate n (\i -> xs[i % k] * xs[i * i % k]))
  let rows (xs: [][2]i32) = i32.sum (tabulate n (\i -> i32.sum (map (* i32.i64 i) xs[i % k])))
  -- With few rows, the accumulator is shared by the operations of a nested version.
  let nested (xs: []i64) = i64.sum (opaque (tabulate 2 (\row -> i64.sum (tabulate n (\i -> xs[(i + row) % k] * i)))))
  in [ checksum (vjp squares (iota k) 1)
     , checksum (map i64.i32 (flatten (vjp rows (replicate k [1, 2]) 1)))
     , checksum (vjp nested (iota k) 1) ]

-- There are more bins than items, of which `used` get any.
entry operators (n: i64) (used: i64) =
  let run 'a (op: a -> a -> a) (zero: a) (from: i64 -> a) (to: a -> i64) =
    checksum (map to (hist op zero (2 * n) (opaque (tabulate n (\i -> i * 7 % used))) (tabulate n from)))
  in [ run (+) 0 i16.i64 i64.i16, run (&) (-1) (\i -> i32.i64 i | 1) i64.i32, run (|) 0 id id, run (^) 0 i8.i64 i64.i8
     , run i64.max 0 id id, run (||) false (\i -> i % 99 == 0) i64.bool, run (+) 0 f64.i64 i64.f64
     , run (\(a, b) (c, d) -> (a + c, i64.max b d)) (0, 0) (\i -> (i, i)) (\(a, b) -> a - 3 * b) ]

entry fixed_size (n: i64) =
  let levels = hist (+) 0 256 (opaque (tabulate 30720 (% 251))) (replicate 30720 1)
  in (checksum levels, i64.sum (tabulate n (\i -> i * i % 7)))

-- The operator fails with its bin locked, two calls deep.
def checked_sum (bad: i64) (x: i64) (y: i64) = assert (x != bad && y != bad) (x + y)
entry failing (n: i64) (bad: i64) =
  let add (a, b) (c, d) = (a + c, checked_sum bad b d * i64.min 1 (a + c))
  in checksum (map (.1) (hist add (0, 0) (2 * n) (replicate n 0) (tabulate n (\i -> (1, i)))))
