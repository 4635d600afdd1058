//! Compares softmax regression, a robust multiclass linear model and one-vs-one additive models on
//! handwritten digits.

#[path = "support/tables.rs"]
mod tables;

use std::error::Error;

use ndarray::{Axis, s};
use robust_linear::{Classifier, Lp, RobustAdditive, RobustMulticlass};
use tables::LabelledData;

/// The attacker may move an image by 0.3 in Euclidean distance, or else every pixel by 0.1. Pixels
/// are scaled to `[0, 1]`.
const L2_EPS: f64 = 0.3;
const LINF_EPS: f64 = 0.1;
/// The largest pixel value. A pixel counts the dark points in a 4 × 4 block of the scan.
const MAX_PIXEL: f64 = 16.0;

fn main() -> Result<(), Box<dyn Error>> {
    let (_, mut train, mut test) = tables::split(include_str!("data/digits.csv"))?;
    train.x /= MAX_PIXEL;
    test.x /= MAX_PIXEL;

    // Softmax regression, trained by scikit-learn. Each row of `parameters.x` has a class's weights
    // and then its intercept, and `parameters.y` names the classes.
    let (_, parameters) = tables::read(include_str!("data/digits_softmax.csv"))?;
    let softmax = RobustMulticlass::from_weights(
        &parameters.x.slice(s![.., ..-1]),
        parameters.x.slice(s![.., -1]),
        parameters.y,
    )?;

    heading(Lp::TWO, L2_EPS);
    print_errors("softmax regression", &softmax, &test, L2_EPS)?;
    let robust_l2 = RobustMulticlass::fit(&train.x, &train.y, L2_EPS)?;
    print_errors("robust linear", &robust_l2, &test, L2_EPS)?;

    heading(Lp::INFINITY, LINF_EPS);
    print_errors("softmax regression", &softmax.with_threat(Lp::INFINITY)?, &test, LINF_EPS)?;
    let robust_linf =
        RobustMulticlass::builder().norm(Lp::INFINITY).fit(&train.x, &train.y, LINF_EPS)?;
    print_errors("robust linear", &robust_linf, &test, LINF_EPS)?;
    let one_vs_one = RobustAdditive::builder().fit_pairwise(&train.x, &train.y, LINF_EPS)?;
    print_errors("one-vs-one additive", &one_vs_one, &test, LINF_EPS)?;

    println!(
        "\nThe robust linear model for ℓ2, class by class:\n{}\n",
        robust_l2.evaluate(&test.x, &test.y, L2_EPS)?
    );
    let first_images = test.x.slice_axis(Axis(0), (..5).into());
    let (radii, other_classes) =
        (robust_l2.certified_radius(&first_images)?, robust_l2.nearest_rival(&first_images)?);
    for (row, digit) in robust_l2.predict(&first_images)?.iter().enumerate() {
        let other_class = other_classes[row].as_deref().unwrap_or("nothing");
        println!(
            "Test image {row} is classified as {digit} up to ε = {:.2}. The nearest other class is {other_class}.",
            radii[row]
        );
    }
    Ok(())
}

fn heading(norm: Lp, eps: f64) {
    println!("\n{:20}  clean error     robust error", format!("{norm}, ε = {eps}"));
}

fn print_errors(
    name: &str,
    model: &impl Classifier<f64, String>,
    test: &LabelledData,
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
