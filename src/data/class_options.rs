//! The options of a fit that concern classes and row weights, and their conversion to [`Targets`].

use std::sync::Arc;

use super::classes::{ClassIndex, Label, class_of, needs_class_swap};
use super::targets::Targets;
use crate::error::{Error, Result, check};

/// The class and weight options, as set on a builder. `L` is the label type, and `None` means that
/// an option was not set.
#[derive(Clone, Debug)]
pub(crate) struct ClassOptions<L> {
    /// The label of the positive class.
    pub positive: Option<L>,
    /// Class budgets by label: rows of the class are attacked with radius `budget·ε`. A later entry
    /// for a label replaces an earlier entry.
    pub budgets: Vec<(L, f64)>,
    /// Class weights by label. A later entry for a label replaces an earlier entry.
    pub weights: Vec<(L, f64)>,
    /// Whether to reweight the classes to equal total weight, before class weights are applied.
    pub balanced: Option<bool>,
    /// The target false-positive rate. If it is set, `weights` and `balanced` have no effect.
    pub false_positive_rate: Option<f64>,
    /// The sample weight of each row.
    pub row_weights: Option<Vec<f64>>,
    /// The group number of each row. Validation splits keep the rows of a group together.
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
    /// Combines two sets of options. Where both set an option, `later` takes precedence.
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

    /// If the caller named the first of two `labels` as positive, swaps the labels and updates each
    /// row's class index in `classes`.
    pub(super) fn put_positive_class_second(
        &self,
        labels: &mut [L],
        classes: &mut [ClassIndex],
    ) -> Result<()> {
        if let Some(positive) = &self.positive
            && needs_class_swap(positive, labels)?
        {
            labels.reverse();
            // Exchange the class indices 0 and 1.
            classes.iter_mut().for_each(|class| *class ^= 1);
        }
        Ok(())
    }

    /// Builds the targets from each row's class index, multiplying the sample weights by the class
    /// weights. Returns an error if a weight is invalid or a class has a total weight of 0.
    pub(super) fn build_targets(&self, classes: Vec<ClassIndex>, labels: &[L]) -> Result<Targets> {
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

    /// The factor that multiplies the row weights of each class: its class weight, times a
    /// balancing factor if `balanced` is set.
    fn class_factors(&self, targets: &Targets, labels: &[L]) -> Result<Vec<f64>> {
        let mut factors = vec![1.0; labels.len()];
        for (label, weight) in &self.weights {
            let weight = check::non_negative("a class weight", *weight)?;
            factors[class_of(label, labels)?] = weight;
        }
        if self.balanced == Some(true) {
            // Each class is scaled down to the total weight of the smallest class. Scaling up
            // instead could overflow.
            let smallest_fraction = targets.smallest_class_fraction();
            factors
                .iter_mut()
                .zip(&targets.class_fractions)
                .for_each(|(factor, fraction)| *factor *= smallest_fraction / fraction);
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
    let is_empty = |&class: &usize| targets.class_fractions[class] == 0.0;
    let empty: Vec<usize> = (0..labels.len()).filter(is_empty).collect();
    let n_non_empty = labels.len() - empty.len();
    match (empty.first(), n_non_empty) {
        (None, _) => Ok(()),
        (_, found @ ..2) => Err(Error::Classes { found }),
        (Some(&class), _) => Err(Error::EmptyClass { label: format!("{:?}", labels[class]) }),
    }
}
