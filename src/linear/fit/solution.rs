//! From a minimiser to a model with its report.

use crate::classifier::{Certify, Convergence, FitReport, TrainingErrors};
use crate::data::{Label, Standardiser, TrainingSet, class_sign};
use crate::error::Result;
use crate::estimator::FitOptions;
use crate::linear::model::RobustLinear;
use crate::linear::risk::Derivatives;
use crate::numeric::float::Float;
use crate::numeric::vector::{dot, zip};
use crate::solver::Descent;
use crate::threat::Attacker;

/// A minimiser in the data's own units, `f(x) = weights·(x − centre) + score_at_centre`.
#[derive(Clone)]
pub(crate) struct Solution {
    /// The columns that `weights` and `centre` belong to, unless that is all of them.
    pub columns: Option<Vec<usize>>,
    pub weights: Vec<f64>,
    pub centre: Vec<f64>,
    pub score_at_centre: f64,
    pub convergence: Convergence,
}

/// What replaces a solution that does no better than a constant classifier, given an intercept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fallback {
    MajorityClass,
    Nothing,
}

impl Solution {
    /// A descent with the bandwidth `h` has its margins in multiples of that.
    pub fn new(descent: Descent<Derivatives>, standardiser: &Standardiser, h: Option<f64>) -> Self {
        let Descent { point, iterations, stop } = descent;
        let unit = h.unwrap_or(1.0);
        let n_columns = standardiser.scale.len();
        Self {
            columns: None,
            weights: zip(&point.position, &standardiser.scale, |theta, scale| {
                theta * (unit / scale)
            }),
            centre: standardiser.centre.clone(),
            score_at_centre: point.position[n_columns] * unit,
            convergence: Convergence { bandwidth: h, objective: point.value, iterations, stop },
        }
    }

    /// Rounds to `F`, certifies the result on the training rows, and attaches the report.
    pub fn into_model<F: Float, L: Label>(
        self,
        data: &TrainingSet<'_, L>,
        options: &FitOptions,
        attacker: &Attacker,
        eps: f64,
        fallback: Fallback,
    ) -> Result<RobustLinear<F, L>> {
        self.convergence.check_finite()?;
        let build = |weights: &[f64], intercept: f64| {
            let column =
                |place: usize| self.columns.as_ref().map_or(place, |columns| columns[place]);
            let entries =
                weights.iter().enumerate().map(|(place, &weight)| (column(place), weight));
            RobustLinear::<F, L>::nearest_of_entries(
                entries,
                intercept,
                data.label_pair(),
                attacker.clone(),
            )
        };
        // The intercept is worked out after the weights are rounded, so that an offset in x still
        // cancels.
        let weights: Vec<f64> =
            self.weights.iter().map(|&weight| F::nearest(weight).widen()).collect();
        let mut model = build(&weights, self.score_at_centre - dot(&weights, &self.centre))?;
        if options.has_intercept && model.is_constant() && model.intercept().is_zero() {
            // The same predictions, but off the boundary, where they can be certified.
            model = build(&weights, 1.0)?;
        }
        let outcomes = model.outcomes(&*data.rows, &data.targets.classes, eps)?;
        let mut errors = TrainingErrors::of(&outcomes, &data.targets);

        if options.has_intercept
            && fallback == Fallback::MajorityClass
            && let Some(constant_errors) = errors.matched_by_constant(&data.targets)
        {
            model = build(&[], class_sign(data.targets.majority()))?;
            errors = constant_errors;
        }
        model.report = Some(FitReport::new(eps, self.convergence, errors, model.is_constant()));
        Ok(model)
    }
}
