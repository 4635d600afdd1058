//! Compares two spam filters under an ℓ∞ attack: a tree ensemble and an additive model. It also
//! trains and prints an ensemble with few enough rules to read.

#[path = "support/tables.rs"]
mod tables;

use std::error::Error;

use ndarray::Axis;
use robust_linear::{AnyModel, Lp, RobustAdditive, RobustTrees, Threat};

const EPS: f64 = 0.1;
const FEW_RULES: usize = 12;

fn main() -> Result<(), Box<dyn Error>> {
    // Spambase's columns are the frequencies of some words and characters in a message, and the
    // lengths of its runs of capital letters.
    let (names, train, test) = tables::split(include_str!("data/spambase.csv"))?;
    let deviations = train.x.std_axis(Axis(0), 0.0);
    let threat =
        Threat::new(Lp::INFINITY).scales(deviations.to_vec()).range(.., 0.0, f64::INFINITY);

    let additive = RobustAdditive::builder().threat(threat.clone()).fit(&train.x, &train.y, EPS)?;
    let builder = RobustTrees::builder().threat(threat);
    let full = builder.fit(&train.x, &train.y, EPS)?;
    let short = builder.max_rules(FEW_RULES).max_depth(3).fit(&train.x, &train.y, EPS)?;

    println!("Test errors if every column may move by {EPS} standard deviations:\n");
    println!("{:12}{:>10}{:>10}{:>11}", "", "clean", "attacked", "robust");
    let models: [(String, AnyModel<f64, String>); 3] = [
        ("additive".into(), additive.into()),
        (format!("{} rules", full.rules().len()), full.into()),
        (format!("{} rules", short.rules().len()), short.clone().into()),
    ];
    for (name, model) in models {
        let errors = model.evaluate(&test.x, &test.y, EPS)?.overall();
        // The error under an actual attack is a lower bound on the certified robust error.
        let attacked_error = model.clean_error(&model.attack(&test.x, &test.y, EPS)?, &test.y)?;
        let [clean, attacked, robust] =
            [errors.clean_error(), attacked_error, errors.robust_error()]
                .map(|error| 100.0 * error);
        println!("{name:12}{clean:9.1}%{attacked:9.1}%{robust:10.1}%");
    }
    println!("\n{}", short.with_column_names(names)?);
    Ok(())
}
