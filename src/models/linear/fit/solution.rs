//! From a minimiser to a model.

use crate::classifier::{Certify, Convergence};
use crate::data::{Label, POSITIVE, Standardiser, class_sign};
use crate::error::Result;
use crate::estimator::{Fallback, Minimiser, Task, Trainable, Trained};
use crate::models::linear::model::RobustLinear;
use crate::numeric::float::Float;
use crate::numeric::vector::{dot, zip};

/// So many empty columns are left out of a fit, if they are also an eighth of all.
const MANY_EMPTY_COLUMNS: usize = 64;

/// A minimiser in the data's own units, `f(x) = weights·(x − centre) + score_at_centre`.
pub(crate) struct Solution {
    /// The columns that `weights` and `centre` belong to, unless that is all of them.
    pub columns: Option<Vec<usize>>,
    pub weights: Vec<f64>,
    pub centre: Vec<f64>,
    pub score_at_centre: f64,
    pub convergence: Convergence,
}

impl Solution {
    /// From a `minimiser` in standard coordinates. If it has a bandwidth, its margins are in
    /// multiples of that.
    pub fn new(minimiser: Minimiser, standardiser: &Standardiser) -> Self {
        let Minimiser { position, convergence } = minimiser;
        let unit = convergence.bandwidth.unwrap_or(1.0);
        Self {
            columns: None,
            weights: zip(&position, &standardiser.scale, |theta, scale| theta * (unit / scale)),
            centre: standardiser.centre.clone(),
            score_at_centre: position[standardiser.scale.len()] * unit,
            convergence,
        }
    }

    /// The inverse of [`new`](Self::new), with the same `standardiser`.
    pub(super) fn to_minimiser(&self, standardiser: &Standardiser) -> Minimiser {
        let unit = self.convergence.bandwidth.unwrap_or(1.0);
        let mut position =
            zip(&self.weights, &standardiser.scale, |weight, scale| weight * (scale / unit));
        position.push(self.score_at_centre / unit);
        Minimiser { position, convergence: self.convergence }
    }

    /// Calls `fit` with the `task`. If many columns are empty it gets only the others, and their
    /// list.
    pub fn on_stored_columns(
        task: &Task<'_>,
        fit: impl FnOnce(&Task<'_>, Option<&[usize]>) -> Result<Self>,
    ) -> Result<Self> {
        let many = MANY_EMPTY_COLUMNS.max(task.rows.n_columns() / 8);
        if let Some((columns, rows)) = task.rows.without_empty_columns(many)
            && let Some(attacker) = task.attacker.select(&columns)
        {
            let monotone = task.monotone.select(&columns);
            let solution = fit(&Task { rows, attacker, monotone, ..task.clone() }, Some(&columns))?;
            return Ok(Self { columns: Some(columns), ..solution });
        }
        fit(task, None)
    }

    /// Rounds to `F`, and concludes the `task`.
    pub fn into_model<F: Float, L: Label>(
        self,
        task: &Task<'_>,
        labels: [L; 2],
        fallback: Fallback,
    ) -> Result<Trained<RobustLinear<F, L>>> {
        // The intercept is worked out after the weights are rounded, so that an offset in x still
        // cancels.
        let weights: Vec<f64> =
            self.weights.iter().map(|&weight| F::nearest(weight).widen()).collect();
        let intercept = self.score_at_centre - dot(&weights, &self.centre);
        let column = |place: usize| self.columns.as_ref().map_or(place, |columns| columns[place]);
        let entries = weights.iter().enumerate().map(|(place, &weight)| (column(place), weight));
        let mut model = RobustLinear::<F, L>::nearest_of_entries(
            entries,
            intercept,
            labels,
            task.attacker.clone(),
        )?;
        if task.options.has_intercept && model.is_constant() && model.intercept().is_zero() {
            // The same predictions, but off the boundary, where they can be certified.
            model = model.constant(POSITIVE)?;
        }
        task.conclude(model, self.convergence, None, fallback)
    }
}

impl<F: Float, L: Label> Trainable for RobustLinear<F, L> {
    fn constant(&self, class: usize) -> Result<Self> {
        let (labels, attacker) = (self.classes().clone(), self.attacker().clone());
        Self::nearest_of_entries(std::iter::empty(), class_sign(class), labels, attacker)
    }
}
