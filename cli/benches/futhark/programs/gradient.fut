-- The gradient of a sum of squared errors over a table of `weights`, of which each sample looks up two. Reverse-mode
-- differentiation turns the look-ups into atomic additions. The floats are whole numbers, so any order gives one sum.

def main (weights: i64) (xs: []i32) : []i32 =
  let error (table: []f64) x = table[i64.i32 x % weights] + table[i64.i32 (x >> 7) % weights] - f64.i32 (x & 7)
  let loss table = f64.sum (map (\x -> let e = error table x in e * e) xs)
  in map i32.f64 (vjp loss (tabulate weights (\i -> f64.i64 (i % 5))) 1)
