-- Each vertex's distance from the first, in a random graph with `degree` edges from each: a `while` loop of filters
-- and scatters, whose sizes grow and shrink.

def main [n] (degree: i64) (xs: [n]i32) : []i32 =
  let vertices = n / degree
  let edges = unflatten (map (\x -> i64.i32 x % vertices) (take (vertices * degree) xs))
  let start = tabulate vertices (\vertex -> if vertex == 0 then 0 else -1)
  let (depths, _, _) =
    loop (depths, frontier, depth) = (start, [0], 1) while length frontier > 0 do
      let found = filter (\vertex -> depths[vertex] < 0) (flatten (map (\vertex -> edges[vertex]) frontier))
      let depths = scatter depths found (map (const depth) found)
      in (depths, filter (\vertex -> depths[vertex] == depth) (iota vertices), depth + 1)
  in depths
