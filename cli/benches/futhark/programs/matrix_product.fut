-- A matrix times a square one of `width` columns: two maps around a reduction, with a transposition.

def main [n] (width: i64) (xs: [n]i32) : []i32 =
  let a = unflatten (take (n / width * width) xs)
  let b = tabulate_2d width width (\i j -> xs[(i * width + j) % n])
  in flatten (map (\row -> map (\column -> i32.sum (map2 (*) row column)) (transpose b)) a)
