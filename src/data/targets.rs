//! Each training row's class and weight.

use std::ops::Range;
use std::sync::Arc;

use super::classes::{ClassIndex, POSITIVE, class_sign, rows_of};
use crate::numeric::vector::{dot, largest_magnitude, select};

/// Each row's class, and its share of the total weight.
#[derive(Clone)]
pub(crate) struct Targets {
    pub classes: Arc<[ClassIndex]>,
    /// They sum to 1. `None` if all are equal.
    weights: Option<Arc<[f64]>>,
    /// The total weight of each class.
    pub class_shares: Vec<f64>,
    /// Kish's effective sample size, `(Σw)² / Σw²`.
    pub effective_size: f64,
    /// The caller's group of each row, if it gave any.
    pub groups: Option<Arc<[usize]>>,
}

impl Targets {
    pub fn unweighted(classes: Arc<[ClassIndex]>, n_classes: usize) -> Self {
        let mut counts = vec![0_usize; n_classes];
        classes.iter().for_each(|&class| counts[usize::from(class)] += 1);
        let effective_size = classes.len() as f64;
        let class_shares = counts.iter().map(|&count| count as f64 / effective_size).collect();
        Self { classes, weights: None, class_shares, effective_size, groups: None }
    }

    /// Takes finite, non-negative weights on any scale.
    pub fn weighted(classes: Arc<[ClassIndex]>, n_classes: usize, mut weights: Vec<f64>) -> Self {
        // Dividing by the largest weight first keeps the total from overflow.
        let largest = largest_magnitude(&weights).max(f64::from_bits(1));
        let total = weights.iter().map(|weight| weight / largest).sum::<f64>().max(1.0);
        let mut class_shares = vec![0.0; n_classes];
        for (weight, &class) in weights.iter_mut().zip(&*classes) {
            *weight = *weight / largest / total;
            class_shares[usize::from(class)] += *weight;
        }
        let effective_size = dot(&weights, &weights).recip();
        Self { classes, weights: Some(weights.into()), class_shares, effective_size, groups: None }
    }

    /// The same rows, each weight multiplied by `factor(row)`.
    pub fn reweighted(&self, factor: impl Fn(usize) -> f64) -> Self {
        let weights = (0..self.n_rows()).map(|row| self.weight(row) * factor(row)).collect();
        self.with_weights(weights)
    }

    /// The same rows with other `weights`, on any scale.
    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        let groups = self.groups.clone();
        Self { groups, ..Self::weighted(self.classes.clone(), self.n_classes(), weights) }
    }

    /// Some rows, with new weights or else with equal ones.
    pub fn select(&self, rows: &[usize], weights: Option<Vec<f64>>) -> Self {
        let classes = rows.iter().map(|&row| self.classes[row]).collect();
        let selected = match weights {
            Some(weights) => Self::weighted(classes, self.n_classes(), weights),
            None => Self::unweighted(classes, self.n_classes()),
        };
        Self { groups: self.groups_of(rows), ..selected }
    }

    /// Some rows, with their own weights.
    pub fn subset(&self, rows: &[usize]) -> Self {
        let weights = self.weights.as_ref().map(|weights| select(weights, rows));
        self.select(rows, weights)
    }

    pub fn n_rows(&self) -> usize {
        self.classes.len()
    }

    pub fn n_classes(&self) -> usize {
        self.class_shares.len()
    }

    /// Labels for a model whose caller's own are not needed.
    pub fn class_indices(&self) -> Vec<ClassIndex> {
        (0..self.n_classes() as ClassIndex).collect()
    }

    #[inline]
    pub fn class(&self, row: usize) -> usize {
        self.classes[row].into()
    }

    pub fn rows_of(&self, class: usize) -> impl Iterator<Item = usize> {
        rows_of(class, &self.classes)
    }

    /// Each class's rows, less those of zero weight.
    pub fn rows_by_class(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.n_classes()];
        for row in (0..self.n_rows()).filter(|&row| self.weight(row) > 0.0) {
            rows[self.class(row)].push(row);
        }
        rows
    }

    /// Some `rows` of two classes as a two-class table, with their own weights.
    pub fn pair(&self, rows: &[usize], positive: usize) -> Self {
        let classes =
            rows.iter().map(|&row| ClassIndex::from(self.class(row) == positive)).collect();
        let pair = match &self.weights {
            Some(weights) => Self::weighted(classes, 2, select(weights, rows)),
            None => Self::unweighted(classes, 2),
        };
        Self { groups: self.groups_of(rows), ..pair }
    }

    fn groups_of(&self, rows: &[usize]) -> Option<Arc<[usize]>> {
        self.groups.as_ref().map(|groups| rows.iter().map(|&row| groups[row]).collect())
    }

    /// The heaviest class, or the last of several.
    pub fn majority(&self) -> usize {
        let by_share =
            |&a: &usize, &b: &usize| self.class_shares[a].total_cmp(&self.class_shares[b]);
        (0..self.n_classes()).max_by(by_share).unwrap_or(0)
    }

    pub fn smallest_share(&self) -> f64 {
        self.class_shares.iter().copied().fold(1.0, f64::min)
    }

    /// Kish's effective size of one class.
    pub fn effective_size_of(&self, class: usize) -> f64 {
        let square = |row: usize| (self.weight(row) / self.class_shares[class]).powi(2);
        self.rows_of(class).map(square).sum::<f64>().recip()
    }

    /// The view that a two-class model takes.
    pub fn signs(&self) -> Signs<'_> {
        Signs(&self.classes)
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(self.effective_size.recip(), |weights| weights[row])
    }

    #[inline(always)]
    pub fn write_weights(&self, rows: Range<usize>, out: &mut [f64]) {
        match &self.weights {
            Some(weights) => out.copy_from_slice(&weights[rows]),
            None => out.fill(self.effective_size.recip()),
        }
    }

    /// The weighted mean of `value(row)`. Rows of zero weight are not looked at.
    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        match &self.weights {
            Some(weights) => (0..weights.len())
                .filter(|&row| weights[row] > 0.0)
                .map(|row| weights[row] * value(row))
                .sum(),
            None => (0..self.n_rows()).map(value).sum::<f64>() / self.effective_size,
        }
    }

    /// The total weight of the rows for which `counts` holds.
    pub fn share(&self, counts: impl Fn(usize) -> bool) -> f64 {
        match self.weights {
            Some(_) => self.mean(|row| f64::from(counts(row))).min(1.0),
            None => {
                (0..self.n_rows()).filter(|&row| counts(row)).count() as f64 / self.effective_size
            }
        }
    }
}

/// Two classes, read as `y = ±1`.
#[derive(Clone, Copy)]
pub(crate) struct Signs<'a>(&'a [ClassIndex]);

impl Signs<'_> {
    #[inline(always)]
    pub fn of(self, row: usize) -> f64 {
        class_sign(self.0[row])
    }

    /// Whether each of `rows` is positive, in a form that a vectorised loop can select by.
    #[inline(always)]
    pub fn are_positive(self, rows: Range<usize>) -> impl Iterator<Item = bool> {
        self.0[rows].iter().map(|&class| usize::from(class) == POSITIVE)
    }

    #[inline(always)]
    pub fn write(self, rows: Range<usize>, out: &mut [f64]) {
        out.iter_mut().zip(&self.0[rows]).for_each(|(sign, &class)| *sign = class_sign(class));
    }
}
