//! The plain bound: a radius within which a prediction cannot change, with no search.
//!
//! Each joint tree is attacked on its own, within the box that holds the attacker's ball. A leaf is
//! in reach if every split on its way is. What those trees leave of the margin, the steps have to
//! hold.

use super::forest::{FixedTree, Forest};
use super::tree::Split;
use crate::classifier::{Interval, Outcome, Verdict};
use crate::data::{ClassIndex, Row, Rows};
use crate::error::Result;
use crate::models::additive::{Certifier, Prediction};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// Margin that is lost once the attack reaches a size, in the units of the norm.
#[derive(Clone, Copy)]
struct Loss {
    size: f64,
    units: i128,
}

impl Forest {
    /// Whether a search could add nothing.
    pub fn is_bound_exact(&self) -> bool {
        self.joint.is_empty() && self.steps.is_exact() && self.setup.score_error == 0.0
    }

    /// Radii are rounded down to `F`.
    pub fn verdicts<F: Float>(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.attacker().check_rows(rows)?;
        self.map_predictions(rows, |_, row, prediction| {
            let radius = F::at_most(self.radius(row, prediction)).widen();
            Verdict::of_two_classes(prediction.class(), radius)
        })
    }

    /// What the verdicts give at `eps`, without a look at the leaves that are out of reach.
    pub fn outcomes<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        self.attacker().check_rows(rows)?;
        let horizon = Certifier::horizon::<F>(eps);
        self.map_predictions(rows, |index, row, prediction| match classes[index] {
            class if class != prediction.class() => Outcome::Misclassified,
            _ if self.withstands(row, prediction, horizon) => Outcome::Robust,
            _ => Outcome::Uncertified,
        })
    }

    /// Whether the radius is at least `horizon`.
    pub fn withstands(&self, row: Row<'_>, prediction: Prediction, horizon: f64) -> bool {
        let class = prediction.class().into();
        let is_allowed = |size| self.attacker().radius_of(class, size) < horizon;
        let margin = prediction.margin - self.joint_loss(row, class, is_allowed);
        self.steps.withstands(row, Prediction { margin, ..prediction }, horizon)
    }

    /// Bounds on each row's score after any attack of at most the `largest` size.
    pub fn score_ranges(&self, rows: &dyn Rows, largest: f64) -> Result<Vec<Interval>> {
        self.attacker().check_rows(rows)?;
        self.map_predictions(rows, |_, row, prediction| {
            self.units().range(prediction.score, |class| {
                let joint = self.joint_loss(row, class, |size| size <= largest && largest > 0.0);
                (joint + self.score_error()) as f64 + self.steps.greatest_gain(class, row, largest)
            })
        })
    }

    /// As ε grows, the joint trees take more, and the radius of what they leave shrinks. The
    /// answer is where the two meet.
    pub fn radius(&self, row: Row<'_>, prediction: Prediction) -> f64 {
        let class = prediction.class().into();
        let mut losses = Vec::new();
        self.for_each_loss(row, class, f64::is_finite, |loss| losses.push(loss));
        sort_by_key(&mut losses, |loss| loss.size);
        // For each loss, the ε at which it comes and the margin that is left before it.
        let mut left = prediction.margin;
        let mut stages = Vec::new();
        for loss in losses {
            if left <= 0 {
                break;
            }
            stages.push((self.attacker().radius_of(class, loss.size), left));
            left -= loss.units;
        }
        let of_steps = |margin| self.steps.radius(row, Prediction { margin, ..prediction });
        let passed = stages.partition_point(|&(eps, margin)| of_steps(margin) > eps);
        let last_eps = stages[..passed].last().map_or(0.0, |&(eps, _)| eps);
        of_steps(stages.get(passed).map_or(left, |&(_, margin)| margin)).max(last_eps)
    }

    fn joint_loss(&self, row: Row<'_>, class: usize, is_allowed: impl Fn(f64) -> bool) -> i128 {
        let mut total = 0;
        self.for_each_loss(row, class, is_allowed, |loss| total += loss.units);
        total
    }

    /// Visits what each joint tree takes from a row of `class` over the sizes that are allowed,
    /// which are all up to some limit.
    fn for_each_loss(
        &self,
        row: Row<'_>,
        class: usize,
        is_allowed: impl Fn(f64) -> bool,
        mut visit: impl FnMut(Loss),
    ) {
        let (mut pending, mut worse) = (Vec::new(), Vec::new());
        for own @ FixedTree { tree, .. } in &self.joint {
            let mut harm = own.harm(class, tree.leaf(|column| row.value(column)));
            if (0..tree.leaves.len()).all(|leaf| own.harm(class, leaf) <= harm) {
                continue;
            }
            let is_worse = |node: usize| {
                node.checked_sub(tree.splits.len()).is_none_or(|leaf| own.harm(class, leaf) > harm)
            };
            pending.push((0, 0.0_f64));
            while let Some((mut node, size)) = pending.pop() {
                while let Some(split) = tree.splits.get(node) {
                    let value = row.value(split.column());
                    let is_high = split.is_high(value);
                    let other = split.child(!is_high);
                    if is_worse(other)
                        && let Some(own_size) = self.size_of_crossing(split.column(), split, value)
                        && is_allowed(own_size)
                    {
                        pending.push((other, size.max(own_size)));
                    }
                    node = split.child(is_high);
                }
                if is_worse(node) {
                    worse.push(Loss { size, units: own.harm(class, node - tree.splits.len()) });
                }
            }
            // Only a leaf that is worse than every nearer one adds to the loss.
            worse.sort_unstable_by(|a, b| a.size.total_cmp(&b.size));
            for Loss { size, units } in worse.drain(..) {
                if units > harm {
                    visit(Loss { size, units: units - harm });
                    harm = units;
                }
            }
        }
    }

    /// At most the size of any move that takes the `value` of a `column` to the other side of a
    /// `split`. A level of a one-hot group is taken to move alone, at the cost of a switch.
    #[inline]
    pub fn size_of_crossing(&self, column: usize, split: &Split, value: f64) -> Option<f64> {
        let rules = self.attacker().column(column);
        if rules.group().is_none() && self.is_category(column) {
            return (!rules.is_frozen()).then(|| rules.increment());
        }
        let size = |threshold: f64| Some(rules.crossing(value, threshold, threshold > value)?.size);
        let size = match split.has_one_threshold() {
            true => size(split.threshold),
            false => split.thresholds().filter_map(size).reduce(f64::min),
        }?;
        Some(rules.group().map_or(size.max(0.0), |group| self.attacker().groups[group].cost))
    }
}
