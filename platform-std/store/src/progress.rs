//! A progress bar for calibration.

use std::io::{self, IsTerminal, Write};

use granule_core::text::Printable;

/// The bar's width, and the most of its label that is shown. A line that wrapped could not be drawn over.
const COLUMNS: usize = 30;

/// A progress bar on standard error, if that is a terminal. Dropping it ends its line.
#[derive(Debug)]
pub struct Progress {
    label: String,
    done: u64,
    total: u64,
    is_shown: bool,
}

impl Progress {
    /// Starts a bar of `total` steps. One of no steps is not shown.
    #[inline]
    pub fn new(label: &str, total: u64) -> Self {
        let label = Printable(label).to_string().chars().take(COLUMNS).collect();
        let progress = Self { label, done: 0, total, is_shown: total > 0 && io::stderr().is_terminal() };
        progress.draw();
        progress
    }

    /// Counts `steps` more as done. The bar is drawn again only for a new percentage, so that quick steps stay quick.
    #[inline]
    pub fn advance(&mut self, steps: u64) {
        let before = self.share_of(100);
        self.done = self.done.saturating_add(steps).min(self.total);
        if self.share_of(100) != before {
            self.draw();
        }
    }

    #[inline]
    fn share_of(&self, whole: usize) -> usize {
        (u128::from(self.done) * whole as u128 / u128::from(self.total.max(1))) as usize
    }

    #[inline]
    fn draw(&self) {
        let bar = "#".repeat(self.share_of(COLUMNS));
        self.print(&format!("\r{} [{bar:<COLUMNS$}] {:3}%", self.label, self.share_of(100)));
    }

    /// A terminal that has closed is no reason to stop calibrating.
    #[inline]
    fn print(&self, text: &str) {
        if self.is_shown {
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }
}

impl Drop for Progress {
    #[inline]
    fn drop(&mut self) {
        self.print("\n");
    }
}
