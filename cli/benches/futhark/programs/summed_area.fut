-- The summed-area table of a picture `width` wide: maps of scans, along its rows and then along its columns.

def main [n] (width: i64) (xs: [n]i32) : []i32 =
  let along_rows picture = map (scan (+) 0) picture
  in unflatten (take (n / width * width) xs) |> along_rows |> transpose |> along_rows |> transpose |> flatten
