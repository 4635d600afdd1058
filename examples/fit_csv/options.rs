//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use robust_linear::Lp;

use crate::labelled::{AttackerOptions, TableOptions, share};
use crate::tabular::Dialect;

/// Trains a robust classifier on a CSV file. Unless there is a --calibrate file, a random quarter
/// is held out to calibrate its probabilities. Those also test it, unless there is a --test file.
///
/// Give a column by its name, in any letter case, or by its number, counted from 1. Separate
/// several by commas.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
pub struct Options {
    /// A UTF-8 file with a column of labels, and numbers or categories in the others.
    pub file: PathBuf,
    /// A file with the same columns, to calibrate on. The model then trains on all of the first.
    #[arg(long, value_name = "FILE", alias = "calibration")]
    pub calibrate: Option<PathBuf>,
    /// A file with the same columns, to test on.
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// The kind of model. With more than two classes, all but a head and pieces train one for
    /// each pair.
    #[arg(long, value_enum, default_value_t = Model::Linear)]
    pub model: Model,
    /// The seed of the split and of the fit.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The folder for pipeline.json, report.html and their parts.
    #[arg(long, value_name = "FOLDER", default_value = "target/fit_csv")]
    pub out: PathBuf,
    #[command(flatten)]
    pub aim: AimOptions,
    #[command(flatten)]
    pub table: TableOptions,
    #[command(flatten)]
    pub dialect: Dialect,
    #[command(flatten)]
    pub attacker: AttackerOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Aim")]
pub struct AimOptions {
    /// The one of two labels that is to be caught, and that high scores stand for [default: the
    /// last in order].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// Catch the most of the positive label, under attack, while flagging about this share of the
    /// other, such as 0.01.
    #[arg(long, value_name = "RATE", value_parser = share, requires = "positive", conflicts_with_all = ["balanced", "class_cost"])]
    pub false_positive_rate: Option<f64>,
    /// Set the threshold so that this rate holds on new rows with this probability, such as 0.95.
    #[arg(long, value_name = "CHANCE", value_parser = share, requires = "false_positive_rate")]
    pub confidence: Option<f64>,
    /// Give each class the same weight in training, however rare it is.
    #[arg(long)]
    pub balanced: bool,
    /// What an error on a row with this label costs, as in fraud=20 [default: 1].
    #[arg(long, value_name = "LABEL=COST", allow_hyphen_values = true)]
    pub class_cost: Vec<String>,
    /// Numbers or yes/no columns whose rise never speaks against the positive label.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "positive")]
    pub increasing: Vec<String>,
    /// Those whose rise never speaks for it.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "positive")]
    pub decreasing: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Model {
    /// Whichever does best on held-out rows.
    Auto,
    /// A weight for each column.
    Linear,
    /// A step function for each column, for attacks under --norm inf.
    Additive,
    /// A weight for each column and class.
    Head,
    /// Several hyperplanes for each class, for attacks under --norm 2.
    Piecewise,
    /// Rules whose columns interact, for attacks under --norm inf.
    Trees,
}

impl Model {
    pub fn usual_norm(self) -> Lp {
        match self {
            Self::Auto | Self::Additive | Self::Trees => Lp::INFINITY,
            Self::Linear | Self::Head | Self::Piecewise => Lp::TWO,
        }
    }
}
