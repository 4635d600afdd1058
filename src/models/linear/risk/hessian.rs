//! Hessian-vector products and the preconditioner for a Newton step of a linear fit.
//!
//! The Hessian is that of the [`Lagrangian`], restricted to the working set (the weights that may
//! change in this step). It has three parts: a data term estimated from a sample of rows, the L2
//! term, and a term for each *gauge*. A gauge is a norm-like function of the weights `θ`. The
//! gauges determine the norm constraint on `θ` and each class's *margin penalty*, which is the most
//! that an attack can reduce a margin.

use super::lagrangian::{ClassPenaltyTerm, GaugeTerm, Lagrangian};
use super::objective::{NewtonObjective, Regularisation};
use super::sampled_hessian::SampledHessian;
use super::working_set::WorkingSet;
use crate::data::{NEGATIVE, POSITIVE};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::{GaugeDerivatives, GaugeExpansion, GaugeNorm};
use crate::numeric::vector::{add_scaled, dot};
use crate::solver::BlockPreconditioner;

/// The Hessian of the Lagrangian on a working set, as a linear operator.
pub(super) struct LagrangianHessian<'a> {
    data_term: SampledHessian<'a>,
    pub gauges: Vec<RestrictedGauge>,
    class_penalties: [ClassPenaltyTerm; 2],
    objective: &'a NewtonObjective<'a>,
    /// The columns of the working set, in increasing order.
    columns: Vec<usize>,
}

/// A gauge's derivatives, restricted to the working set.
pub(super) struct RestrictedGauge {
    expansion: GaugeExpansion,
    /// The Lagrangian's derivatives with respect to this gauge's value. `first_over_value` is the
    /// first derivative divided by that value, which is the factor for the scaled Hessian below.
    pub derivatives: GaugeDerivatives,
    /// The gradient of the gauge with respect to the weights in the working set.
    pub gradient: Vec<f64>,
    /// The diagonal of the gauge's *scaled Hessian* (its Hessian times its value), or `None` if the
    /// gauge adds no curvature.
    diagonal: Option<Vec<f64>>,
}

impl<'a> LagrangianHessian<'a> {
    pub fn new(
        objective: &'a NewtonObjective<'a>,
        lagrangian: Lagrangian<'_>,
        data_term: SampledHessian<'a>,
        set: &WorkingSet,
    ) -> Self {
        let restrict = |GaugeTerm { expansion, derivatives }| {
            let is_curved = !expansion.gauge.is_polyhedral() && derivatives.first_over_value != 0.0;
            let diagonal = is_curved
                .then(|| set.map(|column, sign| expansion.scaled_hessian_diagonal(column, sign)));
            RestrictedGauge {
                gradient: set.gauge_gradient(&expansion),
                diagonal,
                expansion,
                derivatives,
            }
        };
        let Lagrangian { gauges, classes, .. } = lagrangian;
        Self {
            data_term,
            gauges: gauges.into_iter().map(restrict).collect(),
            class_penalties: classes,
            objective,
            columns: set.columns.clone(),
        }
    }

    /// Returns a positive definite approximation of the Hessian, built from the absolute value of
    /// each term. It is diagonal, apart from a dense block for nearly collinear columns.
    ///
    /// `total_curvature` is the weighted sum, over rows, of the absolute second derivative of the
    /// loss. `floor` is added to every diagonal entry.
    pub fn preconditioner(&self, total_curvature: f64, floor: f64) -> BlockPreconditioner {
        let objective = self.objective;
        let mut diagonal = vec![floor + objective.l2(); self.n_columns()];
        add_scaled(&mut diagonal, 1.0, &self.data_term.absolute_diagonal);
        diagonal.extend(objective.has_intercept.then_some(total_curvature + floor));

        let mut preconditioner = match objective.collinearity {
            None => BlockPreconditioner { diagonal, block: None },
            Some(collinearity) => collinearity.preconditioner(
                diagonal,
                |column| self.index_of(column),
                objective.has_intercept.then_some(self.n_columns()),
                total_curvature + floor,
                objective.whitened_columns().map_or(0.0, |_| objective.l2()),
            ),
        };
        let collinear = objective.collinearity.map_or(&[][..], Collinearity::columns);
        let collinear_indices = || collinear.iter().filter_map(|&column| self.index_of(column));
        // The dense block replaced the collinear columns' diagonal entries. The block includes the
        // term of `Regularisation::WhitenedL2`, but the term of plain `L2` must be added back.
        if let Regularisation::L2(l2) = objective.regularisation {
            collinear_indices().for_each(|index| preconditioner.diagonal[index] += l2);
        }

        for gauge in &self.gauges {
            let Some(mut gauge_term) = gauge.diagonal.clone() else { continue };
            // For a norm other than ℓp the diagonal is only an estimate. The estimate is poor along
            // the small difference between nearly collinear columns, so it is left out for them.
            if let GaugeNorm::DualOf { .. } = gauge.expansion.gauge.norm {
                collinear_indices().for_each(|index| gauge_term[index] = 0.0);
            }
            add_scaled(
                &mut preconditioner.diagonal,
                gauge.derivatives.first_over_value.abs(),
                &gauge_term,
            );
        }
        preconditioner
    }

    /// Returns the Hessian times `direction`, which has an entry for each column of the working
    /// set, followed by one for the intercept unless the intercept is fixed.
    pub fn product(&self, direction: &[f64]) -> Vec<f64> {
        let (v, intercept_change) = direction.split_at(self.n_columns());
        let intercept_change = intercept_change.first().copied();

        // Forward pass: the directional derivatives of the gauges, the penalties and the margins.
        let gauge_changes: Vec<f64> =
            self.gauges.iter().map(|gauge| dot(&gauge.gradient, v)).collect();
        let penalty_changes =
            self.class_penalties.map(|class| class.penalty_derivative * gauge_changes[class.gauge]);
        let score_shift = intercept_change.unwrap_or(0.0);
        let class_offsets =
            [-score_shift - penalty_changes[NEGATIVE], score_shift - penalty_changes[POSITIVE]];

        // Backward pass: the resulting changes in the derivatives with respect to the scores, the
        // gauges and `θ`.
        let (mut product, class_derivative_changes) = self.data_term.product(v, class_offsets);
        for (index, (gauge, change)) in self.gauges.iter().zip(gauge_changes).enumerate() {
            let mut gradient_coefficient = gauge.derivatives.second * change;
            for (class, derivative_change) in
                self.class_penalties.iter().zip(class_derivative_changes)
            {
                if class.gauge == index {
                    gradient_coefficient -= class.penalty_derivative * derivative_change;
                }
            }
            add_scaled(&mut product, gradient_coefficient, &gauge.gradient);
            if let Some(diagonal) = &gauge.diagonal {
                let gauge_term = gauge.expansion.scaled_hessian_product(
                    &self.columns,
                    &gauge.gradient,
                    diagonal,
                    v,
                );
                add_scaled(&mut product, gauge.derivatives.first_over_value, &gauge_term);
            }
        }
        if let Some(l2_term) = self.objective.l2_hessian_product(v, |column| self.index_of(column))
        {
            add_scaled(&mut product, 1.0, &l2_term);
        }
        let [negative_change, positive_change] = class_derivative_changes;
        product.extend(intercept_change.map(|_| positive_change - negative_change));
        product
    }

    fn n_columns(&self) -> usize {
        self.columns.len()
    }

    /// Returns the index of `column` in the working set, if the column is in the set.
    fn index_of(&self, column: usize) -> Option<usize> {
        self.columns.binary_search(&column).ok()
    }
}
