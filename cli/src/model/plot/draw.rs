//! Draws traces on log axes, to SVG or PNG.

use std::ops::Range;

use anyhow::anyhow;
use granule::raw::text::Printable;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::model::unit::Quantity;

const SIZE: (u32, u32) = (1000, 620);
const LEGEND_WIDTH: u32 = 230;
const LEGEND_LINES: usize = 22;
const FONT: &str = "sans-serif";
/// Okabe and Ito's colours, which stay distinct to the colour-blind, without their yellow.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
];

pub(super) struct Sample {
    pub(super) x: f64,
    pub(super) mean: f64,
    pub(super) spread: f64,
    pub(super) is_calibrated: bool,
}

impl Sample {
    /// A log axis has no room for a bar down to 0.
    fn bar(&self) -> [(f64, f64); 2] {
        [(self.x, (self.mean - self.spread).max(self.mean / 4.0)), (self.x, self.mean + self.spread)]
    }
}

pub(super) struct Trace {
    pub(super) name: String,
    pub(super) samples: Vec<Sample>,
    pub(super) curve: Vec<(f64, f64)>,
}

pub(super) struct Figure {
    title: String,
    x_label: String,
    quantity: Quantity,
    traces: Vec<Trace>,
    x: Range<f64>,
    y: Range<f64>,
}

impl Figure {
    /// Returns `None` if there is nothing to draw.
    pub(super) fn new(
        title: String,
        x_label: String,
        quantity: Quantity,
        mut traces: Vec<Trace>,
    ) -> Option<Self> {
        let is_drawable = |&(x, y): &(f64, f64)| [x, y].iter().all(|value| (1e-60..1e60).contains(value));
        for trace in &mut traces {
            trace.samples.retain(|sample| sample.bar().iter().all(is_drawable));
            trace.curve.retain(is_drawable);
        }
        traces.retain(|trace| !trace.samples.is_empty() || !trace.curve.is_empty());
        let points = || {
            traces
                .iter()
                .flat_map(|trace| trace.samples.iter().flat_map(Sample::bar).chain(trace.curve.clone()))
        };
        let (x, y) = (extent(points().map(|point| point.0))?, extent(points().map(|point| point.1))?);
        Some(Self { title, x_label, quantity, traces, x, y })
    }

    pub(super) fn to_svg(&self) -> anyhow::Result<Vec<u8>> {
        let mut text = String::new();
        self.draw(SVGBackend::with_string(&mut text, SIZE).into_drawing_area(), 1)?;
        Ok(text.into_bytes())
    }

    /// Draws at twice the size, since the library does not smooth wide lines.
    pub(super) fn to_png(&self) -> anyhow::Result<Vec<u8>> {
        let (width, height) = (2 * SIZE.0, 2 * SIZE.1);
        let (mut pixels, mut file) = (vec![0; 3 * (width * height) as usize], Vec::new());
        self.draw(BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area(), 2)?;
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        Ok(file)
    }

    fn draw<B: DrawingBackend>(&self, whole: DrawingArea<B, Shift>, scale: u32) -> anyhow::Result<()> {
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| anyhow!("the built-in font is damaged"))?;
        let draw = || {
            whole.fill(&WHITE)?;
            let (chart, legend) = whole.split_horizontally((SIZE.0 - LEGEND_WIDTH) * scale);
            self.draw_chart(&chart, scale)?;
            self.draw_legend(&legend, scale)?;
            whole.present()
        };
        draw().map_err(|error| anyhow!("cannot draw the plot: {error}"))
    }

    fn draw_chart<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, scale: u32) -> DrawResult<(), B> {
        let mut chart = ChartBuilder::on(area)
            .caption(shorten(&self.title, 64), (FONT, 22 * scale))
            .margin(16 * scale)
            .x_label_area_size(48 * scale)
            .y_label_area_size(84 * scale)
            .build_cartesian_2d(self.x.clone().log_scale(), self.y.clone().log_scale())?;
        chart
            .configure_mesh()
            .x_desc(shorten(&self.x_label, 64))
            .y_desc(self.quantity.name)
            .x_label_formatter(&|&x| short_number(x))
            .y_label_formatter(&|&y| {
                let (value, unit) = self.quantity.scaled(y);
                format!("{} {unit}", short_number(value))
            })
            .label_style((FONT, 15 * scale))
            .bold_line_style(BLACK.mix(0.18))
            .light_line_style(BLACK.mix(0.05))
            .draw()?;
        for (number, trace) in self.traces.iter().enumerate() {
            let line = colour(number).stroke_width(scale);
            chart.draw_series(LineSeries::new(trace.curve.iter().copied(), line))?;
            let bars = trace.samples.iter().filter(|sample| sample.spread > 0.0);
            chart.draw_series(
                bars.map(|sample| PathElement::new(sample.bar(), colour(number).stroke_width(2 * scale))),
            )?;
            for sample in &trace.samples {
                let at = chart.backend_coord(&(sample.x, sample.mean));
                draw_marker(area, at, number, sample.is_calibrated, scale)?;
            }
        }
        Ok(())
    }

    fn draw_legend<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, scale: u32) -> DrawResult<(), B> {
        let (style, unit) = (TextStyle::from((FONT, 14 * scale)), scale as i32);
        let top = |line: usize| (56 + 21 * line as i32) * unit;
        for (number, trace) in self.traces.iter().enumerate().take(LEGEND_LINES) {
            draw_marker(area, (8 * unit, top(number) + 4 * unit), number, true, scale)?;
            area.draw_text(&shorten(&trace.name, 28), &style, (22 * unit, top(number)))?;
        }
        let shown = self.traces.len().min(LEGEND_LINES);
        let more = (self.traces.len() > shown).then(|| format!("and {} more", self.traces.len() - shown));
        let notes =
            ["points: mean ± spread", "hollow: too few samples", "lines: the model's fit"].map(String::from);
        for (line, note) in [more.unwrap_or_default()].iter().chain(&notes).enumerate() {
            area.draw_text(note, &style.color(&RGBColor(100, 100, 100)), (0, top(shown + line)))?;
        }
        Ok(())
    }
}

fn colour(trace: usize) -> RGBColor {
    COLOURS[trace % COLOURS.len()]
}

/// Draws a sample's marker. Its shape changes once the colours run out.
fn draw_marker<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    (x, y): (i32, i32),
    trace: usize,
    is_filled: bool,
    scale: u32,
) -> DrawResult<(), B> {
    let (style, r) = (
        ShapeStyle { color: colour(trace).into(), filled: is_filled, stroke_width: scale },
        4 * scale as i32,
    );
    let mut corners = match trace / COLOURS.len() % 3 {
        0 => return area.draw(&Circle::new((x, y), r, style)),
        1 => return area.draw(&Rectangle::new([(x - r, y - r), (x + r, y + r)], style)),
        _ => vec![(x, y - r), (x + r, y + r), (x - r, y + r)],
    };
    corners.push(corners[0]);
    if is_filled {
        area.draw(&Polygon::new(corners, style))
    } else {
        area.draw(&PathElement::new(corners, style))
    }
}

/// An axis's extent: the values with a margin, and at least a decade so that there are ticks.
fn extent(values: impl Iterator<Item = f64>) -> Option<Range<f64>> {
    let (least, greatest) = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let margin = (greatest / least).powf(0.04).max((11.0 * least / greatest).sqrt());
    Some(least / margin..greatest * margin)
}

/// A tick's value, as `200`, `5k` or `1G`.
fn short_number(value: f64) -> String {
    let thousands = ((value * (1.0 + 1e-9)).log10() / 3.0).floor();
    match ["", "k", "M", "G", "T", "P"].get(thousands as usize).filter(|_| thousands >= 0.0) {
        Some(prefix) => format!("{}{prefix}", (value / 1000_f64.powf(thousands) * 10.0).round() / 10.0),
        None => format!("{value:.0e}"),
    }
}

/// Shortens a long name to its end, which tells the lines of one source file apart.
fn shorten(text: &str, most: usize) -> String {
    let text = Printable(text).to_string();
    match text.chars().count().saturating_sub(most) {
        0 => text,
        excess => format!("…{}", text.chars().skip(excess + 1).collect::<String>()),
    }
}
