//! A threat model's rules, resolved for a table at the cost of the columns that they name.

use std::ops::Range;
use std::sync::Arc;

use super::column_rules::{ColumnRules, Group};
use super::model::Rule;
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// Up to this many columns that rules tell apart get a run each, which is found with no search.
const FEW_COLUMNS: usize = 4096;

/// Runs of columns that have the same rules. Cloning it is cheap.
#[derive(Clone, Debug)]
pub(super) struct RuleTable {
    pub runs: Arc<[ColumnRules]>,
    /// Each run's first column. `None` if each but the last has one column.
    starts: Option<Arc<[usize]>>,
}

impl RuleTable {
    /// Checks `rules` and applies them in order. The ends of ranges are rounded to `F`.
    pub fn resolve<F: Float>(rules: &[Rule], n_columns: usize) -> Result<(Self, Vec<Group>)> {
        let starts = starts_of_runs(rules, n_columns);
        let runs = vec![ColumnRules::FREE; starts.len()];
        let mut draft = Draft { starts, runs, groups: Vec::new(), n_columns };
        rules.iter().try_for_each(|rule| draft.apply::<F>(rule))?;
        draft.runs.iter_mut().try_for_each(ColumnRules::narrow_range)?;
        let Draft { starts, runs, groups, .. } = draft;
        let has_long_runs = starts.last() != Some(&(starts.len() - 1));
        Ok((Self { runs: runs.into(), starts: has_long_runs.then(|| starts.into()) }, groups))
    }

    #[inline]
    pub fn get(&self, column: usize) -> &ColumnRules {
        &self.runs[match &self.starts {
            None => column.min(self.runs.len() - 1),
            Some(starts) => starts.partition_point(|&start| start <= column) - 1,
        }]
    }

    fn start(&self, run: usize) -> usize {
        self.starts.as_ref().map_or(run, |starts| starts[run])
    }

    /// The number of a table's columns whose rules pass a `test`.
    pub fn count(&self, n_columns: usize, test: impl Fn(&ColumnRules) -> bool) -> usize {
        let end =
            |run: usize| if run + 1 < self.runs.len() { self.start(run + 1) } else { n_columns };
        let passing = (0..self.runs.len()).filter(|&run| test(&self.runs[run]));
        passing.map(|run| end(run).saturating_sub(self.start(run))).sum()
    }

    pub fn map(&self, change: impl Fn(&ColumnRules) -> ColumnRules) -> Self {
        Self { runs: self.runs.iter().map(change).collect(), starts: self.starts.clone() }
    }

    /// For a table that has only these increasing `columns`.
    pub fn select(&self, columns: &[usize]) -> Self {
        let last_start = self.start(self.runs.len() - 1);
        let told_apart = columns.partition_point(|&column| column < last_start) + 1;
        let runs = columns.iter().take(told_apart).map(|&column| *self.get(column));
        Self { runs: runs.collect(), starts: None }
    }
}

/// A run starts at 0, and wherever a rule's columns start or end.
fn starts_of_runs(rules: &[Rule], n_columns: usize) -> Vec<usize> {
    let mut starts = vec![0];
    for rule in rules {
        match rule {
            Rule::Scales(scales) if scales.len() == n_columns => {
                return (0..n_columns.max(1)).collect();
            }
            rule => starts
                .extend(rule.spans(n_columns).into_iter().flat_map(|span| [span.start, span.end])),
        }
    }
    starts.retain(|&start| start < n_columns.max(1));
    starts.sort_unstable();
    starts.dedup();
    match starts[starts.len() - 1] {
        last if last < FEW_COLUMNS => (0..=last).collect(),
        _ => starts,
    }
}

struct Draft {
    starts: Vec<usize>,
    runs: Vec<ColumnRules>,
    groups: Vec<Group>,
    n_columns: usize,
}

impl Draft {
    fn apply<F: Float>(&mut self, rule: &Rule) -> Result<()> {
        rule.columns()
            .map_or(Ok(()), |columns| columns.check(self.n_columns, "the threat model"))?;
        let spans = rule.spans(self.n_columns);
        let run_from = |column: usize| self.starts.partition_point(|&start| start < column);
        let chosen: Vec<usize> =
            spans.iter().flat_map(|span| run_from(span.start)..run_from(span.end)).collect();
        let mut update = |change: &dyn Fn(&mut ColumnRules)| {
            chosen.iter().for_each(|&run| change(&mut self.runs[run]));
        };
        match *rule {
            Rule::Scales(ref scales) => self.set_scales(scales)?,
            Rule::NoRise(_) => update(&|column| column.may_rise = false),
            Rule::NoFall(_) => update(&|column| column.may_fall = false),
            Rule::Whole(_) => update(&|column| column.is_whole = true),
            Rule::Range(_, low, high) => {
                check::that(low < f64::INFINITY, "a range's lower end", "finite or −∞", low)?;
                let is_ordered = high >= low && high > f64::NEG_INFINITY;
                check::that(is_ordered, "a range's upper end", "at least its lower end", high)?;
                update(&|column| {
                    column.low = F::nearest(low).widen();
                    column.high = F::nearest(high).widen();
                });
            }
            Rule::OneHot(_, cost) => self.add_group(spans, &chosen, cost)?,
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

    fn add_group(&mut self, spans: Vec<Range<usize>>, runs: &[usize], cost: f64) -> Result<()> {
        check::positive("the cost of a switch", cost)?;
        check::count("the number of columns in a one-hot group", runs.len())?;
        let group = self.groups.len() as u32;
        for &run in runs {
            let rules = &mut self.runs[run];
            if rules.group.replace(group).is_some_and(|earlier| earlier != group) {
                return Err(Error::OverlappingGroups { column: self.starts[run] });
            }
            rules.is_whole = true;
        }
        let mut columns: Vec<usize> = spans.into_iter().flatten().collect();
        columns.sort_unstable();
        columns.dedup();
        self.groups.push(Group { columns, cost });
        Ok(())
    }
}
