-- What 0.25.27 does not have.
-- case main: [0, 0.25, -0.5, 1, 3.7, f64.inf]

module half_turns (F: float) = {
  def all (x: f64) =
    let (a, two) = (F.f64 x, F.f64 2)
    let bits y = if F.isnan y then 0 else f64.to_bits (F.to_f64 y)
    in map bits [F.rsqrt a, F.sinpi a, F.cospi a, F.tanpi a, F.asinpi a, F.acospi a, F.atanpi a, F.atan2pi a two]
}

module h = half_turns f16
module s = half_turns f32
module d = half_turns f64

def main (xs: []f64) = (map h.all xs, map s.all xs, map d.all xs)
