//! The adversarial kernel perceptron on two rings, a boundary that no line can draw.

#[path = "support/experiment.rs"]
mod experiment;
#[path = "support/plot.rs"]
mod plot;

use std::error::Error;
use std::f64::consts::TAU;
use std::path::Path;

use indicatif::ProgressBar;
use ndarray::{Array1, Array2};
use plot::{Panel, Series};
use plotters::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use robust_linear::RobustLinear;
use robust_linear::baselines::{KernelModel, KernelPerceptron, Rbf};

const EPS: f64 = 0.2;
const SIZES: [usize; 5] = [10, 20, 50, 100, 200];
const DRAWS: u64 = 10;
/// Half the side of the picture, and its number of cells along that side.
const VIEW: (f64, usize) = (2.6, 200);

/// A disc of radius 0.8 inside a ring from 1.7 to 2.2.
fn rings(rows: usize, seed: u64) -> (Array2<f64>, Array1<bool>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let inside = Array1::from_shape_fn(rows, |row| row % 2 == 0);
    let point = |&inside: &bool| {
        let radius: f64 = rng.random_range(if inside { 0.0..0.8 } else { 1.7..2.2 });
        let angle = rng.random_range(0.0..TAU);
        [radius * angle.cos(), radius * angle.sin()]
    };
    (inside.iter().map(point).collect::<Vec<_>>().into(), inside)
}

fn train(rows: usize, seed: u64) -> robust_linear::Result<KernelModel<f64, bool>> {
    let (x, y) = rings(rows, seed);
    KernelPerceptron::new(Rbf::new(0.25)?).epochs(20).fit(&x, &y, EPS)
}

fn draw_boundary(path: &str, rows: usize) -> Result<(), Box<dyn Error>> {
    let (model, (x, y)) = (train(rows, 0)?, rings(rows, 0));
    let page = SVGBackend::new(path, (560, 580)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut builder = ChartBuilder::on(&page);
    builder.caption(
        format!("Predicted inner class (shaded) and attack balls, ε = {EPS}"),
        ("sans-serif", 19),
    );
    let mut chart = builder
        .margin(10)
        .x_label_area_size(45)
        .y_label_area_size(50)
        .build_cartesian_2d(-VIEW.0..VIEW.0, -VIEW.0..VIEW.0)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_desc("x₁")
        .y_desc("x₂")
        .label_style(("sans-serif", 15))
        .draw()?;

    let edge = |cell: usize| VIEW.0 * (2.0 * cell as f64 / VIEW.1 as f64 - 1.0);
    for line in 0..VIEW.1 {
        let cells =
            Array2::from((0..VIEW.1).map(|cell| [edge(cell), edge(line)]).collect::<Vec<_>>());
        let mut start = 0;
        for run in model.predict(&cells)?.to_vec().chunk_by(|a, b| a == b) {
            let corners = [(edge(start), edge(line)), (edge(start + run.len()), edge(line + 1))];
            chart.draw_series(
                run[0].then(|| Rectangle::new(corners, RGBColor(220, 218, 240).filled())),
            )?;
            start += run.len();
        }
    }
    let ball = chart.backend_coord(&(EPS, 0.0)).0 - chart.backend_coord(&(0.0, 0.0)).0;
    for (point, &inside) in x.outer_iter().zip(&y) {
        let (centre, colour) = (
            (point[0], point[1]),
            if inside { RGBColor(51, 34, 136) } else { RGBColor(204, 102, 119) },
        );
        chart.draw_series([
            Circle::new(centre, ball, colour),
            Circle::new(centre, 2, colour.filled()),
        ])?;
    }
    Ok(page.present()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (x, y) = rings(1000, DRAWS);
    let best_line = |rows, seed| {
        let (x_train, y_train) = rings(rows, seed);
        RobustLinear::fit(&x_train, &y_train, EPS)?.robust_error(&x, &y, EPS)
    };
    let progress = ProgressBar::new(3 * SIZES.len() as u64);
    let results = [
        ("linear, exact", experiment::repeat(&SIZES, DRAWS, &progress, best_line)?),
        (
            "RBF, at most",
            experiment::repeat(&SIZES, DRAWS, &progress, |rows, seed| {
                train(rows, seed)?.robust_error_upper_bound(&x, &y, EPS)
            })?,
        ),
        (
            "RBF, at least",
            experiment::repeat(&SIZES, DRAWS, &progress, |rows, seed| {
                train(rows, seed)?.robust_error_lower_bound(&x, &y, EPS)
            })?,
        ),
    ];
    progress.finish_and_clear();

    println!(
        "Mean robust test error at ε = {EPS} over {DRAWS} draws\n{:15}{}",
        "training rows",
        SIZES.map(|rows| format!("{rows:8}")).concat()
    );
    for (name, points) in &results {
        println!(
            "{name:15}{}",
            points.iter().map(|point| format!("{:8.3}", point.1)).collect::<String>()
        );
    }
    let series =
        results.map(|(name, points)| Series { name: name.into(), points, reference: None }).into();
    let panel = Panel {
        title: "Two rings".into(),
        labels: ["training rows", "robust test error"],
        logarithmic: [true, false],
        series,
    };
    plot::save(Path::new("target/kernel-error.svg"), &[panel])?;
    draw_boundary("target/kernel.svg", 100)?;
    println!("\nWrote target/kernel.svg and target/kernel-error.svg");
    Ok(())
}
