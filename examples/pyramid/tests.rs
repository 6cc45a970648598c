//! The example on good and bad files.

use std::fs;

use image::{DynamicImage, GenericImageView, Luma, Rgba};

use super::*;

fn run_on(photo: &Path, out: &Path) -> Result<String, String> {
    let mut report = Vec::new();
    run(Some(photo), out, &mut report).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(report).unwrap())
}

#[test]
fn takes_pictures_of_any_shape_depth_and_name() {
    let folder = tempfile::tempdir().unwrap();
    let (photo, out) = (folder.path().join("photo.PNG"), folder.path().join("out.png"));
    let grey = |width, height| {
        DynamicImage::from(image::ImageBuffer::from_fn(width, height, |x, y| {
            Luma([(x * 900 + y * 70) as u16])
        }))
    };
    let translucent =
        DynamicImage::from(image::RgbaImage::from_fn(9, 5, |x, y| Rgba([90, 9 * x as u8, 0, 40 * y as u8])));
    for picture in [grey(1, 1), grey(1, 37), grey(37, 1), grey(33, 18), translucent] {
        picture.save(&photo).unwrap();
        assert!(run_on(&photo, &out).unwrap().contains("identical"));
        let alphas =
            |image: &DynamicImage| image.pixels().map(|(x, y, pixel)| (x, y, pixel[3])).collect::<Vec<_>>();
        assert_eq!(alphas(&image::open(&out).unwrap()), alphas(&picture));
    }
    Picture::generate(40, 30).save(&photo, image::ImageFormat::Jpeg).unwrap();
    assert!(run_on(&photo, &out).unwrap().contains("40 x 30"));
}

#[test]
fn widens_a_hazy_picture_s_contrast() {
    let picture = Picture::generate(120, 80);
    let spread = |pixels: &[[u8; 3]]| {
        let greens = pixels.iter().map(|pixel| pixel[1]);
        greens.clone().max().unwrap() - greens.min().unwrap()
    };
    let mut enhanced = picture.pixels.clone();
    enhance::on_granule::enhance(&mut enhanced, 120);
    assert!(spread(&enhanced) > spread(&picture.pixels) / 2 * 3);
}

#[test]
fn names_the_cause_of_each_failure_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (photo, out) = (folder.path().join("photo.png"), folder.path().join("out.png"));
    let fails_with = |out: &Path, cause: &str| {
        let message = run_on(&photo, out).unwrap_err();
        assert!(message.contains(cause), "{message}");
    };
    fails_with(&out, "cannot read");
    for contents in ["", "hello"] {
        fs::write(&photo, contents).unwrap();
        fails_with(&out, "not a PNG or JPEG");
    }
    Picture::generate(40, 30).save(&photo, image::ImageFormat::Png).unwrap();
    fails_with(&photo, "would replace the photo");
    fails_with(&folder.path().join("out.gif"), "must end in .png");
    let whole = fs::read(&photo).unwrap();
    fs::write(&photo, &whole[..whole.len() / 2]).unwrap();
    fails_with(&out, "damaged or cut short");
    assert!(!out.exists());
}
