//! Compares three non-linear classifiers: a piecewise-linear model, which has several linear scores
//! (*pieces*) for each class; the adversarial kernel perceptron; and nearest neighbours with
//! adversarial pruning. The two data sets are concentric classes, and the linearly separated
//! distribution of Bhattacharjee, Jha and Chaudhuri (2021).

#[path = "support/experiment.rs"]
mod experiment;
#[path = "support/plane.rs"]
mod plane;
#[path = "support/rings.rs"]
mod rings;

use std::error::Error;

use indicatif::ProgressBar;
use ndarray::{Array1, Array2, Zip};
use plotters::style::RGBColor;
use robust_linear::baselines::{KernelPerceptron, PrunedNeighbours, Rbf};
use robust_linear::synthetic::Separated;
use robust_linear::{Lp, Result, RobustPiecewise};

const SIZES: [usize; 5] = [20, 50, 100, 200, 500];
/// The number of training sets of each size. They use the seeds `0..DRAWS`, and the test set uses
/// the seed `DRAWS`.
const DRAWS: u64 = 10;
const TEST_ROWS: usize = 1000;
/// The colours of the band along the decision boundary that is not certified: first where the outer
/// class is predicted, and then where the inner class is.
const BANDS: [RGBColor; 2] = [RGBColor(246, 236, 196), RGBColor(221, 204, 119)];

type Table = (Array2<f64>, Array1<bool>);
/// Trains on a table, and returns a test error.
type Method<'a> = dyn Fn(Table) -> Result<f64> + Sync + 'a;

/// Prints bounds on each method's robust error, averaged over training sets from `sample`.
/// Certificates give the upper bounds, and attacks give the lower bounds.
fn compare(
    title: &str,
    eps: f64,
    sample: impl Fn(usize, u64) -> Result<Table> + Sync,
) -> Result<()> {
    let (x_test, y_test) = &sample(TEST_ROWS, DRAWS)?;
    let fit_piecewise = |(x, y): Table| RobustPiecewise::fit(&x, &y, eps);
    let fit_kernel =
        |(x, y): Table| KernelPerceptron::new(Rbf::new(0.25)?).epochs(20).fit(&x, &y, eps);
    let methods: [(&str, &Method<'_>); 5] = [
        ("piecewise, upper bound", &|table| {
            fit_piecewise(table)?.robust_error(x_test, y_test, eps)
        }),
        ("piecewise, lower bound", &|table| {
            let model = fit_piecewise(table)?;
            model.clean_error(&model.attack(x_test, y_test, eps)?, y_test)
        }),
        ("RBF, upper bound", &|table| {
            fit_kernel(table)?.robust_error_upper_bound(x_test, y_test, eps)
        }),
        ("RBF, lower bound", &|table| {
            fit_kernel(table)?.robust_error_lower_bound(x_test, y_test, eps)
        }),
        ("neighbours, upper bound", &|(x, y)| {
            PrunedNeighbours::fit(&x, &y, Lp::TWO, eps)?
                .robust_error_upper_bound(x_test, y_test, eps)
        }),
    ];
    let progress = ProgressBar::new((methods.len() * SIZES.len()) as u64);
    let mut results = Vec::new();
    for (name, method) in methods {
        let trial = |rows, seed| method(sample(rows, seed)?);
        results.push((name, experiment::repeat(&SIZES, DRAWS, &progress, trial)?));
    }
    progress.finish_and_clear();

    println!("{title}: mean robust test error under ℓ2 at ε = {eps} over {DRAWS} draws");
    let rows = results.iter().map(|(name, points)| (*name, &**points));
    println!("{}\n", experiment::table("training rows", rows));
    Ok(())
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    const EPS: f64 = 0.2;
    let table = rings::rings(200, 0);
    let model = RobustPiecewise::fit(&table.0, &table.1, EPS)?;
    let title =
        format!("{} pieces, and the band that is not certified at ε = {EPS}", model.n_pieces());
    let shades = |points: &Array2<f64>| {
        let (inside, radii) = (model.predict(points)?, model.certified_radius(points)?);
        Ok(Zip::from(&inside).and(&radii).map_collect(|&inside, &radius| {
            if radius > EPS {
                inside.then_some(plane::POSITIVE_COLOUR)
            } else {
                Some(BANDS[usize::from(inside)])
            }
        }))
    };
    plane::draw("target/piecewise.svg", &table, 0.0, &[(title, &shades)])?;

    compare("Two rings", EPS, |rows, seed| Ok(rings::rings(rows, seed)))?;
    let distribution = Separated::new(5, Lp::TWO, 0.5, 0.1)?;
    compare("Separated, 5 columns, gap 0.1", 0.5, |rows, seed| {
        distribution.sample(rows, seed).map(|(x, y)| (x, y.mapv(|label| label > 0)))
    })?;
    println!("Wrote target/piecewise.svg");
    Ok(())
}
