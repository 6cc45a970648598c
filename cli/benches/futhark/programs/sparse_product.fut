-- A sparse matrix times a vector, with `length` entries in a row on average and a few rows far longer: a scan, and
-- a map whose iterations are uneven.

def main [n] (length: i64) (xs: [n]i32) : []i32 =
  let rows = n / length
  let sizes = map (\x -> if x % 64 == 0 then 32 * length else i64.i32 x % length) (take rows xs)
  let ends = scan (+) 0 sizes
  let row size end =
    loop sum = 0 for entry_number in end - size..<end do
      let value = xs[entry_number % n]
      in sum + value * xs[i64.i32 value % rows]
  in map2 row sizes ends
