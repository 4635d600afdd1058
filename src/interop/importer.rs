//! [`Importer`], which holds the prediction settings that a LightGBM or XGBoost model file does not
//! record, and [`Imported`], the result of an import.

use crate::data::Label;
use crate::models::trees::RobustTrees;
use crate::numeric::float::Float;

/// Imports a LightGBM or XGBoost model whose predictions depend on settings that are not in its
/// file. Needs the `serde` feature.
///
/// [`RobustTrees::from_lightgbm`] and [`RobustTrees::from_xgboost`] import a model without options.
/// If a file needs an option, they return an [`Error::Ambiguous`](crate::Error::Ambiguous) that
/// names the option.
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

/// An imported model, together with its library's rule for turning a raw score (the sum of the
/// trees and the intercept) into a class or a probability.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported<F: Float, L: Label> {
    /// The model. Its score is the library's raw score minus the decision threshold
    /// [`cut`](Self::cut), or just the raw score if `cut` is `None`.
    pub model: RobustTrees<F, L>,
    /// The decision threshold: the raw score above which the library predicts class 1. It is 0, or
    /// 0.5 for an `XGBClassifier` with the objective `binary:logitraw`. It is `None` for any other
    /// file with that objective, because a `Booster` then returns raw scores and makes no decision.
    pub cut: Option<f64>,
    /// The `k` in the library's probability, `1 / (1 + exp(−k·raw))`. It is `None` if the objective
    /// gives no probability.
    pub sigmoid_slope: Option<f64>,
}

impl Importer {
    /// Whether an XGBoost model with early stopping predicts with the trees up to its best
    /// iteration (`true`), as `XGBClassifier` and R's `predict` do, or with all trees (`false`), as
    /// Python's `Booster` does.
    ///
    /// The default is `true` for a file saved by the scikit-learn interface. Any other file with
    /// trees after its best iteration is rejected unless this option is set.
    pub fn best_iteration(mut self, stops_at_best: bool) -> Self {
        self.best_iteration = Some(stops_at_best);
        self
    }

    /// Sets XGBoost's `missing` argument, which XGBoost 2.0 and later do not save. This `value` is
    /// then treated like NaN in every column, including categorical ones.
    pub fn missing(mut self, value: f32) -> Self {
        self.missing = Some(value);
        self
    }

    /// The names of the columns that had the `category` dtype, ordered or not, in the data frame on
    /// which LightGBM trained. In a name, `*` stands for any text.
    ///
    /// A LightGBM file holds a list of levels (categories) for each such column, but does not say
    /// which list belongs to which column. Without this option, a file is rejected if the columns
    /// cannot be inferred.
    pub fn pandas_categories(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.pandas_categories = Some(columns.into_iter().map(Into::into).collect());
        self
    }

    /// Whether `f64` rows are rounded to `f32` before LightGBM predicts on them, as happens with a
    /// `float32` or integer array. The default is `false`. The option is not needed for XGBoost,
    /// which always rounds, or when importing a model for `f32` rows.
    pub fn f32_rows(mut self, are_rounded: bool) -> Self {
        self.f32_rows = are_rounded;
        self
    }
}

/// How a library turns a raw score into a class and a probability, which depends on the model's
/// objective. The fields are those of [`Imported`].
#[derive(Clone, Copy)]
pub(super) struct OutputTransform {
    pub cut: Option<f64>,
    pub sigmoid_slope: Option<f64>,
}

impl OutputTransform {
    pub fn with_model<F: Float, L: Label>(self, model: RobustTrees<F, L>) -> Imported<F, L> {
        Imported { model, cut: self.cut, sigmoid_slope: self.sigmoid_slope }
    }
}
