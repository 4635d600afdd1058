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
use robust_linear::{FitReport, Lp, RobustAdditive, RobustLinear, StepFunction, Threat};
use serde_json::{Value, json};

/// Fits a robust classifier to arrays saved by `numpy.save`, and prints it as JSON.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Options {
    /// An n × d array of float64.
    x: PathBuf,
    /// n float64 labels of two distinct values. The greater is the positive class.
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

    let began = Instant::now();
    let result = if options.additive {
        let model = RobustAdditive::builder().threat(threat).fit(&x, &y, options.eps)?;
        let mut result = summary(began, model.classes(), model.intercept(), model.report())?;
        result["steps"] = model.steps().iter().map(step_function).collect();
        result["exact_certificates"] = model.has_exact_certificates().into();
        result
    } else {
        let builder = RobustLinear::builder().threat(threat);
        let builder = if options.paper { builder.paper() } else { builder };
        let model = builder.fit(&x, &y, options.eps)?;
        let mut result = summary(began, model.classes(), model.intercept(), model.report())?;
        result["weights"] = model.weights().to_vec().into();
        result
    };
    println!("{result}");
    Ok(())
}

/// The fields that every kind of model has.
fn summary(
    began: Instant,
    classes: &[f64],
    intercept: f64,
    report: Option<&FitReport>,
) -> Result<Value, &'static str> {
    let seconds = began.elapsed().as_secs_f64();
    let report = report.ok_or("the fit left no report")?;
    Ok(json!({
        "intercept": intercept,
        "classes": classes,
        "seconds": seconds,
        "bandwidth": report.bandwidth,
        "objective": report.objective,
        "robust_training_error": report.robust_error,
        "iterations": report.iterations,
        "stop": report.stop.to_string(),
        "constant": report.constant,
    }))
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
