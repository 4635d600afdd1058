//! The command line.

use std::path::PathBuf;

use clap::Parser;
use robust_linear::RobustTrees;
use robust_linear::pipeline::Word;

use crate::booster::Serving;
use crate::labelled::{AttackerOptions, TableOptions, share};
use crate::tabular::Dialect;

/// Proves how many rows of a CSV file an XGBoost or LightGBM model gets right under attack, and
/// shows how the others are broken.
///
/// Give a column by its name, in any letter case, or by its number, counted from 1. Separate
/// several by commas.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
pub struct Options {
    /// A two-class model from `save_model`: XGBoost's JSON, or LightGBM's text.
    pub model: PathBuf,
    /// A UTF-8 file of rows that it did not train on, with its columns and one of labels.
    pub file: PathBuf,
    /// The label that the model knows as 1 [default: the greater of the two].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// Categories whose cells hold the model's codes, such as pandas' .cat.codes, and not their values.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub codes: Vec<String>,
    /// Train our rules on this file, against the same attacker, and set them beside the model.
    #[arg(long, value_name = "FILE")]
    pub train: Option<PathBuf>,
    /// Give each class the same weight in that training.
    #[arg(long, requires = "train")]
    pub balanced: bool,
    /// The label that is to be caught, at some false-positive rates [default: the model's 1].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub catch: Option<String>,
    /// With --train, train for the most certified recall at this rate.
    #[arg(long, value_name = "RATE", value_parser = share, requires = "train", conflicts_with = "balanced")]
    pub false_positive_rate: Option<f64>,
    /// Also check with which numbers the model's score only rises, or only falls.
    #[arg(long)]
    pub directions: bool,
    /// The number of cheapest evasions to show.
    #[arg(long, value_name = "COUNT", default_value_t = 6)]
    pub evasions: usize,
    /// The folder for report.html.
    #[arg(long, value_name = "FOLDER", default_value = "target/audit_csv")]
    pub out: PathBuf,
    /// The work that the search may spend on one row [default: 33554432].
    #[arg(long, value_name = "WORK")]
    search_budget: Option<usize>,
    #[command(flatten)]
    pub serving: Serving,
    #[command(flatten)]
    pub table: TableOptions,
    #[command(flatten)]
    pub dialect: Dialect,
    #[command(flatten)]
    pub attacker: AttackerOptions,
}

impl Options {
    pub fn limit_search(&self, model: RobustTrees<f64, Word>) -> RobustTrees<f64, Word> {
        self.search_budget.map_or(model.clone(), |work| model.with_search_budget(work))
    }
}
