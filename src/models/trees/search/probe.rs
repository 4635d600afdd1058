//! One search of one row's surroundings.

use std::cell::Cell;
use std::ops::RangeInclusive;

use super::branching::Search;
use super::layout::Layout;
use super::moves::{Rounding, round};
use super::pricing::Pricing;
use super::problem::Problem;
use super::pruning::Pruned;
use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::Edit;

/// A problem up to this size gets one try, however small the budget.
const ALWAYS_TRIED: usize = 1 << 24;

pub(in crate::models::trees) struct Attack {
    /// By increasing column.
    pub edits: Vec<Edit<f64>>,
    /// In the units of the norm, rounded down.
    pub size: f64,
    pub harm: i64,
}

pub(in crate::models::trees) struct Goal {
    /// From the least harm that is of interest to the one that is enough.
    pub harms: RangeInclusive<i64>,
    /// No attack of up to this size is overlooked.
    pub limit: f64,
    /// If there is one, an attack must have at most this size in exact arithmetic.
    pub strict_limit: Option<f64>,
    pub work: usize,
}

/// The searches around one row of one class.
pub(in crate::models::trees) struct Prober<'a> {
    forest: &'a Forest,
    pub layout: &'a Layout,
    row: Row<'a>,
    class: usize,
    round: Rounding,
    /// What is left of the row's budget.
    pub work: usize,
}

impl<'a> Prober<'a> {
    /// Attacks end on values of `F`.
    pub fn new<F: Float>(
        forest: &'a Forest,
        layout: &'a Layout,
        row: Row<'a>,
        class: usize,
        work: usize,
    ) -> Self {
        Self { forest, layout, row, class, round: round::<F>, work }
    }

    /// The most harmful attack that was found, and whether that answers the `goal` for certain.
    pub fn probe(&mut self, goal: Goal) -> (Option<Attack>, bool) {
        let (attack, unexplored) = self.explore(goal);
        (attack, unexplored.is_none())
    }

    /// The same `edits`, each continued to the next `f32`, if that attack is within the `limit` and
    /// still works. An edit that just passes an `f64` threshold is undone when the row is rounded.
    pub fn on_f32_values(&self, edits: &[Edit<f64>], limit: f64) -> Option<Vec<Edit<f64>>> {
        let Self { forest, layout, row, class, .. } = *self;
        let continued = |&edit: &Edit<f64>| {
            let Edit { column, from, to } = edit;
            if to.is_nan() {
                return Some(edit);
            }
            let to = round::<f32>(to, to > from);
            (to.is_finite() && forest.attacker().column(column).admits(to))
                .then_some(Edit { to, ..edit })
        };
        let edits: Vec<Edit<f64>> = edits.iter().map(continued).collect::<Option<_>>()?;
        let value_of = |column| match edits.binary_search_by_key(&column, |edit| edit.column) {
            Ok(place) => edits[place].to,
            Err(_) => row.value(column),
        };
        let works = layout.harm_at(forest, value_of, class) >= layout.harm_of_tie()
            && forest.attacker().affords(&edits, limit, |own| forest.is_category(own));
        works.then_some(edits)
    }

    /// A bound on the harm of any attack of up to this size. With enough `work` it is exact.
    pub fn greatest_harm(&mut self, limit: f64, work: usize) -> i64 {
        let own = self.layout.harm(self.forest, self.row, self.class);
        let (attack, unexplored) =
            self.explore(Goal { harms: own + 1..=i64::MAX, limit, strict_limit: None, work });
        attack.map_or(own, |attack| attack.harm).max(unexplored.unwrap_or(own))
    }

    /// The most harmful attack that was found, and a bound on the harm of any that are in doubt.
    fn explore(&mut self, goal: Goal) -> (Option<Attack>, Option<i64>) {
        let Self { forest, layout, row, class, round, .. } = *self;
        let pricing = Pricing { lp: forest.steps.knapsack.lp, limit: goal.limit };
        let pruned = Pruned::new(forest, layout, row, class, pricing);
        self.work = self.work.saturating_sub(pruned.work);
        if pruned.bound < *goal.harms.start() {
            return (None, None);
        }
        let plain_bound = Some(pruned.bound);
        let max_size = goal.work.max(ALWAYS_TRIED);
        let problem = Problem::new(forest, row, pruned, round, max_size);
        self.work =
            self.work.saturating_sub(problem.as_ref().map_or(max_size, |problem| problem.size));
        let Some(problem) = problem else { return (None, plain_bound) };

        let attack = |choice: &[usize], harm: i64| {
            let (mut edits, mut sizes) = (Vec::new(), Vec::new());
            for (variable, &place) in problem.variables.iter().zip(choice) {
                if place != variable.stay {
                    let change = problem.moves[variable.moves.start + place].change;
                    edits.extend(variable.site.edits(change.to));
                    sizes.push(change.size);
                }
            }
            sort_by_key(&mut edits, |edit| edit.column as f64);
            // The order of the sites depends on the limit, and the size must not.
            sort_by_key(&mut sizes, |&size| size);
            Attack { edits, size: pricing.total(&sizes), harm }
        };
        let is_in_doubt = Cell::new(false);
        let is_allowed = |choice: &[usize]| {
            let Attack { edits, size, .. } = attack(choice, 0);
            let fits =
                |limit| forest.attacker().affords(&edits, limit, |own| forest.is_category(own));
            if size > goal.limit {
                return false;
            }
            // A size that is rounded down may be within the limit although the true one is not.
            let surely_fits = goal.strict_limit.is_none_or(fits);
            is_in_doubt.set(is_in_doubt.get() || !surely_fits);
            surely_fits
        };
        let mut search = Search::new(&problem, goal.harms, &is_allowed);
        let unexplored = search.run(goal.work);
        self.work = self.work.saturating_sub(search.work());
        (
            search.best.map(|(choice, harm)| attack(&choice, harm)),
            if is_in_doubt.get() { plain_bound } else { unexplored },
        )
    }
}
