//! [`Targets`]: the class index and the sample weight of each training row.

use std::ops::Range;
use std::sync::Arc;

use super::classes::{ClassIndex, POSITIVE, class_sign, rows_of_class};
use crate::numeric::vector::{dot, largest_magnitude, select};

/// The class index and the weight of each row. The weights are normalised to sum to 1.
#[derive(Clone)]
pub(crate) struct Targets {
    pub classes: Arc<[ClassIndex]>,
    /// The weight of each row, or `None` if all rows have equal weight.
    weights: Option<Arc<[f64]>>,
    /// The fraction of the total weight that belongs to each class.
    pub class_fractions: Vec<f64>,
    /// Kish's effective sample size, `(Σw)² / Σw²`. With equal weights, it is the number of rows.
    pub effective_size: f64,
    /// The group number of each row, if the caller gave groups for validation splits.
    pub groups: Option<Arc<[usize]>>,
}

impl Targets {
    pub fn unweighted(classes: Arc<[ClassIndex]>, n_classes: usize) -> Self {
        let mut counts = vec![0_usize; n_classes];
        classes.iter().for_each(|&class| counts[usize::from(class)] += 1);
        let effective_size = classes.len() as f64;
        let class_fractions = counts.iter().map(|&count| count as f64 / effective_size).collect();
        Self { classes, weights: None, class_fractions, effective_size, groups: None }
    }

    /// Normalises `weights`, which must be finite and non-negative but may have any scale.
    pub fn weighted(classes: Arc<[ClassIndex]>, n_classes: usize, mut weights: Vec<f64>) -> Self {
        // Dividing by the largest weight first prevents the total from overflowing. The two calls
        // of `max` prevent a division by zero if every weight is 0.
        let largest = largest_magnitude(&weights).max(f64::from_bits(1));
        let total = weights.iter().map(|weight| weight / largest).sum::<f64>().max(1.0);
        let mut class_fractions = vec![0.0; n_classes];
        for (weight, &class) in weights.iter_mut().zip(&*classes) {
            *weight = *weight / largest / total;
            class_fractions[usize::from(class)] += *weight;
        }
        let effective_size = dot(&weights, &weights).recip();
        Self {
            classes,
            weights: Some(weights.into()),
            class_fractions,
            effective_size,
            groups: None,
        }
    }

    /// A copy with each row's weight multiplied by `factor(row)`, and then normalised.
    pub fn reweighted(&self, factor: impl Fn(usize) -> f64) -> Self {
        let weights = (0..self.n_rows()).map(|row| self.weight(row) * factor(row)).collect();
        self.with_weights(weights)
    }

    /// A copy with the given `weights`, which may have any scale.
    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        let groups = self.groups.clone();
        Self { groups, ..Self::weighted(self.classes.clone(), self.n_classes(), weights) }
    }

    /// The targets of the given `rows`, with the new `weights`. If `weights` is `None`, the rows
    /// get equal weights.
    pub fn select(&self, rows: &[usize], weights: Option<Vec<f64>>) -> Self {
        let classes = rows.iter().map(|&row| self.classes[row]).collect();
        let selected = match weights {
            Some(weights) => Self::weighted(classes, self.n_classes(), weights),
            None => Self::unweighted(classes, self.n_classes()),
        };
        Self { groups: self.select_groups(rows), ..selected }
    }

    /// The targets of the given `rows`, which keep their relative weights.
    pub fn subset(&self, rows: &[usize]) -> Self {
        let weights = self.weights.as_ref().map(|weights| select(weights, rows));
        self.select(rows, weights)
    }

    pub fn n_rows(&self) -> usize {
        self.classes.len()
    }

    pub fn n_classes(&self) -> usize {
        self.class_fractions.len()
    }

    /// The list `0..n_classes`, to use as the labels of an internal model that does not need the
    /// caller's labels.
    pub fn class_indices(&self) -> Vec<ClassIndex> {
        (0..self.n_classes() as ClassIndex).collect()
    }

    #[inline]
    pub fn class(&self, row: usize) -> usize {
        self.classes[row].into()
    }

    pub fn rows_of_class(&self, class: usize) -> impl Iterator<Item = usize> {
        rows_of_class(class, &self.classes)
    }

    /// The row indices of each class, excluding rows of zero weight.
    pub fn rows_by_class(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.n_classes()];
        for row in (0..self.n_rows()).filter(|&row| self.weight(row) > 0.0) {
            rows[self.class(row)].push(row);
        }
        rows
    }

    /// The binary targets of a one-vs-one problem. `rows` must belong to two classes, of which
    /// `positive` becomes the positive class. The rows keep their relative weights.
    pub fn one_vs_one(&self, rows: &[usize], positive: usize) -> Self {
        let classes =
            rows.iter().map(|&row| ClassIndex::from(self.class(row) == positive)).collect();
        let pair = match &self.weights {
            Some(weights) => Self::weighted(classes, 2, select(weights, rows)),
            None => Self::unweighted(classes, 2),
        };
        Self { groups: self.select_groups(rows), ..pair }
    }

    fn select_groups(&self, rows: &[usize]) -> Option<Arc<[usize]>> {
        self.groups.as_ref().map(|groups| rows.iter().map(|&row| groups[row]).collect())
    }

    /// The class with the largest total weight. Ties go to the highest class index.
    pub fn majority_class(&self) -> usize {
        let by_weight =
            |&a: &usize, &b: &usize| self.class_fractions[a].total_cmp(&self.class_fractions[b]);
        (0..self.n_classes()).max_by(by_weight).unwrap_or(0)
    }

    /// The smallest fraction of the total weight that any class has.
    pub fn smallest_class_fraction(&self) -> f64 {
        self.class_fractions.iter().copied().fold(1.0, f64::min)
    }

    /// Kish's effective sample size of the rows of one class.
    pub fn class_effective_size(&self, class: usize) -> f64 {
        let square = |row: usize| (self.weight(row) / self.class_fractions[class]).powi(2);
        self.rows_of_class(class).map(square).sum::<f64>().recip()
    }

    /// The classes as signs `y = ±1`. This is only meaningful with two classes.
    pub fn signs(&self) -> Signs<'_> {
        Signs(&self.classes)
    }

    /// The normalised weight of `row`.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(self.effective_size.recip(), |weights| weights[row])
    }

    /// Writes the normalised weight of each of `rows` to `out`.
    #[inline(always)]
    pub fn write_weights(&self, rows: Range<usize>, out: &mut [f64]) {
        match &self.weights {
            Some(weights) => out.copy_from_slice(&weights[rows]),
            None => out.fill(self.effective_size.recip()),
        }
    }

    /// The weighted mean of `value(row)`. `value` is not called for rows of zero weight.
    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        match &self.weights {
            Some(weights) => (0..weights.len())
                .filter(|&row| weights[row] > 0.0)
                .map(|row| weights[row] * value(row))
                .sum(),
            None => (0..self.n_rows()).map(value).sum::<f64>() / self.effective_size,
        }
    }

    /// The weighted fraction of rows for which `predicate` holds.
    pub fn weighted_fraction(&self, predicate: impl Fn(usize) -> bool) -> f64 {
        match self.weights {
            Some(_) => self.mean(|row| f64::from(predicate(row))).min(1.0),
            None => {
                (0..self.n_rows()).filter(|&row| predicate(row)).count() as f64
                    / self.effective_size
            }
        }
    }
}

/// A view of binary class indices as signs: `y = 1` for the positive class and `y = −1` for the
/// negative class.
#[derive(Clone, Copy)]
pub(crate) struct Signs<'a>(&'a [ClassIndex]);

impl Signs<'_> {
    #[inline(always)]
    pub fn get(self, row: usize) -> f64 {
        class_sign(self.0[row])
    }

    /// Whether each of `rows` is positive. The iterator suits a branch-free, vectorised loop.
    #[inline(always)]
    pub fn are_positive(self, rows: Range<usize>) -> impl Iterator<Item = bool> {
        self.0[rows].iter().map(|&class| usize::from(class) == POSITIVE)
    }

    /// Writes the sign of each of `rows` to `out`.
    #[inline(always)]
    pub fn write(self, rows: Range<usize>, out: &mut [f64]) {
        out.iter_mut().zip(&self.0[rows]).for_each(|(sign, &class)| *sign = class_sign(class));
    }
}
