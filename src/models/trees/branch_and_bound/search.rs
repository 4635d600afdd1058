//! The depth-first branch-and-bound loop that finds the worst attack on one row of a tree ensemble.
//!
//! Each variable (a column or one-hot group) has a few candidate values, and an *assignment* picks
//! one candidate for every variable. The search maximises the assignment's *adversarial score*,
//! which is the model's score signed so that higher is worse for the row's class. Upper bounds come
//! from the Lagrangian dual in the [parent module](super), and are lowered by *sweeps* of
//! coordinate descent over all variables. Attacks come from rounding the dual solution and
//! improving it by local search.
//!
//! With several objectives, the adversarial score is the smallest of them. Each objective has its
//! own problem and its own dual, and a candidate that one of them eliminates is eliminated for all.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::dual_solver::DualSolver;
use super::joint_node::JointNode;
use super::node::SearchNode;
use super::problem::AttackProblem;

/// Dual descent has stalled if this many more sweeps, each lowering the bound as much as the last
/// sweep did, would still not prune the node. Values from 4 to 30 decide nearly as many rows.
const STALL_SWEEPS: i64 = 10;
/// The number of stalled sweeps tolerated while the budget's Lagrange multiplier is being tuned.
/// Each change of the multiplier can raise the bound for a while.
const PATIENCE: usize = 3;
/// The number of passes that shrink an attack's changes. A second pass helps because one change may
/// become unnecessary only after another has shrunk.
const SHRINK_PASSES: usize = 2;

/// The state of one branch-and-bound search.
pub(super) struct BranchAndBound<'a> {
    /// One problem for each objective. They all have the same variables, candidates and costs.
    problems: &'a [AttackProblem<'a>],
    /// The solver of each problem.
    dual_solvers: Vec<DualSolver<'a>>,
    /// Scratch space for one bound for each candidate of a variable.
    candidate_bounds: Vec<i64>,
    /// Only assignments with at least this adversarial score are of interest. It is raised above
    /// the incumbent's score whenever the incumbent improves.
    min_score: i64,
    /// The search stops as soon as an assignment reaches this adversarial score.
    target_score: i64,
    /// The exact check that an assignment is a valid attack. For example, the search itself rounds
    /// costs down to integers, so it may accept an assignment that is slightly too large.
    is_allowed: &'a dyn Fn(&[usize]) -> bool,
    /// The work that is charged whenever `is_allowed` rejects an assignment.
    pub rejection_work: usize,
    /// The best assignment so far, as a candidate index for each variable, and its adversarial
    /// score.
    pub incumbent: Option<(Vec<usize>, i64)>,
}

impl<'a> BranchAndBound<'a> {
    /// `problems` must not be empty. `scores` is the range `min_score..=target_score`.
    pub fn new(
        problems: &'a [AttackProblem<'a>],
        scores: RangeInclusive<i64>,
        is_allowed: &'a dyn Fn(&[usize]) -> bool,
    ) -> Self {
        let (min_score, target_score) = scores.into_inner();
        Self {
            problems,
            dual_solvers: problems.iter().map(DualSolver::new).collect(),
            candidate_bounds: Vec::new(),
            min_score,
            target_score,
            is_allowed,
            rejection_work: 0,
            incumbent: None,
        }
    }

    /// The work done so far, counted roughly in visits to leaves and candidates.
    pub fn work(&self) -> usize {
        self.dual_solvers.iter().map(|solver| solver.work).sum()
    }

    /// Runs the search, and leaves the best assignment found in `incumbent`.
    ///
    /// Returns `None` if the search finished. If it ran out of work, returns an upper bound on the
    /// adversarial score of the unexplored assignments. One sweep and one rounding always run, even
    /// if `max_work` is 0.
    pub fn run(&mut self, max_work: usize) -> Option<i64> {
        let mut root = JointNode { parts: self.problems.iter().map(SearchNode::root).collect() };
        for (index, problem) in self.problems.iter().enumerate() {
            let part = &mut root.parts[index];
            // The multiplier is a penalty on the score per unit of cost. Start it where spending
            // the whole attack budget would lower the bound to `min_score`. A much smaller start
            // leaves about twice as many hard rows undecided.
            part.set_multiplier(
                (part.bound - self.min_score).max(1) as f64 / problem.budget as f64,
            );
            // Most rows are decided at the root: one sweep prunes it, or rounding finds an attack.
            if !self.dual_solvers[index].sweep(part, self.min_score) {
                return None;
            }
            root.share_eliminations(index, drop);
        }
        self.round_to_assignment(root.clone());

        let mut pending = vec![root];
        // `min_score` passes `target_score` once the incumbent reaches the target.
        while let Some(mut node) = pending.pop().filter(|_| self.min_score <= self.target_score) {
            if self.work() >= max_work {
                return pending.iter().chain([&node]).map(JointNode::bound).max();
            }
            // The parts that have not been swept since they last lost a candidate.
            let mut is_stale = vec![true; node.parts.len()];
            if !self.tighten_parts(&mut node, &mut is_stale, max_work) {
                continue;
            }
            self.round_to_assignment(node.clone());
            if is_stale.contains(&true) {
                // The work has run out, so the node remains unexplored.
                pending.push(node);
            } else {
                pending.extend(node.branch().into_iter().flatten());
            }
        }
        None
    }

    /// Tightens the stale parts of `node` in turn, until none is left or the work runs out. A part
    /// becomes stale again if another part eliminates a candidate. Returns `false` if the node can
    /// be pruned.
    fn tighten_parts(
        &mut self,
        node: &mut JointNode<'_>,
        is_stale: &mut [bool],
        max_work: usize,
    ) -> bool {
        for index in (0..node.parts.len()).cycle() {
            if std::mem::take(&mut is_stale[index]) {
                if !self.tighten_bound(index, &mut node.parts[index], max_work) {
                    return false;
                }
                node.share_eliminations(index, |changed| is_stale[changed] = true);
            }
            if !is_stale.contains(&true) || self.work() >= max_work {
                break;
            }
        }
        true
    }

    /// Runs dual descent on `node`, the part for the objective `index`, until it stalls or the work
    /// runs out. Returns `false` if the node can be pruned.
    ///
    /// Between sweeps, the budget's multiplier is tuned by bisection on a log scale. It is raised
    /// if the variables' best candidates together exceed the budget, and lowered otherwise.
    ///
    /// Under ℓ1 at a large ε, a fixed multiplier leaves over ten times as many rows undecided.
    fn tighten_bound(&mut self, index: usize, node: &mut SearchNode<'_>, max_work: usize) -> bool {
        let mut patience = if node.multiplier() > 0.0 { PATIENCE } else { 0 };
        let (mut best_bound, mut multiplier_step, mut previously_exceeded) =
            (i64::MAX, std::f64::consts::SQRT_2, None);
        while self.dual_solvers[index].sweep(node, self.min_score) {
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
    ///
    /// It runs at every node, because running it only at the root leaves about three times as many
    /// hard rows undecided. More passes of local search gain nothing.
    fn round_to_assignment(&mut self, mut node: JointNode<'_>) {
        let variables = 0..node.n_variables();
        for (solver, part) in self.dual_solvers.iter_mut().zip(&node.parts) {
            solver.work += part.leaf_scores.len() + part.duals.len();
        }
        for variable in variables.clone() {
            if !node.parts.iter().all(|part| part.domains[variable].is_fixed) {
                self.fix_variable(&mut node, variable, i64::MAX);
            }
        }
        node.parts.iter_mut().for_each(|part| part.set_multiplier(0.0));
        // With every variable fixed and no multiplier, the bound is the assignment's exact score.
        let rounded = node.clone();
        if node.bound() < self.target_score {
            variables.for_each(|variable| self.fix_variable(&mut node, variable, i64::MAX));
        }
        // Try `rounded` too, because `is_allowed` may reject the improved assignment. If `rounded`
        // is the node's only assignment, this is its last chance to be tried.
        self.update_incumbent(node);
        self.update_incumbent(rounded);
    }

    /// Fixes `variable` to the affordable candidate that leaves the highest bound, where bounds
    /// above `cap` count as `cap`. Ties go to the smaller change. This is a heuristic step that
    /// also considers eliminated candidates.
    fn fix_variable(&mut self, node: &mut JointNode<'_>, variable: usize, cap: i64) {
        let (candidates, bounds) =
            (self.problems[0].candidates_of(variable), &mut self.candidate_bounds);
        bounds.clear();
        bounds.resize(candidates.len(), cap);
        for (solver, part) in self.dual_solvers.iter_mut().zip(&node.parts) {
            for (bound, of_part) in bounds.iter_mut().zip(solver.candidate_bounds(part, variable)) {
                *bound = of_part.min(*bound);
            }
        }
        let SearchNode { domains, spare_budget, .. } = &node.parts[0];
        let is_affordable =
            |&index: &usize| candidates[index].cost - domains[variable].min_cost <= *spare_budget;
        let rank =
            |&index: &usize| (bounds[index], Reverse(candidates[index].change.size.to_bits()));
        // The cheapest remaining candidate is affordable, so there is always a best one.
        if let Some(best) = (0..candidates.len()).filter(is_affordable).max_by_key(rank) {
            for (solver, part) in self.dual_solvers.iter_mut().zip(&mut node.parts) {
                solver.fix_variable(part, best);
            }
        }
    }

    /// Makes the assignment of `node`, whose variables are all fixed, the incumbent if it scores at
    /// least `min_score` and is feasible.
    ///
    /// Each change is first made as small as possible. The score may fall to `target_score` in the
    /// process, but a score that is already below `target_score` may not fall at all.
    fn update_incumbent(&mut self, mut node: JointNode<'_>) {
        if node.bound() < self.min_score || self.min_score > self.target_score {
            return;
        }
        let score_to_keep = node.bound().min(self.target_score);
        let unshrunk = (node.assignment(), node.bound());
        for _ in 0..SHRINK_PASSES {
            for (variable, definition) in self.problems[0].variables.iter().enumerate().rev() {
                let chosen_candidate = node.parts[0].domains[variable].span.start;
                if chosen_candidate != definition.original_index {
                    // With scores capped at `score_to_keep`, all candidates that reach it tie, and
                    // ties go to the smallest change.
                    self.fix_variable(&mut node, variable, score_to_keep);
                }
            }
        }
        // `is_allowed` may depend on more than the score and the size, and so may accept an
        // assignment although it rejects the shrunk one.
        for (assignment, score) in [(node.assignment(), node.bound()), unshrunk] {
            if (self.is_allowed)(&assignment) {
                (self.min_score, self.incumbent) = (score + 1, Some((assignment, score)));
                return;
            }
            self.dual_solvers[0].work += self.rejection_work;
        }
    }
}
