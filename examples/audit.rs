//! Measures the robustness of a logistic regression from scikit-learn, and then trains a robust
//! linear model for the same threat model.

#[path = "support/tables.rs"]
mod tables;

use std::error::Error;

use ndarray::Axis;
use robust_linear::{Lp, RobustLinear, Threat};

const EPS: f64 = 0.3;

fn main() -> Result<(), Box<dyn Error>> {
    let (names, train, test) = tables::split(include_str!("data/wdbc.csv"))?;
    let mut reader = csv::Reader::from_reader(include_str!("data/wdbc_logistic.csv").as_bytes());
    let terms: Vec<(String, f64)> = reader.deserialize().collect::<Result<_, _>>()?;
    let mut weights: Vec<f64> = terms.into_iter().map(|(_, weight)| weight).collect();
    let intercept = weights.pop().ok_or("no intercept")?;

    // The rows describe cell nuclei in breast cancer images. Most columns are measured from
    // outlines that an operator draws. Suppose that each may be off by ε standard deviations, but
    // never below 0. The texture columns come from grey levels instead, so they are frozen: the
    // attacker cannot change them.
    let texture: Vec<usize> =
        (0..names.len()).filter(|&column| names[column].contains("texture")).collect();
    let threat = Threat::new(Lp::INFINITY)
        .scales(train.x.std_axis(Axis(0), 0.0).to_vec())
        .range(.., 0.0, f64::INFINITY)
        .freeze(texture);

    let classes = ["benign".to_owned(), "malignant".to_owned()];
    let logistic =
        RobustLinear::from_weights(&weights, intercept, classes)?.with_threat(threat.clone())?;
    println!(
        "Logistic regression, when each outline measurement may be off by ε standard deviations:\n"
    );
    println!("{}\n", logistic.evaluate(&test.x, &test.y, EPS)?);
    let curve = logistic.robust_curve(&test.x, &test.y)?;
    for fraction in [0.1, 0.25, 0.5] {
        if let Some((eps, _)) = curve.steps().into_iter().find(|&(_, error)| error >= fraction) {
            println!("Its robust test error reaches {:.0}% at ε = {eps:.2}.", 100.0 * fraction);
        }
    }

    let robust = RobustLinear::builder().threat(threat).fit(&train.x, &train.y, EPS)?;
    println!("\nRetrained for that threat:\n\n{}\n", robust.evaluate(&test.x, &test.y, EPS)?);
    let used: Vec<&str> = names
        .iter()
        .zip(robust.weights())
        .filter(|(_, weight)| **weight != 0.0)
        .map(|(name, _)| &**name)
        .collect();
    println!("It uses {} of the {} columns: {}.", used.len(), names.len(), used.join(", "));
    Ok(())
}
