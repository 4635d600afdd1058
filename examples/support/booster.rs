//! Reading a model that XGBoost or LightGBM saved.

use std::error::Error;
use std::path::Path;

use robust_linear::{Label, RobustTrees};

/// The library's messages name its methods, and these are the flags that stand for them.
#[cfg(feature = "serde")]
const FLAGS: [(&str, &str); 2] = [
    ("`best_iteration`", "--iterations best or --iterations all"),
    ("`pandas_categories`", "--pandas-categories COLUMNS"),
];

/// What a model's file does not say about how it is served.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Audited model")]
pub struct Serving {
    /// The probability above which you take the model to say 1 [default: as its library does].
    #[arg(long, value_name = "PROBABILITY", conflicts_with = "cut")]
    threshold: Option<f64>,
    /// The same as a raw score.
    #[arg(long, value_name = "SCORE")]
    cut: Option<f64>,
    /// The trees that you serve of an XGBoost model that stopped early.
    #[arg(long, value_enum)]
    iterations: Option<Iterations>,
    /// The `missing` argument of an XGBoost model, which versions from 2.0 on do not save.
    #[arg(long, value_name = "VALUE")]
    xgboost_missing: Option<f32>,
    /// The columns that had the category dtype, ordered or not, in LightGBM's data frame, by their
    /// exact names.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pandas_categories: Vec<String>,
    /// The type of the numbers that LightGBM gets. It turns an array of integers into f32.
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Iterations {
    /// Those up to the best iteration, as XGBClassifier and R do.
    Best,
    /// Every tree, as a Python Booster does.
    All,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

#[allow(dead_code, reason = "no example reads them all")]
pub struct Booster<L> {
    /// Its score is the library's raw score less the `cut`.
    pub model: RobustTrees<f64, L>,
    pub cut: f64,
    /// The library's probability at the `cut`, if it gives probabilities.
    pub probability: Option<f64>,
    pub is_lightgbm: bool,
}

impl Serving {
    /// The file's content tells which library it is from, as its name may be anything.
    #[cfg(feature = "serde")]
    pub fn read<L: Label>(
        &self,
        path: &Path,
        classes: [L; 2],
        precision: Precision,
    ) -> Result<Booster<L>, Box<dyn Error>> {
        let in_file = |error: &dyn Error| {
            let message = format!("{}: {error}", path.display());
            FLAGS.iter().fold(message, |text, (method, flag)| text.replace(method, flag))
        };
        let mut importer = robust_linear::Importer::default().f32_rows(precision == Precision::F32);
        if let Some(iterations) = self.iterations {
            importer = importer.best_iteration(iterations == Iterations::Best);
        }
        if !self.pandas_categories.is_empty() {
            importer = importer.pandas_categories(&self.pandas_categories);
        }
        let file = std::fs::read(path).map_err(|error| in_file(&error))?;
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
        let imported = imported.map_err(|error| in_file(&error))?;

        let cut = match (self.threshold, imported.sigmoid_slope) {
            (None, _) => self.cut.or(imported.cut).ok_or(
                "the model's objective is binary:logitraw, and its file does not say where it decides; pass --cut 0.5 if you use XGBClassifier's predict, or --cut 0 for the sign of the margin",
            )?,
            (Some(chance), Some(slope)) if chance > 0.0 && chance < 1.0 => {
                (chance / (1.0 - chance)).ln() / slope
            }
            (Some(_), Some(_)) => return Err("--threshold must be between 0 and 1".into()),
            (Some(_), None) => {
                return Err("--threshold: the model gives no probability; use --cut".into());
            }
        };
        let intercept = imported.model.intercept() + (imported.cut.unwrap_or(0.0) - cut);
        Ok(Booster {
            model: imported.model.with_intercept(intercept).map_err(|_| "--cut must be finite")?,
            cut,
            probability: imported.sigmoid_slope.map(|slope| 1.0 / (1.0 + (-slope * cut).exp())),
            is_lightgbm,
        })
    }

    /// In a checkout the examples always have the feature, but in the published package they do not.
    #[cfg(not(feature = "serde"))]
    pub fn read<L: Label>(
        &self,
        _: &Path,
        _: [L; 2],
        _: Precision,
    ) -> Result<Booster<L>, Box<dyn Error>> {
        Err("reading a model needs --features serde".into())
    }
}
