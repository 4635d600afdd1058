//! From a minimiser to a model with its report.

use crate::classifier::{Certify, Convergence, FitReport, TrainingErrors};
use crate::data::{Label, Standardiser, Table, TrainingSet, class_sign};
use crate::error::Result;
use crate::estimator::FitOptions;
use crate::linear::model::RobustLinear;
use crate::linear::risk::Derivatives;
use crate::numeric::float::Float;
use crate::numeric::vector::{dot, zip};
use crate::solver::Descent;
use crate::threat::Attacker;

/// So many empty columns are left out of a fit, if they are also an eighth of all.
const MANY_EMPTY_COLUMNS: usize = 64;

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
        let convergence = Convergence { bandwidth: h, objective: point.value, iterations, stop };
        Self::in_table_units(&point.position, standardiser, h.unwrap_or(1.0), convergence)
    }

    /// A `position` in standard coordinates, times `unit`.
    pub fn in_table_units(
        position: &[f64],
        standardiser: &Standardiser,
        unit: f64,
        convergence: Convergence,
    ) -> Self {
        Self {
            columns: None,
            weights: zip(position, &standardiser.scale, |theta, scale| theta * (unit / scale)),
            centre: standardiser.centre.clone(),
            score_at_centre: position[standardiser.scale.len()] * unit,
            convergence,
        }
    }

    /// Calls `fit` with the rows and their attacker. If many columns are empty it gets only the
    /// others, and their list.
    pub fn on_stored_columns(
        rows: &Table<'_>,
        attacker: &Attacker,
        fit: impl FnOnce(&Table<'_>, &Attacker, Option<&[usize]>) -> Result<Self>,
    ) -> Result<Self> {
        if let Some((columns, rows)) =
            rows.without_empty_columns(MANY_EMPTY_COLUMNS.max(rows.n_columns() / 8))
            && let Some(attacker) = attacker.select(&columns)
        {
            let solution = fit(&rows, &attacker, Some(&columns))?;
            return Ok(Self { columns: Some(columns), ..solution });
        }
        fit(rows, attacker, None)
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
