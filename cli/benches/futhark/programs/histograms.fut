-- A histogram for each way in which Futhark updates a shared bin. The keys are spread evenly over the bins.

def keys (bins: i64) (xs: []i32) = map (\x -> i64.i32 x * bins >> 31) xs

-- An atomic addition.
def counts (bins: i64) (xs: []i32) : []i32 = hist (+) 0 bins (keys bins xs) (map (const 1) xs)

-- A compare-exchange.
def maxima (bins: i64) (xs: []i32) : []i32 =
  hist f32.max 0 bins (keys bins xs) (map (\x -> f32.i32 (x & 0xffff)) xs) |> map f32.to_bits |> map i32.u32

-- A lock.
def pairs (bins: i64) (xs: []i32) : []i32 =
  let greater (a, i) (b, j) = if a > b || (a == b && i < j) then (a, i) else (b, j)
  in hist greater (-1, -1) bins (keys bins xs) (map (\x -> (x & 0xff, x)) xs) |> unzip |> (.1)
