//! Text in aligned columns.

use std::fmt;

use granule::raw::text::Printable;

pub(crate) struct Table {
    is_numeric: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A heading that starts with `>` is of a column that is aligned to the right.
    pub(crate) fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        let column = |heading: &str| (heading.starts_with('>'), heading.trim_start_matches('>').to_string());
        let (is_numeric, headings) = headings.into_iter().map(column).unzip();
        Self { is_numeric, rows: vec![headings] }
    }

    /// The cells are shown as `Printable`. A column that is empty in every row is left out.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| Printable(cell).to_string()).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A longer cell sticks out, rather than widening every row.
        const WIDEST: usize = 100;
        let width = |column: usize| {
            let widths = self.rows.iter().map(|row| row.get(column).map_or(0, |cell| cell.chars().count()));
            widths.clone().skip(1).any(|width| width > 0).then(|| widths.max().unwrap_or(0).min(WIDEST))
        };
        let widths: Vec<_> = (0..self.is_numeric.len()).map(width).collect();
        for row in self.rows.iter().filter(|_| self.rows.len() > 1) {
            let cells =
                row.iter().zip(&widths).zip(&self.is_numeric).filter_map(|((cell, width), is_numeric)| {
                    width.map(
                        |width| {
                            if *is_numeric { format!("{cell:>width$}") } else { format!("{cell:<width$}") }
                        },
                    )
                });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
