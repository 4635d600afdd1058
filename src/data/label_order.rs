//! Any number of labels, kept in order so that each row's is found by bisection.

use std::cmp::Ordering;

use ndarray::ArrayView1;

use super::classes::{ClassIndex, Label, check_label};
use crate::error::{Error, Result, check};

/// More labels than this are taken for measurements, if any is a number with a fraction.
const MAX_FRACTIONAL_CLASSES: usize = 20;

const UNORDERED: Error = Error::Unsupported { what: "two labels of which neither is the greater" };

/// Distinct labels in rising order, each with its class.
pub(super) struct LabelOrder<'a, L>(Vec<(&'a L, ClassIndex)>);

/// Where a label stands among the known ones.
enum Place {
    Known(ClassIndex),
    Before(usize),
    Unordered,
}

impl<'a, L: Label> LabelOrder<'a, L> {
    /// Checks labels that a caller gives as the classes, in any order.
    pub fn of(labels: &'a [L]) -> Result<Self> {
        let mut order = Self(Vec::with_capacity(labels.len()));
        for label in labels {
            order.insert(label, None)?;
        }
        if labels.len() > 2 {
            check::size("distinct labels", labels.len(), order.0.len())?;
        }
        order.check_two_or_more().map(|()| order)
    }

    pub fn class(&self, label: &L) -> Option<ClassIndex> {
        match self.place(label) {
            Place::Known(class) => Some(class),
            Place::Before(_) | Place::Unordered => None,
        }
    }

    /// Sorting by a partial order may panic, but a bisection cannot.
    fn place(&self, label: &L) -> Place {
        let place = self.0.partition_point(|&(known, _)| known < label);
        match self.0.get(place).map(|&(known, class)| (known.partial_cmp(label), class)) {
            Some((Some(Ordering::Equal), class)) => Place::Known(class),
            Some((None, _)) => Place::Unordered,
            _ => Place::Before(place),
        }
    }

    /// Returns the label's class. Classes count up in the order of insertion.
    fn insert(&mut self, label: &'a L, row: Option<usize>) -> Result<ClassIndex> {
        match self.place(label) {
            Place::Known(class) => Ok(class),
            Place::Unordered => check_label(label, row).and(Err(UNORDERED)),
            Place::Before(place) => {
                check_label(label, row)?;
                let class = self.0.len() as ClassIndex;
                self.0.insert(place, (label, class));
                Ok(class)
            }
        }
    }

    fn check_two_or_more(&self) -> Result<()> {
        if self.0.len() < 2 { Err(Error::Classes { found: self.0.len() }) } else { Ok(()) }
    }
}

/// Checks any number of labels that a caller gives as the classes.
pub(crate) fn check_labels<L: Label>(labels: &[L], max_classes: usize) -> Result<()> {
    check::limit("classes", &[labels.len()], max_classes as u64)?;
    LabelOrder::of(labels).map(drop)
}

/// The distinct labels of `y` in rising order, and each row's class.
pub(crate) fn encode_classes<L: Label>(
    y: ArrayView1<'_, L>,
    max_classes: usize,
) -> Result<(Vec<L>, Vec<ClassIndex>)> {
    let mut order = LabelOrder(Vec::new());
    let mut first_rows = Vec::new();
    let mut classes = Vec::with_capacity(y.len());
    for (row, label) in y.iter().enumerate() {
        classes.push(order.insert(label, Some(row))?);
        if order.0.len() > first_rows.len() {
            first_rows.push(row);
        }
        if first_rows.len() > max_classes {
            break;
        }
    }
    check_discrete(y, &first_rows)?;
    check::limit("classes (the count stopped there)", &[first_rows.len()], max_classes as u64)?;
    order.check_two_or_more()?;

    let mut ranks = vec![0; order.0.len()];
    order.0.iter().zip(0..).for_each(|(&(_, class), rank)| ranks[usize::from(class)] = rank);
    classes.iter_mut().for_each(|class| *class = ranks[usize::from(*class)]);
    Ok((order.0.into_iter().map(|(label, _)| label.clone()).collect(), classes))
}

/// Refuses numbers with fractions if they are many, or if they seldom repeat. Half stars still
/// pass.
fn check_discrete<L: Label>(y: ArrayView1<'_, L>, first_rows: &[usize]) -> Result<()> {
    if first_rows.len() <= (y.len() / 2).clamp(2, MAX_FRACTIONAL_CLASSES) {
        return Ok(());
    }
    let mut printed = first_rows.iter().map(|&row| (row, format!("{:?}", y[row])));
    match printed.find(|(_, label)| label.parse().is_ok_and(|value: f64| value.fract().abs() > 0.0))
    {
        Some((row, label)) => Err(Error::ContinuousTargets { label, row }),
        None => Ok(()),
    }
}
