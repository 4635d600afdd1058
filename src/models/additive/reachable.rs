//! The intervals of a step function that the attacker can move one value into.
//!
//! An additive model's certificates are built from these single-column changes. The size of a
//! change (the ε that it needs) is rounded down, which favours the attacker and so keeps
//! certificates valid.

use super::score::AdditiveTerm;
use crate::data::POSITIVE;
use crate::numeric::directed::quotient;
use crate::threat::{Attacker, ColumnConstraints, Crossing};

/// A change that moves a value into another interval of its column's step function.
#[derive(Clone, Copy, Debug)]
pub(super) struct IntervalChange {
    /// The ε that the change needs, rounded down.
    pub size: f64,
    /// The attacker's gain: the decrease of the margin, in fixed-point units. It may be negative.
    pub gain: i128,
    /// The nearest value in the new interval.
    pub to: f64,
}

/// Enumerates the changes that the attacker can make to one value of one row.
#[derive(Clone, Copy)]
pub(super) struct ReachableIntervals<'a> {
    term: &'a AdditiveTerm,
    constraints: &'a ColumnConstraints,
    /// The class budget: this row may be perturbed by `budget·ε`.
    budget: f64,
    /// Whether the row is of the positive class, so that the attacker wants a lower score.
    is_positive: bool,
    value: f64,
    /// The index of the interval that contains `value`.
    interval: usize,
}

impl<'a> ReachableIntervals<'a> {
    #[inline]
    pub fn new(term: &'a AdditiveTerm, attacker: &'a Attacker, class: usize, value: f64) -> Self {
        Self {
            term,
            constraints: attacker.column(term.column),
            budget: attacker.budgets[class],
            is_positive: class == POSITIVE,
            value,
            interval: term.interval(value),
        }
    }

    /// A copy with a class budget of 1, so that a change's `size` is its norm rather than the ε
    /// that it needs.
    pub fn with_unit_budget(self) -> Self {
        Self { budget: 1.0, ..self }
    }

    /// The largest gain of any change whose size is below `size_limit`, or 0 if none has a gain.
    #[inline]
    pub fn max_gain(self, size_limit: f64) -> i128 {
        let mut best_gain = 0;
        for rising in [true, false] {
            let mut n_skipped = 0;
            while let Some(change) =
                self.change(rising, n_skipped).filter(|change| change.size < size_limit)
            {
                best_gain = best_gain.max(change.gain);
                n_skipped += 1;
            }
        }
        best_gain
    }

    /// The Pareto-optimal changes, by increasing size: each gains more than every smaller change.
    pub fn pareto_changes(self) -> impl Iterator<Item = IntervalChange> {
        let changes =
            |rising| (0..).map_while(move |n_skipped| self.change(rising, n_skipped)).peekable();
        let (mut up, mut down) = (changes(true), changes(false));
        let by_size = std::iter::from_fn(move || match (up.peek(), down.peek()) {
            (Some(above), Some(below)) if below.size < above.size => down.next(),
            _ => up.next().or_else(|| down.next()),
        });
        let mut best_gain = 0;
        by_size.filter(move |change| {
            let is_improvement = change.gain > best_gain;
            best_gain = best_gain.max(change.gain);
            is_improvement
        })
    }

    /// The change that jumps over `n_skipped` intervals into the next one, upwards if `rising` and
    /// otherwise downwards.
    ///
    /// `None` if there are too few thresholds or the constraints forbid the change. Also `None` for
    /// a column in a one-hot group, which changes only when the whole group switches level.
    #[inline(always)]
    fn change(self, rising: bool, n_skipped: usize) -> Option<IntervalChange> {
        let threshold_index = if rising {
            self.interval + n_skipped
        } else {
            self.interval.checked_sub(n_skipped + 1)?
        };
        let &threshold = self.term.thresholds.get(threshold_index)?;
        if self.budget == 0.0 || self.constraints.group().is_some() {
            return None;
        }
        let Crossing { size, to } = self.constraints.crossing(self.value, threshold, rising)?;
        // Moving to the next integer may cross further thresholds as well.
        let interval = if self.constraints.is_integer {
            self.term.interval(to)
        } else {
            threshold_index + usize::from(rising)
        };
        let required_eps = quotient(size, self.budget).down().max(0.0);
        let score_change = self.term.fixed_values[interval] - self.term.fixed_values[self.interval];
        Some(IntervalChange {
            size: required_eps,
            gain: if self.is_positive { -score_change } else { score_change },
            to,
        })
    }
}
