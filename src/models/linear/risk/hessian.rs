//! The Lagrangian's Hessian on a working set: the rows' part, the gauges' part and the ridge.

use super::lagrangian::{ClassTerm, GaugeTerm, Lagrangian};
use super::objective::{NewtonObjective, Regularisation};
use super::sampled_hessian::SampledHessian;
use super::working_set::WorkingSet;
use crate::data::{NEGATIVE, POSITIVE};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::{Expansion, GaugeDerivatives, GaugeNorm};
use crate::numeric::vector::{add_scaled, dot};
use crate::solver::Preconditioner;

pub(super) struct Hessian<'a> {
    rows: SampledHessian<'a>,
    pub gauges: Vec<GaugeOnFace>,
    classes: [ClassTerm; 2],
    objective: &'a NewtonObjective<'a>,
    /// The working set's.
    columns: Vec<usize>,
}

/// A gauge, restricted to the working set.
pub(super) struct GaugeOnFace {
    expansion: Expansion,
    /// Those of the Lagrangian, in this gauge's value.
    pub derivatives: GaugeDerivatives,
    pub gradient: Vec<f64>,
    /// Of its scaled Hessian. `None` if the gauge adds no curvature.
    diagonal: Option<Vec<f64>>,
}

impl<'a> Hessian<'a> {
    pub fn new(
        objective: &'a NewtonObjective<'a>,
        lagrangian: Lagrangian<'_>,
        rows: SampledHessian<'a>,
        set: &WorkingSet,
    ) -> Self {
        let restrict = |GaugeTerm { expansion, derivatives }| {
            let is_curved = !expansion.gauge.is_polyhedral() && derivatives.first_over_value != 0.0;
            let diagonal = is_curved
                .then(|| set.map(|column, sign| expansion.scaled_hessian_diagonal(column, sign)));
            GaugeOnFace {
                gradient: set.gauge_gradient(&expansion),
                diagonal,
                expansion,
                derivatives,
            }
        };
        let Lagrangian { gauges, classes, .. } = lagrangian;
        Self {
            rows,
            gauges: gauges.into_iter().map(restrict).collect(),
            classes,
            objective,
            columns: set.columns.clone(),
        }
    }

    /// An estimate of the Hessian with every term made positive. `curvature` is the rows' total,
    /// and `floor` is added to that of each coordinate.
    pub fn preconditioner(&self, curvature: f64, floor: f64) -> Preconditioner {
        let objective = self.objective;
        let mut diagonal = vec![floor + objective.ridge(); self.n_columns()];
        add_scaled(&mut diagonal, 1.0, &self.rows.absolute_diagonal);
        diagonal.extend(objective.has_intercept.then_some(curvature + floor));

        let mut preconditioner = match objective.collinearity {
            None => Preconditioner { diagonal, block: None },
            Some(collinearity) => collinearity.preconditioner(
                diagonal,
                |column| self.place_of(column),
                objective.has_intercept.then_some(self.n_columns()),
                curvature + floor,
                objective.whitened_columns().map_or(0.0, |_| objective.ridge()),
            ),
        };
        let collinear = objective.collinearity.map_or(&[][..], Collinearity::columns);
        let collinear_places = || collinear.iter().filter_map(|&column| self.place_of(column));
        if let Regularisation::Ridge(ridge) = objective.regularisation {
            collinear_places().for_each(|place| preconditioner.diagonal[place] += ridge);
        }

        for gauge in &self.gauges {
            let Some(mut own) = gauge.diagonal.clone() else { continue };
            // Another norm's diagonal is a guess, and a bad one along a small difference of
            // columns.
            if let GaugeNorm::DualOf { .. } = gauge.expansion.gauge.norm {
                collinear_places().for_each(|place| own[place] = 0.0);
            }
            add_scaled(
                &mut preconditioner.diagonal,
                gauge.derivatives.first_over_value.abs(),
                &own,
            );
        }
        preconditioner
    }

    /// `direction` covers the working set, and then the intercept if that may move.
    pub fn product(&self, direction: &[f64]) -> Vec<f64> {
        let (v, intercept) = direction.split_at(self.n_columns());
        let intercept = intercept.first().copied();

        // Forwards: how the gauges, the penalties and the margins change along the direction.
        let gauge_changes: Vec<f64> =
            self.gauges.iter().map(|gauge| dot(&gauge.gradient, v)).collect();
        let penalty_changes = self.classes.map(|class| class.slope * gauge_changes[class.gauge]);
        let shift = intercept.unwrap_or(0.0);
        let class_offsets = [-shift - penalty_changes[NEGATIVE], shift - penalty_changes[POSITIVE]];

        // Backwards: how that changes the derivatives in the scores, in the gauges and in `θ`.
        let (mut product, class_totals) = self.rows.product(v, class_offsets);
        for (index, (gauge, change)) in self.gauges.iter().zip(gauge_changes).enumerate() {
            let mut along_gradient = gauge.derivatives.second * change;
            for (class, total) in self.classes.iter().zip(class_totals) {
                if class.gauge == index {
                    along_gradient -= class.slope * total;
                }
            }
            add_scaled(&mut product, along_gradient, &gauge.gradient);
            if let Some(diagonal) = &gauge.diagonal {
                let own = gauge.expansion.scaled_hessian_product(
                    &self.columns,
                    &gauge.gradient,
                    diagonal,
                    v,
                );
                add_scaled(&mut product, gauge.derivatives.first_over_value, &own);
            }
        }
        if let Some(of_ridge) = self.objective.ridge_product(v, |column| self.place_of(column)) {
            add_scaled(&mut product, 1.0, &of_ridge);
        }
        product.extend(intercept.map(|_| class_totals[POSITIVE] - class_totals[NEGATIVE]));
        product
    }

    fn n_columns(&self) -> usize {
        self.columns.len()
    }

    fn place_of(&self, column: usize) -> Option<usize> {
        self.columns.binary_search(&column).ok()
    }
}
