//! The constraints of every column of the data, resolved from a threat model's list of constraints.
//!
//! They are run-length encoded: a *run* is a range of consecutive columns with the same
//! constraints. Time and memory therefore depend on how many columns the threat model singles out,
//! not on the width of a sparse data set.

use std::ops::Range;
use std::sync::Arc;

use super::column_constraints::{ColumnConstraints, OneHotColumns};
use super::model::Constraint;
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// If the last run starts below this column, every column before it gets a run of its own, so that
/// a lookup is an index instead of a binary search.
const DIRECT_LOOKUP_LIMIT: usize = 4096;

/// The constraints of each column, stored as runs of consecutive columns. Cloning is cheap.
#[derive(Clone, Debug)]
pub(super) struct ConstraintTable {
    pub runs: Arc<[ColumnConstraints]>,
    /// The first column of each run. `None` if run `i` starts at column `i`, in which case the last
    /// run covers all the remaining columns.
    starts: Option<Arc<[usize]>>,
}

impl ConstraintTable {
    /// Validates the `constraints` and applies them in order. Returns the table and the one-hot
    /// groups. The ends of ranges are rounded to `F`.
    pub fn resolve<F: Float>(
        constraints: &[Constraint],
        n_columns: usize,
    ) -> Result<(Self, Vec<OneHotColumns>)> {
        let starts = starts_of_runs(constraints, n_columns);
        let runs = vec![ColumnConstraints::UNCONSTRAINED; starts.len()];
        let mut builder = ConstraintTableBuilder { starts, runs, groups: Vec::new(), n_columns };
        constraints.iter().try_for_each(|constraint| builder.apply::<F>(constraint))?;
        builder.runs.iter_mut().try_for_each(ColumnConstraints::tighten_range)?;
        let ConstraintTableBuilder { starts, runs, groups, .. } = builder;
        // `starts` is needed only if some run before the last has several columns.
        let has_long_runs = starts.last() != Some(&(starts.len() - 1));
        Ok((Self { runs: runs.into(), starts: has_long_runs.then(|| starts.into()) }, groups))
    }

    #[inline]
    pub fn get(&self, column: usize) -> &ColumnConstraints {
        &self.runs[match &self.starts {
            None => column.min(self.runs.len() - 1),
            Some(starts) => starts.partition_point(|&start| start <= column) - 1,
        }]
    }

    fn start(&self, run: usize) -> usize {
        self.starts.as_ref().map_or(run, |starts| starts[run])
    }

    /// The number of columns, out of `n_columns`, whose constraints pass the `test`.
    pub fn count(&self, n_columns: usize, test: impl Fn(&ColumnConstraints) -> bool) -> usize {
        let end =
            |run: usize| if run + 1 < self.runs.len() { self.start(run + 1) } else { n_columns };
        let passing = (0..self.runs.len()).filter(|&run| test(&self.runs[run]));
        passing.map(|run| end(run).saturating_sub(self.start(run))).sum()
    }

    pub fn map(&self, change: impl Fn(&ColumnConstraints) -> ColumnConstraints) -> Self {
        Self { runs: self.runs.iter().map(change).collect(), starts: self.starts.clone() }
    }

    /// The constraints for data that has only these sorted `columns`.
    pub fn select(&self, columns: &[usize]) -> Self {
        let last_start = self.start(self.runs.len() - 1);
        // All the columns from `last_start` on have the same constraints, so they share one run.
        let n_runs = columns.partition_point(|&column| column < last_start) + 1;
        let runs = columns.iter().take(n_runs).map(|&column| *self.get(column));
        Self { runs: runs.collect(), starts: None }
    }
}

/// The first column of each run. A run starts at 0, and wherever a constraint's columns start or
/// end. A list of scales gives every column its own run. See also [`DIRECT_LOOKUP_LIMIT`].
fn starts_of_runs(constraints: &[Constraint], n_columns: usize) -> Vec<usize> {
    let mut starts = vec![0];
    for constraint in constraints {
        match constraint {
            Constraint::Scales(scales) if scales.len() == n_columns => {
                return (0..n_columns.max(1)).collect();
            }
            constraint => starts.extend(
                constraint.spans(n_columns).into_iter().flat_map(|span| [span.start, span.end]),
            ),
        }
    }
    starts.retain(|&start| start < n_columns.max(1));
    starts.sort_unstable();
    starts.dedup();
    match starts[starts.len() - 1] {
        last if last < DIRECT_LOOKUP_LIMIT => (0..=last).collect(),
        _ => starts,
    }
}

/// A [`ConstraintTable`] to which constraints are still being applied.
struct ConstraintTableBuilder {
    starts: Vec<usize>,
    runs: Vec<ColumnConstraints>,
    groups: Vec<OneHotColumns>,
    n_columns: usize,
}

impl ConstraintTableBuilder {
    fn apply<F: Float>(&mut self, constraint: &Constraint) -> Result<()> {
        constraint
            .columns()
            .map_or(Ok(()), |columns| columns.check(self.n_columns, "the threat model"))?;
        let spans = constraint.spans(self.n_columns);
        let first_run_from = |column: usize| self.starts.partition_point(|&start| start < column);
        let affected_runs: Vec<usize> = spans
            .iter()
            .flat_map(|span| first_run_from(span.start)..first_run_from(span.end))
            .collect();
        let mut update = |change: &dyn Fn(&mut ColumnConstraints)| {
            affected_runs.iter().for_each(|&run| change(&mut self.runs[run]));
        };
        match *constraint {
            Constraint::Scales(ref scales) => self.set_scales(scales)?,
            Constraint::NoRise(_) => update(&|column| column.may_rise = false),
            Constraint::NoFall(_) => update(&|column| column.may_fall = false),
            Constraint::Integer(_) => update(&|column| column.is_integer = true),
            Constraint::Range(_, low, high) => {
                check::that(low < f64::INFINITY, "a range's lower end", "finite or −∞", low)?;
                let is_ordered = high >= low && high > f64::NEG_INFINITY;
                check::that(is_ordered, "a range's upper end", "at least its lower end", high)?;
                update(&|column| {
                    column.low = F::nearest(low).widen();
                    column.high = F::nearest(high).widen();
                });
            }
            Constraint::OneHot(_, cost) => self.add_group(spans, &affected_runs, cost)?,
        }
        Ok(())
    }

    fn set_scales(&mut self, scales: &[f64]) -> Result<()> {
        check::size("scales, one for each column", self.n_columns, scales.len())?;
        check::finite("the list of scales", scales)?;
        for (column, &scale) in self.runs.iter_mut().zip(scales) {
            column.scale = check::non_negative("a column's scale", scale)?;
        }
        Ok(())
    }

    /// Adds a one-hot group with this switch `cost`. `spans` are its columns, and `runs` are the
    /// indices of the runs that cover them.
    fn add_group(&mut self, spans: Vec<Range<usize>>, runs: &[usize], cost: f64) -> Result<()> {
        check::positive("the cost of a switch", cost)?;
        check::count("the number of columns in a one-hot group", runs.len())?;
        let group = self.groups.len() as u32;
        for &run in runs {
            let constraints = &mut self.runs[run];
            if constraints.group.replace(group).is_some_and(|earlier| earlier != group) {
                return Err(Error::OverlappingGroups { column: self.starts[run] });
            }
            constraints.is_integer = true;
        }
        let mut columns: Vec<usize> = spans.into_iter().flatten().collect();
        columns.sort_unstable();
        columns.dedup();
        self.groups.push(OneHotColumns { columns, cost });
        Ok(())
    }
}
