//! The depth-first branch-and-bound loop that finds the worst attack on one row of a tree ensemble.
//!
//! Each variable (a column or one-hot group) has a few candidate values, and an *assignment* picks
//! one candidate for every variable. The search maximises the assignment's *adversarial score*,
//! which is the model's score signed so that higher is worse for the row's class. Upper bounds come
//! from the Lagrangian dual in the [parent module](super), and are lowered by *sweeps* of
//! coordinate descent over all variables. Attacks come from rounding the dual solution and
//! improving it by local search.

use std::ops::RangeInclusive;

use super::dual_solver::DualSolver;
use super::node::SearchNode;
use super::problem::AttackProblem;

/// Dual descent has stalled if this many more sweeps, each lowering the bound as much as the last
/// sweep did, would still not prune the node.
const STALL_SWEEPS: i64 = 10;
/// The number of stalled sweeps tolerated while the budget's Lagrange multiplier is being tuned.
/// Each change of the multiplier can raise the bound for a while.
const PATIENCE: usize = 3;
/// The number of passes that shrink an attack's changes. A second pass helps because one change may
/// become unnecessary only after another has shrunk.
const SHRINK_PASSES: usize = 2;

/// The state of one branch-and-bound search.
pub(super) struct BranchAndBound<'a> {
    problem: &'a AttackProblem<'a>,
    dual_solver: DualSolver<'a>,
    /// Only assignments with at least this adversarial score are of interest. It is raised above
    /// the incumbent's score whenever the incumbent improves.
    min_score: i64,
    /// The search stops as soon as an assignment reaches this adversarial score.
    target_score: i64,
    /// The exact check that an assignment is within the attack budget. The search itself rounds
    /// costs down to integers, so it may accept an assignment that is slightly too large.
    is_allowed: &'a dyn Fn(&[usize]) -> bool,
    /// The best assignment so far, as a candidate index for each variable, and its adversarial
    /// score.
    pub incumbent: Option<(Vec<usize>, i64)>,
}

impl<'a> BranchAndBound<'a> {
    /// `scores` is the range `min_score..=target_score`.
    pub fn new(
        problem: &'a AttackProblem<'a>,
        scores: RangeInclusive<i64>,
        is_allowed: &'a dyn Fn(&[usize]) -> bool,
    ) -> Self {
        let (dual_solver, (min_score, target_score)) =
            (DualSolver::new(problem), scores.into_inner());
        Self { problem, dual_solver, min_score, target_score, is_allowed, incumbent: None }
    }

    /// The work done so far, counted roughly in visits to leaves and candidates.
    pub fn work(&self) -> usize {
        self.dual_solver.work
    }

    /// Runs the search, and leaves the best assignment found in `incumbent`.
    ///
    /// Returns `None` if the search finished. If it ran out of work, returns an upper bound on the
    /// adversarial score of the unexplored assignments. One sweep and one rounding always run, even
    /// if `max_work` is 0.
    pub fn run(&mut self, max_work: usize) -> Option<i64> {
        let mut root = SearchNode::root(self.problem);
        // The multiplier is a penalty on the score per unit of cost. Start it where spending the
        // whole attack budget would lower the bound to `min_score`.
        root.set_multiplier(
            (root.bound - self.min_score).max(1) as f64 / self.problem.budget as f64,
        );
        // Most rows are decided at the root: one sweep prunes it, or rounding finds an attack.
        if !self.dual_solver.sweep(&mut root, self.min_score) {
            return None;
        }
        self.round_to_assignment(root.clone());

        let mut pending = vec![root];
        // `min_score` passes `target_score` once the incumbent reaches the target.
        while let Some(mut node) = pending.pop().filter(|_| self.min_score <= self.target_score) {
            if self.work() >= max_work {
                return pending.iter().chain([&node]).map(|node| node.bound).max();
            }
            if self.tighten_bound(&mut node, max_work) {
                self.round_to_assignment(node.clone());
                pending.extend(node.branch().into_iter().flatten());
            }
        }
        None
    }

    /// Runs dual descent on `node` until it stalls or the work runs out. Returns `false` if the
    /// node can be pruned.
    ///
    /// Between sweeps, the budget's multiplier is tuned by bisection on a log scale. It is raised
    /// if the variables' best candidates together exceed the budget, and lowered otherwise.
    fn tighten_bound(&mut self, node: &mut SearchNode<'_>, max_work: usize) -> bool {
        let mut patience = if node.multiplier() > 0.0 { PATIENCE } else { 0 };
        let (mut best_bound, mut multiplier_step, mut previously_exceeded) =
            (i64::MAX, std::f64::consts::SQRT_2, None);
        while self.dual_solver.sweep(node, self.min_score) {
            let is_stalled = best_bound.saturating_sub(node.bound)
                <= (node.bound - self.min_score) / STALL_SWEEPS;
            if self.work() >= max_work || (is_stalled && patience == 0) {
                return true;
            }
            (best_bound, patience) =
                (best_bound.min(node.bound), patience - usize::from(is_stalled));
            if node.multiplier() > 0.0 {
                let exceeds_budget = node.best_candidates_exceed_budget();
                // Halve the step, on the log scale, whenever the direction reverses.
                if previously_exceeded.replace(exceeds_budget) == Some(!exceeds_budget) {
                    multiplier_step = multiplier_step.sqrt();
                }
                node.set_multiplier(if exceeds_budget {
                    node.multiplier() * multiplier_step
                } else {
                    node.multiplier() / multiplier_step
                });
            }
        }
        false
    }

    /// The primal heuristic. Fixes each variable in turn to its best candidate under the current
    /// dual solution, improves the assignment by one pass of local search, and tries it as the
    /// incumbent.
    fn round_to_assignment(&mut self, mut node: SearchNode<'_>) {
        let (variables, multiplier) = (0..node.domains.len(), node.multiplier());
        self.dual_solver.work += node.leaf_scores.len() + node.duals.len();
        for variable in variables.clone() {
            if !node.domains[variable].is_fixed {
                self.dual_solver.fix_variable(&mut node, variable, |candidate, score| {
                    score - (multiplier * candidate.cost as f64) as i64
                });
            }
        }
        node.set_multiplier(0.0);
        // With every variable fixed and no multiplier, `node.bound` is the assignment's exact
        // score.
        let rounded = node.clone();
        if node.bound < self.target_score {
            variables.for_each(|variable| {
                self.dual_solver.fix_variable(&mut node, variable, |_, score| score)
            });
        }
        // Try `rounded` too, because `is_allowed` may reject the improved assignment. If `rounded`
        // is the node's only assignment, this is its last chance to be tried.
        self.update_incumbent(node);
        self.update_incumbent(rounded);
    }

    /// Makes the assignment of `node`, whose variables are all fixed, the incumbent if it scores at
    /// least `min_score` and is feasible.
    ///
    /// Each change is first made as small as possible. The score may fall to `target_score` in the
    /// process, but a score that is already below `target_score` may not fall at all.
    fn update_incumbent(&mut self, mut node: SearchNode<'_>) {
        if node.bound < self.min_score || self.min_score > self.target_score {
            return;
        }
        let score_to_keep = node.bound.min(self.target_score);
        for _ in 0..SHRINK_PASSES {
            for (variable, definition) in self.problem.variables.iter().enumerate().rev() {
                let chosen_candidate = node.domains[variable].span.start;
                if chosen_candidate != definition.original_index {
                    // With scores capped at `score_to_keep`, all candidates that reach it tie, and
                    // ties go to the smallest change.
                    self.dual_solver
                        .fix_variable(&mut node, variable, |_, score| score.min(score_to_keep));
                }
            }
        }
        let assignment = node.assignment();
        if (self.is_allowed)(&assignment) {
            (self.min_score, self.incumbent) = (node.bound + 1, Some((assignment, node.bound)));
        }
    }
}
