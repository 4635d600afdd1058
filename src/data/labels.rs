//! The caller's labels and weights, checked and reduced to two classes.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::sync::Arc;

use ndarray::ArrayView1;

use super::features::Features;
use super::rows::Table;
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// A class label: an integer, a float, a `bool`, a string or any other ordered type.
///
/// Of a table's two labels, the greater is the positive class.
pub trait Label: Clone + PartialOrd + Debug {}

impl<L: Clone + PartialOrd + Debug> Label for L {}

/// The `y` of a row: 1 for the positive class and −1 for the negative.
#[inline(always)]
pub(crate) fn class_sign(positive: bool) -> f64 {
    if positive { 1.0 } else { -1.0 }
}

/// Each row's class and share of the total weight.
#[derive(Clone)]
pub(crate) struct Targets {
    pub positive: Arc<[bool]>,
    /// They sum to 1. `None` if all are equal.
    pub weights: Option<Arc<[f64]>>,
    /// The weight of the negative class and of the positive class.
    pub shares: [f64; 2],
    /// Kish's effective sample size, `(Σw)² / Σw²`.
    pub size: f64,
}

impl Targets {
    /// Takes finite, non-negative weights on any scale.
    pub fn new(positive: Arc<[bool]>, weights: Option<Vec<f64>>) -> Self {
        let Some(mut weights) = weights else {
            let (size, positives) = (
                positive.len() as f64,
                positive.iter().filter(|&&positive| positive).count() as f64,
            );
            return Self {
                positive,
                weights: None,
                shares: [(size - positives) / size, positives / size],
                size,
            };
        };
        let largest = crate::numeric::vector::largest_magnitude(&weights).max(f64::from_bits(1));
        let total = weights.iter().map(|weight| weight / largest).sum::<f64>().max(1.0);
        let mut shares = [0.0; 2];
        for (weight, &positive) in weights.iter_mut().zip(&*positive) {
            *weight = *weight / largest / total;
            shares[usize::from(positive)] += *weight;
        }
        let size = crate::numeric::vector::dot(&weights, &weights).recip();
        Self { positive, weights: Some(weights.into()), shares, size }
    }

    pub fn len(&self) -> usize {
        self.positive.len()
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(self.size.recip(), |weights| weights[row])
    }

    /// The same rows, each weight multiplied by `factor(row)`.
    pub fn reweighted(&self, factor: impl Fn(usize) -> f64) -> Self {
        Self::new(
            self.positive.clone(),
            Some((0..self.len()).map(|row| self.weight(row) * factor(row)).collect()),
        )
    }

    /// The weighted mean of `value(row)`.
    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        match &self.weights {
            Some(weights) => weights
                .iter()
                .enumerate()
                .filter(|(_, weight)| **weight > 0.0)
                .map(|(row, weight)| weight * value(row))
                .sum(),
            None => (0..self.len()).map(value).sum::<f64>() / self.size,
        }
    }

    /// The weight of the rows for which `counts` holds.
    pub fn share(&self, counts: impl Fn(usize) -> bool) -> f64 {
        match self.weights {
            Some(_) => self.mean(|row| f64::from(counts(row))).min(1.0),
            None => (0..self.len()).filter(|&row| counts(row)).count() as f64 / self.size,
        }
    }

    pub fn check_both_classes(&self) -> Result<()> {
        match self.shares.iter().filter(|&&share| share > 0.0).count() {
            2 => Ok(()),
            found => Err(Error::Classes { found }),
        }
    }
}

/// The weights that a user asked for.
#[derive(Clone, Debug)]
pub(crate) struct Weighting<L> {
    pub rows: Option<Vec<f64>>,
    pub classes: Vec<(L, f64)>,
    pub balanced: bool,
}

impl<L> Default for Weighting<L> {
    fn default() -> Self {
        Self { rows: None, classes: Vec::new(), balanced: false }
    }
}

impl<L: Label> Weighting<L> {
    fn apply(&self, positive: Arc<[bool]>, classes: &[L; 2]) -> Result<Targets> {
        if let Some(weights) = &self.rows {
            check::size("sample weights", positive.len(), weights.len())?;
            if let Some(row) =
                weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0))
            {
                let (name, requirement) = ("a sample weight", "finite and at least 0");
                return Err(Error::Parameter {
                    name,
                    requirement,
                    value: weights[row],
                    row: Some(row),
                });
            }
        }
        let mut targets = Targets::new(positive, self.rows.clone());
        targets.check_both_classes()?;

        let mut factors = [1.0; 2];
        for (label, weight) in &self.classes {
            factors[usize::from(is_positive(label, classes, None)?)] =
                check::non_negative("a class weight", *weight)?;
        }
        if self.balanced {
            factors = [factors[0] * targets.shares[1], factors[1] * targets.shares[0]];
        }
        if factors != [1.0; 2] {
            targets = targets.reweighted(|row| factors[usize::from(targets.positive[row])]);
        }
        targets.check_both_classes().map(|()| targets)
    }
}

/// A checked training set.
pub(crate) struct Labelled<'a, L> {
    pub rows: Table<'a>,
    pub targets: Targets,
    /// The negative label and the positive one.
    pub classes: [L; 2],
}

impl<'a, L: Label> Labelled<'a, L> {
    pub fn new<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        weighting: &Weighting<L>,
    ) -> Result<Self> {
        let data = Self::with_unread_values(x, y, weighting)?;
        data.rows.check_finite().map(|()| data)
    }

    /// Checks everything but the values of `x`, for a caller that reads them all later anyway.
    pub fn with_unread_values<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        weighting: &Weighting<L>,
    ) -> Result<Self> {
        let rows = x.as_table()?;
        rows.check_not_empty()?;
        check::size("labels", rows.n_rows(), y.len())?;
        let classes = two_classes(y)?;
        let targets = weighting.apply(encode(y, &classes)?.into(), &classes)?;
        Ok(Self { rows, targets, classes })
    }
}

/// Whether each label is the second of `classes`.
pub(crate) fn encode<L: Label>(y: ArrayView1<'_, L>, classes: &[L; 2]) -> Result<Vec<bool>> {
    if let Some(row) = y.iter().position(|label| (*label != classes[0]) & (*label != classes[1])) {
        is_positive(&y[row], classes, Some(row))?;
    }
    Ok(y.iter().map(|label| *label == classes[1]).collect())
}

fn is_positive<L: Label>(label: &L, classes: &[L; 2], row: Option<usize>) -> Result<bool> {
    let class = classes.iter().position(|class| class == label);
    class.map(|class| class == 1).ok_or_else(|| {
        check_label(label, row)
            .err()
            .unwrap_or_else(|| Error::UnknownLabel { label: format!("{label:?}"), row })
    })
}

/// Checks two labels that a caller gives as the classes.
pub(crate) fn check_classes<L: Label>(classes: &[L; 2]) -> Result<()> {
    classes.iter().try_for_each(|label| check_label(label, None))?;
    if classes[0] == classes[1] { Err(Error::Classes { found: 1 }) } else { Ok(()) }
}

/// Refuses NaN and infinity. A label of any type can show that it is one only by how it prints.
fn check_label(label: &impl Label, row: Option<usize>) -> Result<()> {
    let unordered = label.partial_cmp(label).is_none();
    if unordered || matches!(format!("{label:?}").as_str(), "inf" | "-inf") {
        return Err(Error::NotFinite { input: "y", row, column: None });
    }
    Ok(())
}

/// The lesser and the greater of the two distinct labels.
fn two_classes<L: Label>(y: ArrayView1<'_, L>) -> Result<[L; 2]> {
    let (first, other) = (&y[0], y.iter().position(|label| *label != y[0]).unwrap_or(0));
    let second = &y[other];
    check_label(first, Some(0))?;
    check_label(second, Some(other))?;
    if y.iter().any(|label| (label != first) & (label != second)) {
        y.iter().enumerate().try_for_each(|(row, label)| check_label(label, Some(row)))?;
        // Counted as printed, because sorting by a partial order may panic.
        let distinct: std::collections::HashSet<String> =
            y.iter().map(|label| format!("{label:?}")).collect();
        return Err(Error::Classes { found: distinct.len() });
    }
    match first.partial_cmp(second) {
        Some(Ordering::Less) => Ok([first.clone(), second.clone()]),
        Some(Ordering::Greater) => Ok([second.clone(), first.clone()]),
        Some(Ordering::Equal) => Err(Error::Classes { found: 1 }),
        None => Err(Error::Unsupported { what: "two labels of which neither is the greater" }),
    }
}
