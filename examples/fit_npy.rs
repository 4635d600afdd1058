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
use robust_linear::{Lp, RobustLinear, Threat};

/// Fits a robust linear classifier to arrays saved by `numpy.save`, and prints it as JSON.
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
    let mut builder = RobustLinear::builder().threat(threat);
    if options.paper {
        builder = builder.paper();
    }

    let began = Instant::now();
    let model = builder.fit(&x, &y, options.eps)?;
    let seconds = began.elapsed().as_secs_f64();

    let report = model.report().ok_or("the fit left no report")?;
    let result = serde_json::json!({
        "weights": model.weights().to_vec(),
        "intercept": model.intercept(),
        "classes": model.classes(),
        "seconds": seconds,
        "bandwidth": report.bandwidth,
        "objective": report.objective,
        "robust_training_error": report.robust_error,
        "iterations": report.iterations,
        "stop": report.stop.to_string(),
        "constant": report.constant,
    });
    println!("{result}");
    Ok(())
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
