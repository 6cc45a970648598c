//! Makes the fits that StarPU's files hold, from a model's rows.

use super::fit::{Axis, Curve, Shape, StarpuFits};
use super::kind::Settings;
use super::storage::Storage;
use super::{Kind, Model, Series};

impl<S: Storage> Series<S> {
    fn shape_as(&mut self, kind: Kind, min_samples: u64) -> Shape {
        self.forget_fits();
        let shape = self.fit(&Settings::with(kind, min_samples), Axis::Size).shape;
        self.forget_fits();
        shape
    }

    fn curve_as(&mut self, kind: Kind, min_samples: u64) -> Option<Curve> {
        match self.shape_as(kind, min_samples) {
            Shape::Curve(curve) => Some(curve),
            _ => None,
        }
    }

    fn fit_for_export(&mut self, settings: Settings) -> Option<StarpuFits> {
        let (kind, min_samples) = (settings.kind, settings.min_samples());
        if let Kind::Multiple(_) = kind {
            let Shape::Plane(plane) = self.shape_as(kind, min_samples) else { return None };
            return Some(StarpuFits { coefficients: plane.coefficients, ..StarpuFits::NONE });
        }
        let mut fits = StarpuFits::summing(&self.rows);
        let power = self.curve_as(Kind::Power, min_samples)?;
        fits.power = [power.a, power.b];
        match kind {
            Kind::Power => {}
            Kind::PowerPlusConstant => {
                let Curve { a, b, c } = self.curve_as(kind, min_samples)?;
                fits.power_plus_constant = [a, b, c];
            }
            _ => return None,
        }
        Some(fits)
    }
}

/// A model's fits in the form that StarPU's files hold them.
pub trait ExportFits {
    /// Granule's own fits by size to the rows of series number `index`, if the rows suffice.
    fn fitted(&mut self, index: usize) -> Option<StarpuFits>;

    /// The fits to write for series number `index`: the imported ones until its rows change, and then our own.
    fn fits_to_export(&mut self, index: usize) -> StarpuFits;
}

impl<S: Storage> ExportFits for Model<S> {
    fn fitted(&mut self, index: usize) -> Option<StarpuFits> {
        let series = &mut self.series[index];
        let imported = core::mem::take(&mut series.starpu_fits);
        let fitted = series.fit_for_export(self.settings);
        series.starpu_fits = imported;
        fitted
    }

    fn fits_to_export(&mut self, index: usize) -> StarpuFits {
        let imported = self.series[index].starpu_fits.first().copied();
        let current = imported.filter(|fits| !fits.outdated);
        current.or_else(|| self.fitted(index)).or(imported).unwrap_or(StarpuFits::NONE)
    }
}
