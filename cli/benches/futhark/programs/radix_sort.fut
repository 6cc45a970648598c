-- Sorts by the lowest `bits` bits, one at a time: a loop of scans and scatters.

def split [n] (bit: i32) (xs: [n]i32) : [n]i32 =
  let ones = scan (+) 0 (map (\x -> i64.i32 (x >> bit & 1)) xs)
  let zeros = n - ones[n - 1]
  let place i x ones_so_far = if x >> bit & 1 == 1 then zeros + ones_so_far - 1 else i - ones_so_far
  in scatter (copy xs) (map3 place (iota n) xs ones) xs

def main (bits: i64) (xs: []i32) : []i32 = loop xs for bit < i32.i64 bits do split bit xs
