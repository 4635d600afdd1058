//! The command-line arguments of `audit_csv`. The doc comments are its `--help` text.

use std::path::PathBuf;

use clap::Parser;
use robust_linear::RobustTrees;
use robust_linear::pipeline::Word;

use crate::booster::ServingOptions;
use crate::labelled::{AttackerOptions, TableOptions, parse_fraction};
use crate::tabular::Dialect;

/// Audits an XGBoost or LightGBM model against an attacker who can change each row by up to --eps.
/// Reports clean error, robust error, certified recall and example evasions on a test set.
///
/// Give a column by its name, in any letter case, or by its number, counted from 1. Separate
/// several by commas.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
pub struct AuditArgs {
    /// A two-class model from `save_model`: XGBoost's JSON, or LightGBM's text.
    pub model: PathBuf,
    /// The test set: a UTF-8 CSV file with the model's columns and a label column. The model must
    /// not have been trained on it.
    pub file: PathBuf,
    /// The label of the model's class 1 [default: the greater of the two labels].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// Categorical columns whose cells hold integer codes, such as pandas' .cat.codes, instead of
    /// category names.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub codes: Vec<String>,
    /// For comparison, train a robust tree ensemble on this file against the same attacker.
    #[arg(long, value_name = "FILE")]
    pub train: Option<PathBuf>,
    /// With --train, give each class the same total weight.
    #[arg(long, requires = "train")]
    pub balanced: bool,
    /// The label whose recall is reported [default: the model's class 1].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub catch: Option<String>,
    /// With --train, maximise certified recall at this false-positive rate, such as 0.01.
    #[arg(long, value_name = "RATE", value_parser = parse_fraction, requires = "train", conflicts_with = "balanced")]
    pub false_positive_rate: Option<f64>,
    /// Also report in which numeric columns the model's score is monotone.
    #[arg(long = "directions")]
    pub report_monotonicity: bool,
    /// The number of example evasions (minimal attacks) to show.
    #[arg(long, value_name = "COUNT", default_value_t = 6)]
    pub evasions: usize,
    /// The folder for report.html.
    #[arg(long, value_name = "FOLDER", default_value = "target/audit_csv")]
    pub out: PathBuf,
    /// The limit on verification work per row, in node visits. A row that needs more is undecided,
    /// and counts as a robust error [default: 33554432].
    #[arg(long, value_name = "WORK")]
    search_budget: Option<usize>,
    #[command(flatten)]
    pub serving: ServingOptions,
    #[command(flatten)]
    pub table: TableOptions,
    #[command(flatten)]
    pub dialect: Dialect,
    #[command(flatten)]
    pub attacker: AttackerOptions,
}

impl AuditArgs {
    /// Returns `model` with the limit from `--search-budget`, if given. `Word` is the type of its
    /// labels, which are read as text.
    pub fn apply_search_budget(&self, model: RobustTrees<f64, Word>) -> RobustTrees<f64, Word> {
        self.search_budget.map_or(model.clone(), |work| model.with_search_budget(work))
    }
}
