//! A spam filter of rules beside an additive one, and a version short enough to read.

#[path = "support/tables.rs"]
mod tables;

use std::error::Error;

use ndarray::Axis;
use robust_linear::{AnyModel, Lp, RobustAdditive, RobustTrees, Threat};

const EPS: f64 = 0.1;
const SHORT_LIST: usize = 12;

fn main() -> Result<(), Box<dyn Error>> {
    // How often some words and characters occur in a message, and its runs of capitals.
    let (names, train, test) = tables::split(include_str!("data/spambase.csv"))?;
    let deviations = train.x.std_axis(Axis(0), 0.0);
    let threat =
        Threat::new(Lp::INFINITY).scales(deviations.to_vec()).range(.., 0.0, f64::INFINITY);

    let additive = RobustAdditive::builder().threat(threat.clone()).fit(&train.x, &train.y, EPS)?;
    let builder = RobustTrees::builder().threat(threat);
    let full = builder.fit(&train.x, &train.y, EPS)?;
    let short = builder.max_rules(SHORT_LIST).max_depth(3).fit(&train.x, &train.y, EPS)?;

    println!("Test errors if every column may move by {EPS} standard deviations:\n");
    println!("{:12}{:>10}{:>10}{:>11}", "", "clean", "attacked", "certified");
    let models: [(String, AnyModel<f64, String>); 3] = [
        ("additive".into(), additive.into()),
        (format!("{} rules", full.rules().len()), full.into()),
        (format!("{} rules", short.rules().len()), short.clone().into()),
    ];
    for (name, model) in models {
        let errors = model.evaluate(&test.x, &test.y, EPS)?.overall();
        let attacked = model.clean_error(&model.attack(&test.x, &test.y, EPS)?, &test.y)?;
        let [clean, attacked, certified] =
            [errors.clean_error(), attacked, errors.robust_error()].map(|share| 100.0 * share);
        println!("{name:12}{clean:9.1}%{attacked:9.1}%{certified:10.1}%");
    }
    println!("\n{}", short.with_column_names(names)?);
    Ok(())
}
