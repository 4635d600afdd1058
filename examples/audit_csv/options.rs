//! The command-line arguments of `audit_csv`. The doc comments are its `--help` text.

use std::path::{Path, PathBuf};

use clap::Parser;

use crate::booster::ServingOptions;
use crate::labelled::{AttackerOptions, TableOptions, parse_fraction};
use crate::review::LimitOptions;
use crate::tabular::Dialect;

/// Audits an XGBoost or LightGBM model against an attacker who can change each row by up to --eps.
/// Reports clean error, robust error, certified recall and example evasions on a test set.
///
/// Give a column by its name, in any letter case, by its number, counted from 1, or by a pattern
/// such as 'nb_*'. Separate several by commas.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
pub struct AuditArgs {
    /// A binary or multiclass model from `save_model`: XGBoost's JSON, or LightGBM's text.
    pub model: PathBuf,
    /// The test set: a UTF-8 CSV file with the model's columns and a label column. The model must
    /// not have been trained on it.
    pub file: PathBuf,
    /// The label of the model's class 1 [default: the greater of the two labels].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// The labels of the model's classes 0, 1, 2, … [default: sorted, as by scikit-learn].
    #[arg(
        long,
        value_name = "LABELS",
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "positive"
    )]
    pub classes: Vec<String>,
    /// For a multiclass model, ask whether rows of other classes can pass as this label. The limits
    /// and rows.csv then refer to that question.
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub target: Option<String>,
    /// Categorical columns whose cells hold integer codes, such as pandas' .cat.codes, instead of
    /// category names.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub codes: Vec<String>,
    /// For comparison, train a robust tree ensemble on this file against the same attacker.
    #[arg(long, value_name = "FILE")]
    pub train: Option<PathBuf>,
    /// With --train, save the trained model to this file, as a pipeline that score_csv reads. Its
    /// probabilities are calibrated on the test set.
    #[arg(long, value_name = "FILE", requires = "train")]
    pub save: Option<PathBuf>,
    /// With --train, give each class the same total weight.
    #[arg(long, requires = "train")]
    pub balanced: bool,
    /// The label whose recall is reported and limited [default: a binary model's class 1, and
    /// every class of a multiclass model].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub catch: Option<String>,
    /// Also report certified recall at this false-positive rate, such as 0.01. It is the rate for
    /// --min-certified-recall, and the one that --train trains for.
    #[arg(long, value_name = "RATE", value_parser = parse_fraction, conflicts_with = "balanced")]
    pub false_positive_rate: Option<f64>,
    /// Also report in which numeric columns the model's score is monotone.
    #[arg(long = "directions")]
    pub report_monotonicity: bool,
    /// The number of example evasions (minimal attacks) to show.
    #[arg(long, value_name = "COUNT", default_value_t = 6)]
    pub evasions: usize,
    /// The folder for report.html, metrics.json and rows.csv.
    #[arg(long, value_name = "FOLDER", default_value = "target/audit_csv")]
    pub out: PathBuf,
    /// The limit on verification work per row, in node visits. A row that needs more is undecided,
    /// and counts as a robust error [default: 33554432].
    #[arg(long, value_name = "WORK")]
    pub search_budget: Option<usize>,
    #[command(flatten)]
    pub serving: ServingOptions,
    #[command(flatten)]
    pub table: TableOptions,
    #[command(flatten)]
    pub dialect: Dialect,
    #[command(flatten)]
    pub attacker: AttackerOptions,
    #[command(flatten)]
    pub limits: LimitOptions,
}

impl AuditArgs {
    /// The paths of `report.html`, `metrics.json` and `rows.csv`.
    pub fn report_files(&self) -> [PathBuf; 3] {
        ["report.html", "metrics.json", "rows.csv"].map(|name| self.out.join(name))
    }

    pub fn input_files(&self) -> impl Iterator<Item = &Path> {
        let optional = self.train.iter().chain(&self.attacker.file);
        [&self.model, &self.file].into_iter().chain(optional).map(PathBuf::as_path)
    }
}
