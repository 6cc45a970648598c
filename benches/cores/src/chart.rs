//! The results as an SVG picture, with a panel for each row.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::{LIBRARIES, Row};

const COLOURS: [RGBColor; 3] = [RGBColor(110, 119, 129), RGBColor(219, 109, 40), RGBColor(31, 111, 235)];
const FONT: &str = "sans-serif";

pub fn draw(path: &Path, machine: &str, threads: &[usize], rows: &[Row]) -> Result<()> {
    let (columns, lines) = (4, rows.len().div_ceil(4));
    let picture = SVGBackend::new(path, (1200, 90 + 260 * lines as u32)).into_drawing_area();
    picture.fill(&WHITE)?;
    let (heading, panels) = picture.split_vertically(90);
    heading.draw(&Text::new(
        "Speed-up over the plain program, by threads; more is better",
        (20, 12),
        (FONT, 24),
    ))?;
    heading.draw(&Text::new(machine, (20, 42), (FONT, 16)))?;
    for (index, (library, colour)) in LIBRARIES.into_iter().zip(COLOURS).enumerate() {
        let left = 20 + 200 * index as i32;
        heading.draw(&Rectangle::new([(left, 68), (left + 20, 74)], colour.filled()))?;
        heading.draw(&Text::new(library, (left + 26, 65), (FONT, 16)))?;
    }
    for (panel, row) in panels.split_evenly((lines, columns)).iter().zip(rows) {
        draw_panel(panel, threads, row)?;
    }
    Ok(picture.present()?)
}

/// The numbers of threads are evenly spaced, as they mostly double.
fn draw_panel(panel: &DrawingArea<SVGBackend<'_>, Shift>, threads: &[usize], row: &Row) -> Result<()> {
    let highest = row.speed_ups.iter().flatten().copied().fold(1.0, f64::max);
    let mut chart = ChartBuilder::on(panel)
        .caption(&row.name, (FONT, 16))
        .margin(12)
        .x_label_area_size(22)
        .y_label_area_size(36)
        .build_cartesian_2d(0..(threads.len() - 1).max(1), 0.0..1.1 * highest)?;
    let label = |at: &usize| threads.get(*at).map_or(String::new(), usize::to_string);
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .x_labels(threads.len().max(2))
        .x_label_formatter(&label)
        .y_labels(6)
        .draw()?;
    for (speed_ups, colour) in row.speed_ups.iter().zip(COLOURS) {
        let points = speed_ups.iter().copied().enumerate();
        chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?;
    }
    Ok(())
}
