//! The command-line arguments of `fit_csv`. The doc comments are its `--help` text.

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};
use robust_linear::Lp;

use crate::export::ExportFile;
use crate::labelled::{AttackerOptions, TableOptions, parse_fraction};
use crate::review::LimitOptions;
use crate::tabular::Dialect;

/// Trains a classifier on a CSV file, certifies it against an attacker who can change each row by
/// up to --eps, and writes the model and an HTML report.
///
/// A random quarter of the rows is held out to calibrate the probabilities, unless --calibrate is
/// given. The calibration set is also the test set, unless --test is given.
///
/// Give a column by its name, in any letter case, by its number, counted from 1, or by a pattern
/// such as 'nb_*'. Separate several by commas.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
pub struct FitArgs {
    /// The training data: a UTF-8 CSV file with a label column and numeric or categorical features.
    pub file: PathBuf,
    /// A calibration set with the same columns. The model is then trained on the whole training
    /// file.
    #[arg(long, value_name = "FILE", alias = "calibration")]
    pub calibrate: Option<PathBuf>,
    /// A test set with the same columns.
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// The type of model. With more than two classes, linear, additive and trees are trained
    /// one-vs-one.
    #[arg(long, value_enum, default_value_t = ModelOption::Linear)]
    pub model: ModelOption,
    /// The random seed for the split and for training.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The output folder, for pipeline.json, report.html, metrics.json and supporting files.
    #[arg(long, value_name = "FOLDER", default_value = "target/fit_csv")]
    pub out: PathBuf,
    /// Also write the model, with its column encoding, to this file: .txt for LightGBM, .json for
    /// XGBoost, or .onnx. The first two need two classes, and --model trees, additive or auto.
    #[arg(long, value_name = "FILE", value_parser = ExportFile::parse)]
    pub export: Option<ExportFile>,
    /// Do not train the baseline that uses only the frozen columns.
    #[arg(long)]
    pub no_baseline: bool,
    #[command(flatten)]
    pub objective: ObjectiveOptions,
    #[command(flatten)]
    pub table: TableOptions,
    #[command(flatten)]
    pub dialect: Dialect,
    #[command(flatten)]
    pub attacker: AttackerOptions,
    #[command(flatten)]
    pub limits: LimitOptions,
}

impl FitArgs {
    /// The training file, and any calibration and test files.
    pub fn input_files(&self) -> Vec<&Path> {
        let files = [&self.file].into_iter().chain(&self.calibrate).chain(&self.test);
        files.map(PathBuf::as_path).collect()
    }
}

/// Command-line options for what the model is trained to achieve.
#[derive(clap::Args)]
#[command(next_help_heading = "Training objective")]
pub struct ObjectiveOptions {
    /// With two classes, the positive one: the label to detect, which gets high scores [default:
    /// the last label in sorted order].
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// Maximise the certified recall of the positive class (its recall under the worst allowed
    /// attack) at about this false-positive rate, such as 0.01.
    #[arg(long, value_name = "RATE", value_parser = parse_fraction, requires = "positive", conflicts_with_all = ["balanced", "class_cost"])]
    pub false_positive_rate: Option<f64>,
    /// Set the threshold so that the false-positive rate on new data is at most
    /// --false-positive-rate with this confidence, such as 0.95.
    #[arg(long, value_name = "LEVEL", value_parser = parse_fraction, requires = "false_positive_rate")]
    pub confidence: Option<f64>,
    /// Give each class the same weight in training, however rare it is.
    #[arg(long)]
    pub balanced: bool,
    /// Place the thresholds of additive models and trees for exactly --eps. The robust error may
    /// then jump just above it.
    #[arg(long)]
    pub no_headroom: bool,
    /// The cost of misclassifying a row with this label, as in fraud=20 [default: 1].
    #[arg(long, value_name = "LABEL=COST", allow_hyphen_values = true)]
    pub class_cost: Vec<String>,
    /// Monotone constraint: increasing these numeric or yes/no columns never lowers the positive
    /// class's score.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "positive")]
    pub increasing: Vec<String>,
    /// Monotone constraint: increasing these numeric or yes/no columns never raises the positive
    /// class's score.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "positive")]
    pub decreasing: Vec<String>,
}

/// The values of `--model`.
#[derive(Clone, Copy, ValueEnum)]
pub enum ModelOption {
    /// Select the type of model on a validation set.
    Auto,
    /// Linear: one weight per column.
    Linear,
    /// Additive: one step function per column. Suits --norm inf.
    Additive,
    /// Multiclass linear: one weight per column and class.
    #[value(name = "head")]
    Multiclass,
    /// Piecewise-linear: several linear scores per class. Suits --norm 2.
    Piecewise,
    /// Tree ensemble: captures interactions between columns. Suits --norm inf.
    Trees,
}

impl ModelOption {
    /// Returns the norm to use if `--norm` is not given.
    pub fn default_norm(self) -> Lp {
        match self {
            Self::Auto | Self::Additive | Self::Trees => Lp::INFINITY,
            Self::Linear | Self::Multiclass | Self::Piecewise => Lp::TWO,
        }
    }
}
