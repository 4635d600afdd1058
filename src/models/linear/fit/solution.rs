//! Converts a solver's result, in standardised coordinates, into a [`RobustLinear`] model.

use crate::classifier::{Certify, Convergence};
use crate::data::{Label, POSITIVE, Standardiser, class_sign};
use crate::error::Result;
use crate::estimator::{Fallback, FittedParameters, Task, Trainable, Trained};
use crate::models::linear::model::RobustLinear;
use crate::numeric::float::Float;
use crate::numeric::vector::{dot, zip};

/// Empty (all-zero) columns are dropped before a fit if their number exceeds both this value and an
/// eighth of all columns.
const MIN_EMPTY_COLUMNS_TO_DROP: usize = 64;

/// A fitted hyperplane in the data's original units:
/// `f(x) = weights·(x − centre) + score_at_centre`.
pub(crate) struct LinearSolution {
    /// The columns that `weights` and `centre` refer to, or `None` for all columns.
    pub columns: Option<Vec<usize>>,
    pub weights: Vec<f64>,
    pub centre: Vec<f64>,
    pub score_at_centre: f64,
    pub convergence: Convergence,
}

impl LinearSolution {
    /// Converts the `fitted` parameters from standardised coordinates. A fit with a bandwidth `h`
    /// works with scores divided by `h`, so its parameters are also multiplied by `h`.
    pub fn new(fitted: FittedParameters, standardiser: &Standardiser) -> Self {
        let FittedParameters { parameters, convergence } = fitted;
        let h = convergence.bandwidth.unwrap_or(1.0);
        Self {
            columns: None,
            weights: zip(&parameters, &standardiser.scale, |theta, scale| theta * (h / scale)),
            centre: standardiser.centre.clone(),
            score_at_centre: parameters[standardiser.scale.len()] * h,
            convergence,
        }
    }

    /// The inverse of [`new`](Self::new), with the same `standardiser`.
    pub(super) fn to_standardised(&self, standardiser: &Standardiser) -> FittedParameters {
        let h = self.convergence.bandwidth.unwrap_or(1.0);
        let mut parameters =
            zip(&self.weights, &standardiser.scale, |weight, scale| weight * (scale / h));
        parameters.push(self.score_at_centre / h);
        FittedParameters { parameters, convergence: self.convergence }
    }

    /// Calls `fit` on `task`, after dropping the empty columns if there are many. The second
    /// argument of `fit` lists the columns that were kept, or is `None` if none were dropped.
    pub fn fit_on_non_empty_columns(
        task: &Task<'_>,
        fit: impl FnOnce(&Task<'_>, Option<&[usize]>) -> Result<Self>,
    ) -> Result<Self> {
        let max_empty_to_keep = MIN_EMPTY_COLUMNS_TO_DROP.max(task.rows.n_columns() / 8);
        if let Some((columns, rows)) = task.rows.without_empty_columns(max_empty_to_keep)
            && let Some(attacker) = task.attacker.select(&columns)
        {
            let monotone = task.monotone.select(&columns);
            let solution = fit(&Task { rows, attacker, monotone, ..task.clone() }, Some(&columns))?;
            return Ok(Self { columns: Some(columns), ..solution });
        }
        fit(task, None)
    }

    /// Rounds the parameters to `F`, certifies the training rows and attaches the fit report.
    /// `fallback` says whether to replace the model by a constant classifier that does as well.
    pub fn into_model<F: Float, L: Label>(
        self,
        task: &Task<'_>,
        labels: [L; 2],
        fallback: Fallback,
    ) -> Result<Trained<RobustLinear<F, L>>> {
        // The intercept is computed from the rounded weights, so that it cancels `w·centre`
        // accurately even if the columns are far from zero.
        let weights: Vec<f64> =
            self.weights.iter().map(|&weight| F::nearest(weight).widen()).collect();
        let intercept = self.score_at_centre - dot(&weights, &self.centre);
        let column = |index: usize| self.columns.as_ref().map_or(index, |columns| columns[index]);
        let entries = weights.iter().enumerate().map(|(index, &weight)| (column(index), weight));
        let mut model = RobustLinear::<F, L>::from_sparse_f64_weights(
            entries,
            intercept,
            labels,
            task.attacker.clone(),
        )?;
        if task.options.has_intercept && model.is_constant() && model.intercept().is_zero() {
            // A score of 0 predicts the positive class but cannot be certified. A positive constant
            // makes the same predictions and can be certified.
            model = model.constant(POSITIVE)?;
        }
        task.finalise(model, self.convergence, None, fallback)
    }
}

impl<F: Float, L: Label> Trainable for RobustLinear<F, L> {
    fn constant(&self, class: usize) -> Result<Self> {
        let (labels, attacker) = (self.classes().clone(), self.attacker().clone());
        Self::from_sparse_f64_weights(std::iter::empty(), class_sign(class), labels, attacker)
    }
}
