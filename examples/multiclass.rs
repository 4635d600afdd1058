//! Ten classes: a plain softmax head, audited beside a robust head and pairwise additive models.

#[path = "support/tables.rs"]
mod tables;

use std::error::Error;

use ndarray::{Axis, s};
use robust_linear::{Classifier, Lp, RobustAdditive, RobustMulticlass};
use tables::Part;

/// The attacker may move an image by 0.3 in Euclidean distance, or else every pixel by 0.1.
const L2_EPS: f64 = 0.3;
const BOX_EPS: f64 = 0.1;
/// The table counts the dark points in each 4 × 4 block of a scan.
const DARKEST: f64 = 16.0;

fn main() -> Result<(), Box<dyn Error>> {
    let (_, mut train, mut test) = tables::split(include_str!("data/digits.csv"))?;
    train.x /= DARKEST;
    test.x /= DARKEST;

    // Trained by scikit-learn. Each row has a class's weights, and then its intercept.
    let (_, plain) = tables::read(include_str!("data/digits_softmax.csv"))?;
    let plain = RobustMulticlass::from_weights(
        &plain.x.slice(s![.., ..-1]),
        plain.x.slice(s![.., -1]),
        plain.y,
    )?;

    heading(Lp::TWO, L2_EPS);
    line("plain softmax head", &plain, &test, L2_EPS)?;
    let head = RobustMulticlass::fit(&train.x, &train.y, L2_EPS)?;
    line("robust head", &head, &test, L2_EPS)?;

    heading(Lp::INFINITY, BOX_EPS);
    line("plain softmax head", &plain.with_threat(Lp::INFINITY)?, &test, BOX_EPS)?;
    let box_head =
        RobustMulticlass::builder().norm(Lp::INFINITY).fit(&train.x, &train.y, BOX_EPS)?;
    line("robust head", &box_head, &test, BOX_EPS)?;
    let pairs = RobustAdditive::builder().fit_pairwise(&train.x, &train.y, BOX_EPS)?;
    line("pairwise additive", &pairs, &test, BOX_EPS)?;

    println!(
        "\nThe robust ℓ2 head, class by class:\n{}\n",
        head.evaluate(&test.x, &test.y, L2_EPS)?
    );
    let first = test.x.slice_axis(Axis(0), (..5).into());
    let (radii, rivals) = (head.certified_radius(&first)?, head.nearest_rival(&first)?);
    for (row, digit) in head.predict(&first)?.iter().enumerate() {
        let rival = rivals[row].as_deref().unwrap_or("nothing");
        println!(
            "Test image {row} reads as {digit} up to ε = {:.2}, and then as {rival}.",
            radii[row]
        );
    }
    Ok(())
}

fn heading(norm: Lp, eps: f64) {
    println!("\n{:20}  clean error  certified error", format!("{norm} attack of {eps}"));
}

fn line(
    name: &str,
    model: &impl Classifier<f64, String>,
    test: &Part,
    eps: f64,
) -> robust_linear::Result<()> {
    let errors = model.evaluate(&test.x, &test.y, eps)?.overall();
    println!(
        "{name:20}  {:10.1}%  {:14.1}%",
        100.0 * errors.clean_error(),
        100.0 * errors.robust_error()
    );
    Ok(())
}
