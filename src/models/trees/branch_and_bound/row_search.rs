//! The entry point of branch and bound: searching for an attack on one row of a tree ensemble.
//!
//! A query prunes the trees to the leaves within reach, builds the optimisation problem, solves it,
//! and converts the solution to edits of the row. The objective is the *adversarial score*: the
//! model's score in fixed point, signed so that higher is worse for the row's class. Work is
//! counted roughly in visits to tree nodes.

use std::cell::Cell;
use std::ops::RangeInclusive;

use super::costs::LpCostModel;
use super::problem::AttackProblem;
use super::pruning::PrunedForest;
use super::quantised::QuantisedForest;
use super::search::BranchAndBound;
use super::variable::{DirectedRounding, round_directed};
use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::Edit;

/// The work limit for building a problem is never lower than this, so that even a query with a
/// `max_work` of 0 tries one attack.
const MIN_SETUP_WORK_LIMIT: usize = 1 << 24;

/// An attack that the search has found.
pub(in crate::models::trees) struct TreeAttack {
    /// The changes to the row, sorted by column.
    pub edits: Vec<Edit<f64>>,
    /// The norm of the perturbation, rounded down.
    pub size: f64,
    /// The adversarial score of the attacked row.
    pub adversarial_score: i64,
}

/// What one search looks for, and how long it may take.
pub(in crate::models::trees) struct AttackQuery {
    /// The search ignores attacks whose adversarial score is below `scores.start()`, and stops at
    /// the first attack whose adversarial score is at least `scores.end()`.
    pub scores: RangeInclusive<i64>,
    /// The search covers every attack of at most this size.
    pub max_size: f64,
    /// Sizes are rounded down, so an attack may exceed `max_size` by a rounding error. If this is
    /// set, an attack is returned only if its size in exact arithmetic is at most this value.
    pub strict_max_size: Option<f64>,
    /// The work after which the search gives up.
    pub max_work: usize,
}

/// Runs searches around one row of a given class, and tracks the work that they use.
pub(in crate::models::trees) struct RowSearch<'a> {
    forest: &'a Forest,
    pub quantised: &'a QuantisedForest,
    row: Row<'a>,
    class: usize,
    round: DirectedRounding,
    /// The work that further searches around this row may still use.
    pub remaining_work: usize,
}

impl<'a> RowSearch<'a> {
    /// `F` is the rows' float type. Attacks only use values that `F` can represent.
    pub fn new<F: Float>(
        forest: &'a Forest,
        quantised: &'a QuantisedForest,
        row: Row<'a>,
        class: usize,
        remaining_work: usize,
    ) -> Self {
        Self { forest, quantised, row, class, round: round_directed::<F>, remaining_work }
    }

    /// Returns the attack with the highest adversarial score that was found, and whether the search
    /// was conclusive. `(None, true)` proves that no attack satisfies the `query`.
    pub fn find_attack(&mut self, query: AttackQuery) -> (Option<TreeAttack>, bool) {
        let (attack, unexplored_bound) = self.solve(query);
        (attack, unexplored_bound.is_none())
    }

    /// Moves each edited value further from the original, to the nearest value that `f32` can
    /// represent. Returns `None` if the resulting attack breaks a constraint, exceeds `max_size`,
    /// or is not certain to reduce the margin to 0 or below.
    ///
    /// Without this, rounding the attacked row to `f32` could undo an edit that only just crosses
    /// an `f64` threshold.
    pub fn extend_to_f32_values(
        &self,
        edits: &[Edit<f64>],
        max_size: f64,
    ) -> Option<Vec<Edit<f64>>> {
        let Self { forest, quantised, row, class, .. } = *self;
        let extend = |&edit: &Edit<f64>| {
            let Edit { column, from, to } = edit;
            if to.is_nan() {
                return Some(edit);
            }
            let to = round_directed::<f32>(to, to > from);
            (to.is_finite() && forest.attacker().column(column).is_in_range(to))
                .then_some(Edit { to, ..edit })
        };
        let edits: Vec<Edit<f64>> = edits.iter().map(extend).collect::<Option<_>>()?;
        let value_of = |column| match edits.binary_search_by_key(&column, |edit| edit.column) {
            Ok(index) => edits[index].to,
            Err(_) => row.value(column),
        };
        let succeeds = quantised.adversarial_score_at(forest, value_of, class)
            >= quantised.certain_tie_score()
            && forest
                .attacker()
                .is_within_budget(&edits, max_size, |column| forest.is_categorical(column));
        succeeds.then_some(edits)
    }

    /// An upper bound on the adversarial score under any attack of at most `max_size`. It is the
    /// exact maximum if the search finishes within `max_work`.
    pub fn max_adversarial_score(&mut self, max_size: f64, max_work: usize) -> i64 {
        let clean_score = self.quantised.adversarial_score(self.forest, self.row, self.class);
        let (attack, unexplored_bound) = self.solve(AttackQuery {
            scores: clean_score + 1..=i64::MAX,
            max_size,
            strict_max_size: None,
            max_work,
        });
        attack
            .map_or(clean_score, |attack| attack.adversarial_score)
            .max(unexplored_bound.unwrap_or(clean_score))
    }

    /// Returns the best attack that was found, and an upper bound on the adversarial score of the
    /// attacks that were not ruled out. The bound is `None` if the search was conclusive.
    fn solve(&mut self, query: AttackQuery) -> (Option<TreeAttack>, Option<i64>) {
        let Self { forest, quantised, row, class, round, .. } = *self;
        let costs = LpCostModel { lp: forest.additive.knapsack.lp, max_size: query.max_size };
        let pruned = PrunedForest::new(forest, quantised, row, class, costs);
        self.remaining_work = self.remaining_work.saturating_sub(pruned.work);
        if pruned.bound < *query.scores.start() {
            return (None, None);
        }
        // The sum of each tree's highest reachable leaf is a bound that needs no search.
        let per_tree_bound = Some(pruned.bound);
        let max_setup_work = query.max_work.max(MIN_SETUP_WORK_LIMIT);
        let problem = AttackProblem::new(forest, row, pruned, round, max_setup_work);
        self.remaining_work = self
            .remaining_work
            .saturating_sub(problem.as_ref().map_or(max_setup_work, |problem| problem.setup_work));
        let Some(problem) = problem else { return (None, per_tree_bound) };

        // An assignment holds the index of the chosen candidate value of each variable (a column or
        // one-hot group).
        let to_attack = |assignment: &[usize], adversarial_score: i64| {
            let (mut edits, mut sizes) = (Vec::new(), Vec::new());
            for (problem_variable, &index) in problem.variables.iter().zip(assignment) {
                if index != problem_variable.original_index {
                    let change =
                        problem.candidates[problem_variable.candidates.start + index].change;
                    edits.extend(problem_variable.variable.edits(change.value));
                    sizes.push(change.size);
                }
            }
            sort_by_key(&mut edits, |edit| edit.column as f64);
            // Sort the sizes so that their rounded total does not depend on the order of the
            // variables, which varies with the query's `max_size`.
            sort_by_key(&mut sizes, |&size| size);
            TreeAttack { edits, size: costs.total_size(&sizes), adversarial_score }
        };
        let is_inconclusive = Cell::new(false);
        let is_allowed = |assignment: &[usize]| {
            let TreeAttack { edits, size, .. } = to_attack(assignment, 0);
            let fits = |max_size| {
                forest
                    .attacker()
                    .is_within_budget(&edits, max_size, |column| forest.is_categorical(column))
            };
            if size > query.max_size {
                return false;
            }
            // `size` is rounded down, so the exact size may still exceed the limit. Such an attack
            // is rejected, but then the search no longer proves that the row is robust.
            let certainly_fits = query.strict_max_size.is_none_or(fits);
            is_inconclusive.set(is_inconclusive.get() || !certainly_fits);
            certainly_fits
        };
        let mut search = BranchAndBound::new(&problem, query.scores, &is_allowed);
        let unexplored_bound = search.run(query.max_work);
        self.remaining_work = self.remaining_work.saturating_sub(search.work());
        (
            search
                .incumbent
                .map(|(assignment, adversarial_score)| to_attack(&assignment, adversarial_score)),
            if is_inconclusive.get() { per_tree_bound } else { unexplored_bound },
        )
    }
}
