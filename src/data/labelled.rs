//! Tables paired with class indices: [`TrainingSet`] for fitting a model, and [`LabelledRows`] for
//! evaluating or calibrating an existing model.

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

/// The checked input of a fit: rows, class indices and weights. The classes are the distinct labels
/// in `y`.
#[derive(Clone)]
pub(crate) struct TrainingSet<'a, L> {
    pub rows: Table<'a>,
    pub targets: Targets,
    /// The label of each class, in ascending order, except that a positive class named by the
    /// caller always comes second.
    pub labels: Vec<L>,
    /// Each class's attack radius, as a multiple of the fit's radius ε.
    pub budgets: Vec<(L, f64)>,
    /// The target false-positive rate, if the caller set one.
    pub false_positive_rate: Option<f64>,
    /// Whether the caller chose the positive class.
    pub has_explicit_positive_class: bool,
}

impl<'a, L: Label> TrainingSet<'a, L> {
    /// Builds a training set with exactly two classes, and also checks that `x` is finite.
    pub fn two_class<F: Float>(
        x: &'a (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        options: &ClassOptions<L>,
    ) -> Result<Self> {
        let data = Self::new(x.as_table()?, y, options, 2)?;
        data.rows.check_finite().map(|()| data)
    }

    /// Builds a training set with 2 to `max_classes` classes. The shapes, labels and weights are
    /// checked, but the values in `rows` are not.
    pub fn new(
        rows: Table<'a>,
        y: ArrayView1<'_, L>,
        options: &ClassOptions<L>,
        max_classes: usize,
    ) -> Result<Self> {
        rows.check_not_empty()?;
        // A flat `x` is read as one row. If it is as long as `y`, a column was probably meant.
        let may_be_a_column = rows.n_rows() == 1 && rows.n_columns() == y.len();
        let what =
            if may_be_a_column { "label (a flat list of values is one row)" } else { "labels" };
        check::size(what, rows.n_rows(), y.len())?;
        let (mut labels, mut classes) = match max_classes {
            2 => encode_two_classes(y).map(|(labels, classes)| (labels.into(), classes))?,
            _ => encode_classes(y, max_classes)?,
        };
        options.put_positive_class_second(&mut labels, &mut classes)?;
        let targets = options.build_targets(classes, &labels)?;
        let (budgets, false_positive_rate) = (options.budgets.clone(), options.false_positive_rate);
        let has_explicit_positive_class = options.positive.is_some();
        Ok(Self {
            rows,
            targets,
            labels,
            budgets,
            false_positive_rate,
            has_explicit_positive_class,
        })
    }
}

/// Rows whose labels are encoded with the class indices of an existing model. The feature values
/// have not been checked.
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

    /// Kish's design effect of duplicate rows, for each class: the factor by which duplicates
    /// reduce the effective sample size. It is the mean, over the rows of the class, of the size of
    /// the row's group of duplicates, and is 1 if there are no duplicates.
    pub fn design_effects(&self, n_classes: usize) -> Vec<f64> {
        let groups = group_rows(&*self.rows, &self.classes, None);
        let mut class_and_group = Vec::from_iter(self.classes.iter().zip(groups));
        class_and_group.sort_unstable();
        // For each class, `[Σ size², Σ size]` over its groups. Their ratio is the mean over rows.
        let mut sums = vec![[0.0; 2]; n_classes];
        for duplicates in class_and_group.chunk_by(|a, b| a == b) {
            let ([sum_squares, n_rows], size) =
                (&mut sums[usize::from(*duplicates[0].0)], duplicates.len() as f64);
            (*sum_squares, *n_rows) = (*sum_squares + size * size, *n_rows + size);
        }
        sums.into_iter().map(|[sum_squares, n_rows]| f64::max(sum_squares / n_rows, 1.0)).collect()
    }

    /// Returns an error if there are no rows, because an error rate would be undefined.
    pub fn non_empty(self) -> Result<Self> {
        self.rows.check_not_empty().map(|()| self)
    }
}
