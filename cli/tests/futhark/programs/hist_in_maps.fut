-- Each outer iteration updates its own copy of a transposed array. In the nested
-- version Futhark hoists that copy, so that the iterations share it.
-- ==
-- input { 40i64 2i64 10i64 30000i64 } auto output
-- input { 2i64 2i64 3i64 1000i64 } auto output
-- input { 1i64 1i64 4i64 1000i64 } auto output

def main (rounds: i64) (k: i64) (l: i64) (n: i64) =
  let start = opaque (tabulate_3d 4 k l (\bin i j -> bin + i + j))
  let bins = opaque (tabulate n (% 4))
  let count round (column: [4]i64) = reduce_by_index (copy column) (+) 0 bins (map (+ round) bins)
  let columns = map transpose (transpose start)
  in tabulate rounds (\round -> map (map (count round)) columns |> flatten_3d |> i64.sum)

-- In the nested version, Futhark builds this histogram's values in the memory of its bins.
-- ==
-- entry: rows_of_pairs
-- input { 1i64 20000i64 50000i64 } auto output
-- input { 2i64 20000i64 10i64 } auto output

entry rows_of_pairs (rounds: i64) (n: i64) (bins: i64) =
  let add (a, b) (c, d) = (a + c, i64.max b d)
  let count round = hist (map2 add) [(0, 0), (0, 0)] bins (opaque (tabulate n (% 5))) (tabulate n (\i -> [(i, round), (1, i)]))
  in tabulate rounds (\round -> i64.sum (map (\(a, b) -> a + 3 * b) (flatten (count round))))
