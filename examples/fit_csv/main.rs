//! Trains on a CSV file, evaluates on held-out rows, draws the robustness curve and saves the
//! model.
//!
//! ```text
//! cargo run --release --features serde --example fit_csv -- examples/data/wdbc.csv --eps 0.2 --norm inf --standardise
//! ```

#[path = "../support/plot.rs"]
mod plot;
mod sheet;
mod table;

use std::error::Error;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use indicatif::ProgressBar;
use ndarray::{Array1, Array2, Axis};
use plot::{Panel, Series};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use robust_linear::{Lp, RobustLinear, Threat};
use sheet::Sheet;
use table::{Class, Table};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Model = RobustLinear<f64, Class>;

/// Trains a robust linear classifier on three quarters of a CSV file, and tests it on the rest.
///
/// Give a column by its name, in any letter case, or by its number, counted from 1.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Options {
    /// A UTF-8 file with a column of two labels, and numbers in the other columns.
    file: PathBuf,
    /// The attack's radius, in the columns' units.
    #[arg(long)]
    eps: f64,
    /// The attack's norm: 1, 2, inf or any other p.
    #[arg(long, default_value = "2")]
    norm: Lp,
    /// Measure each column's change in its own standard deviations.
    #[arg(long, alias = "standardize")]
    standardise: bool,
    /// The column of labels [default: the only column of two words, or else the last].
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// Columns that the attacker cannot change, separated by commas.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    frozen: Vec<String>,
    /// Columns to leave out, such as row identifiers, separated by commas.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// One character, or `tab` [default: whichever of tab ; | , splits the rows evenly].
    #[arg(long, value_parser = sheet::parse_delimiter)]
    delimiter: Option<u8>,
    /// The line that names the columns, or 0 if none does [default: the first full row].
    #[arg(long, value_name = "LINE")]
    header: Option<usize>,
    /// Numbers are written 0,5 in place of 0.5.
    #[arg(long)]
    decimal_comma: bool,
    /// The seed of the split and of the fit.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The folder for model.json and curve.svg.
    #[arg(long, value_name = "FOLDER", default_value = "target/fit_csv")]
    out: PathBuf,
}

/// Training rows and test rows, with a quarter of each class in the second.
fn split(table: &Table, seed: u64) -> Result<[(Array2<f64>, Array1<Class>); 2]> {
    let (mut rng, mut parts) = (Xoshiro256PlusPlus::seed_from_u64(seed), [Vec::new(), Vec::new()]);
    for class in &table.classes {
        let mut rows: Vec<usize> =
            (0..table.y.len()).filter(|&row| table.y[row] == *class).collect();
        if rows.len() < 2 {
            return Err(format!(
                "only one row has the label {class:?}; training and testing need one each"
            )
            .into());
        }
        rows.shuffle(&mut rng);
        parts[0].extend(rows.split_off(rows.len().div_ceil(4)));
        parts[1].extend(rows);
    }
    Ok(parts.map(|rows| (table.x.select(Axis(0), &rows), table.y.select(Axis(0), &rows))))
}

fn print_weights(model: &Model, names: &[String], deviations: &Array1<f64>) {
    let effects = &model.weights() * deviations;
    let mut used: Vec<usize> = (0..names.len()).filter(|&column| effects[column] != 0.0).collect();
    used.sort_by(|&a, &b| effects[b].abs().total_cmp(&effects[a].abs()));
    println!(
        "{} of {} columns are in use. The largest, where positive means {:?}:",
        used.len(),
        names.len(),
        model.classes()[1]
    );
    println!("{:>12}  {:>12}  column", "weight", "× deviation");
    for column in used.into_iter().take(10) {
        println!("{:12.4e}  {:12.4e}  {}", model.weights()[column], effects[column], names[column]);
    }
}

fn curve(
    model: &Model,
    x: &Array2<f64>,
    y: &Array1<Class>,
    eps: f64,
    label: &str,
) -> Result<Panel> {
    let curve = model.robust_curve(x, y)?;
    let steps = curve.steps();
    let end = if eps > 0.0 { 3.0 * eps } else { steps[steps.len() / 2].0 };
    let point = |step: u8| {
        let eps = end * f64::from(step) / 255.0;
        curve.at(eps).map(|error| (eps, error, 0.0))
    };
    let errors = Series {
        name: "test rows".into(),
        points: (0..=255).map(point).collect::<robust_linear::Result<_>>()?,
        reference: None,
    };
    let marker = Series {
        name: "training ε".into(),
        points: vec![(eps, 0.0, 0.0), (eps, curve.at(eps)?, 0.0)],
        reference: None,
    };
    Ok(Panel {
        title: format!("Certified error for {label}"),
        labels: ["attack radius ε", "robust error"],
        logarithmic: [false; 2],
        series: vec![errors, marker],
    })
}

fn run(options: &Options) -> Result<()> {
    let table = Table::new(&Sheet::read(options)?, options)?;
    let [(x, y), (x_test, y_test)] = split(&table, options.seed)?;
    let deviations = x.std_axis(Axis(0), 0.0);
    let mut threat = Threat::new(options.norm).freeze(table.frozen);
    if options.standardise {
        // A column that is constant so far has no deviation to go by, but it must not be frozen
        // unasked.
        threat = threat.scales(
            deviations.mapv(|deviation| if deviation > 0.0 { deviation } else { 1.0 }).to_vec(),
        );
    }
    println!(
        "Predicting {} from {} columns under {}: {} training rows, {} test rows.",
        table.label,
        x.ncols(),
        options.norm,
        y.len(),
        y_test.len()
    );

    let (spinner, builder) =
        (ProgressBar::new_spinner(), RobustLinear::builder().threat(threat).seed(options.seed));
    let shown = spinner.clone();
    let builder = builder.progress(move |progress| {
        shown.set_message(format!(
            "{:?} on {} rows: {:.5}",
            progress.stage, progress.rows, progress.objective
        ));
        ControlFlow::Continue(())
    });
    let model = builder.fit(&x, &y, options.eps)?;
    spinner.finish_and_clear();

    println!("\n{}\n", model.evaluate(&x_test, &y_test, options.eps)?);
    if model.is_constant() {
        println!(
            "At this ε, nothing was found that beats always giving one label. Try a smaller --eps."
        );
    } else {
        print_weights(&model, &table.names, &deviations);
    }

    let (model_path, curve_path) = (options.out.join("model.json"), options.out.join("curve.svg"));
    let unwritable = |error: &dyn Error| {
        format!("cannot write to {}: {error}; choose a folder with --out", options.out.display())
    };
    plot::save(&curve_path, &[curve(&model, &x_test, &y_test, options.eps, &table.label)?])
        .map_err(|error| unwritable(&*error))?;
    std::fs::write(&model_path, model.to_json()?).map_err(|error| unwritable(&error))?;
    println!("\nWrote {} and {}", model_path.display(), curve_path.display());
    Ok(())
}

fn main() -> ExitCode {
    let options = Options::parse();
    if let Err(error) = run(&options) {
        eprintln!("error: {}: {error}", options.file.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests;
