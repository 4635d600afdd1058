//! The weights that a caller asks for.

use std::sync::Arc;

use super::classes::{ClassIndex, Label, class_of};
use super::targets::Targets;
use crate::error::{Error, Result, check};

#[derive(Clone, Debug)]
pub(crate) struct Weighting<L> {
    pub rows: Option<Vec<f64>>,
    /// A later weight for a label replaces an earlier one.
    pub classes: Vec<(L, f64)>,
    pub balanced: bool,
}

impl<L> Default for Weighting<L> {
    fn default() -> Self {
        Self { rows: None, classes: Vec::new(), balanced: false }
    }
}

impl<L: Label> Weighting<L> {
    /// Checks the weights and combines them. Every class must keep some weight.
    pub(super) fn apply(&self, classes: Arc<[ClassIndex]>, labels: &[L]) -> Result<Targets> {
        let targets = match &self.rows {
            Some(weights) => {
                check_row_weights(weights, classes.len())?;
                Targets::weighted(classes, labels.len(), weights.clone())
            }
            None => Targets::unweighted(classes, labels.len()),
        };
        check_no_class_is_empty(&targets, labels)?;

        let factors = self.class_factors(&targets, labels)?;
        if factors.iter().all(|&factor| factor == 1.0) {
            return Ok(targets);
        }
        let targets = targets.reweighted(|row| factors[targets.class(row)]);
        check_no_class_is_empty(&targets, labels).map(|()| targets)
    }

    fn class_factors(&self, targets: &Targets, labels: &[L]) -> Result<Vec<f64>> {
        let mut factors = vec![1.0; labels.len()];
        for (label, weight) in &self.classes {
            let weight = check::non_negative("a class weight", *weight)?;
            factors[class_of(label, labels)?] = weight;
        }
        if self.balanced {
            // Relative to the lightest class, so that no factor overflows.
            let lightest = targets.smallest_share();
            factors
                .iter_mut()
                .zip(&targets.class_shares)
                .for_each(|(factor, share)| *factor *= lightest / share);
        }
        Ok(factors)
    }
}

fn check_row_weights(weights: &[f64], n_rows: usize) -> Result<()> {
    check::size("sample weights", n_rows, weights.len())?;
    match weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
        None => Ok(()),
        Some(row) => Err(Error::Parameter {
            name: "a sample weight",
            requirement: "finite and at least 0",
            value: weights[row],
            row: Some(row),
        }),
    }
}

fn check_no_class_is_empty(targets: &Targets, labels: &[impl Label]) -> Result<()> {
    let is_empty = |&class: &usize| targets.class_shares[class] == 0.0;
    let empty: Vec<usize> = (0..labels.len()).filter(is_empty).collect();
    match (empty.first(), labels.len() - empty.len()) {
        (None, _) => Ok(()),
        (_, found @ ..2) => Err(Error::Classes { found }),
        (Some(&class), _) => Err(Error::EmptyClass { label: format!("{:?}", labels[class]) }),
    }
}
