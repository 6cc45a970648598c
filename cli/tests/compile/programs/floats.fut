-- Every float operator and built-in on edge values, as bits, and every conversion.
-- case half: [0, -0.0, 1, -1, 0.3, 0.5, 1.5, 2.5, -2.5, 3, 100, 65504, 6e-8, 6.2e-5, f16.inf, -f16.inf, f16.nan]
-- case single: [0, -0.0, 1, -1, 0.3, 0.5, 1.5, 2.5, -2.5, 3, 100, 3.4e38, 1e-45, f32.inf, -f32.inf, f32.nan]
-- case double: [0, -0.0, 1, -1, 0.3, 0.5, 1.5, 2.5, -2.5, 3, 100, 1.7e308, 5e-324, f64.inf, -f64.inf, f64.nan]
-- case to_integers: [0, -0.0, 0.9, -0.9, 1.5, -1.5, 127, -128, 255, 300.5, 65504, f64.inf, -f64.inf, f64.nan]
-- case from_integers: [0, 1, -1, 127, -128, 2049, 65535, 16777217, -9223372036854775808, 9223372036854775807]
-- case narrow: [0.3, 65519, 65520, 65536, 1e-7, 5.9e-8, 6.1e-5, 1e300, -1e-300, 2047.9]
-- case every_half: 65536
-- case literals: 0
-- case power_derivatives: [0, 0.5, 2, 3]

module edges (F: float) (Bits: {val widen : F.int_t -> u64}) = {
  def is_double = F.num_bits == 64
  open F

  -- No operator promises a NaN's sign or payload.
  def bits (x: t) : u64 = if isnan x then 1 else Bits.widen (to_bits x)

  def pair (a: t) (b: t) =
    -- The real compiler does these two in single precision for an f64.
    let (signed, next) = if is_double then (a, a) else (copysign a (if isnan b then a else b), nextafter a b)
    in map bits [ a + b, a - b, a * b, a / b, a % b, a ** b, min a b, max a b
                , atan2 a b, hypot a b, signed, next
                , lerp a b (f64 0.25), mad a b a, fma a b a
                , bool (a < b), bool (a <= b), bool (a == b), bool (a != b) ]

  def single (a: t) =
    map bits [ neg a, abs a, sgn a, sqrt a, cbrt a, exp a, log a, log2 a, log10 a, log1p a
             , sin a, cos a, tan a, asin a, acos a, atan a, sinh a, cosh a, tanh a, asinh a, acosh a, atanh a
             , gamma a, lgamma a, erf a, erfc a, ceil a, floor a, round a, trunc a, ldexp a 3, ldexp a (-20)
             , bool (isnan a), bool (isinf a), from_bits (to_bits a) ]

  def all (xs: []t) = (map (\a -> map (pair a) xs) xs, map single xs, xs)
}

module h = edges f16 {def widen = u64.u16}
module s = edges f32 {def widen = u64.u32}
module d = edges f64 {def widen = u64.u64}

entry half (xs: []f16) : ([][][]u64, [][]u64, []f16) = h.all xs
entry single (xs: []f32) : ([][][]u64, [][]u64, []f32) = s.all xs
entry double (xs: []f64) : ([][][]u64, [][]u64, []f64) = d.all xs

entry to_integers (xs: []f64) =
  let row (x: f64) =
    -- For an f16 that is not finite, the real compiler's code is undefined.
    let (y, z) = (f32.f64 x, f16.f64 (if f64.abs x < 1e9 then x else 0))
    in [ i64.i8 (i8.f64 x), i64.i16 (i16.f32 y), i64.i32 (i32.f16 z), i64.f64 x, i64.f32 y, i64.f16 z
       , i64.u8 (u8.f32 y), i64.u16 (u16.f64 x), i64.u32 (u32.f32 y), i64.u64 (u64.f64 x), i64.u64 (u64.f16 z)
       , i64.bool (bool.f64 x), i64.bool (bool.f32 y), i64.bool (bool.f16 z) ]
  in map row xs

entry from_integers (xs: []i64) =
  ( map (\x -> [f64.i64 x, f64.u64 (u64.i64 x), f64.i8 (i8.i64 x), f64.u8 (u8.i64 x), f64.u32 (u32.i64 x)]) xs
  , map (\x -> [f32.i64 x, f32.u64 (u64.i64 x), f32.i16 (i16.i64 x), f32.u16 (u16.i64 x), f32.bool (x > 0)]) xs
  , map (\x -> [f16.i64 x, f16.u64 (u64.i64 x), f16.i32 (i32.i64 x), f16.bool (x > 0)]) xs
  , map (\x -> [i64.u8 (u8.i64 x), i64.i16 (i16.i64 x), i64.u32 (u32.i64 x), i64.bool (bool.i64 x)]) xs )

entry narrow (xs: []f64) = (map (f16.f64 >-> f16.to_bits) xs, map (f32.f64 >-> f32.to_bits) xs)

entry every_half (n: i64) =
  let widen (i: i64) = let x = f16.from_bits (u16.i64 i) in if f16.isnan x then 0 else f32.to_bits (f32.f16 x)
  in u32.sum (tabulate n (\i -> widen i * u32.i64 (2 * i + 1)))

entry literals (i: i64) =
  ( map (\x -> f16.to_bits (f16.i64 i + x)) [f16.i64 i + 0.1, -65504, 6e-8, f16.inf]
  , map f32.to_bits (rotate i [0.1, f32.highest, 1e-45, f32.epsilon, -0.0, 16777216, 2, 3, 4])
  , map f64.to_bits (rotate i [0.1, f64.lowest, 5e-324, 1.7976931348623157e308, f64.pi, 1e22, 2, 3, 4])
  , rotate i [i64.lowest, i64.highest, -2147483648, 2147483648, 0, 1, 2, 3, 4] )

entry power_derivatives (xs: []f64) =
  ( map (\x -> f64.to_bits (jvp (\e -> x ** e) 3 1)) xs
  , map (\x -> f32.to_bits (vjp (\e -> f32.f64 x ** e) 3 1)) xs
  , map (\x -> jvp (\e -> i32.f64 x ** e) 3 1) xs )
