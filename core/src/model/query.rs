//! Questions for a model other than a task's time.

use core::fmt::Debug;
use core::ops::Deref;

use super::fit::{Coefficients, Curve, Shape};
use super::{Arch, Axis, Model, Prediction, Storage};

impl<S: Storage> Model<S> {
    /// The coefficients of the fit that predicts along `axis`, if the samples suffice for one.
    ///
    /// | Kind | Coefficients |
    /// |---|---|
    /// | `Power`, `PowerPlusConstant` | `a`, `b` and `c` of `a·n^b + c`. For `Power`, `c` is 0. |
    /// | `Multiple` | The constant, then each term's factor, whatever the axis |
    /// | Any other | None |
    ///
    /// ```
    /// # use granule_core as granule;
    /// use granule::model::{Arch, Axis, InlineModel, Kind, Work};
    ///
    /// let mut model = InlineModel::<1, 8>::new(Kind::Power);
    /// for size in [10, 100].repeat(5) {
    ///     model.record(Arch::CPU, 0, &Work::sized(size), (3 * size * size) as f64)?;
    /// }
    /// let fit = model.coefficients(Arch::CPU, 0, Axis::Size).unwrap();
    /// assert_eq!([fit[0].round(), fit[1].round()], [3.0, 2.0]);
    /// # Ok::<(), granule::model::Refused>(())
    /// ```
    pub fn coefficients(
        &mut self,
        arch: Arch,
        implementation: usize,
        axis: Axis,
    ) -> Option<impl Deref<Target = [f64]> + Copy + Debug + use<S>> {
        let index = self.find(arch, implementation).filter(|_| self.settings.kind.learns())?;
        match self.series[index].fit(&self.settings, axis).shape {
            Shape::Curve(Curve { a, b, c }) => Coefficients::new(&[a, b, c]),
            Shape::Plane(plane) => Some(plane.coefficients),
            Shape::Arcs(_) | Shape::Unknown => None,
        }
    }

    /// Like [`predict`](Self::predict), for the measured task that has this [`footprint`](super::Work::footprint). If several
    /// have, the one with the most samples answers. It searches all the series' rows.
    pub fn predict_footprint(&mut self, arch: Arch, implementation: usize, footprint: u32) -> Prediction {
        let rows = self.find(arch, implementation).map_or(&[][..], |index| self.series[index].rows());
        let row = rows.iter().filter(|row| row.work.footprint() == footprint).max_by_key(|row| row.samples());
        match row.map(|row| row.work) {
            Some(work) => self.predict(arch, implementation, &work),
            None => Prediction::UNKNOWN,
        }
    }
}
