//! Trains an undefended and a robust classifier on the Wisconsin breast cancer table, and attacks
//! both.

#[path = "support/tables.rs"]
mod tables;

use std::error::Error;

use ndarray::{Axis, s};
use robust_linear::RobustLinear;
use robust_linear::baselines::ConvexTraining;

const EPS: f64 = 1.0;

fn main() -> Result<(), Box<dyn Error>> {
    let (_, mut train, mut test) = tables::split(include_str!("data/wdbc.csv"))?;
    // ε is a distance, so the columns need a common unit.
    let (mean, deviation) =
        (train.x.mean_axis(Axis(0)).ok_or("no rows")?, train.x.std_axis(Axis(0), 0.0));
    for part in [&mut train, &mut test] {
        part.x = (&part.x - &mean) / &deviation;
    }

    let undefended = ConvexTraining::logistic().fit(&train.x, &train.y, 0.0)?;
    let robust = RobustLinear::fit(&train.x, &train.y, EPS)?;
    let models = [("undefended", &undefended), ("robust", &robust)];

    println!(
        "Wisconsin breast cancer: {} training rows, {} test rows.",
        train.y.len(),
        test.y.len()
    );
    println!("The attacker may move a row by {EPS} standard deviation, in Euclidean distance.\n");
    println!("{:12}  clean error     robust error", "model");
    for (name, model) in models {
        let (clean_error, robust_error) =
            (model.clean_error(&test.x, &test.y)?, model.robust_error(&test.x, &test.y, EPS)?);
        println!("{name:12}  {:10.1}%  {:14.1}%", 100.0 * clean_error, 100.0 * robust_error);
    }

    let attacked = undefended.attack(&test.x, &test.y, EPS)?;
    let (before, after) = (undefended.predict(&test.x)?, undefended.predict(&attacked)?);
    let (robust_predictions, radii) = (robust.predict(&test.x)?, robust.certified_radius(&test.x)?);
    let flips_only_undefended = |&row: &usize| {
        before[row] == test.y[row]
            && after[row] != test.y[row]
            && robust_predictions[row] == test.y[row]
            && radii[row] > EPS
    };
    // Show the row with the largest certified radius among those where only the undefended model
    // fails.
    let most_robust = (0..test.y.len())
        .filter(flips_only_undefended)
        .max_by(|&a, &b| radii[a].total_cmp(&radii[b]));
    let row = most_robust.ok_or("no attack flips only the undefended model")?;

    println!(
        "\nTest row {row} is {}. Under the worst attack on the undefended model:",
        test.y[row]
    );
    let (original_row, attacked_row) =
        (test.x.slice(s![row..=row, ..]), attacked.slice(s![row..=row, ..]));
    for (name, model) in models {
        let (before, after, radius) = (
            model.predict(&original_row)?,
            model.predict(&attacked_row)?,
            model.certified_radius(&original_row)?,
        );
        println!("{name:12}  {} → {}  (certified radius {:.2})", before[0], after[0], radius[0]);
    }
    Ok(())
}
