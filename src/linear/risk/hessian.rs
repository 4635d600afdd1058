//! The Lagrangian's Hessian on a working set: the rows' part, the gauges' part and the ridge.

use super::gauge::Expansion;
use super::lagrangian::{ClassTerm, GaugeTerm, Lagrangian};
use super::penalty::{GaugeDerivatives, SPHERE};
use super::sampled_hessian::SampledHessian;
use super::working_set::WorkingSet;
use crate::data::{NEGATIVE, POSITIVE};
use crate::numeric::vector::{add_scaled, dot};

pub(super) struct Hessian<'a> {
    rows: SampledHessian<'a>,
    pub gauges: Vec<GaugeOnFace>,
    classes: [ClassTerm; 2],
    ridge: f64,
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
    pub fn new(lagrangian: Lagrangian<'_>, rows: SampledHessian<'a>, set: &WorkingSet) -> Self {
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
        let Lagrangian { gauges, classes, ridge, .. } = lagrangian;
        Self { rows, gauges: gauges.into_iter().map(restrict).collect(), classes, ridge }
    }

    /// The diagonal over the working set, with every term made positive and `floor` added.
    pub fn absolute_diagonal(&self, floor: f64) -> Vec<f64> {
        let mut sum = vec![floor + self.ridge; self.n_columns()];
        add_scaled(&mut sum, 1.0, &self.rows.absolute_diagonal);
        for gauge in &self.gauges {
            if let Some(diagonal) = &gauge.diagonal {
                add_scaled(&mut sum, gauge.derivatives.first_over_value.abs(), diagonal);
            }
        }
        sum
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
                let own = gauge.expansion.scaled_hessian_product(&gauge.gradient, diagonal, v);
                add_scaled(&mut product, gauge.derivatives.first_over_value, &own);
            }
        }
        add_scaled(&mut product, self.ridge, v);
        product.extend(intercept.map(|_| class_totals[POSITIVE] - class_totals[NEGATIVE]));
        product
    }

    fn n_columns(&self) -> usize {
        self.gauges[SPHERE].gradient.len()
    }
}
