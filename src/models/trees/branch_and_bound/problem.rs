//! The attack on one row of a tree ensemble, as a discrete optimisation problem on a factor graph.
//!
//! Each variable (a column or one-hot group) takes one of a few candidate values, and each tree is
//! a factor. The objective is the adversarial score: the model's score, signed so that higher is
//! worse for the row's class. The [parent module](super) states the problem in full. This file
//! records which candidates can reach which leaves.
//!
//! Leaves are numbered depth first, so the leaves of any subtree form a contiguous range. The
//! splits on one variable therefore divide a tree's leaves into a few *segments*: ranges of leaves
//! that the same candidates can reach. Candidates are sorted by value, so a segment's candidates
//! are stored as *runs* of consecutive indices. For example, take the candidates `[1, 4, 7]` for
//! `x`, and a tree with six leaves, of which only the upper splits are shown:
//!
//! ```text
//! tree             segment        candidates
//! x < 3            leaves 0..2    run 0..1 (x = 1)
//! x ≥ 3
//!     y < 0        leaves 2..3    run 1..3 (x = 4 or 7)
//!     y ≥ 0
//!         x < 5    leaves 3..4    run 1..2 (x = 4)
//!         x ≥ 5    leaves 4..6    run 2..3 (x = 7)
//! ```

use std::ops::Range;

use super::pruning::{PrunedBranch, PrunedForest, PrunedTree};
use super::variable::{AttackVariable, CandidateChange, DirectedRounding};
use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::numeric::order::sort_by_key;

/// The work of finding one run of candidates, in visits to tree nodes.
const RUN_WORK: usize = 8;

/// The factor graph of one attack. Its parts are stored in flat arrays and refer to each other by
/// index ranges. A variable is identified by its index in `variables`.
pub(super) struct AttackProblem<'a> {
    /// The adversarial score of the intercept and of the trees that no attack can change.
    pub constant_score: i64,
    /// The adversarial score of each reachable leaf.
    pub leaf_scores: Vec<i64>,
    /// For each tree that depends on several variables, its range in `leaf_scores`.
    pub trees: Vec<Range<usize>>,
    /// The variables, sorted so that those tested by the most splits come first.
    pub variables: Vec<VariableEntry<'a>>,
    /// The candidates of all variables.
    pub candidates: Vec<ScoredCandidate>,
    /// The edges of the factor graph, one for each variable and multi-variable tree that tests it.
    /// An edge is stored as its range in `segments`.
    edges: Vec<Range<usize>>,
    pub segments: Vec<LeafSegment>,
    /// The runs of all segments. A run is a range of candidates, counted from the first candidate
    /// of its variable.
    runs: Vec<Range<usize>>,
    /// The maximum total cost of the chosen candidates.
    pub budget: i64,
    /// The cap on the solver's Lagrange multipliers (duals), large enough to act as infinity.
    pub max_dual: i64,
    /// The work charged for building the problem, in visits to tree nodes: `RUN_WORK` for each run
    /// that is tested, and 1 for each leaf and each candidate of every segment.
    pub setup_work: usize,
}

/// A variable, with the location of its data in the arrays of an [`AttackProblem`].
pub(super) struct VariableEntry<'a> {
    pub variable: AttackVariable<'a>,
    /// The variable's range in `AttackProblem::candidates`.
    pub candidates: Range<usize>,
    /// The index of the row's original value, counted from the variable's first candidate.
    pub original_index: usize,
    /// The variable's range in `AttackProblem::edges`.
    pub edges: Range<usize>,
}

/// A candidate value of a variable, with its integer cost and its own term in the objective.
#[derive(Clone, Copy)]
pub(super) struct ScoredCandidate {
    pub change: CandidateChange,
    pub cost: i64,
    /// The total adversarial score, at this value, of the trees that depend on this variable alone.
    pub score: i64,
}

/// Consecutive leaves of one tree that the same candidates of one variable can reach.
pub(super) struct LeafSegment {
    /// A range in `AttackProblem::leaf_scores`.
    pub leaves: Range<usize>,
    /// A range in `AttackProblem::runs`, which lists the candidates that can reach these leaves.
    runs: Range<usize>,
}

impl<'a> AttackProblem<'a> {
    /// Builds one problem for each objective, from the objective's `pruned` trees. All the problems
    /// get the same variables and candidates, so that an assignment means the same in each.
    ///
    /// `round` rounds candidate values to the rows' float type. Returns `None` if building takes
    /// more than `max_work`.
    pub fn for_objectives(
        forest: &'a Forest,
        row: Row<'_>,
        pruned: &[PrunedForest<'_>],
        round: DirectedRounding,
        max_work: usize,
    ) -> Option<Vec<Self>> {
        let (costs, max_work) = (pruned.first()?.costs, max_work / pruned.len());
        let mut problems = Vec::from_iter(pruned.iter().map(Self::without_variables));
        // For each variable, the branches that test it, each with the index of its objective.
        let mut branches_by_variable = vec![Vec::new(); forest.columns.len()];
        for (objective, PrunedForest { branches, .. }) in pruned.iter().enumerate() {
            for branch in branches {
                branches_by_variable[branch.variable].push((objective, branch));
            }
        }
        branches_by_variable.retain(|variable_branches| !variable_branches.is_empty());
        sort_by_key(&mut branches_by_variable, |variable_branches| {
            -(variable_branches.len() as f64)
        });

        let mut enclosing = Vec::new();
        for variable_branches in branches_by_variable {
            let variable =
                AttackVariable::new(forest, row, forest.columns[variable_branches[0].1.variable]);
            // Each split has two branches, so taking only the high ones lists it once.
            let high = variable_branches.iter().filter(|(_, branch)| branch.is_high);
            let splits = high.map(|(_, branch)| branch.split);
            let (changes, original_index) = variable.candidates(splits, costs.max_size, round);
            let with_cost = |&change: &CandidateChange| ScoredCandidate {
                change,
                cost: costs.cost(change.size),
                score: 0,
            };
            let mut branches_by_tree =
                variable_branches.chunk_by(|(i, a), (j, b)| (i, a.tree) == (j, b.tree)).peekable();
            for (objective, problem) in problems.iter_mut().enumerate() {
                let (first_candidate, first_edge) = (problem.candidates.len(), problem.edges.len());
                problem.candidates.extend(changes.iter().map(with_cost));
                while let Some(branches) = branches_by_tree.next_if(|tree| tree[0].0 == objective) {
                    problem.add_tree_segments(
                        variable,
                        first_candidate,
                        &pruned[objective].trees[branches[0].1.tree],
                        branches.iter().map(|&(_, branch)| branch),
                        &mut enclosing,
                        max_work,
                    )?;
                }
                let (candidates, edges) =
                    (first_candidate..problem.candidates.len(), first_edge..problem.edges.len());
                problem.variables.push(VariableEntry {
                    variable,
                    candidates,
                    original_index,
                    edges,
                });
            }
        }
        // Every total cost is a multiple of the costs' greatest common divisor, so the budget can
        // be rounded down to such a multiple, which tightens the dual bound. For example, if every
        // change costs 2, a budget of 5 allows no more than a budget of 4.
        let divisor = problems[0]
            .candidates
            .iter()
            .fold(0, |divisor, candidate| greatest_common_divisor(divisor, candidate.cost));
        for problem in &mut problems {
            problem.budget -= problem.budget.checked_rem(divisor).unwrap_or(0);
        }
        Some(problems)
    }

    fn without_variables(pruned: &PrunedForest<'_>) -> Self {
        let multi_variable = pruned.trees.iter().filter(|tree| tree.is_multi_variable);
        Self {
            constant_score: pruned.constant_score,
            leaf_scores: pruned.leaf_scores.clone(),
            trees: multi_variable.map(|tree| tree.leaves.clone()).collect(),
            variables: Vec::new(),
            candidates: Vec::new(),
            edges: Vec::new(),
            segments: Vec::new(),
            runs: Vec::new(),
            budget: pruned.costs.budget(),
            max_dual: pruned.max_dual,
            setup_work: 0,
        }
    }

    #[inline]
    pub fn candidates_of(&self, variable: usize) -> &[ScoredCandidate] {
        &self.candidates[self.variables[variable].candidates.clone()]
    }

    #[inline]
    pub fn edges_of(&self, variable: usize) -> &[Range<usize>] {
        &self.edges[self.variables[variable].edges.clone()]
    }

    /// The runs of candidates that can reach the leaves of `segment`.
    #[inline]
    pub fn runs_of(&self, segment: &LeafSegment) -> &[Range<usize>] {
        &self.runs[segment.runs.clone()]
    }

    /// Divides the leaves of `tree` into segments for `variable`, and adds the edge between the
    /// two. If the tree depends on no other variable, its leaf scores are added to the candidates'
    /// scores instead. Returns `None` if the setup work exceeds `max_work`.
    ///
    /// The variable's candidates must be the last in `self.candidates`, from `first_candidate` on.
    /// `branches` are the tree's branches that test the variable, in depth-first order.
    ///
    /// The leaves are scanned from left to right. `enclosing` is a stack of the subtrees that
    /// contain the current leaf: the whole tree at the bottom, and the innermost of the `branches`
    /// on top. Each entry holds the subtree's leaves that are not in a segment yet, and the
    /// candidates that can reach the subtree. The caller passes an empty stack, only so that its
    /// allocation is reused.
    fn add_tree_segments<'b>(
        &mut self,
        variable: AttackVariable<'_>,
        first_candidate: usize,
        tree: &PrunedTree,
        branches: impl Iterator<Item = &'b PrunedBranch<'b>>,
        enclosing: &mut Vec<LeafSegment>,
        max_work: usize,
    ) -> Option<()> {
        let first_segment = self.segments.len();
        self.runs.push(0..self.candidates.len() - first_candidate);
        enclosing.push(LeafSegment {
            leaves: tree.leaves.clone(),
            runs: self.runs.len() - 1..self.runs.len(),
        });
        for branch in branches {
            self.emit_segments_before(enclosing, branch.leaves.start);
            let parent = enclosing.last_mut().filter(|_| self.setup_work <= max_work)?;
            // The parent's own leaves resume after this branch.
            parent.leaves.start = branch.leaves.end;
            let runs = self.filter_runs(parent.runs.clone(), variable, first_candidate, branch);
            enclosing.push(LeafSegment { leaves: branch.leaves.clone(), runs });
        }
        self.emit_segments_before(enclosing, tree.leaves.end);

        if tree.is_multi_variable {
            self.edges.push(first_segment..self.segments.len());
            return Some(());
        }
        // No other variable splits this tree, so each segment is a single leaf.
        for LeafSegment { leaves, runs } in self.segments.drain(first_segment..) {
            for index in self.runs[runs].iter().cloned().flatten() {
                self.candidates[first_candidate + index].score += self.leaf_scores[leaves.start];
            }
        }
        Some(())
    }

    /// Advances the scan to the leaf at `position`. Emits a segment for the pending leaves before
    /// that position in each `enclosing` subtree, innermost first, and pops the subtrees that end
    /// by then.
    fn emit_segments_before(&mut self, enclosing: &mut Vec<LeafSegment>, position: usize) {
        while let Some(LeafSegment { leaves, runs }) = enclosing.last() {
            let before = leaves.start..leaves.end.min(position);
            if !before.is_empty() {
                self.setup_work +=
                    before.len() + self.runs[runs.clone()].iter().map(Range::len).sum::<usize>();
                self.segments.push(LeafSegment { leaves: before, runs: runs.clone() });
            }
            if leaves.end > position {
                return;
            }
            enclosing.pop();
        }
    }

    /// Selects the candidates that follow `branch`, among those in the range `runs` of `self.runs`.
    /// Appends them to `self.runs` as new runs, and returns the range of the new runs.
    fn filter_runs(
        &mut self,
        runs: Range<usize>,
        variable: AttackVariable<'_>,
        first_candidate: usize,
        branch: &PrunedBranch<'_>,
    ) -> Range<usize> {
        let (candidates, first_run) = (&self.candidates[first_candidate..], self.runs.len());
        for run in runs {
            let Range { mut start, end } = self.runs[run].clone();
            while start < end {
                let value = candidates[start].change.value;
                let change_point = variable.next_change_point(branch.split, value);
                let length = candidates[start..end]
                    .partition_point(|scored| scored.change.value < change_point)
                    .max(1);
                if variable.is_high(branch.split, value) == branch.is_high {
                    self.runs.push(start..start + length);
                }
                start += length;
                self.setup_work += RUN_WORK;
            }
        }
        first_run..self.runs.len()
    }
}

/// The largest of `values`, or `i64::MIN` if there are none.
#[inline]
pub(super) fn maximum(values: &[i64]) -> i64 {
    values.iter().fold(i64::MIN, |max, &value| max.max(value))
}

fn greatest_common_divisor(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
