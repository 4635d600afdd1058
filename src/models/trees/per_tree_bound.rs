//! The per-tree bound: a fast certificate for a tree ensemble that needs no branch and bound.
//!
//! Trees that test a single numeric column add up to an additive model, which has its own
//! certifier. Each of the other, *multi-column* trees is attacked independently, within the
//! smallest box that contains the attacker's ball. A leaf counts as reachable if each split on its
//! path can be crossed on its own. The row's margin is reduced as if every such tree moved to its
//! worst reachable leaf, and the additive model's certifier is then run on the remaining margin.
//!
//! This is the tree-wise bound of Andriushchenko and Hein (2019), except that the single-column
//! trees are attacked together. Margins are in the fixed point of the [`Forest`].

use super::forest::{FixedPointTree, Forest};
use super::tree::TreeSplit;
use crate::classifier::{CertifiedPrediction, Interval, Outcome};
use crate::data::{ClassIndex, Row, Rows};
use crate::error::Result;
use crate::models::additive::{AdditiveCertifier, FixedPointPrediction};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// A reduction of the margin that one tree allows once the attack is large enough.
#[derive(Clone, Copy)]
struct TreeReduction {
    /// The attack size from which the reduction is possible, in the units of the norm.
    size: f64,
    /// The reduction, in fixed point.
    amount: i128,
}

impl Forest {
    /// Whether the per-tree bound is exact, so that branch and bound could not improve on it.
    pub fn is_per_tree_bound_exact(&self) -> bool {
        self.multi_column.is_empty() && self.additive.is_exact() && self.metadata.score_error == 0.0
    }

    /// Each row's predicted class and certified radius. Radii are rounded down to `F`.
    pub fn certified_predictions<F: Float>(
        &self,
        rows: &dyn Rows,
    ) -> Result<Vec<CertifiedPrediction>> {
        self.attacker().check_rows(rows)?;
        self.map_predictions(rows, |_, row, prediction| {
            let radius = F::at_most(self.radius(row, prediction)).widen();
            CertifiedPrediction::binary(prediction.class(), radius)
        })
    }

    /// Whether each row is misclassified, certified at `eps`, or neither. This is faster than
    /// computing radii, because leaves that are out of reach at `eps` are skipped.
    pub fn outcomes<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        self.attacker().check_rows(rows)?;
        let required_radius = AdditiveCertifier::required_radius::<F>(eps);
        self.map_predictions(rows, |index, row, prediction| match classes[index] {
            class if class != prediction.class() => Outcome::Misclassified,
            _ if self.has_radius_at_least(row, prediction, required_radius) => Outcome::Robust,
            _ => Outcome::Uncertified,
        })
    }

    /// Whether the certified radius of `row` is at least `required_radius`.
    pub fn has_radius_at_least(
        &self,
        row: Row<'_>,
        prediction: FixedPointPrediction,
        required_radius: f64,
    ) -> bool {
        let class = prediction.class().into();
        let is_allowed = |size| self.attacker().eps_for_size(class, size) < required_radius;
        let margin = prediction.margin - self.multi_column_reduction(row, class, is_allowed);
        self.additive.has_radius_at_least(
            row,
            FixedPointPrediction { margin, ..prediction },
            required_radius,
        )
    }

    /// An interval for each row that contains its score after any attack of at most `max_size`.
    pub fn score_ranges(&self, rows: &dyn Rows, max_size: f64) -> Result<Vec<Interval>> {
        self.attacker().check_rows(rows)?;
        self.map_predictions(rows, |_, row, prediction| {
            self.score_scale().score_range(prediction.score, |class| {
                let reduction = self
                    .multi_column_reduction(row, class, |size| size <= max_size && max_size > 0.0);
                (reduction + self.score_error()) as f64
                    + self.additive.max_margin_reduction(class, row, max_size)
            })
        })
    }

    /// The certified radius of `row` under the per-tree bound.
    ///
    /// Let `m(ε)` be the margin that remains after the multi-column trees are attacked at ε, and
    /// `r(m)` the radius of the additive part for a margin `m`. The row is certified at ε if
    /// `r(m(ε)) > ε`. As `r(m(ε))` is a decreasing step function of ε, a binary search over its
    /// breakpoints finds the ε at which the inequality stops holding.
    pub fn radius(&self, row: Row<'_>, prediction: FixedPointPrediction) -> f64 {
        let class = prediction.class().into();
        let mut reductions = Vec::new();
        self.for_each_reduction(row, class, f64::is_finite, |reduction| reductions.push(reduction));
        sort_by_key(&mut reductions, |reduction| reduction.size);
        // For each reduction: the ε from which it applies, and the margin that remains before it.
        let mut remaining = prediction.margin;
        let mut breakpoints = Vec::new();
        for reduction in reductions {
            if remaining <= 0 {
                break;
            }
            breakpoints.push((self.attacker().eps_for_size(class, reduction.size), remaining));
            remaining -= reduction.amount;
        }
        let additive_radius =
            |margin| self.additive.radius(row, FixedPointPrediction { margin, ..prediction });
        let n_certified_breakpoints =
            breakpoints.partition_point(|&(eps, margin)| additive_radius(margin) > eps);
        let last_eps = breakpoints[..n_certified_breakpoints].last().map_or(0.0, |&(eps, _)| eps);
        additive_radius(
            breakpoints.get(n_certified_breakpoints).map_or(remaining, |&(_, margin)| margin),
        )
        .max(last_eps)
    }

    /// The total reduction of the margin that the multi-column trees allow, under attacks whose
    /// size satisfies `is_allowed`.
    fn multi_column_reduction(
        &self,
        row: Row<'_>,
        class: usize,
        is_allowed: impl Fn(f64) -> bool,
    ) -> i128 {
        let mut total = 0;
        self.for_each_reduction(row, class, is_allowed, |reduction| total += reduction.amount);
        total
    }

    /// Calls `visit` for each attack size at which a multi-column tree can reduce the margin of a
    /// row of `class` further, with the additional reduction. `is_allowed(size)` must be true for
    /// all sizes up to some limit, and false above it.
    fn for_each_reduction(
        &self,
        row: Row<'_>,
        class: usize,
        is_allowed: impl Fn(f64) -> bool,
        mut visit: impl FnMut(TreeReduction),
    ) {
        let (mut pending, mut worse_leaves) = (Vec::new(), Vec::new());
        for fixed_tree @ FixedPointTree { tree, .. } in &self.multi_column {
            // An adversarial score is a leaf's value, signed so that higher is worse for the row.
            let mut worst_score =
                fixed_tree.adversarial_score(class, tree.leaf_index(|column| row.value(column)));
            if (0..tree.leaves.len())
                .all(|leaf| fixed_tree.adversarial_score(class, leaf) <= worst_score)
            {
                continue;
            }
            // False only for a leaf that is no worse for the row than the leaf that it reaches now.
            let may_be_worse = |node: usize| {
                node.checked_sub(tree.splits.len())
                    .is_none_or(|leaf| fixed_tree.adversarial_score(class, leaf) > worst_score)
            };
            // Each entry is a node, and the attack size that is needed to reach it.
            pending.push((0, 0.0_f64));
            while let Some((mut node, size)) = pending.pop() {
                while let Some(split) = tree.splits.get(node) {
                    let value = row.value(split.column());
                    let is_high = split.is_high(value);
                    let other = split.child(!is_high);
                    if may_be_worse(other)
                        && let Some(crossing) = self.crossing_size(split.column(), split, value)
                        && is_allowed(crossing)
                    {
                        pending.push((other, size.max(crossing)));
                    }
                    node = split.child(is_high);
                }
                if may_be_worse(node) {
                    let score = fixed_tree.adversarial_score(class, node - tree.splits.len());
                    worse_leaves.push((size, score));
                }
            }
            // A leaf adds a reduction only if it is worse than every leaf that a smaller attack
            // reaches.
            worse_leaves.sort_unstable_by(|(a, _), (b, _)| a.total_cmp(b));
            for (size, score) in worse_leaves.drain(..) {
                if score > worst_score {
                    visit(TreeReduction { size, amount: score - worst_score });
                    worst_score = score;
                }
            }
        }
    }

    /// A lower bound on the size of any change that moves `value`, in `column`, to the other side
    /// of `split`. `None` if the threat model allows no such change.
    ///
    /// A column of a one-hot group is treated as if it could change alone, at the cost of switching
    /// the whole group to another category.
    #[inline]
    pub fn crossing_size(&self, column: usize, split: &TreeSplit, value: f64) -> Option<f64> {
        let constraints = self.attacker().column(column);
        // In a column of category codes, every change costs as much as a change by 1.
        if constraints.group().is_none() && self.is_categorical(column) {
            return (!constraints.is_frozen()).then(|| constraints.increment());
        }
        let size_to_cross =
            |threshold: f64| Some(constraints.crossing(value, threshold, threshold > value)?.size);
        let size = match split.has_one_threshold() {
            true => size_to_cross(split.threshold),
            false => split.thresholds().filter_map(size_to_cross).reduce(f64::min),
        }?;
        Some(constraints.group().map_or(size.max(0.0), |group| self.attacker().groups[group].cost))
    }
}
