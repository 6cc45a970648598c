-- The sum of each run of numbers, where a run has `length` numbers on average: a segmented scan and a filter.

def main [n] (length: i64) (xs: [n]i32) : []i32 =
  let starts = map (\x -> x % i32.i64 length == 0) xs
  let add (a, a_starts) (b, b_starts) = (if b_starts then b else a + b, a_starts || b_starts)
  let (sums, _) = unzip (scan add (0, false) (zip xs starts))
  in zip sums (rotate 1 starts) |> filter (.1) |> map (.0)
