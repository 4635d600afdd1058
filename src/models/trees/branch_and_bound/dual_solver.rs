//! Lowers the upper bound of a branch-and-bound node by block coordinate descent.
//!
//! The [parent module](super) states the problem, an attack on a tree ensemble, and derives the
//! bound. A *variable* is a column or a one-hot group, and its *candidates* are the values that the
//! attacker may give it. A candidate's *own score* comes from the trees that test no other
//! variable.
//!
//! The descent optimises a *message* for each tree and candidate, which moves score from the tree's
//! leaves to the candidate. A *leaf segment* is a range of one tree's leaves that the same
//! candidates can reach. Its *dual* (the parent module's `λ`) is the smallest message of those
//! candidates, and is subtracted from its leaves. A node stores the duals, not the messages.
//!
//! The method is the star update of MPLP (Globerson and Jaakkola, 2007), with an added penalty for
//! the attacker's budget. It updates all the messages of one variable at once. For each candidate
//! `k` of the variable, and each of the `n` trees `t` that test it:
//!
//! ```text
//! max_marginal_t(k) = the best leaf of t that k can reach, without this variable's duals
//! score(k)          = k's own score + Σ_t max_marginal_t(k) − the penalty for k's cost
//! message_t(k)      = max_marginal_t(k) + (max score − score(k)) / n
//! ```
//!
//! After the update, all `n` trees rank the candidates in the same way. Giving all candidates but
//! one an effectively infinite message fixes the variable. That is how the relaxed solution is
//! rounded to an attack, and how local search improves the attack.
//!
//! Over-relaxing the update decides no more rows.

use std::ops::Range;

use super::node::{SearchNode, VariableDomain};
use super::problem::{AttackProblem, maximum};

/// The work of visiting a leaf segment, relative to visiting one leaf or candidate.
const SEGMENT_WORK: usize = 8;

/// Updates the duals of a node, one variable at a time. The vectors are scratch space for the
/// current update.
pub(super) struct DualSolver<'a> {
    problem: &'a AttackProblem<'a>,
    /// The work done so far, in visits to leaves and candidates.
    pub work: usize,
    /// The index of the variable being updated.
    variable: usize,
    /// The range of the variable's candidates that the update covers.
    span: Range<usize>,
    /// The max-marginals, with a row for each tree that tests the variable and a column for each
    /// candidate in `span`. `set_duals` overwrites them with the messages.
    max_marginals: Vec<i64>,
    /// For each candidate in `span`, its own score plus the sum of its column of `max_marginals`.
    totals: Vec<i64>,
    /// For each candidate in `span`, the amount added to its max-marginals to get its messages.
    /// `None` eliminates the candidate.
    offsets: Vec<Option<i64>>,
    /// For each of the variable's leaf segments, the score of its best leaf without this variable's
    /// dual.
    best_leaves: Vec<i64>,
    /// The terms of the node's bound that come from the trees that test the variable.
    trees_bound: i64,
}

impl<'a> DualSolver<'a> {
    pub fn new(problem: &'a AttackProblem<'a>) -> Self {
        let (span, max_marginals, totals, offsets, best_leaves) = Default::default();
        Self {
            problem,
            work: 0,
            variable: 0,
            span,
            max_marginals,
            totals,
            offsets,
            best_leaves,
            trees_bound: 0,
        }
    }

    /// Updates every unfixed variable once, and eliminates the candidates that cannot be part of an
    /// assignment that scores at least `min_score`. Returns `false` if the node has no such
    /// assignment.
    pub fn sweep(&mut self, node: &mut SearchNode<'_>, min_score: i64) -> bool {
        self.work += node.candidate_scores.len();
        let mut variables = 0..node.domains.len();
        node.spare_budget >= 0
            && variables.all(|variable| {
                node.domains[variable].is_fixed || self.update_variable(node, variable, min_score)
            })
            && node.bound >= min_score
    }

    /// Applies the star update to `variable`. Returns `false` if all its candidates are eliminated.
    fn update_variable(
        &mut self,
        node: &mut SearchNode<'_>,
        variable: usize,
        min_score: i64,
    ) -> bool {
        let VariableDomain { span, min_cost, .. } = node.domains[variable].clone();
        let (problem_variable, candidates) =
            (&self.problem.variables[variable], self.problem.candidates_of(variable));
        let rest_of_bound = self.compute_max_marginals(node, variable, span.clone());
        // The `(score, index)` of the best and the second-best candidate.
        let mut ranking = [(i64::MIN, 0); 2];
        for (index, &total) in span.zip(&self.totals) {
            let extra_cost = candidates[index].cost - min_cost;
            let score = total - node.penalty(extra_cost);
            let is_kept = node.candidate_scores[problem_variable.candidates.start + index]
                .is_some()
                && extra_cost <= node.spare_budget
                && rest_of_bound + score >= min_score;
            self.offsets.push(is_kept.then_some(score));
            if is_kept && score > ranking[0].0 {
                ranking = [(score, index), ranking[0]];
            } else if is_kept && score > ranking[1].0 {
                ranking[1] = (score, index);
            }
        }
        let (best, n_trees) = (ranking[0].0, problem_variable.edges.len().max(1) as i64);
        if best == i64::MIN {
            return false;
        }
        // `offsets` holds each `score(k)` so far. Replace it by `(max score − score(k)) / n`.
        self.offsets.iter_mut().flatten().for_each(|score| *score = (best - *score) / n_trees);
        self.set_duals(node);
        node.domains[variable].best_two = ranking.map(|(_, index)| index);
        true
    }

    /// Returns, for each candidate of `variable`, the node's bound if the variable is fixed to that
    /// candidate. Eliminated candidates are included. [`Self::fix_variable`] must be called next.
    pub fn candidate_bounds(
        &mut self,
        node: &SearchNode<'_>,
        variable: usize,
    ) -> impl Iterator<Item = i64> {
        let candidates = self.problem.candidates_of(variable);
        let rest_of_bound = self.compute_max_marginals(node, variable, 0..candidates.len())
            + node.penalty(node.domains[variable].min_cost);
        let bound = move |(total, cost)| rest_of_bound + total - node.penalty(cost);
        self.totals.iter().copied().zip(candidates.iter().map(|scored| scored.cost)).map(bound)
    }

    /// Fixes the variable of the last call of [`Self::candidate_bounds`] to the candidate `chosen`.
    /// Afterwards the node's bound holds only for assignments that use this candidate.
    pub fn fix_variable(&mut self, node: &mut SearchNode<'_>, chosen: usize) {
        let VariableDomain { span, is_fixed, .. } = &node.domains[self.variable];
        if !(*is_fixed && chosen == span.start) {
            self.offsets.extend(self.span.clone().map(|index| (index == chosen).then_some(0)));
            self.set_duals(node);
        }
    }

    /// Starts an update of `variable`: fills `max_marginals`, `totals` and `best_leaves` for the
    /// candidates in `span`. Returns the part of the node's bound that involves neither the
    /// variable nor its trees.
    fn compute_max_marginals(
        &mut self,
        node: &SearchNode<'_>,
        variable: usize,
        span: Range<usize>,
    ) -> i64 {
        // There is an edge for each tree that tests the variable: a range of leaf segments.
        let (problem, edges) = (self.problem, self.problem.edges_of(variable));
        (self.variable, self.span, self.trees_bound) = (variable, span.clone(), 0);
        self.reset_totals();
        self.offsets.clear();
        self.best_leaves.clear();
        self.max_marginals.clear();
        // The initial value acts as −∞, and remains for a candidate that reaches no leaf.
        self.max_marginals.resize(edges.len() * span.len(), -2 * problem.max_dual);
        for (edge, max_marginals) in
            edges.iter().zip(self.max_marginals.chunks_exact_mut(span.len()))
        {
            let mut tree_max = i64::MIN;
            for (segment, dual) in
                problem.segments[edge.clone()].iter().zip(&node.duals[edge.clone()])
            {
                let best = maximum(&node.leaf_scores[segment.leaves.clone()]);
                tree_max = tree_max.max(best);
                self.best_leaves.push(best + dual);
                self.work += SEGMENT_WORK + segment.leaves.len();
                for candidate_range in problem.runs_of(segment) {
                    let marginals = &mut max_marginals[clip_to_span(candidate_range, &span)];
                    marginals
                        .iter_mut()
                        .for_each(|marginal| *marginal = (best + dual).max(*marginal));
                    self.work += marginals.len();
                }
            }
            self.trees_bound += tree_max;
            self.totals
                .iter_mut()
                .zip(max_marginals)
                .for_each(|(total, marginal)| *total += *marginal);
        }
        node.bound - self.trees_bound - node.domains[variable].best_score
    }

    /// Finishes an update: computes the messages from `max_marginals` and `offsets`, and writes the
    /// new duals, scores and bound to `node`.
    ///
    /// Each tree's messages are shifted so that the smallest is 0, and capped at `max_dual`, which
    /// stands for infinity. The duals are then large only if the trees prefer different candidates,
    /// so the variable's `disagreement` is the sum of each tree's largest finite dual.
    fn set_duals(&mut self, node: &mut SearchNode<'_>) {
        self.reset_totals();
        let (problem @ &AttackProblem { max_dual, .. }, variable, span) =
            (self.problem, self.variable, &self.span);
        let (mut best_leaves, mut disagreement) = (self.best_leaves.iter(), 0);
        node.bound -= self.trees_bound;
        for (edge, messages) in
            problem.edges_of(variable).iter().zip(self.max_marginals.chunks_exact_mut(span.len()))
        {
            let mut smallest = i64::MAX;
            for (message, offset) in messages.iter_mut().zip(&self.offsets) {
                // An eliminated candidate gets an effectively infinite message.
                *message = offset.map_or(i64::MAX / 2, |offset| *message + offset);
                smallest = smallest.min(*message);
            }
            for (message, total) in messages.iter_mut().zip(&mut self.totals) {
                *message = (*message - smallest).min(max_dual);
                *total += *message;
            }
            let (mut tree_max, mut largest_dual) = (i64::MIN, 0);
            let segments = problem.segments[edge.clone()].iter().zip(&mut best_leaves);
            for ((segment, best), dual) in segments.zip(&mut node.duals[edge.clone()]) {
                let segment_messages = problem
                    .runs_of(segment)
                    .iter()
                    .flat_map(|candidate_range| &messages[clip_to_span(candidate_range, span)]);
                let new_dual = segment_messages.fold(max_dual, |min, &message| min.min(message));
                let leaf_change = std::mem::replace(dual, new_dual) - new_dual;
                if leaf_change != 0 {
                    node.leaf_scores[segment.leaves.clone()]
                        .iter_mut()
                        .for_each(|leaf| *leaf += leaf_change);
                }
                tree_max = tree_max.max(best - new_dual);
                largest_dual =
                    if new_dual < max_dual { largest_dual.max(new_dual) } else { largest_dual };
            }
            node.bound += tree_max;
            disagreement += largest_dual;
        }

        let scores = &mut node.candidate_scores[problem.variables[variable].candidates.clone()]
            [span.clone()];
        for ((score, offset), &total) in scores.iter_mut().zip(&self.offsets).zip(&self.totals) {
            *score = offset.map(|_| total);
        }
        node.refresh_domain(variable);
        let domain = &mut node.domains[variable];
        (domain.is_fixed, domain.disagreement) = (domain.span.len() == 1, disagreement);
    }

    /// Sets `totals` to the candidates' own scores.
    fn reset_totals(&mut self) {
        self.totals.clear();
        self.totals.extend(
            self.problem.candidates_of(self.variable)[self.span.clone()]
                .iter()
                .map(|candidate| candidate.score),
        );
    }
}

/// The intersection of two ranges of candidates, as indices relative to the start of `span`.
#[inline]
fn clip_to_span(candidate_range: &Range<usize>, span: &Range<usize>) -> Range<usize> {
    let index = |end: usize| end.max(span.start).min(span.end) - span.start;
    index(candidate_range.start)..index(candidate_range.end)
}
