//! A two-dimensional data set of two concentric classes, and plots of a model's decision regions.

use std::error::Error;
use std::f64::consts::TAU;

use ndarray::{Array1, Array2};
use plotters::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Half the width of the plotted square.
const HALF_WIDTH: f64 = 2.6;
/// The number of grid cells along each side of the plotted square.
const GRID_CELLS: usize = 200;
/// The background colour of the region where the inner class is predicted.
pub const INNER_COLOUR: RGBColor = RGBColor(220, 218, 240);

/// Samples two classes: `true` from a disc of radius 0.8, and `false` from a ring around it with
/// radii from 1.7 to 2.2.
pub fn rings(rows: usize, seed: u64) -> (Array2<f64>, Array1<bool>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let inside = Array1::from_shape_fn(rows, |row| row % 2 == 0);
    let point = |&inside: &bool| {
        let radius: f64 = rng.random_range(if inside { 0.0..0.8 } else { 1.7..2.2 });
        let angle = rng.random_range(0.0..TAU);
        [radius * angle.cos(), radius * angle.sin()]
    };
    (inside.iter().map(point).collect::<Vec<_>>().into(), inside)
}

/// Saves a scatter plot of `x`, coloured by `y`, with a circle of radius `eps` around each row.
/// `shades` maps points of the plane to their background colours, or to `None` for white.
pub fn draw(
    path: &str,
    title: &str,
    (x, y): &(Array2<f64>, Array1<bool>),
    eps: f64,
    shades: impl Fn(&Array2<f64>) -> robust_linear::Result<Array1<Option<RGBColor>>>,
) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir_all("target")?;
    let page = SVGBackend::new(path, (560, 580)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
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
    for (point, &inside) in x.outer_iter().zip(y) {
        let centre = (point[0], point[1]);
        let colour = if inside { RGBColor(51, 34, 136) } else { RGBColor(204, 102, 119) };
        chart.draw_series([
            Circle::new(centre, radius_in_pixels, colour),
            Circle::new(centre, 2, colour.filled()),
        ])?;
    }
    Ok(page.present()?)
}
