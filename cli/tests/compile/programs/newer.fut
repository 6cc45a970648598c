-- What 0.25.27 does not have.
-- case main: [0, 0.25, -0.5, 1, 3.7, f64.inf]

module half_turns (F: float) = {
  open F
  def all (x: f64.t) =
    let a = f64 x
    let bits y = if isnan y then 0 else f64.to_bits (to_f64 y)
    in map bits [rsqrt a, sinpi a, cospi a, tanpi a, asinpi a, acospi a, atanpi a, atan2pi a (f64 2)]
}

module h = half_turns f16
module s = half_turns f32
module d = half_turns f64

def main (xs: []f64) = (map h.all xs, map s.all xs, map d.all xs)
