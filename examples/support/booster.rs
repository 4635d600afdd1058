//! Reads an XGBoost or LightGBM model file and converts the model to a `RobustTrees`, or to a
//! `MulticlassTrees` if it has a score for each class. It is used by `audit_csv`, `fit_npy --audit`
//! and the benchmark driver.

use std::error::Error;
use std::path::Path;

#[cfg(feature = "serde")]
use robust_linear::Importer;
use robust_linear::{Label, MulticlassTrees, RobustTrees};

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

/// An imported XGBoost or LightGBM model that has a score for each class.
#[allow(dead_code, reason = "no example reads every field")]
pub struct MulticlassBooster<L> {
    pub model: MulticlassTrees<f64, L>,
    pub is_lightgbm: bool,
}

/// The content of a model file, and the importer that the flags ask for.
#[cfg(feature = "serde")]
struct ModelFile {
    bytes: Vec<u8>,
    importer: Importer,
    is_lightgbm: bool,
}

/// The message for an `error` in the model file at `path`, in terms of command-line flags.
#[cfg(feature = "serde")]
fn describe_error(path: &Path, error: impl Error) -> String {
    let message = format!("{}: {error}", path.display());
    METHOD_TO_FLAG.iter().fold(message, |text, (method, flag)| text.replace(method, flag))
}

/// The number of classes of the model at `path` if it has a multiclass objective, or `None` if it
/// has a binary one.
#[cfg(feature = "serde")]
#[allow(dead_code, reason = "not every example reads multiclass models")]
pub fn multiclass_count(path: &Path) -> Result<Option<usize>, Box<dyn Error>> {
    let bytes = std::fs::read(path).map_err(|error| describe_error(path, error))?;
    let num_class = Importer::num_class(bytes).map_err(|error| describe_error(path, error))?;
    Ok((num_class > 1).then_some(num_class))
}

#[cfg(feature = "serde")]
impl ServingOptions {
    /// Reads the file at `path`. The format is detected from the content (JSON is XGBoost), because
    /// the file may have any name.
    fn open(&self, path: &Path, precision: Precision) -> Result<ModelFile, Box<dyn Error>> {
        let mut importer = Importer::default().f32_rows(precision == Precision::F32);
        if let Some(iterations) = self.iterations {
            importer = importer.best_iteration(iterations == Iterations::Best);
        }
        if !self.pandas_categories.is_empty() {
            importer = importer.pandas_categories(&self.pandas_categories);
        }
        let bytes = std::fs::read(path).map_err(|error| describe_error(path, error))?;
        let is_lightgbm = bytes.iter().find(|byte| byte.is_ascii_graphic()) != Some(&b'{');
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
        Ok(ModelFile { bytes, importer, is_lightgbm })
    }

    /// Loads the multiclass model at `path`, with `classes` as the labels of its classes 0, 1, and
    /// so on. `precision` is the float type of a LightGBM model's input.
    #[allow(dead_code, reason = "not every example reads multiclass models")]
    pub fn load_multiclass<L: Label>(
        &self,
        path: &Path,
        classes: impl IntoIterator<Item = L>,
        precision: Precision,
    ) -> Result<MulticlassBooster<L>, Box<dyn Error>> {
        if self.threshold.is_some() || self.cut.is_some() {
            return Err("--threshold and --cut are for a binary model, and this one is multiclass, so it predicts the class with the highest score".into());
        }
        let ModelFile { bytes, importer, is_lightgbm } = self.open(path, precision)?;
        let model = match is_lightgbm {
            true => importer.lightgbm_multiclass(bytes, classes),
            false => importer.xgboost_multiclass(bytes, classes),
        };
        Ok(MulticlassBooster {
            model: model.map_err(|error| describe_error(path, error))?,
            is_lightgbm,
        })
    }

    /// Loads the binary model at `path`, with `classes` as the labels of its classes 0 and 1.
    /// `precision` is the float type of a LightGBM model's input.
    pub fn load_model<L: Label>(
        &self,
        path: &Path,
        classes: [L; 2],
        precision: Precision,
    ) -> Result<Booster<L>, Box<dyn Error>> {
        let ModelFile { bytes, importer, is_lightgbm } = self.open(path, precision)?;
        let imported = match is_lightgbm {
            true => importer.lightgbm(bytes, classes),
            false => importer.xgboost(bytes, classes),
        };
        let imported = imported.map_err(|error| describe_error(path, error))?;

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
}

/// Importing needs the `serde` feature, so without it every loader fails with this message. In a
/// checkout, the crate's dev-dependency on itself enables that feature, but publishing removes the
/// dependency.
#[cfg(not(feature = "serde"))]
const NEEDS_SERDE: &str = "reading a model needs --features serde";

#[cfg(not(feature = "serde"))]
#[allow(dead_code, reason = "not every example reads multiclass models")]
pub fn multiclass_count(_: &Path) -> Result<Option<usize>, Box<dyn Error>> {
    Err(NEEDS_SERDE.into())
}

#[cfg(not(feature = "serde"))]
impl ServingOptions {
    #[allow(dead_code, reason = "not every example reads multiclass models")]
    pub fn load_multiclass<L: Label>(
        &self,
        _: &Path,
        _: impl IntoIterator<Item = L>,
        _: Precision,
    ) -> Result<MulticlassBooster<L>, Box<dyn Error>> {
        Err(NEEDS_SERDE.into())
    }

    pub fn load_model<L: Label>(
        &self,
        _: &Path,
        _: [L; 2],
        _: Precision,
    ) -> Result<Booster<L>, Box<dyn Error>> {
        Err(NEEDS_SERDE.into())
    }
}
