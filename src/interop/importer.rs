//! The options for what a LightGBM or XGBoost file does not record.

use crate::data::Label;
use crate::models::trees::RobustTrees;
use crate::numeric::float::Float;

/// Reads a LightGBM or XGBoost model whose file does not say all about how it is served. Needs the
/// `serde` feature.
///
/// [`RobustTrees::from_lightgbm`] and [`RobustTrees::from_xgboost`] read with no options. Where the
/// predictions depend on one, they return an [`Error::Ambiguous`](crate::Error::Ambiguous) that
/// names it.
///
/// ```
/// use robust_linear::Importer;
///
/// // Saved by `get_booster().save_model(…)` after early stopping, and served by `XGBClassifier`.
/// let file = std::fs::read("tests/fixtures/boosters/xgboost-stopped-booster.json")?;
/// let imported = Importer::default().best_iteration(true).xgboost::<f64, _>(file, [0, 1])?;
/// assert_eq!((imported.model.n_columns(), imported.cut), (4, Some(0.0)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Importer {
    pub(super) best_iteration: Option<bool>,
    pub(super) pandas_categories: Option<Vec<String>>,
    pub(super) f32_rows: bool,
    pub(super) missing: Option<f32>,
}

/// A model that an [`Importer`] has read, and how its library turns a raw score into a decision.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported<F: Float, L: Label> {
    /// Its score is the library's raw score, less any [`cut`](Self::cut).
    pub model: RobustTrees<F, L>,
    /// The raw score above which the library predicts 1. That is 0, or 0.5 for an `XGBClassifier`
    /// with `binary:logitraw`. It is `None` for any other file with that objective, as a `Booster`
    /// then gives margins and no decision.
    pub cut: Option<f64>,
    /// The `k` in the library's probability, `1 / (1 + exp(−k·raw))`. It is `None` if the objective
    /// gives no probability.
    pub sigmoid_slope: Option<f64>,
}

impl Importer {
    /// Whether an XGBoost model that stopped early is served up to its best iteration, as by
    /// `XGBClassifier` and R's `predict`, or with every tree, as by Python's `Booster`.
    ///
    /// By default, a file that the scikit-learn interface wrote ends at its best iteration, and any
    /// other file with later trees is refused.
    pub fn best_iteration(mut self, ends_there: bool) -> Self {
        self.best_iteration = Some(ends_there);
        self
    }

    /// XGBoost's `missing` argument, which versions from 2.0 on do not save. That value then counts
    /// as NaN in every column, also as a category's code.
    pub fn missing(mut self, value: f32) -> Self {
        self.missing = Some(value);
        self
    }

    /// The names of the columns that had the `category` dtype, ordered or not, in the data frame on
    /// which LightGBM trained.
    ///
    /// Its file lists the levels of those columns, but not which columns they were. By default, a
    /// file is refused if that is in doubt.
    pub fn pandas_categories(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.pandas_categories = Some(columns.into_iter().map(Into::into).collect());
        self
    }

    /// Whether `f64` rows are rounded to `f32` before LightGBM gets them, as they are in a `float32`
    /// or integer array. The default is `false`. XGBoost always rounds, and a model for `f32` rows
    /// needs no option.
    pub fn f32_rows(mut self, are_rounded: bool) -> Self {
        self.f32_rows = are_rounded;
        self
    }
}

/// The fields of [`Imported`] that a file's objective gives.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub cut: Option<f64>,
    pub sigmoid_slope: Option<f64>,
}

impl Output {
    pub fn of<F: Float, L: Label>(self, model: RobustTrees<F, L>) -> Imported<F, L> {
        Imported { model, cut: self.cut, sigmoid_slope: self.sigmoid_slope }
    }
}
