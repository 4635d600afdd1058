//! Label encoding for any number of classes. The distinct labels are kept sorted, and each row's
//! label is looked up by binary search.

use std::cmp::Ordering;

use ndarray::ArrayView1;

use super::classes::{ClassIndex, Label, check_label};
use crate::error::{Error, Result, check};

/// The maximum number of classes if some label is not an integer. With more, `y` is rejected as a
/// regression target.
const MAX_FRACTIONAL_CLASSES: usize = 20;

const INCOMPARABLE_LABELS: Error =
    Error::Unsupported { what: "labels that cannot be compared with each other" };

/// Distinct labels in ascending order, each with its class index.
pub(super) struct SortedLabels<'a, L>(Vec<(&'a L, ClassIndex)>);

/// The result of searching for a label in [`SortedLabels`].
enum LabelLookup {
    /// The label is present, and has this class index.
    Found(ClassIndex),
    /// The label is absent, and belongs at this index of the sorted list.
    InsertAt(usize),
    /// The label cannot be compared with a known label, as happens with NaN.
    Incomparable,
}

impl<'a, L: Label> SortedLabels<'a, L> {
    /// Builds the lookup in which `labels[i]` has class index `i`. Returns an error unless there are
    /// at least two labels, all distinct and valid.
    pub fn new(labels: &'a [L]) -> Result<Self> {
        let mut sorted = Self(Vec::with_capacity(labels.len()));
        for label in labels {
            sorted.insert(label, None)?;
        }
        // Reject repeated labels. If there are just two and they are equal, `check_two_or_more`
        // gives the clearer error.
        if labels.len() > 2 {
            check::size("distinct labels", labels.len(), sorted.0.len())?;
        }
        sorted.check_two_or_more().map(|()| sorted)
    }

    pub fn class(&self, label: &L) -> Option<ClassIndex> {
        match self.search(label) {
            LabelLookup::Found(class) => Some(class),
            LabelLookup::InsertAt(_) | LabelLookup::Incomparable => None,
        }
    }

    /// Finds `label` by binary search, which unlike sorting cannot panic on a partial order.
    fn search(&self, label: &L) -> LabelLookup {
        let index = self.0.partition_point(|&(known, _)| known < label);
        match self.0.get(index).map(|&(known, class)| (known.partial_cmp(label), class)) {
            Some((Some(Ordering::Equal), class)) => LabelLookup::Found(class),
            Some((None, _)) => LabelLookup::Incomparable,
            _ => LabelLookup::InsertAt(index),
        }
    }

    /// Adds `label` if it is new, and returns its class index. Indices are assigned in order of
    /// insertion. `row` is only for error messages.
    fn insert(&mut self, label: &'a L, row: Option<usize>) -> Result<ClassIndex> {
        match self.search(label) {
            LabelLookup::Found(class) => Ok(class),
            LabelLookup::Incomparable => check_label(label, row).and(Err(INCOMPARABLE_LABELS)),
            LabelLookup::InsertAt(index) => {
                check_label(label, row)?;
                let class = self.0.len() as ClassIndex;
                self.0.insert(index, (label, class));
                Ok(class)
            }
        }
    }

    fn check_two_or_more(&self) -> Result<()> {
        if self.0.len() < 2 { Err(Error::Classes { found: self.0.len() }) } else { Ok(()) }
    }
}

/// Checks that the caller's `labels` are distinct and valid, and number from 2 to `max_classes`.
pub(crate) fn check_labels<L: Label>(labels: &[L], max_classes: usize) -> Result<()> {
    check::limit("classes", &[labels.len()], max_classes as u64)?;
    SortedLabels::new(labels).map(drop)
}

/// Returns the distinct labels of `y` in ascending order, and each row's index into that list.
pub(crate) fn encode_classes<L: Label>(
    y: ArrayView1<'_, L>,
    max_classes: usize,
) -> Result<(Vec<L>, Vec<ClassIndex>)> {
    let mut sorted = SortedLabels(Vec::new());
    let mut first_rows = Vec::new();
    let mut classes = Vec::with_capacity(y.len());
    for (row, label) in y.iter().enumerate() {
        classes.push(sorted.insert(label, Some(row))?);
        if sorted.0.len() > first_rows.len() {
            first_rows.push(row);
        }
        if first_rows.len() > max_classes {
            break;
        }
    }
    check_discrete(y, &first_rows)?;
    let what = "classes (counting stopped at the first one over the limit)";
    check::limit(what, &[first_rows.len()], max_classes as u64)?;
    sorted.check_two_or_more()?;

    // Renumber the classes from insertion order to sorted order.
    let mut ranks = vec![0; sorted.0.len()];
    sorted.0.iter().zip(0..).for_each(|(&(_, class), rank)| ranks[usize::from(class)] = rank);
    classes.iter_mut().for_each(|class| *class = ranks[usize::from(*class)]);
    Ok((sorted.0.into_iter().map(|(label, _)| label.clone()).collect(), classes))
}

/// Returns an error if `y` looks like a regression target: some label is a non-integer number, and
/// there are too many distinct labels. `first_rows` holds the first row of each distinct label.
///
/// Too many means more than `MAX_FRACTIONAL_CLASSES`, or more than half the number of rows. Two
/// labels are always accepted, as are a few repeated values, such as half-star ratings.
fn check_discrete<L: Label>(y: ArrayView1<'_, L>, first_rows: &[usize]) -> Result<()> {
    if first_rows.len() <= (y.len() / 2).clamp(2, MAX_FRACTIONAL_CLASSES) {
        return Ok(());
    }
    let mut label_texts = first_rows.iter().map(|&row| (row, format!("{:?}", y[row])));
    match label_texts
        .find(|(_, label)| label.parse().is_ok_and(|value: f64| value.fract().abs() > 0.0))
    {
        Some((row, label)) => Err(Error::ContinuousTargets { label, row }),
        None => Ok(()),
    }
}
