//! From a position to a model with its report.

use ndarray::{Array1, Array2};

use super::coordinates::Coordinates;
use crate::classifier::{Certify, Convergence, FitReport, TrainingErrors};
use crate::data::{Label, TrainingSet};
use crate::error::{Error, Result};
use crate::estimator::FitOptions;
use crate::multiclass::model::RobustMulticlass;
use crate::numeric::float::Float;
use crate::threat::Attacker;

pub(super) struct Solution {
    pub position: Vec<f64>,
    pub coordinates: Coordinates,
    pub convergence: Convergence,
}

impl Solution {
    /// Rounds to `F`, certifies the result on the training rows, and attaches the report. A
    /// constant classifier replaces a result that does no better.
    pub fn into_model<F: Float, L: Label>(
        self,
        data: &TrainingSet<'_, L>,
        options: &FitOptions,
        attacker: &Attacker,
        eps: f64,
    ) -> Result<RobustMulticlass<F, L>> {
        self.convergence.check_finite()?;
        let build = |weights, intercepts| {
            RobustMulticlass::new(weights, intercepts, data.labels.clone(), attacker.clone())
        };
        let shape = (data.labels.len(), data.rows.n_columns());
        let (weights, intercepts) = self.in_table_units(shape)?;
        let mut model = build(weights, intercepts)?;
        let outcomes = model.outcomes(&*data.rows, &data.targets.classes, eps)?;
        let mut errors = TrainingErrors::of(&outcomes, &data.targets);

        if options.has_intercept
            && let Some(constant_errors) = errors.matched_by_constant(&data.targets)
        {
            let mut intercepts = Array1::zeros(data.labels.len());
            intercepts[data.targets.majority()] = F::one();
            model = build(Array2::zeros(shape), intercepts)?;
            errors = constant_errors;
        }
        model.report = Some(FitReport::new(eps, self.convergence, errors, model.is_constant()));
        Ok(model)
    }

    /// The intercepts are worked out after the weights are rounded, so that an offset in x still
    /// cancels.
    fn in_table_units<F: Float>(&self, shape: (usize, usize)) -> Result<(Array2<F>, Array1<F>)> {
        let Coordinates { columns, centre, scale, .. } = &self.coordinates;
        let (n_classes, _) = shape;
        let (by_column, at_centre) = self.position.split_at(columns.len() * n_classes);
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
