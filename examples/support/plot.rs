//! Line charts with error bars, saved as SVG.

use std::error::Error;
use std::ops::Range;
use std::path::Path;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

/// Paul Tol's "muted" colours, which stay apart for colour-blind readers, and a grey.
const COLOURS: [u32; 10] = [
    0x332288, 0xcc6677, 0x117733, 0xddcc77, 0x88ccee, 0x882255, 0x44aa99, 0x999933, 0xaa4499,
    0x777777,
];
const PANEL_SIZE: (u32, u32) = (600, 400);
const LEGEND_WIDTH: u32 = 150;

pub struct Series {
    pub name: String,
    /// `x`, `y` and the half-height of the error bar.
    pub points: Vec<(f64, f64, f64)>,
    /// The `y` value of a dashed horizontal line in the same colour.
    pub reference: Option<f64>,
}

pub struct Panel {
    pub title: String,
    /// The titles of the horizontal and vertical axes.
    pub labels: [&'static str; 2],
    /// Whether the horizontal and the vertical axis are logarithmic.
    pub logarithmic: [bool; 2],
    pub series: Vec<Series>,
}

#[allow(dead_code, reason = "`audit_csv` only puts charts into its report")]
pub fn save(path: &Path, panels: &[Panel]) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(std::fs::write(path, svg(panels)?)?)
}

/// Draws the panels as SVG, two to a row. Their text is escaped.
pub fn svg(panels: &[Panel]) -> Result<String, Box<dyn Error>> {
    let (rows, columns) = (panels.len().div_ceil(2), panels.len().min(2));
    let (mut document, size) =
        (String::new(), (PANEL_SIZE.0 * columns as u32, PANEL_SIZE.1 * rows as u32));
    let page = SVGBackend::with_string(&mut document, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, panel) in page.split_evenly((rows, columns)).iter().zip(panels) {
        let [x, y] = panel.ranges();
        // Skip a panel whose range is extreme, because plotters would never finish placing its
        // ticks.
        if [&x, &y].iter().any(|axis| !(1e-290..1e290).contains(&(axis.end - axis.start))) {
            continue;
        }
        match panel.logarithmic {
            [true, true] => panel.draw(area, x.log_scale(), y.log_scale())?,
            [true, false] => panel.draw(area, x.log_scale(), y)?,
            [false, true] => panel.draw(area, x, y.log_scale())?,
            [false, false] => panel.draw(area, x, y)?,
        }
    }
    page.present()?;
    drop(page);
    Ok(document)
}

impl Panel {
    /// Each point's `x`, and its error bar as `[low, y, high]`. On a linear axis, `low` is at least
    /// `min(y, 0)`. A logarithmic axis cannot show 0, so there `low` is at least `y / 10`, and
    /// points at or below 0 are omitted.
    fn bars<'a>(&'a self, series: &'a Series) -> impl Iterator<Item = (f64, [f64; 3])> + 'a {
        let shown = series.points.iter().filter(|point| point.1 > 0.0 || !self.logarithmic[1]);
        shown.map(|&(x, y, error)| {
            let floor = if self.logarithmic[1] { y / 10.0 } else { y.min(0.0) };
            (x, [(y - error).max(floor), y, y + error])
        })
    }

    /// The ranges of the horizontal and the vertical axis, with some padding. A linear axis always
    /// includes 0.
    fn ranges(&self) -> [Range<f64>; 2] {
        let bars = || self.series.iter().flat_map(|series| self.bars(series));
        let y_values = bars()
            .flat_map(|bar| bar.1)
            .chain(self.series.iter().filter_map(|series| series.reference));
        let padded_range = |values: Vec<f64>, logarithmic: bool| {
            let (low, high) = (
                values.iter().copied().fold(f64::MAX, f64::min),
                values.iter().copied().fold(0.0, f64::max),
            );
            if logarithmic {
                low / 1.15..high * 1.15
            } else {
                let low = low.min(0.0);
                let padding = if high > low { 0.05 * (high - low) } else { 1.0 };
                (if low < 0.0 { low - padding } else { 0.0 })..high + padding
            }
        };
        [
            padded_range(bars().map(|bar| bar.0).collect(), self.logarithmic[0]),
            padded_range(y_values.collect(), self.logarithmic[1]),
        ]
    }

    fn draw<X, Y>(
        &self,
        area: &DrawingArea<SVGBackend<'_>, Shift>,
        x: X,
        y: Y,
    ) -> Result<(), Box<dyn Error>>
    where
        X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let area = area.margin(10, 10, 10, 0).titled(&self.title, ("sans-serif", 19))?;
        let (area, legend) = area.split_horizontally(PANEL_SIZE.0 - LEGEND_WIDTH);
        let mut chart = ChartBuilder::on(&area)
            .margin(8)
            .x_label_area_size(42)
            .y_label_area_size(if self.logarithmic[1] { 92 } else { 74 })
            .build_cartesian_2d(x, y)?;
        // On a linear axis, the tick at 0 may have a rounding error, which must not be printed.
        let ranges = self.ranges();
        let tick = |axis: usize, value: f64| {
            let is_zero = !self.logarithmic[axis]
                && value.abs() < 1e-9 * (ranges[axis].end - ranges[axis].start);
            if is_zero { "0".into() } else { (value as f32).to_string() }
        };
        let (x_tick, y_tick) = (|value: &f64| tick(0, *value), |value: &f64| tick(1, *value));
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(self.labels[0])
            .y_desc(self.labels[1])
            .label_style(("sans-serif", 15))
            .x_labels(6)
            .x_label_formatter(&x_tick)
            .y_label_formatter(&y_tick);
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).draw()?;

        for ((series, rgb), legend_line) in self.series.iter().zip(COLOURS.iter().cycle()).zip(1..)
        {
            let [_, red, green, blue] = rgb.to_be_bytes();
            let colour = RGBColor(red, green, blue);
            chart.draw_series(LineSeries::new(
                self.bars(series).map(|(x, bar)| (x, bar[1])),
                colour.stroke_width(2),
            ))?;
            let bars = self.bars(series).filter(|(_, [low, _, high])| low < high);
            chart.draw_series(
                bars.map(|(x, [low, _, high])| PathElement::new([(x, low), (x, high)], colour)),
            )?;
            if let Some(height) = series.reference {
                let ends = [(chart.x_range().start, height), (chart.x_range().end, height)];
                chart.draw_series(DashedLineSeries::new(ends, 10, 10, colour.into()))?;
            }
            if series.name.is_empty() {
                continue;
            }
            legend.draw(&PathElement::new(
                [(0, 20 * legend_line), (16, 20 * legend_line)],
                colour.stroke_width(3),
            ))?;
            legend.draw(&Text::new(
                series.name.as_str(),
                (22, 20 * legend_line - 6),
                ("sans-serif", 15),
            ))?;
        }
        Ok(())
    }
}
