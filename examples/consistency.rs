//! Reproduces Figures 2 and 3 of Dohmatob (2024): the robust risk (the expected error under attack)
//! converges to the optimum as the sample grows. It compares two choices of `h`, the bandwidth with
//! which training smooths the 0-1 loss.

#[path = "support/experiment.rs"]
mod experiment;
#[path = "support/plot.rs"]
mod plot;

use std::error::Error;
use std::path::Path;

use indicatif::ProgressBar;
use ndarray::{Array1, Array2};
use plot::{Panel, Series};
use robust_linear::synthetic::GaussianPair;
use robust_linear::{Builder, Lp, RobustLinear};

const COLUMNS: usize = 20;
/// The number of training sets for each sample size and ε. They use the seeds `0..DRAWS`. The
/// training and test sets of `LARGE_SAMPLE` rows use the seeds `DRAWS` and `DRAWS + 1`.
const DRAWS: u64 = 10;
/// With ReLU features, the robust risk has no closed form. It is estimated on this many test rows,
/// and the optimum is estimated by the risk of a default fit to this many training rows.
const LARGE_SAMPLE: usize = 200_000;

type Sample = (Array2<f32>, Array1<i8>);

struct Distribution {
    pair: GaussianPair,
    /// With ReLU features, the test rows. `None` means Gaussian features, whose risk is exact.
    relu_test_set: Option<Sample>,
}

impl Distribution {
    fn sample(&self, rows: usize, seed: u64) -> robust_linear::Result<Sample> {
        if self.relu_test_set.is_some() {
            self.pair.sample_relu(rows, seed)
        } else {
            self.pair.sample(rows, seed)
        }
    }

    /// The robust risk of the model that `builder` trains on a sample of `rows` rows.
    fn risk_of(
        &self,
        builder: &Builder<f32, i8>,
        rows: usize,
        seed: u64,
        eps: f32,
    ) -> robust_linear::Result<f64> {
        let (x, y) = self.sample(rows, seed)?;
        let model = builder.fit(&x, &y, eps)?;
        match &self.relu_test_set {
            Some((x, y)) => model.robust_error(x, y, eps),
            None => self.pair.robust_risk(&model, eps),
        }
    }

    fn optimum(&self, eps: f32) -> robust_linear::Result<f64> {
        match self.relu_test_set {
            Some(_) => {
                self.risk_of(&RobustLinear::builder().intercept(false), LARGE_SAMPLE, DRAWS, eps)
            }
            None => Ok(self.pair.bayes_optimum(Lp::TWO, eps.into())?.risk),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let sizes: Vec<usize> =
        (1..10).map(|step| 100 * step).chain((1..=10).map(|step| 1000 * step)).collect();
    let radii: Vec<f32> = (1..=10_u8).map(|step| f32::from(step) / 10.0).collect();
    let mean = Array1::from_elem(COLUMNS, (COLUMNS as f64).sqrt().recip());
    let decaying_covariance =
        Array2::from_diag(&Array1::from_shape_fn(COLUMNS, |k| (k as f64 + 1.0).powi(-2)));
    let builders = [
        ("paper's h", RobustLinear::builder().paper()),
        ("default h", RobustLinear::builder().intercept(false)),
    ];
    // There are 8 panels: two kinds of features, two covariances and two builders.
    let progress = ProgressBar::new((8 * radii.len() * sizes.len()) as u64);

    println!(
        "Mean excess robust risk under ℓ2 at n = 10,000 over {DRAWS} draws, with no intercept."
    );
    println!(
        "For ReLU features the optimum is a default fit to {LARGE_SAMPLE} rows, tested on as many more.\n"
    );
    println!("{:34}{}", "ε", radii.iter().map(|eps| format!("{eps:8.1}")).collect::<String>());
    for (features, is_relu) in [("Gaussian", false), ("ReLU", true)] {
        let mut panels = Vec::new();
        for (covariance, pair) in [
            ("Σ = I", GaussianPair::isotropic(&mean)?),
            ("Σ = diag(1/k²)", GaussianPair::new(&mean, &decaying_covariance)?),
        ] {
            let relu_test_set =
                is_relu.then(|| pair.sample_relu(LARGE_SAMPLE, DRAWS + 1)).transpose()?;
            let distribution = Distribution { pair, relu_test_set };
            let optima = radii
                .iter()
                .map(|&eps| distribution.optimum(eps))
                .collect::<Result<Vec<f64>, _>>()?;
            for (bandwidth_name, builder) in &builders {
                let (title, mut series, mut excess_risks) = (
                    format!("{features}, {covariance}, {bandwidth_name}"),
                    Vec::new(),
                    String::new(),
                );
                for (&eps, &optimum) in radii.iter().zip(&optima) {
                    let points = experiment::repeat(&sizes, DRAWS, &progress, |rows, seed| {
                        distribution.risk_of(builder, rows, seed, eps)
                    })?;
                    let (_, mean_risk, _) = points[sizes.len() - 1];
                    excess_risks += &format!("{:8.4}", mean_risk - optimum);
                    series.push(Series {
                        name: format!("ε = {eps}"),
                        points,
                        reference: Some(optimum),
                    });
                }
                progress.suspend(|| println!("{title:35}{excess_risks}"));
                panels.push(Panel {
                    title,
                    labels: ["training rows", "robust risk (dashed: optimum)"],
                    logarithmic: [true, false],
                    series,
                });
            }
        }
        plot::save(
            Path::new(&format!("target/consistency-{}.svg", features.to_lowercase())),
            &panels,
        )?;
    }
    progress.finish_and_clear();
    println!("\nWrote target/consistency-gaussian.svg and target/consistency-relu.svg");
    Ok(())
}
