//! Prunes each tree of an ensemble to the leaves that an attack on one row can reach.
//!
//! This is the first step of branch and bound, and it reduces most trees to a constant. A leaf is
//! kept if the changes that its path needs fit the attacker's budget together. Leaf values are
//! stored as *adversarial scores*, signed so that higher is worse for the row's class. A *variable*
//! is a column or a whole one-hot group.

use std::ops::Range;

use super::costs::LpCostModel;
use super::objective::AttackObjective;
use super::quantised::{QuantisedForest, QuantisedTree};
use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::models::trees::rule_index::TreeState;
use crate::models::trees::tree::TreeSplit;

/// The reachable part of an ensemble, for one row, one objective and one attack size.
pub(super) struct PrunedForest<'a> {
    pub costs: LpCostModel,
    /// The cap on the duals in branch and bound. Pruning only copies it from the
    /// [`QuantisedForest`].
    pub max_dual: i64,
    /// The adversarial score of the intercept and of the trees that no attack can change.
    pub constant_score: i64,
    /// An upper bound on the adversarial score: `constant_score` plus the highest leaf of each of
    /// the `trees`.
    pub bound: i64,
    /// The adversarial score of each reachable leaf of the `trees`, in depth-first order.
    pub leaf_scores: Vec<i64>,
    /// The trees whose value an attack can change.
    pub trees: Vec<PrunedTree>,
    /// The branches of the `trees`, in depth-first order.
    pub branches: Vec<PrunedBranch<'a>>,
    /// The number of nodes that were visited.
    pub work: usize,
}

/// A tree in which an attack can reach several leaves.
pub(super) struct PrunedTree {
    /// The tree's range in `PrunedForest::leaf_scores`.
    pub leaves: Range<usize>,
    /// Whether its remaining splits test more than one variable.
    pub is_multi_variable: bool,
}

/// One side of a split whose two sides are both reachable.
pub(super) struct PrunedBranch<'a> {
    pub split: &'a TreeSplit,
    /// Whether this is the high side, which takes the values at or above the threshold.
    pub is_high: bool,
    /// The variable that the split tests, as in `QuantisedForest::variable_of_column`.
    pub variable: usize,
    /// The index of the branch's tree in `PrunedForest::trees`.
    pub tree: usize,
    /// The range in `PrunedForest::leaf_scores` of the leaves below this branch.
    pub leaves: Range<usize>,
}

/// The row's value in one column, and how far an attack can move it.
#[derive(Clone, Copy)]
struct ReachableRange {
    value: f64,
    /// A lower and an upper bound on the attacked value.
    ends: [f64; 2],
    /// Whether the column is categorical and the attacker may change it. If so, any category code
    /// may be reachable, whatever `ends` says.
    may_switch: bool,
}

/// An entry on the stack of the depth-first traversal.
enum TraversalStep<'a> {
    /// Enter one side of `split`. The change to the split's variable must cost at least `cost`.
    Enter { split: &'a TreeSplit, is_high: bool, cost: i64 },
    /// Finish the branch with this index, and restore its variable's path cost to `previous_cost`.
    Leave { branch: usize, previous_cost: i64 },
}

/// The state of the depth-first traversal that builds a [`PrunedForest`]. One pruner serves any
/// number of objectives for the same row and attack size.
pub(super) struct Pruner<'a> {
    forest: &'a Forest,
    quantised: &'a QuantisedForest,
    /// Whether to keep a tree that has several reachable leaves, even if their quantised values are
    /// equal. The search then tells apart all attacks that reach different leaves.
    pub keeps_flat_trees: bool,
    /// The weight of the current tree, which turns a leaf value into an adversarial score.
    weight: i64,
    /// The reachable range of each column that the trees test.
    ranges: Vec<ReachableRange>,
    /// For each tree, whether it is a rule that keeps its output within the `ranges`.
    states: Vec<TreeState>,
    /// For each variable, a lower bound on the cost of the change that the current path needs.
    path_costs: Vec<i64>,
    /// The budget minus the sum of `path_costs`.
    spare_budget: i64,
    stack: Vec<TraversalStep<'a>>,
    pruned: PrunedForest<'a>,
}

impl PrunedForest<'_> {
    fn empty(costs: LpCostModel, max_dual: i64) -> Self {
        let (leaf_scores, trees, branches) = Default::default();
        Self { costs, max_dual, constant_score: 0, bound: 0, leaf_scores, trees, branches, work: 0 }
    }
}

impl<'a> Pruner<'a> {
    pub fn new(
        forest: &'a Forest,
        quantised: &'a QuantisedForest,
        row: Row<'_>,
        costs: LpCostModel,
    ) -> Self {
        let mut cursor = row.cursor();
        let reachable_range = |&column: &usize| {
            let (value, constraints) =
                (cursor.advance_to(column), forest.attacker().column(column));
            // A switch within a one-hot group has its own cost, which `crossing_cost` checks.
            let max_size =
                if constraints.group().is_some() { f64::INFINITY } else { costs.max_size };
            // How far the value can move up or down. The factor slightly above 1 allows for
            // rounding in the sizes of changes to integer columns.
            let max_change = |rising| match constraints.unit_change(rising) {
                0.0 => 0.0,
                unit => (max_size * unit * (1.0 + 8.0 * f64::EPSILON)).next_up(),
            };
            let ends =
                [(value - max_change(false)).next_down(), (value + max_change(true)).next_up()];
            ReachableRange {
                value,
                ends,
                may_switch: forest.is_categorical(column) && !constraints.is_frozen(),
            }
        };
        let ranges = Vec::from_iter(forest.columns.iter().map(reachable_range));
        let range_of = |position: usize| (ranges[position].value, ranges[position].ends);
        let empty = PrunedForest::empty(costs, quantised.max_dual);
        Self {
            forest,
            quantised,
            keeps_flat_trees: false,
            weight: 0,
            states: forest.rule_index.states_under_attack(range_of),
            ranges,
            path_costs: vec![0; forest.columns.len()],
            spare_budget: costs.budget(),
            stack: Vec::new(),
            pruned: PrunedForest { work: forest.columns.len(), ..empty },
        }
    }

    /// The reachable part of the trees of `objective`.
    pub fn prune(&mut self, objective: &AttackObjective) -> PrunedForest<'a> {
        let states = std::mem::take(&mut self.states);
        self.pruned.constant_score = self.quantised.sum_without_walking(objective, &states);
        self.pruned.work += objective.n_trees();
        objective.trees_to_walk(&states).for_each(|(tree, weight)| {
            self.weight = weight;
            self.prune_tree(&self.quantised.trees[tree]);
        });
        self.states = states;
        self.pruned.bound += self.pruned.constant_score;
        let empty = PrunedForest::empty(self.pruned.costs, self.pruned.max_dual);
        std::mem::replace(&mut self.pruned, empty)
    }

    /// Adds the reachable leaves and branches of `tree`, or adds its value to the constant score if
    /// all reachable leaves are equal.
    fn prune_tree(&mut self, tree: &'a QuantisedTree) {
        let (first_leaf, first_branch) =
            (self.pruned.leaf_scores.len(), self.pruned.branches.len());
        let mut next = Some(0);
        while let Some(node) = next {
            self.descend(tree, node);
            next = self.next_branch();
        }

        let PrunedForest { constant_score, bound, leaf_scores, trees, branches, .. } =
            &mut self.pruned;
        let max_score = leaf_scores[first_leaf..]
            .iter()
            .fold(i64::MIN, |max_score, &score| max_score.max(score));
        let is_flat = leaf_scores[first_leaf..].iter().all(|&score| score == max_score);
        if is_flat && (!self.keeps_flat_trees || branches.len() == first_branch) {
            *constant_score += max_score;
            leaf_scores.truncate(first_leaf);
            branches.truncate(first_branch);
        } else {
            *bound += max_score;
            let is_multi_variable = branches[first_branch..]
                .windows(2)
                .any(|pair| pair[0].variable != pair[1].variable);
            trees.push(PrunedTree { leaves: first_leaf..leaf_scores.len(), is_multi_variable });
        }
    }

    /// Follows the unperturbed row down from `node`. On reaching a leaf, records its score. On
    /// reaching a split that the attacker can cross, pushes both sides on the stack and stops.
    #[inline]
    fn descend(&mut self, tree: &'a QuantisedTree, mut node: usize) {
        while let Some(split) = tree.splits.get(node) {
            self.pruned.work += 1;
            let ReachableRange { value, ends: [low, high], may_switch } =
                self.ranges[split.column()];
            let is_high = split.is_high(value);
            let is_threshold_in_reach = (low < split.threshold) & (split.threshold <= high);
            // The tests in brackets are a cheap filter, which skips most calls of `crossing_cost`.
            if (is_threshold_in_reach | may_switch | !split.has_one_threshold())
                && let Some(cost) = self.crossing_cost(split, value)
            {
                self.stack.push(TraversalStep::Enter { split, is_high: !is_high, cost });
                return self.stack.push(TraversalStep::Enter { split, is_high, cost: 0 });
            }
            node = split.child(is_high);
        }
        self.pruned.leaf_scores.push(self.weight * tree.leaves[node - tree.splits.len()]);
    }

    /// The cost of moving `value` across `split`. `None` if the move is forbidden, or does not fit
    /// the budget together with the other changes on the current path.
    fn crossing_cost(&self, split: &TreeSplit, value: f64) -> Option<i64> {
        let (index, costs) = (split.column(), self.pruned.costs);
        let size = self.forest.crossing_size(self.forest.columns[index], split, value)?;
        let cost = (size <= costs.max_size).then(|| costs.cost(size))?;
        // A variable changes only once, so this cost would replace the variable's path cost rather
        // than add to it.
        (cost <= self.spare_budget + self.path_costs[self.quantised.variable_of_column[index]])
            .then_some(cost)
    }

    /// Pops the stack until a branch is entered, and returns the node below that branch. `None`
    /// when the tree is finished.
    #[inline]
    fn next_branch(&mut self) -> Option<usize> {
        loop {
            let (next_leaf, branch) = (self.pruned.leaf_scores.len(), self.pruned.branches.len());
            match self.stack.pop()? {
                TraversalStep::Enter { split, is_high, cost } => {
                    let (variable, tree) = (
                        self.quantised.variable_of_column[split.column()],
                        self.pruned.trees.len(),
                    );
                    let leaves = next_leaf..next_leaf;
                    self.pruned.branches.push(PrunedBranch {
                        split,
                        is_high,
                        variable,
                        tree,
                        leaves,
                    });
                    let previous_cost = self.path_costs[variable];
                    self.stack.push(TraversalStep::Leave { branch, previous_cost });
                    self.set_path_cost(variable, previous_cost.max(cost));
                    return Some(split.child(is_high));
                }
                TraversalStep::Leave { branch, previous_cost } => {
                    self.pruned.branches[branch].leaves.end = next_leaf;
                    self.set_path_cost(self.pruned.branches[branch].variable, previous_cost);
                }
            }
        }
    }

    fn set_path_cost(&mut self, variable: usize, cost: i64) {
        self.spare_budget += std::mem::replace(&mut self.path_costs[variable], cost) - cost;
    }
}
