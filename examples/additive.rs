//! Compares an additive spam filter with a linear one under an ℓ∞ attack, and plots the step
//! functions of the additive model's most important columns.

#[path = "support/plot.rs"]
mod plot;
#[path = "support/tables.rs"]
mod tables;

use std::error::Error;
use std::path::Path;

use ndarray::{Array1, Array2, Axis};
use plot::{Panel, Series};
use robust_linear::{Lp, RobustAdditive, RobustLinear, StepFunction, Threat};

const EPS: f64 = 0.2;
const COLUMNS_SHOWN: usize = 6;
const PLOT_POINTS: usize = 400;

type Filter = RobustAdditive<f64, String>;

fn main() -> Result<(), Box<dyn Error>> {
    // Spambase's columns are the frequencies of some words and characters in a message, and the
    // lengths of its runs of capital letters.
    let (names, train, test) = tables::split(include_str!("data/spambase.csv"))?;
    let deviations = train.x.std_axis(Axis(0), 0.0);
    let threat =
        Threat::new(Lp::INFINITY).scales(deviations.to_vec()).range(.., 0.0, f64::INFINITY);
    let additive = RobustAdditive::builder().threat(threat.clone()).fit(&train.x, &train.y, EPS)?;
    let linear = RobustLinear::builder().threat(threat).fit(&train.x, &train.y, EPS)?;

    println!("Every column may move by ε standard deviations, but never below 0.\n");
    println!("Additive model:\n{}\n", additive.evaluate(&test.x, &test.y, EPS)?);
    println!("Linear model:\n{}\n", linear.evaluate(&test.x, &test.y, EPS)?);

    println!("Both were trained for ε = {EPS}. Robust test error at other ℓ∞ radii:");
    println!("{:>6}{:>10}{:>10}", "ε", "additive", "linear");
    let curves = [additive.robust_curve(&test.x, &test.y)?, linear.robust_curve(&test.x, &test.y)?];
    for eps in [0.0, 0.5, 1.0, 1.1, 1.5].map(|multiple| multiple * EPS) {
        println!("{eps:6.2}{:9.1}%{:9.1}%", 100.0 * curves[0].at(eps)?, 100.0 * curves[1].at(eps)?);
    }

    let importances = additive.importances(&train.x)?;
    let mut functions: Vec<&StepFunction<f64>> = additive.steps().iter().collect();
    functions.sort_by(|a, b| importances[b.column()].total_cmp(&importances[a.column()]));
    println!(
        "\nThe additive model uses {} of the {} columns. The most important are:",
        functions.len(),
        names.len()
    );
    let mut panels = Vec::new();
    for function in functions.into_iter().take(COLUMNS_SHOWN) {
        let column = function.column();
        let (name, n_steps) = (&names[column], function.thresholds().len());
        println!("{name:>16}  importance {:.2}, {n_steps} steps", importances[column]);
        panels.push(panel(&additive, function, name, EPS * deviations[column])?);
    }
    let path = Path::new("target/additive.svg");
    plot::save(path, &panels)?;
    println!("\nWrote {}", path.display());
    Ok(())
}

/// Plots one column's step function `f(x)`, with the minimum and maximum of `f` on
/// `x ± max_change`. An attacker moves spam to the minimum, and legitimate mail (ham) to the
/// maximum.
fn panel(
    model: &Filter,
    function: &StepFunction<f64>,
    name: &str,
    max_change: f64,
) -> Result<Panel, Box<dyn Error>> {
    let max_value = function.thresholds().last().unwrap_or(&0.0) + 2.0 * max_change;
    let grid = Array1::linspace(0.0, max_value, PLOT_POINTS);
    let mut rows = Array2::zeros((PLOT_POINTS, model.n_columns()));
    rows.column_mut(function.column()).assign(&grid);
    let line = |name: &str, moved: &Array2<f64>| {
        let scores = moved.column(function.column()).mapv(|value| function.value_at(value));
        let error_bar = 0.0;
        let points =
            grid.iter().zip(scores).map(|(&value, score)| (value, score, error_bar)).collect();
        Series { name: name.into(), points, reference: None }
    };
    let attacked = |label: &String| model.attack(&rows, &vec![label.clone(); PLOT_POINTS], EPS);
    let [ham, spam] = model.classes();
    Ok(Panel {
        title: format!("{name}: the attacker may change it by ±{max_change:.2}"),
        labels: ["value", "score; higher means spam"],
        logarithmic: [false; 2],
        series: vec![
            line("no attack", &rows),
            line("attacked: minimum", &attacked(spam)?),
            line("attacked: maximum", &attacked(ham)?),
        ],
    })
}
