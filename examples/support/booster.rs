//! Reads an XGBoost or LightGBM model file and converts the model to a `RobustTrees`. It is used by
//! `audit_csv`, `fit_npy --audit` and the benchmark driver.

use std::error::Error;
use std::path::Path;

use robust_linear::{Label, RobustTrees};

/// Import errors may suggest calling an `Importer` method. Each pair holds such a method, and the
/// command-line flag that replaces it in the message.
#[cfg(feature = "serde")]
const METHOD_TO_FLAG: [(&str, &str); 2] = [
    ("`best_iteration`", "--iterations best or --iterations all"),
    ("`pandas_categories`", "--pandas-categories COLUMNS"),
];

/// Command-line options that describe how the model is used in production, which its file does not
/// record.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Audited model")]
pub struct ServingOptions {
    /// The decision threshold: the probability above which the model predicts class 1 [default: as
    /// in the model's library].
    #[arg(long, value_name = "PROBABILITY", conflicts_with = "cut")]
    threshold: Option<f64>,
    /// The decision threshold as a raw score (margin), instead of a probability.
    #[arg(long, value_name = "SCORE")]
    cut: Option<f64>,
    /// Which trees to use, if the XGBoost model was trained with early stopping.
    #[arg(long, value_enum)]
    iterations: Option<Iterations>,
    /// The `missing` argument of an XGBoost model, which versions from 2.0 on do not save.
    #[arg(long, value_name = "VALUE")]
    xgboost_missing: Option<f32>,
    /// The exact names of the columns that had the pandas category dtype, ordered or not, when the
    /// LightGBM model was trained.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pandas_categories: Vec<String>,
    /// The float type of LightGBM's input in production. LightGBM converts integer arrays to f32.
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Iterations {
    /// The trees up to the best iteration, as XGBClassifier and R use.
    Best,
    /// Every tree, as a Python Booster uses.
    All,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

/// An imported XGBoost or LightGBM model, with its decision threshold.
#[allow(dead_code, reason = "no example reads every field")]
pub struct Booster<L> {
    /// The trees. Their score is XGBoost's or LightGBM's raw score minus `cut`.
    pub model: RobustTrees<f64, L>,
    /// The decision threshold, as a raw score.
    pub cut: f64,
    /// The decision threshold as a probability, or `None` if the model gives no probabilities.
    pub probability: Option<f64>,
    pub is_lightgbm: bool,
}

impl ServingOptions {
    /// Loads the model at `path`, with `classes` as the labels of its classes 0 and 1. `precision`
    /// is the float type of a LightGBM model's input. The format is detected from the content (JSON
    /// is XGBoost), because the file may have any name.
    #[cfg(feature = "serde")]
    pub fn load_model<L: Label>(
        &self,
        path: &Path,
        classes: [L; 2],
        precision: Precision,
    ) -> Result<Booster<L>, Box<dyn Error>> {
        let describe_error = |error: &dyn Error| {
            let message = format!("{}: {error}", path.display());
            METHOD_TO_FLAG.iter().fold(message, |text, (method, flag)| text.replace(method, flag))
        };
        let mut importer = robust_linear::Importer::default().f32_rows(precision == Precision::F32);
        if let Some(iterations) = self.iterations {
            importer = importer.best_iteration(iterations == Iterations::Best);
        }
        if !self.pandas_categories.is_empty() {
            importer = importer.pandas_categories(&self.pandas_categories);
        }
        let file = std::fs::read(path).map_err(|error| describe_error(&error))?;
        let is_lightgbm = file.iter().find(|byte| byte.is_ascii_graphic()) != Some(&b'{');
        if let Some(value) = self.xgboost_missing {
            importer = importer.missing(value);
        }
        if is_lightgbm && (self.iterations.is_some() || self.xgboost_missing.is_some()) {
            return Err(
                "--iterations and --xgboost-missing are for XGBoost, and this is LightGBM".into()
            );
        }
        if !is_lightgbm && !self.pandas_categories.is_empty() {
            return Err("--pandas-categories is for LightGBM, and this is XGBoost".into());
        }
        let imported = match is_lightgbm {
            true => importer.lightgbm(file, classes),
            false => importer.xgboost(file, classes),
        };
        let imported = imported.map_err(|error| describe_error(&error))?;

        let cut = match (self.threshold, imported.sigmoid_slope) {
            (None, _) => self.cut.or(imported.cut).ok_or(
                "the model's objective is binary:logitraw, and its file does not record a decision threshold; pass --cut 0.5 if you use XGBClassifier's predict, or --cut 0 for the sign of the margin",
            )?,
            (Some(probability), Some(slope)) if probability > 0.0 && probability < 1.0 => {
                (probability / (1.0 - probability)).ln() / slope
            }
            (Some(_), Some(_)) => return Err("--threshold must be between 0 and 1".into()),
            (Some(_), None) => {
                return Err("--threshold: the model gives no probability; use --cut".into());
            }
        };
        // The imported score already has `imported.cut` subtracted, so replace that by `cut`.
        let intercept = imported.model.intercept() + (imported.cut.unwrap_or(0.0) - cut);
        Ok(Booster {
            model: imported.model.with_intercept(intercept).map_err(|_| "--cut must be finite")?,
            cut,
            probability: imported.sigmoid_slope.map(|slope| 1.0 / (1.0 + (-slope * cut).exp())),
            is_lightgbm,
        })
    }

    /// Fails, because importing needs the `serde` feature. In a checkout, the crate's
    /// dev-dependency on itself enables that feature, but publishing removes the dependency.
    #[cfg(not(feature = "serde"))]
    pub fn load_model<L: Label>(
        &self,
        _: &Path,
        _: [L; 2],
        _: Precision,
    ) -> Result<Booster<L>, Box<dyn Error>> {
        Err("reading a model needs --features serde".into())
    }
}
