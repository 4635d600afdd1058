//! From a position to a model.

use crate::data::Label;
use crate::error::Result;
use crate::estimator::{Coordinates, Fallback, Minimiser, Task};
use crate::models::multiclass::model::RobustMulticlass;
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
        let (weights, intercepts) =
            self.coordinates.in_table_units(&self.minimiser.position, task.rows.n_columns())?;
        let model =
            RobustMulticlass::new(weights, intercepts, labels.to_vec(), task.attacker.clone())?;
        Ok(task.conclude(model, self.minimiser.convergence, None, Fallback::MajorityClass)?.model)
    }
}
