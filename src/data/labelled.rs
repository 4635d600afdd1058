//! Rows together with their classes.

use ndarray::ArrayView1;

use super::class_options::ClassOptions;
use super::classes::{ClassIndex, Label};
use super::encoding::{encode, encode_two_classes};
use super::features::{Features, table_with_columns};
use super::groups::group_rows;
use super::label_order::encode_classes;
use super::rows::Table;
use super::targets::Targets;
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// Weighted rows for a fit, whose classes are those that the rows have.
#[derive(Clone)]
pub(crate) struct TrainingSet<'a, L> {
    pub rows: Table<'a>,
    pub targets: Targets,
    /// Each class's label. They rise, unless the lesser of two is named as positive.
    pub labels: Vec<L>,
    /// The attack budgets that are given by label.
    pub budgets: Vec<(L, f64)>,
    pub false_positive_rate: Option<f64>,
    /// Whether the caller chose the positive class.
    pub names_positive_class: bool,
}

impl<'a, L: Label> TrainingSet<'a, L> {
    /// A set of two classes, whose values are checked too.
    pub fn two_class<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        options: &ClassOptions<L>,
    ) -> Result<Self> {
        let data = Self::new(x.as_table()?, y, options, 2)?;
        data.rows.check_finite().map(|()| data)
    }

    /// Takes from two to `max_classes` classes, and checks everything but the values in the `rows`.
    pub fn new(
        rows: Table<'a>,
        y: ArrayView1<'_, L>,
        options: &ClassOptions<L>,
        max_classes: usize,
    ) -> Result<Self> {
        rows.check_not_empty()?;
        let may_be_a_column = rows.n_rows() == 1 && rows.n_columns() == y.len();
        let what =
            if may_be_a_column { "label (a flat list of values is one row)" } else { "labels" };
        check::size(what, rows.n_rows(), y.len())?;
        let (mut labels, mut classes) = match max_classes {
            2 => encode_two_classes(y).map(|(labels, classes)| (labels.into(), classes))?,
            _ => encode_classes(y, max_classes)?,
        };
        options.reorder(&mut labels, &mut classes)?;
        let targets = options.targets(classes, &labels)?;
        let (budgets, false_positive_rate) = (options.budgets.clone(), options.false_positive_rate);
        let names_positive_class = options.positive.is_some();
        Ok(Self { rows, targets, labels, budgets, false_positive_rate, names_positive_class })
    }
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

    /// For each class, Kish's design effect of the copies among its rows: the mean, over those
    /// rows, of how many are the same row. It is 1 if there are no copies.
    pub fn design_effects(&self, n_classes: usize) -> Vec<f64> {
        let groups = group_rows(&*self.rows, &self.classes, None);
        let mut members = Vec::from_iter(self.classes.iter().zip(groups));
        members.sort_unstable();
        let mut sums = vec![[0.0; 2]; n_classes];
        for copies in members.chunk_by(|a, b| a == b) {
            let ([squares, rows], size) =
                (&mut sums[usize::from(*copies[0].0)], copies.len() as f64);
            (*squares, *rows) = (*squares + size * size, *rows + size);
        }
        sums.into_iter().map(|[squares, rows]| f64::max(squares / rows, 1.0)).collect()
    }

    /// Refuses a table with no rows, on which no error rate is defined.
    pub fn non_empty(self) -> Result<Self> {
        self.rows.check_not_empty().map(|()| self)
    }
}
