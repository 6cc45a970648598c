-- Heat spreads over a square plate for some `steps`: a loop of two-dimensional stencils on floats.

def main [n] (steps: i64) (xs: [n]i32) : []i32 =
  let side = i64.f64 (f64.sqrt (f64.i64 n))
  let plate =
    loop plate = unflatten (map (\x -> f32.i32 (x % 1000)) (take (side * side) xs)) for _step < steps do
      let at i j = plate[i64.max 0 (i64.min i (side - 1)), i64.max 0 (i64.min j (side - 1))]
      in tabulate_2d side side (\i j -> 0.2 * (at i j + at (i - 1) j + at (i + 1) j + at i (j - 1) + at i (j + 1)))
  in map i32.f32 (flatten plate)
