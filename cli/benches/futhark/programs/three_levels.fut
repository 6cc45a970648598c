-- For each of a few blocks, the greatest of its rows' sums of squares: a map of a reduction of a reduction.

def main [n] (blocks: i64) (xs: [n]i32) : []i32 =
  let (rows, columns) = (n / blocks / 50, 50)
  let cube = unflatten_3d (take (blocks * rows * columns) xs)
  in map (\block -> i32.maximum (map (\row -> i32.sum (map (\x -> x * x % 1009) row)) block)) cube
