//! Trains the adversarial kernel perceptron on two concentric classes, which are not linearly
//! separable.

#[path = "support/experiment.rs"]
mod experiment;
#[path = "support/plane.rs"]
mod plane;
#[path = "support/plot.rs"]
mod plot;
#[path = "support/rings.rs"]
mod rings;

use std::error::Error;
use std::path::Path;

use indicatif::ProgressBar;
use ndarray::Array2;
use plot::{Panel, Series};
use rings::rings;
use robust_linear::RobustLinear;
use robust_linear::baselines::{KernelModel, KernelPerceptron, Rbf};

const EPS: f64 = 0.2;
const SIZES: [usize; 5] = [10, 20, 50, 100, 200];
/// The number of training sets of each size. They use the seeds `0..DRAWS`, and the test set uses
/// the seed `DRAWS`.
const DRAWS: u64 = 10;

fn train(rows: usize, seed: u64) -> robust_linear::Result<KernelModel<f64, bool>> {
    let (x, y) = rings(rows, seed);
    KernelPerceptron::new(Rbf::new(0.25)?).epochs(20).fit(&x, &y, EPS)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (x, y) = rings(1000, DRAWS);
    let linear_error = |rows, seed| {
        let (x_train, y_train) = rings(rows, seed);
        RobustLinear::fit(&x_train, &y_train, EPS)?.robust_error(&x, &y, EPS)
    };
    let progress = ProgressBar::new(3 * SIZES.len() as u64);
    let results = [
        ("linear, exact", experiment::repeat(&SIZES, DRAWS, &progress, linear_error)?),
        (
            "RBF, upper bound",
            experiment::repeat(&SIZES, DRAWS, &progress, |rows, seed| {
                train(rows, seed)?.robust_error_upper_bound(&x, &y, EPS)
            })?,
        ),
        (
            "RBF, lower bound",
            experiment::repeat(&SIZES, DRAWS, &progress, |rows, seed| {
                train(rows, seed)?.robust_error_lower_bound(&x, &y, EPS)
            })?,
        ),
    ];
    progress.finish_and_clear();

    let table_lines = results.iter().map(|(name, points)| (*name, &**points));
    println!("Mean robust test error under ℓ2 at ε = {EPS} over {DRAWS} draws");
    println!("{}", experiment::table("training rows", table_lines));
    let series =
        results.map(|(name, points)| Series { name: name.into(), points, reference: None }).into();
    let panel = Panel {
        title: "Two rings".into(),
        labels: ["training rows", "robust test error"],
        logarithmic: [true, false],
        series,
    };
    plot::save(Path::new("target/kernel-error.svg"), &[panel])?;
    let model = train(100, 0)?;
    let title = format!("Predicted inner class (shaded) and attack balls, ε = {EPS}");
    let shades = |points: &Array2<f64>| {
        Ok(model.predict(points)?.mapv(|inside| inside.then_some(plane::POSITIVE_COLOUR)))
    };
    plane::draw("target/kernel.svg", &rings(100, 0), EPS, &[(title, &shades)])?;
    println!("\nWrote target/kernel.svg and target/kernel-error.svg");
    Ok(())
}
