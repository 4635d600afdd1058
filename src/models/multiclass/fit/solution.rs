//! Conversion of the trained parameters, which are in standardised coordinates, to a multiclass
//! linear model.

use crate::data::Label;
use crate::error::Result;
use crate::estimator::{Coordinates, Fallback, FittedParameters, Task};
use crate::models::multiclass::model::RobustMulticlass;
use crate::numeric::float::Float;

pub(super) struct MulticlassSolution {
    pub fitted: FittedParameters,
    pub coordinates: Coordinates,
}

impl MulticlassSolution {
    /// Converts the parameters to the table's units, rounds them to `F` and attaches the fit
    /// report. Returns the majority-class model instead if it does as well on the training rows.
    pub fn into_model<F: Float, L: Label>(
        self,
        task: &Task<'_>,
        labels: &[L],
    ) -> Result<RobustMulticlass<F, L>> {
        let (weights, intercepts) =
            self.coordinates.in_original_units(&self.fitted.parameters, task.rows.n_columns())?;
        let model =
            RobustMulticlass::new(weights, intercepts, labels.to_vec(), task.attacker.clone())?;
        Ok(task.finalise(model, self.fitted.convergence, None, Fallback::MajorityClass)?.model)
    }
}
