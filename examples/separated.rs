//! Illustrates the two results of Bhattacharjee, Jha and Chaudhuri (2021) on linearly separated
//! data. The *gap* is the distance from the true boundary that remains after an attack of size ε.

#[path = "support/experiment.rs"]
mod experiment;
#[path = "support/plot.rs"]
mod plot;

use std::error::Error;
use std::path::Path;

use indicatif::ProgressBar;
use plot::{Panel, Series};
use robust_linear::Lp;
use robust_linear::baselines::{Perceptron, hard_margin};
use robust_linear::synthetic::Separated;

const EPS: f64 = 0.5;
const GAP: f64 = 0.1;
/// The number of training sets behind each plotted point. They use the seeds `0..DRAWS`, and the
/// test set uses the seed `DRAWS`.
const DRAWS: u64 = 40;
const TEST_ROWS: usize = 50_000;
const SIZES: [usize; 7] = [30, 100, 300, 1000, 3000, 10_000, 30_000];
const DIMENSIONS: [usize; 5] = [2, 4, 8, 16, 32];

/// With a gap, the perceptron's robust error falls at least as fast as 1/n in the number of
/// training rows, whatever the dimension.
fn with_a_gap(progress: &ProgressBar) -> robust_linear::Result<Panel> {
    let mut series = Vec::new();
    for columns in [5, 50, 500] {
        let distribution = Separated::new(columns, Lp::TWO, EPS, GAP)?;
        let (x_test, y_test) = distribution.sample::<f64>(TEST_ROWS, DRAWS)?;
        let points = experiment::repeat(&SIZES, DRAWS, progress, |rows, seed| {
            let (x, y) = distribution.sample(rows, seed)?;
            let mut learner = Perceptron::new().online(columns, [-1, 1], EPS)?;
            learner.learn(&x, &y)?;
            learner.model()?.robust_error(&x_test, &y_test, EPS)
        })?;
        series.push(Series { name: format!("d = {columns}"), points, reference: None });
    }
    series.push(Series {
        name: "1/n".into(),
        points: SIZES.map(|rows| (rows as f64, (rows as f64).recip(), 0.0)).into(),
        reference: None,
    });
    Ok(Panel {
        title: format!("Perceptron, gap {GAP}"),
        labels: ["training rows", "robust test error"],
        logarithmic: [true, true],
        series,
    })
}

/// With no gap, the maximum-margin classifier makes no clean error, yet its robust error grows with
/// the dimension.
fn with_no_gap(progress: &ProgressBar) -> robust_linear::Result<Panel> {
    let mut series = Vec::new();
    for (name, eps) in [("robust", EPS), ("clean", 0.0)] {
        let points = experiment::repeat(&DIMENSIONS, DRAWS, progress, |columns, seed| {
            let distribution = Separated::new(columns, Lp::TWO, EPS, 0.0)?;
            let ((x, y), (x_test, y_test)) =
                (distribution.sample::<f64>(5000, seed)?, distribution.sample(TEST_ROWS, DRAWS)?);
            hard_margin(&x, &y, Lp::TWO, 0.0)?.robust_error(&x_test, &y_test, eps)
        })?;
        series.push(Series { name: name.into(), points, reference: None });
    }
    Ok(Panel {
        title: "Max margin, no gap, 5,000 rows".into(),
        labels: ["dimension", "test error"],
        logarithmic: [false; 2],
        series,
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let progress = ProgressBar::new((3 * SIZES.len() + 2 * DIMENSIONS.len()) as u64);
    let panels = [with_a_gap(&progress)?, with_no_gap(&progress)?];
    progress.finish_and_clear();
    for Panel { title, labels, series, .. } in &panels {
        println!("{title}: mean {} under ℓ2 at ε = {EPS} over {DRAWS} draws", labels[1]);
        let results = series.iter().map(|line| (&*line.name, &*line.points));
        println!("{}\n", experiment::table(labels[0], results));
    }
    plot::save(Path::new("target/separated.svg"), &panels)?;
    println!("Wrote target/separated.svg");
    Ok(())
}
