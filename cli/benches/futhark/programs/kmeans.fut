-- Three rounds of k-means on points of four coordinates: a search in a map, and histograms of rows and of counts.

def distance (a: [4]i32) (b: [4]i32) = i32.sum (map2 (\x y -> (x - y) * (x - y)) a b)

def nearest [k] (centres: [k][4]i32) (point: [4]i32) : i64 =
  let closer (a, i) (b, j) = if a < b || (a == b && i < j) then (a, i) else (b, j)
  in (reduce_comm closer (i32.highest, k) (zip (map (distance point) centres) (iota k))).1

def main [n] (k: i64) (xs: [n]i32) : []i32 =
  let points = unflatten (take (n / 4 * 4) (map (% 1000) xs))
  let centres =
    loop centres = take k points for _round < 3 do
      let members = map (nearest centres) points
      let sums = hist (map2 (+)) (replicate 4 0) k members points
      let counts = hist (+) 0 k members (map (const 1) members)
      in map2 (\sum count -> map (/ i32.max 1 count) sum) sums counts
  in flatten centres
