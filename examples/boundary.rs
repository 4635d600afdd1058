//! Draws the decision boundaries of plain logistic regression and of the robust linear model, with
//! the attacker's ε-ball around each row.

#[path = "support/plane.rs"]
mod plane;

use std::error::Error;

use ndarray::{Array2, array};
use robust_linear::RobustLinear;
use robust_linear::baselines::ConvexTraining;
use robust_linear::synthetic::GaussianPair;

const EPS: f64 = 0.5;

fn main() -> Result<(), Box<dyn Error>> {
    // The second column separates the classes perfectly, but by a gap that the attacker can cross.
    // The first column is noisier, but most rows are far from its boundary.
    let distribution = GaussianPair::new(&[1.4, 0.2], &array![[0.45, 0.0], [0.0, 0.001]])?;
    let sample =
        |rows, seed| distribution.sample(rows, seed).map(|(x, y)| (x, y.mapv(|label| label > 0)));
    let ((x, y), (x_test, y_test)) = (sample(2000, 0)?, sample(2000, 1)?);
    // With almost no regularisation, logistic regression relies on the second column.
    let plain = ConvexTraining::logistic().ridge(1e-6).fit(&x, &y, 0.0)?;
    let robust = RobustLinear::fit(&x, &y, EPS)?;

    let title = |name: &str, model: &RobustLinear<f64, bool>| -> robust_linear::Result<String> {
        let errors = model.evaluate(&x_test, &y_test, EPS)?.overall();
        let (clean, robust) = (100.0 * errors.clean_error(), 100.0 * errors.robust_error());
        Ok(format!("{name}: {clean:.0}% clean error, {robust:.0}% under attack"))
    };
    let [plain_shades, robust_shades] = [&plain, &robust].map(|model| {
        move |points: &Array2<f64>| {
            Ok(model.predict(points)?.mapv(|positive| positive.then_some(plane::POSITIVE_COLOUR)))
        }
    });
    let panels: [(String, &plane::Shades<'_>); 2] = [
        (title("Logistic regression", &plain)?, &plain_shades),
        (title("RobustLinear", &robust)?, &robust_shades),
    ];
    plane::draw("target/boundary.svg", &sample(14, 2)?, EPS, &panels)?;
    println!("{}\n{}\nWrote target/boundary.svg", panels[0].0, panels[1].0);
    Ok(())
}
