//! Brings out the detail of a dim picture, once with plain loops and once with parallel ones.

mod checks;

use granule::prelude::*;
use granule_platform_wasm as _;

/// A pixel is compared with those up to so many away, in steps of `STEP`.
const RADIUS: usize = 9;
const STEP: usize = 3;

/// Red, green, blue and alpha, as a canvas has them.
type Pixel = [u8; 4];

/// Room for a picture of so many pixels. It is never freed.
#[unsafe(no_mangle)]
extern "C" fn new_picture(pixels: usize) -> *mut Pixel {
    vec![[0; 4]; pixels].leak().as_mut_ptr()
}

/// Writes the enhanced picture of `from` to `to`.
///
/// # Safety
///
/// They are two results of `new_picture`, for at least `width` times `height` pixels, and neither of those numbers is 0.
#[unsafe(no_mangle)]
unsafe extern "C" fn enhance(
    from: *const Pixel,
    to: *mut Pixel,
    width: usize,
    height: usize,
    is_parallel: bool,
) {
    // SAFETY: the contract says so, and JavaScript waits for this call.
    let (from, to) = unsafe {
        (std::slice::from_raw_parts(from, width * height), std::slice::from_raw_parts_mut(to, width * height))
    };
    let row = |(y, row): (usize, &mut [Pixel])| enhance_row(from, y, row);
    if is_parallel {
        to.par_chunks_mut(width).enumerate().for_each(row);
    } else {
        to.chunks_mut(width).enumerate().for_each(row);
    }
}

/// Brightens the smooth part of each pixel, and amplifies the rest. The smooth part is a mean of the neighbours that are about as
/// bright, so that edges get no halo.
#[inline(never)]
fn enhance_row(picture: &[Pixel], y: usize, row: &mut [Pixel]) {
    let (width, height) = (row.len(), picture.len() / row.len());
    let brightness = |[red, green, blue, _]: Pixel| {
        (f32::from(red) + 2.0 * f32::from(green) + f32::from(blue) + 4.0) / 1024.0
    };
    let around = |middle: usize, len: usize| {
        (middle.saturating_sub(RADIUS)..len.min(middle + RADIUS + 1)).step_by(STEP)
    };
    for (x, enhanced) in row.iter_mut().enumerate() {
        let pixel = picture[y * width + x];
        let (own, mut sum, mut weights) = (brightness(pixel), 0.0, 0.0);
        for neighbours in around(y, height).map(|y| &picture[y * width..][..width]) {
            for other in around(x, width).map(|x| brightness(neighbours[x])) {
                let weight = 1.0 / (1.0 + 2_000.0 * (other - own) * (other - own));
                (sum, weights) = (sum + weight * other, weights + weight);
            }
        }
        let smooth: f32 = sum / weights;
        let gain = (smooth.sqrt() + 3.0 * (own - smooth)) / own;
        let [red, green, blue, _] = pixel.map(|sample| (f32::from(sample) * gain) as u8);
        *enhanced = [red, green, blue, pixel[3]];
    }
}
