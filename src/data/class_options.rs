//! The options of a fit that name its classes or weigh its rows.

use std::sync::Arc;

use super::classes::{ClassIndex, Label, class_of, must_swap};
use super::targets::Targets;
use crate::error::{Error, Result, check};

#[derive(Clone, Debug)]
pub(crate) struct ClassOptions<L> {
    pub positive: Option<L>,
    /// In this list and the next, a later entry for a label replaces an earlier one.
    pub budgets: Vec<(L, f64)>,
    pub weights: Vec<(L, f64)>,
    pub balanced: Option<bool>,
    /// If there is one, the classes are neither weighted nor balanced.
    pub false_positive_rate: Option<f64>,
    pub row_weights: Option<Vec<f64>>,
    pub groups: Option<Arc<[usize]>>,
}

impl<L> Default for ClassOptions<L> {
    fn default() -> Self {
        Self {
            positive: None,
            budgets: Vec::new(),
            weights: Vec::new(),
            balanced: None,
            false_positive_rate: None,
            row_weights: None,
            groups: None,
        }
    }
}

impl<L: Label> ClassOptions<L> {
    /// These options, overridden by those that `later` sets.
    pub fn merged(self, later: Self) -> Self {
        Self {
            positive: later.positive.or(self.positive),
            budgets: [self.budgets, later.budgets].concat(),
            weights: [self.weights, later.weights].concat(),
            balanced: later.balanced.or(self.balanced),
            false_positive_rate: later.false_positive_rate.or(self.false_positive_rate),
            row_weights: later.row_weights.or(self.row_weights),
            groups: later.groups.or(self.groups),
        }
    }

    /// Puts the positive class second among the `labels`, and renumbers the rows' `classes`.
    pub(super) fn reorder(&self, labels: &mut [L], classes: &mut [ClassIndex]) -> Result<()> {
        if let Some(positive) = &self.positive
            && must_swap(positive, labels)?
        {
            labels.reverse();
            classes.iter_mut().for_each(|class| *class ^= 1);
        }
        Ok(())
    }

    /// Checks the weights and combines them. Every class must keep some weight.
    pub(super) fn targets(&self, classes: Vec<ClassIndex>, labels: &[L]) -> Result<Targets> {
        let mut targets = match &self.row_weights {
            Some(weights) => {
                check_row_weights(weights, classes.len())?;
                Targets::weighted(classes.into(), labels.len(), weights.clone())
            }
            None => Targets::unweighted(classes.into(), labels.len()),
        };
        check_no_class_is_empty(&targets, labels)?;
        if let Some(groups) = &self.groups {
            check::size("group numbers", targets.n_rows(), groups.len())?;
            targets.groups = Some(groups.clone());
        }

        let factors = self.class_factors(&targets, labels)?;
        if self.false_positive_rate.is_some() || factors.iter().all(|&factor| factor == 1.0) {
            return Ok(targets);
        }
        let targets = targets.reweighted(|row| factors[targets.class(row)]);
        check_no_class_is_empty(&targets, labels).map(|()| targets)
    }

    fn class_factors(&self, targets: &Targets, labels: &[L]) -> Result<Vec<f64>> {
        let mut factors = vec![1.0; labels.len()];
        for (label, weight) in &self.weights {
            let weight = check::non_negative("a class weight", *weight)?;
            factors[class_of(label, labels)?] = weight;
        }
        if self.balanced == Some(true) {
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
