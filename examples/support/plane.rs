//! Plots of two-dimensional data over a model's decision regions.

use std::error::Error;

use ndarray::{Array1, Array2};
use plotters::coord::Shift;
use plotters::prelude::*;

/// Half the width of the plotted square.
const HALF_WIDTH: f64 = 2.6;
/// The number of grid cells along each side of the plotted square.
const GRID_CELLS: usize = 200;
/// The width and height of one panel, in pixels.
const PANEL_SIZE: (u32, u32) = (560, 580);
/// The background colour of the region where the class `true` is predicted.
pub const POSITIVE_COLOUR: RGBColor = RGBColor(220, 218, 240);

/// Maps points of the plane to their background colours, or to `None` for white.
pub type Shades<'a> = dyn Fn(&Array2<f64>) -> robust_linear::Result<Array1<Option<RGBColor>>> + 'a;

/// Saves `panels` side by side, each with its title and background. Every panel shows the rows of
/// `table`, coloured by their labels, with a circle of radius `eps` around each.
pub fn draw(
    path: &str,
    table: &(Array2<f64>, Array1<bool>),
    eps: f64,
    panels: &[(String, &Shades<'_>)],
) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir_all("target")?;
    let size = (PANEL_SIZE.0 * panels.len() as u32, PANEL_SIZE.1);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, (title, shades)) in page.split_evenly((1, panels.len())).iter().zip(panels) {
        draw_panel(area, title, table, eps, shades)?;
    }
    Ok(page.present()?)
}

fn draw_panel(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    title: &str,
    (x, y): &(Array2<f64>, Array1<bool>),
    eps: f64,
    shades: &Shades<'_>,
) -> Result<(), Box<dyn Error>> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 19))
        .margin(10)
        .x_label_area_size(45)
        .y_label_area_size(50)
        .build_cartesian_2d(-HALF_WIDTH..HALF_WIDTH, -HALF_WIDTH..HALF_WIDTH)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh().x_desc("x₁").y_desc("x₂").label_style(("sans-serif", 15)).draw()?;

    let edge = |cell: usize| HALF_WIDTH * (2.0 * cell as f64 / GRID_CELLS as f64 - 1.0);
    for grid_row in 0..GRID_CELLS {
        let points =
            Array2::from(Vec::from_iter((0..GRID_CELLS).map(|cell| [edge(cell), edge(grid_row)])));
        let mut start = 0;
        // Draw each run of equally coloured cells as one rectangle, to keep the file small.
        for run in shades(&points)?.to_vec().chunk_by(|a, b| a == b) {
            let corners =
                [(edge(start), edge(grid_row)), (edge(start + run.len()), edge(grid_row + 1))];
            chart.draw_series(run[0].map(|shade| Rectangle::new(corners, shade.filled())))?;
            start += run.len();
        }
    }
    let radius_in_pixels = chart.backend_coord(&(eps, 0.0)).0 - chart.backend_coord(&(0.0, 0.0)).0;
    for (point, &is_positive) in x.outer_iter().zip(y) {
        let centre = (point[0], point[1]);
        let colour = if is_positive { RGBColor(51, 34, 136) } else { RGBColor(204, 102, 119) };
        chart.draw_series([
            Circle::new(centre, radius_in_pixels, colour),
            Circle::new(centre, 2, colour.filled()),
        ])?;
    }
    Ok(())
}
