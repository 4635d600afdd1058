//! Rows together with their classes.

use ndarray::ArrayView1;

use super::classes::{ClassIndex, Label, NEGATIVE, POSITIVE};
use super::encoding::{encode, encode_two_classes};
use super::features::{Features, table_with_columns};
use super::label_order::encode_classes;
use super::rows::Table;
use super::targets::Targets;
use super::weighting::Weighting;
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// Weighted rows for a fit, whose classes are those that the rows have.
#[derive(Clone)]
pub(crate) struct TrainingSet<'a, L> {
    pub rows: Table<'a>,
    pub targets: Targets,
    /// Each class's label, in rising order.
    pub labels: Vec<L>,
}

impl<'a, L: Label> TrainingSet<'a, L> {
    pub fn two_class<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        weighting: &Weighting<L>,
    ) -> Result<Self> {
        let data = Self::two_class_with_unread_values(x, y, weighting)?;
        data.rows.check_finite().map(|()| data)
    }

    /// Checks everything but the values of `x`, for a caller that reads them all later anyway.
    pub fn two_class_with_unread_values<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        weighting: &Weighting<L>,
    ) -> Result<Self> {
        let rows = training_rows(x, y.len())?;
        let (labels, classes) = encode_two_classes(y)?;
        let targets = weighting.apply(classes.into(), &labels)?;
        Ok(Self { rows, targets, labels: labels.into() })
    }

    /// Takes from two to `max_classes` classes.
    pub fn multiclass<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        weighting: &Weighting<L>,
        max_classes: usize,
    ) -> Result<Self> {
        let data = Self::multiclass_with_unread_values(x, y, weighting, max_classes)?;
        data.rows.check_finite().map(|()| data)
    }

    pub fn multiclass_with_unread_values<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        weighting: &Weighting<L>,
        max_classes: usize,
    ) -> Result<Self> {
        let rows = training_rows(x, y.len())?;
        let (labels, classes) = encode_classes(y, max_classes)?;
        let targets = weighting.apply(classes.into(), &labels)?;
        Ok(Self { rows, targets, labels })
    }

    /// The labels of a two-class set.
    pub fn label_pair(&self) -> [L; 2] {
        [NEGATIVE, POSITIVE].map(|class| self.labels[class].clone())
    }
}

fn training_rows<F: Float>(x: &(impl Features<F> + ?Sized), n_labels: usize) -> Result<Table<'_>> {
    let rows = x.as_table()?;
    rows.check_not_empty()?;
    check::size("labels", rows.n_rows(), n_labels).map(|()| rows)
}

/// Rows for a model that exists already, in that model's classes. Their values are not yet checked.
pub(crate) struct LabelledRows<'a> {
    pub rows: Table<'a>,
    pub classes: Vec<ClassIndex>,
}

impl<'a> LabelledRows<'a> {
    pub fn new<F: Float, L: Label>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        n_columns: usize,
        labels: &[L],
    ) -> Result<Self> {
        let rows = table_with_columns(x, n_columns)?;
        check::size("labels", rows.n_rows(), y.len())?;
        Ok(Self { rows, classes: encode(y, labels)? })
    }

    /// Refuses a table with no rows, on which no error rate is defined.
    pub fn non_empty(self) -> Result<Self> {
        self.rows.check_not_empty().map(|()| self)
    }
}
