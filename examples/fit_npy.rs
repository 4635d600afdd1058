//! Fits a classifier to NumPy arrays and prints it as JSON.
//!
//! ```text
//! cargo run --release --example fit_npy -- X.npy Y.npy inf 0.1 --clip 0 1
//! ```

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use ndarray::{Array, Array1, Array2, Dimension};
use robust_linear::{
    FitReport, Lp, RobustAdditive, RobustLinear, RobustMulticlass, StepFunction, Threat,
};
use serde_json::{Value, json};

/// Fits a robust classifier to arrays saved by `numpy.save`, and prints it as JSON.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Options {
    /// An n × d array of float64.
    x: PathBuf,
    /// n float64 labels. Of two, the greater is the positive class. More get a multiclass head.
    y: PathBuf,
    /// The attack's norm: 1, 2, inf or any other p.
    norm: Lp,
    /// The attack's radius.
    eps: f64,
    /// Use Dohmatob's settings as printed in place of the defaults.
    #[arg(long)]
    paper: bool,
    /// Fit a step function for each column in place of a weight.
    #[arg(long, conflicts_with = "paper")]
    additive: bool,
    /// Fit one two-class model for each pair of classes.
    #[arg(long)]
    pairwise: bool,
    /// Keep every attacked feature in this range.
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], allow_hyphen_values = true)]
    clip: Option<Vec<f64>>,
}

fn read<D: Dimension>(path: &Path) -> Result<Array<f64, D>, String> {
    ndarray_npy::read_npy(path).map_err(|error| {
        let dimensions = D::NDIM.unwrap_or_default();
        format!(
            "{}: {error} (expected a {dimensions}-D array saved after `.astype(\"float64\")`)",
            path.display()
        )
    })
}

fn run(options: &Options) -> Result<(), Box<dyn std::error::Error>> {
    let (x, y): (Array2<f64>, Array1<f64>) = (read(&options.x)?, read(&options.y)?);
    let mut threat = Threat::new(options.norm);
    if let Some(&[low, high]) = options.clip.as_deref() {
        threat = threat.range(.., low, high);
    }

    let mut labels = y.to_vec();
    labels.sort_unstable_by(f64::total_cmp);
    labels.dedup();
    let eps = options.eps;
    let additive = RobustAdditive::builder().threat(threat.clone());
    let linear = RobustLinear::builder().threat(threat.clone());
    let linear = if options.paper { linear.paper() } else { linear };

    let result = match (options.pairwise, options.additive) {
        (true, true) => {
            timed(|| additive.fit_pairwise(&x, &y, eps), |model| pairs(model.pairs(), steps))
        }
        (true, false) => {
            timed(|| linear.fit_pairwise(&x, &y, eps), |model| pairs(model.pairs(), hyperplane))
        }
        (false, true) => timed(|| additive.fit(&x, &y, eps), steps),
        (false, false) if labels.len() <= 2 || options.paper => {
            timed(|| linear.fit(&x, &y, eps), hyperplane)
        }
        (false, false) => {
            timed(|| RobustMulticlass::builder().threat(threat).fit(&x, &y, eps), head)
        }
    };
    println!("{}", result?);
    Ok(())
}

fn timed<M>(
    fit: impl FnOnce() -> robust_linear::Result<M>,
    describe: impl Fn(&M) -> Value,
) -> robust_linear::Result<Value> {
    let began = Instant::now();
    let model = fit()?;
    let seconds = began.elapsed().as_secs_f64();
    let mut result = describe(&model);
    result["seconds"] = seconds.into();
    Ok(result)
}

fn hyperplane(model: &RobustLinear<f64, f64>) -> Value {
    let mut result = summary(model.classes(), model.report());
    result["weights"] = model.weights().to_vec().into();
    result["intercept"] = model.intercept().into();
    result
}

fn steps(model: &RobustAdditive<f64, f64>) -> Value {
    let mut result = summary(model.classes(), model.report());
    result["steps"] = model.steps().iter().map(step_function).collect();
    result["intercept"] = model.intercept().into();
    result["exact_certificates"] = model.has_exact_certificates().into();
    result
}

fn head(model: &RobustMulticlass<f64, f64>) -> Value {
    let mut result = summary(model.classes(), model.report());
    result["weights"] = model.weights().outer_iter().map(|own| own.to_vec()).collect();
    result["intercepts"] = model.intercepts().to_vec().into();
    result
}

fn pairs<M>(models: &[M], describe: fn(&M) -> Value) -> Value {
    json!({ "pairs": models.iter().map(describe).collect::<Value>() })
}

/// The fields that every fit has.
fn summary(classes: &[f64], report: Option<&FitReport>) -> Value {
    let Some(report) = report else { return json!({ "classes": classes }) };
    json!({
        "classes": classes,
        "bandwidth": report.bandwidth,
        "objective": report.objective,
        "robust_training_error": report.robust_error,
        "iterations": report.iterations,
        "stop": report.stop.to_string(),
        "constant": report.constant,
    })
}

fn step_function(function: &StepFunction<f64>) -> Value {
    json!({
        "column": function.column(),
        "thresholds": function.thresholds(),
        "values": function.values(),
    })
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
