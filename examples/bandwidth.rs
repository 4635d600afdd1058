//! Reproduces Figure 4 of Dohmatob (2024). Training minimises a 0-1 loss that is smoothed with a
//! bandwidth `h`. Unless `h` shrinks as the sample grows, the robust risk (the expected error under
//! attack) does not converge to the optimum.

#[path = "support/experiment.rs"]
mod experiment;
#[path = "support/plot.rs"]
mod plot;

use std::error::Error;
use std::path::Path;

use indicatif::ProgressBar;
use ndarray::array;
use plot::{Panel, Series};
use robust_linear::baselines::fixed_bandwidth;
use robust_linear::synthetic::GaussianPair;
use robust_linear::{Lp, RobustLinear, Sigmoid};

const EPS: f64 = 0.6;
const SIZES: [usize; 7] = [100, 200, 500, 1000, 2000, 5000, 10_000];

fn main() -> Result<(), Box<dyn Error>> {
    let builders = [
        ("h = 1", fixed_bandwidth()),
        ("paper's h", RobustLinear::builder().paper().smoothing(Sigmoid)),
        ("default h", RobustLinear::builder().intercept(false).smoothing(Sigmoid)),
    ];
    let progress = ProgressBar::new((2 * builders.len() * SIZES.len()) as u64);
    let mut panels = Vec::new();
    for variance in [0.01, 1.0] {
        let distribution =
            GaussianPair::new(&[0.5_f64.sqrt(); 2], &array![[variance, 0.0], [0.0, 0.01]])?;
        let (title, optimum) = (
            format!("Σ = diag({variance}, 0.01), ℓ2, ε = {EPS}"),
            distribution.bayes_optimum(Lp::TWO, EPS)?.risk,
        );
        let mut series = Vec::new();
        for (name, builder) in &builders {
            let points = experiment::repeat(&SIZES, 10, &progress, |rows, seed| {
                let (x, y) = distribution.sample(rows, seed)?;
                distribution.robust_risk(&builder.fit(&x, &y, EPS)?, EPS)
            })?;
            series.push(Series {
                name: (*name).into(),
                points,
                reference: series.is_empty().then_some(optimum),
            });
        }
        let table = experiment::table(
            "training rows",
            series.iter().map(|line| (&*line.name, &*line.points)),
        );
        let heading =
            format!("{title}: mean robust risk over 10 draws; the optimum is {optimum:.4}");
        progress.suspend(|| println!("{heading}\n{table}\n"));
        panels.push(Panel {
            title,
            labels: ["training rows", "robust risk (dashed: optimum)"],
            logarithmic: [true, false],
            series,
        });
    }
    progress.finish_and_clear();
    plot::save(Path::new("target/bandwidth.svg"), &panels)?;
    println!("Wrote target/bandwidth.svg");
    Ok(())
}
