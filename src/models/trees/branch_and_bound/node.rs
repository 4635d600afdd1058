//! A node of the branch-and-bound search for an attack on a tree ensemble.
//!
//! A *variable* is a column or one-hot group. A node holds the candidate values that remain for
//! each variable, the *duals* (the dual variables `λ`), and the upper bound that they give on the
//! attacker's objective, the adversarial score. The bound is the Lagrangian dual derived in the
//! [parent module](super). In terms of the fields of [`SearchNode`], it is
//!
//! ```text
//! bound = constant score + multiplier · spare_budget
//!       + Σ over trees     max over leaves      leaf_scores
//!       + Σ over variables max over candidates  (candidate_scores − multiplier · (cost − min_cost))
//! ```

use std::ops::Range;

use super::problem::{AttackProblem, maximum};

/// A subproblem of the search, with its dual solution.
#[derive(Clone)]
pub(super) struct SearchNode<'a> {
    problem: &'a AttackProblem<'a>,
    /// An upper bound on the adversarial score of every feasible assignment in this node. Once all
    /// variables are fixed and the multiplier is 0, it is the exact score of the one assignment
    /// left.
    pub bound: i64,
    /// For each leaf, its adversarial score minus the duals of the leaf segments that contain it. A
    /// leaf segment is a range of one tree's leaves that the same candidates of one variable can
    /// reach.
    pub leaf_scores: Vec<i64>,
    /// The dual of each leaf segment in `AttackProblem::segments`.
    pub duals: Vec<i64>,
    /// For each candidate, the adversarial score of the trees that test only its variable, plus one
    /// message (`m` in the parent module) from each other tree that tests the variable. `None` if
    /// the candidate has been eliminated.
    pub candidate_scores: Vec<Option<i64>>,
    /// The state of each variable.
    pub domains: Vec<VariableDomain>,
    /// The attacker's budget minus the total cost of the variables' cheapest remaining candidates.
    /// The node is infeasible if this is negative.
    pub spare_budget: i64,
    /// The Lagrange multiplier of the budget constraint, in adversarial score per unit of cost.
    multiplier: f64,
}

/// A summary of one variable's remaining candidates. Indices count from the variable's first
/// candidate.
#[derive(Clone, Default)]
pub(super) struct VariableDomain {
    /// The index range from the first remaining candidate to the last. Some in between may have
    /// been eliminated.
    pub span: Range<usize>,
    /// The cost of the cheapest remaining candidate.
    pub min_cost: i64,
    /// This variable's term in the bound: the highest candidate score after the cost penalty.
    pub best_score: i64,
    /// The indices of the best and the second-best candidate at the last dual update.
    pub best_two: [usize; 2],
    /// How far the trees are from agreeing on this variable's value: the sum of each tree's largest
    /// dual for it. Duals at the cap `max_dual`, which stands for infinity, are ignored.
    pub disagreement: i64,
    /// Whether a single candidate remains and the duals exclude every leaf that it cannot reach.
    pub is_fixed: bool,
}

impl<'a> SearchNode<'a> {
    /// The root node, in which every candidate remains and all duals are 0.
    pub fn root(problem: &'a AttackProblem<'a>) -> Self {
        let max_score = |leaves: &Range<usize>| maximum(&problem.leaf_scores[leaves.clone()]);
        let mut node = Self {
            problem,
            bound: problem.constant_score + problem.trees.iter().map(max_score).sum::<i64>(),
            leaf_scores: problem.leaf_scores.clone(),
            duals: vec![0; problem.segments.len()],
            candidate_scores: problem
                .candidates
                .iter()
                .map(|candidate| Some(candidate.score))
                .collect(),
            domains: vec![VariableDomain::default(); problem.variables.len()],
            spare_budget: problem.budget,
            multiplier: 0.0,
        };
        // This also computes each variable's domain, and adds its term to the bound.
        node.set_multiplier(0.0);
        node
    }

    pub fn multiplier(&self) -> f64 {
        self.multiplier
    }

    /// Sets the multiplier and updates the bound. The multiplier is capped to prevent overflow, and
    /// stays 0 if the problem has no budget constraint.
    pub fn set_multiplier(&mut self, multiplier: f64) {
        let AttackProblem { max_dual, budget, .. } = *self.problem;
        self.bound -= self.budget_term();
        self.multiplier =
            if budget > 0 { multiplier.min(max_dual as f64 / budget as f64) } else { 0.0 };
        self.bound += self.budget_term();
        (0..self.domains.len()).for_each(|variable| self.refresh_domain(variable));
    }

    /// The Lagrangian penalty `multiplier · cost`, rounded towards 0.
    #[inline]
    pub fn penalty(&self, cost: i64) -> i64 {
        (self.multiplier * cost as f64) as i64
    }

    /// The term `multiplier · spare_budget` of the bound, rounded up. It is at least the total
    /// penalty of any feasible assignment.
    fn budget_term(&self) -> i64 {
        self.penalty(self.spare_budget) + i64::from(self.multiplier > 0.0)
    }

    /// Whether the variables' best candidates together cost more than the budget.
    pub fn best_candidates_exceed_budget(&self) -> bool {
        let cost = |(variable, domain): (usize, &VariableDomain)| {
            self.problem.candidates_of(variable)[domain.best_two[0]].cost
        };
        self.domains.iter().enumerate().map(cost).fold(0, i64::saturating_add) > self.problem.budget
    }

    /// Recomputes the domain of `variable` from its candidate scores, and updates the spare budget
    /// and the bound to match.
    pub fn refresh_domain(&mut self, variable: usize) {
        let scores = &self.candidate_scores[self.problem.variables[variable].candidates.clone()];
        let candidates = scores.iter().zip(self.problem.candidates_of(variable)).enumerate();
        let remaining = candidates
            .filter_map(|(index, (&score, candidate))| Some((index, score?, candidate.cost)));
        let (mut start, mut end, mut min_cost) = (usize::MAX, 0, i64::MAX);
        for (index, _, cost) in remaining.clone() {
            (start, end, min_cost) = (start.min(index), index + 1, min_cost.min(cost));
        }
        let penalised = remaining.map(|(_, score, cost)| score - self.penalty(cost - min_cost));
        let best_score = penalised.fold(i64::MIN, i64::max);

        self.bound -= self.budget_term() + self.domains[variable].best_score;
        self.spare_budget -= min_cost - self.domains[variable].min_cost;
        self.bound += self.budget_term() + best_score;
        let domain = &mut self.domains[variable];
        (domain.span, domain.min_cost, domain.best_score) = (start..end, min_cost, best_score);
    }

    /// Splits the candidates of `variable` before the index `split_point`, and eliminates one side.
    /// The other side must have a remaining candidate.
    pub fn keep_side(&mut self, variable: usize, split_point: usize, keeps_lower: bool) {
        let candidates = self.problem.variables[variable].candidates.clone();
        let (lower, upper) = self.candidate_scores[candidates].split_at_mut(split_point);
        let eliminated = if keeps_lower { upper } else { lower };
        eliminated.fill(None);
        self.refresh_domain(variable);
    }

    /// Eliminates the candidates that `source` has eliminated, and returns whether there were any.
    /// Every candidate that remains in `source` must also remain in this node.
    pub fn copy_eliminations(&mut self, source: &Self) -> bool {
        let mut has_changed = false;
        for (variable, entry) in self.problem.variables.iter().enumerate() {
            let eliminated =
                entry.candidates.clone().filter(|&index| source.candidate_scores[index].is_none());
            if eliminated.filter_map(|index| self.candidate_scores[index].take()).count() > 0 {
                self.refresh_domain(variable);
                has_changed = true;
            }
        }
        has_changed
    }

    /// The index of each variable's first remaining candidate. Once all variables are fixed, this
    /// is the node's only assignment.
    pub fn assignment(&self) -> Vec<usize> {
        self.domains.iter().map(|domain| domain.span.start).collect()
    }
}
