// The whole algorithm. `enhance.rs` includes this file three times: with Granule's prelude, with rayon's, and with a
// stand-in whose `par_iter` is the plain iterator. No loop has a cutoff, from megapixels down to a few.
//
// It works in place where it can, because one thread alone zeroes and frees each new plane.

use crate::picture::Plane;

/// The binomial filter of Burt and Adelson's pyramid.
const TAPS: [f32; 5] = [1.0 / 16.0, 4.0 / 16.0, 6.0 / 16.0, 4.0 / 16.0, 1.0 / 16.0];
/// How much faint detail is amplified. Strong edges are amplified less, which avoids halos.
const GAIN: f32 = 1.2;
/// The contrast at which the gain has halved.
const KNEE: f32 = 0.04;
/// How much of the equalised brightness is mixed in.
const EQUALISATION: f32 = 0.4;
const BINS: usize = 1024;

/// Enhances the detail and contrast of RGB pixels, in rows of `width`.
pub fn enhance(pixels: &mut [[u8; 3]], width: usize) {
    let mut plane = Plane { width, values: pixels.par_iter().map(|&pixel| brightness(pixel)).collect() };
    boost_detail(&mut plane);
    let curve = equalising_curve(&plane);
    pixels.par_iter_mut().zip(plane.values.par_iter()).for_each(|(pixel, &new)| {
        let change = 255.0 * (new + EQUALISATION * (curve[bin(new)] - new) - brightness(*pixel));
        *pixel = pixel.map(|channel| (f32::from(channel) + change + 0.5) as u8);
    });
}

fn brightness([r, g, b]: [u8; 3]) -> f32 {
    (0.299 * f32::from(r) + 0.587 * f32::from(g) + 0.114 * f32::from(b)) / 255.0
}

/// Splits `plane` into a coarse picture and the detail that this lacks, and rejoins them with more detail in both.
fn boost_detail(plane: &mut Plane) {
    if plane.values.len() <= 4 {
        return;
    }
    let coarse = shrink(plane);
    let mut boosted = Plane { width: coarse.width, values: coarse.values.par_iter().copied().collect() };
    boost_detail(&mut boosted);
    plane.values.par_chunks_mut(plane.width).enumerate().for_each(|(y, row)| {
        let (blurred, base) = (grown_row(&coarse, y), grown_row(&boosted, y));
        for (x, value) in row.iter_mut().enumerate() {
            let detail = *value - blurred(x);
            *value = base(x) + detail * (1.0 + GAIN * KNEE / (KNEE + detail.abs()));
        }
    });
}

/// Blurs, and keeps every other row and column.
fn shrink(plane: &Plane) -> Plane {
    let mut small = Plane::black(plane.width.div_ceil(2), plane.height().div_ceil(2));
    small.values.par_chunks_mut(small.width).enumerate().for_each(|(y, out)| {
        let rows: [&[f32]; 5] = std::array::from_fn(|tap| plane.row((2 * y + tap).saturating_sub(2)));
        let column =
            |x: usize| rows.iter().zip(TAPS).map(|(row, tap)| row[x.min(row.len() - 1)] * tap).sum::<f32>();
        for (x, out) in out.iter_mut().enumerate() {
            *out = (0..5).map(|tap| column((2 * x + tap).saturating_sub(2)) * TAPS[tap]).sum();
        }
    });
    small
}

/// Row `y` of `small` at twice its size, as a function of the column.
fn grown_row(small: &Plane, y: usize) -> impl Fn(usize) -> f32 {
    let (above, below) = (small.row(y / 2), small.row(y.div_ceil(2)));
    move |x| {
        let (left, right) = (x / 2, x.div_ceil(2).min(above.len() - 1));
        0.25 * (above[left] + above[right] + below[left] + below[right])
    }
}

fn bin(brightness: f32) -> usize {
    ((brightness * BINS as f32) as usize).min(BINS - 1)
}

/// For each bin of brightness, the share of the pixels that are darker.
fn equalising_curve(plane: &Plane) -> Vec<f32> {
    let counts = histogram(plane);
    let below = counts.iter().scan(0, |total, count| {
        *total += count;
        Some((*total - count / 2) as f32 / plane.values.len() as f32)
    });
    below.collect()
}
