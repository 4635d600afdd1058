//! The entry point of branch and bound: searching for an attack on one row of a tree ensemble.
//!
//! A query prunes the trees to the leaves within reach, builds the optimisation problem, solves it,
//! and converts the solution to edits of the row. The objective is the *adversarial score*: the
//! model's score in fixed point, signed so that higher is worse for the row's class. Work is
//! counted roughly in visits to tree nodes.

use std::cell::Cell;
use std::ops::RangeInclusive;

use super::costs::LpCostModel;
use super::edits::edited_values;
use super::objective::AttackObjective;
use super::problem::AttackProblem;
use super::pruning::Pruner;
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

/// Says whether the attack with these edits succeeds, or `None` if that cannot be determined. The
/// answer may depend only on the leaves that the attacked row reaches in the objectives' trees.
pub(in crate::models::trees) type SuccessCheck<'a> = &'a dyn Fn(&[Edit<f64>]) -> Option<bool>;

/// Runs searches around one row, and tracks the work that they use.
pub(in crate::models::trees) struct RowSearch<'a> {
    forest: &'a Forest,
    pub quantised: &'a QuantisedForest,
    row: Row<'a>,
    /// The adversarial score is the smallest of these objectives. There is at least one.
    objectives: Vec<AttackObjective>,
    round: DirectedRounding,
    /// A further condition on attacks, for when the adversarial score alone does not settle whether
    /// an attack succeeds.
    pub success_check: Option<SuccessCheck<'a>>,
    /// The work that further searches around this row may still use.
    pub remaining_work: usize,
}

impl<'a> RowSearch<'a> {
    /// `F` is the rows' float type. Attacks only use values that `F` can represent.
    pub fn new<F: Float>(
        forest: &'a Forest,
        quantised: &'a QuantisedForest,
        row: Row<'a>,
        objectives: Vec<AttackObjective>,
        remaining_work: usize,
    ) -> Self {
        let round = round_directed::<F>;
        Self { forest, quantised, row, objectives, round, success_check: None, remaining_work }
    }

    /// The adversarial score of the row after `edits`, which must be sorted by column.
    pub fn adversarial_score(&self, edits: &[Edit<f64>]) -> i64 {
        let value_of = edited_values(self.row, edits);
        let evaluate = |objective| self.quantised.evaluate(self.forest, objective, value_of);
        self.objectives.iter().map(evaluate).fold(i64::MAX, i64::min)
    }

    /// Returns the attack with the highest adversarial score that was found, and whether the search
    /// was conclusive. `(None, true)` proves that no attack satisfies the `query`.
    pub fn find_attack(&mut self, query: AttackQuery) -> (Option<TreeAttack>, bool) {
        let (attack, unexplored_bound) = self.solve(query);
        (attack, unexplored_bound.is_none())
    }

    /// An upper bound on the adversarial score under any attack of at most `max_size`. It is the
    /// exact maximum if the search finishes within `max_work`.
    pub fn max_adversarial_score(&mut self, max_size: f64, max_work: usize) -> i64 {
        let clean_score = self.adversarial_score(&[]);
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
        let Self { forest, quantised, row, round, success_check, .. } = *self;
        let costs = LpCostModel { lp: forest.additive.knapsack.lp, max_size: query.max_size };
        let mut pruner = Pruner::new(forest, quantised, row, costs);
        pruner.keeps_flat_trees = success_check.is_some();
        let pruned =
            Vec::from_iter(self.objectives.iter().map(|objective| pruner.prune(objective)));
        let pruning_work = pruned.iter().map(|pruned| pruned.work).sum();
        self.remaining_work = self.remaining_work.saturating_sub(pruning_work);
        // The sum of each tree's highest reachable leaf is a bound that needs no search.
        let per_tree_bound = pruned.iter().map(|pruned| pruned.bound).min();
        if per_tree_bound < Some(*query.scores.start()) {
            return (None, None);
        }
        let max_setup_work = query.max_work.max(MIN_SETUP_WORK_LIMIT);
        let problems = AttackProblem::for_objectives(forest, row, &pruned, round, max_setup_work);
        let setup_work = problems.as_ref().map_or(max_setup_work, |problems| {
            problems.iter().map(|problem| problem.setup_work).sum()
        });
        self.remaining_work = self.remaining_work.saturating_sub(setup_work);
        let Some(problems) = problems else { return (None, per_tree_bound) };
        let problem = &problems[0];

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
            let succeeds = success_check.map_or(Some(true), |check| check(&edits));
            if succeeds == Some(false) {
                return false;
            }
            // `size` is rounded down, so the exact size may still exceed the limit. Such an attack
            // is rejected, as is one whose success is unknown, but then the search no longer proves
            // that the row is robust.
            let is_certain = succeeds.is_some() && query.strict_max_size.is_none_or(fits);
            is_inconclusive.set(is_inconclusive.get() || !is_certain);
            is_certain
        };
        let mut search = BranchAndBound::new(&problems, query.scores, &is_allowed);
        // A success check visits the objectives' trees, which takes no longer than pruning them.
        search.rejection_work = success_check.map_or(0, |_| pruning_work);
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

/// For each of the `objectives`, the per-tree bound under attacks on `row` of at most `max_size`:
/// the sum of each tree's highest reachable leaf.
pub(in crate::models::trees) fn per_tree_bounds(
    forest: &Forest,
    quantised: &QuantisedForest,
    row: Row<'_>,
    max_size: f64,
    objectives: impl Iterator<Item = AttackObjective>,
) -> Vec<i64> {
    let costs = LpCostModel { lp: forest.additive.knapsack.lp, max_size };
    let mut pruner = Pruner::new(forest, quantised, row, costs);
    objectives.map(|objective| pruner.prune(&objective).bound).collect()
}
