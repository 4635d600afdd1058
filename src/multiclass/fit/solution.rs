//! From a position to a model.

use ndarray::{Array1, Array2};

use super::coordinates::Coordinates;
use crate::classifier::{Certify, FitReport};
use crate::data::Label;
use crate::error::{Error, Result};
use crate::estimator::{Fallback, Minimiser, Task, Trainable};
use crate::multiclass::model::RobustMulticlass;
use crate::numeric::float::Float;

pub(super) struct Solution {
    pub minimiser: Minimiser,
    pub coordinates: Coordinates,
}

impl Solution {
    /// Rounds to `F`, and concludes the `task`.
    pub fn into_model<F: Float, L: Label>(
        self,
        task: &Task<'_>,
        labels: &[L],
    ) -> Result<RobustMulticlass<F, L>> {
        let (weights, intercepts) = self.in_table_units((labels.len(), task.rows.n_columns()))?;
        let model =
            RobustMulticlass::new(weights, intercepts, labels.to_vec(), task.attacker.clone())?;
        Ok(task.conclude(model, self.minimiser.convergence, None, Fallback::MajorityClass)?.model)
    }

    /// The intercepts are worked out after the weights are rounded, so that an offset in x still
    /// cancels.
    fn in_table_units<F: Float>(&self, shape: (usize, usize)) -> Result<(Array2<F>, Array1<F>)> {
        let Coordinates { columns, centre, scale, .. } = &self.coordinates;
        let (n_classes, _) = shape;
        let (by_column, at_centre) = self.minimiser.position.split_at(columns.len() * n_classes);
        let mut weights = Array2::zeros(shape);
        let mut intercepts = Array1::from(at_centre.to_vec());
        for (place, standard) in by_column.chunks(n_classes).enumerate() {
            for (class, weight) in standard.iter().enumerate() {
                let weight = F::nearest(weight / scale[place]);
                weights[(class, columns[place])] = weight;
                intercepts[class] -= weight.widen() * centre[place];
            }
        }
        let intercepts = intercepts.mapv(F::nearest);
        if weights.iter().chain(&intercepts).all(|value| value.is_finite()) {
            Ok((weights, intercepts))
        } else {
            Err(Error::Overflow { what: "the model", row: None })
        }
    }
}

impl<F: Float, L: Label> Trainable for RobustMulticlass<F, L> {
    fn constant(&self, class: usize) -> Result<Self> {
        let mut intercepts = Array1::zeros(self.classes().len());
        intercepts[class] = F::one();
        let weights = Array2::zeros((self.classes().len(), self.n_columns()));
        Self::new(weights, intercepts, self.classes().to_vec(), self.attacker().clone())
    }

    fn with_report(mut self, report: FitReport) -> Self {
        self.report = Some(report);
        self
    }
}
