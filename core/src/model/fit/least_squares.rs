//! Weighted linear least squares by Givens rotations without square roots (Gentleman, 1973). Unlike the normal
//! equations, it loses no more digits than the data's conditioning demands.

/// The size of the factor for up to so many `terms`.
pub(super) const fn factor_len(terms: usize) -> usize {
    (terms + 1) * (terms + 2) / 2
}

/// Takes observations of some terms, each followed by the value to be explained. `LEN` is the `factor_len` of the most terms.
pub(super) struct LeastSquares<const LEN: usize> {
    terms: usize,
    /// The triangular factor, row after row, each from the diagonal on. A square one would not fit on a small stack. The rows
    /// are scaled to 1 on the diagonal, where their squared scales are kept.
    factor: [f64; LEN],
}

impl<const LEN: usize> LeastSquares<LEN> {
    pub(super) fn new(terms: usize) -> Self {
        Self { terms, factor: [0.0; LEN] }
    }

    /// Forgets every observation.
    pub(super) fn clear(&mut self) {
        self.factor.fill(0.0);
    }

    /// The row of `term`, from the diagonal on.
    #[inline]
    fn row(&self, term: usize) -> &[f64] {
        &self.factor[term * (2 * self.terms + 3 - term) / 2..][..self.terms + 1 - term]
    }

    /// Adds an observation. `values` is overwritten.
    #[inline]
    pub(super) fn add(&mut self, mut weight: f64, values: &mut [f64]) {
        let (mut rows, mut values) = (&mut self.factor[..], values);
        while let [pivot, later_values @ ..] = values {
            let (row, later_rows) = rows.split_at_mut(1 + later_values.len());
            let (pivot, scale) = (*pivot, row[0] + weight * *pivot * *pivot);
            if pivot != 0.0 && scale != 0.0 {
                let (cosine, sine) = (row[0] / scale, weight * pivot / scale);
                (row[0], weight) = (scale, weight * cosine);
                for (kept, value) in row[1..].iter_mut().zip(&mut *later_values) {
                    (*kept, *value) = (cosine * *kept + sine * *value, *value - pivot * *kept);
                }
            }
            (rows, values) = (later_rows, later_values);
        }
    }

    /// The weighted sum of the squares of `term`, which rotations do not change.
    fn norm(&self, term: usize) -> f64 {
        let part = |above| self.row(above)[0] * self.row(above)[term - above] * self.row(above)[term - above];
        self.row(term)[0] + (0..term).map(part).sum::<f64>()
    }

    /// The first term that is not 0 throughout, yet says nothing that those before it do not.
    pub(super) fn redundant_term(&self) -> Option<usize> {
        (0..self.terms).find(|&term| self.row(term)[0] < 1e-20 * self.norm(term))
    }

    /// Writes each term's coefficient. A term that is 0 throughout gets 0.
    #[inline]
    pub(super) fn solve(&self, coefficients: &mut [f64]) {
        for term in (0..self.terms).rev() {
            let row = self.row(term);
            let explained: f64 =
                (term + 1..self.terms).map(|later| row[later - term] * coefficients[later]).sum();
            coefficients[term] = row[self.terms - term] - explained;
        }
    }

    /// The weighted sum of squared residuals.
    pub(super) fn squares(&self) -> f64 {
        self.row(self.terms)[0]
    }

    /// How many terms are not 0 throughout.
    pub(super) fn live_terms(&self) -> usize {
        (0..self.terms).filter(|&term| self.norm(term) > 0.0).count()
    }
}
