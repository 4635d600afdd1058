//! The `attributes` of an XGBoost model file. They record early stopping and whether the
//! scikit-learn interface saved the file, both of which affect how the model predicts.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::file::{as_strict_json, parse};
use crate::classifier::saving::malformed;
use crate::error::{Error, Result};

#[derive(Deserialize)]
pub(super) struct XgBoostAttributes {
    best_iteration: Option<String>,
    /// The estimator's settings, as JSON inside a string. Only the `save_model` of the scikit-learn
    /// interface writes this attribute.
    scikit_learn: Option<String>,
}

/// The settings of the scikit-learn interface that change predictions.
#[derive(Default)]
pub(super) struct SklearnSettings {
    pub is_classifier: bool,
    /// A value that counts as missing, besides NaN. XGBoost 2.0 and later do not record it.
    pub missing: Option<f32>,
}

#[derive(Deserialize)]
struct SavedSklearnSettings<'a> {
    _estimator_type: Option<String>,
    #[serde(borrow)]
    missing: Option<&'a RawValue>,
}

impl XgBoostAttributes {
    #[inline]
    pub fn sklearn_settings(&self) -> Result<SklearnSettings> {
        let Some(json) = &self.scikit_learn else { return Ok(SklearnSettings::default()) };
        let json = as_strict_json(json);
        let SavedSklearnSettings { _estimator_type: kind, missing } =
            serde_json::from_str(&json).map_err(malformed)?;
        Ok(SklearnSettings {
            is_classifier: kind.is_none_or(|kind| kind == "classifier"),
            missing: missing.map(|value| parse("missing", value.get())).transpose()?,
        })
    }

    /// The number of trees that predictions use when the model is served, out of `n_trees`. Each
    /// boosting round has `per_round` trees. `ends_at_best` is the user's
    /// `Importer::best_iteration` option, if set: whether to drop the trees after the best round.
    #[inline]
    pub fn n_served_trees(
        &self,
        n_trees: usize,
        per_round: usize,
        ends_at_best: Option<bool>,
    ) -> Result<usize> {
        let Some(best) = &self.best_iteration else { return Ok(n_trees) };
        let n_rounds = parse::<usize>("best_iteration", best)?.saturating_add(1);
        let up_to_best = n_rounds.saturating_mul(per_round).min(n_trees);
        // The scikit-learn interface stops at the best iteration by default.
        let default_ends_at_best = self.scikit_learn.is_some().then_some(true);
        match ends_at_best.or(default_ends_at_best) {
            Some(false) => Ok(n_trees),
            None if up_to_best < n_trees => Err(Error::Ambiguous {
                problem: format!(
                    "the model stopped early, and does not say how it is served: XGBClassifier and R use the {up_to_best} trees up to its best iteration, and a Python Booster uses all {n_trees}"
                ),
                option: "best_iteration",
            }),
            Some(true) | None => Ok(up_to_best),
        }
    }
}
