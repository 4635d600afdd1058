//! Whether the score of a sum of trees only rises with a column.
//!
//! Where a row passes one of the column's thresholds, each tree's value jumps by an amount that
//! depends on the other columns. If no tree can jump down, the answer is plain, and that is so for
//! any model that was trained under the constraint. Otherwise another tree may make up for it, so
//! the rows are divided into ever smaller regions until the least jumps add up to at least 0, or
//! the greatest to less.

use std::collections::BTreeMap;

use super::forest::{FixedTree, Forest};
use super::tree::Split;
use crate::error::{Result, check};
use crate::numeric::order::sort_by_key;

/// The most steps in the check of one column, which is NP-hard in general. A visit to a node takes
/// several.
const MAX_WORK: u64 = 1 << 28;
const NODE_WORK: usize = 8;

/// For each column that is narrowed, a split whose high side holds the values that are left.
#[derive(Clone, Default)]
struct Region(BTreeMap<usize, Split>);

impl Region {
    /// Its part on one side of a `split`, unless that is empty.
    fn part(&self, split: &Split, is_high: bool) -> Option<Self> {
        let (column, left) = (split.column(), self.0.get(&split.column()));
        let candidates = left.into_iter().chain([split]).flat_map(Split::thresholds).collect();
        let holds =
            |value| split.is_high(value) == is_high && left.is_none_or(|left| left.is_high(value));
        let values = Split::of_test(column, candidates, holds);
        (values.threshold < f64::INFINITY || values.missing_is_high).then(|| {
            let mut part = self.clone();
            part.0.insert(column, values);
            part
        })
    }
}

/// A tree that has the threshold at hand.
struct Stepping<'a> {
    fixed: &'a FixedTree,
    /// For each node, whether it or a split below it has that.
    leads_there: Vec<bool>,
}

/// What one tree can add to the score in a region, as a row passes the threshold.
struct Jumps<'a> {
    least: i128,
    greatest: i128,
    /// The first of its splits that divides the region.
    divider: Option<&'a Split>,
}

struct Check {
    column: usize,
    sign: i128,
    work: usize,
}

impl Forest {
    /// Whether the score never moves against `sign` as `column` rises.
    pub fn is_monotone(&self, column: usize, sign: f64) -> Result<bool> {
        let (mut trees, mut thresholds) = (Vec::new(), Vec::new());
        for tree in &self.trees {
            let own = tree.splits.iter().filter(|split| split.column() == column);
            let (own, before) = (own.flat_map(Split::thresholds), thresholds.len());
            // Adding 0 turns −0 into 0.
            thresholds.extend(own.filter(|at| at.is_finite()).map(|at| (at + 0.0, trees.len())));
            trees.extend(
                (thresholds.len() > before).then(|| FixedTree::new(tree.clone(), self.units())),
            );
        }
        sort_by_key(&mut thresholds, |&(threshold, _)| threshold);
        thresholds.dedup();

        let mut check = Check { column, sign: sign as i128, work: 0 };
        for alike in thresholds.chunk_by(|a, b| a.0 == b.0) {
            let stepping =
                alike.iter().map(|&(threshold, tree)| check.stepping(&trees[tree], threshold));
            let stepping: Vec<Stepping<'_>> = stepping.collect();
            if check.finds_a_fall(&stepping, alike[0].0)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Check {
    fn stepping<'a>(&mut self, fixed: &'a FixedTree, threshold: f64) -> Stepping<'a> {
        let splits = &fixed.tree.splits;
        let mut leads_there = vec![false; splits.len() + fixed.leaves.len()];
        for (node, split) in splits.iter().enumerate().rev() {
            leads_there[node] = leads_there[split.child(false)]
                || leads_there[split.child(true)]
                || (split.column() == self.column
                    && split.next_threshold(threshold.next_down()) == threshold);
        }
        self.work += splits.len();
        Stepping { fixed, leads_there }
    }

    fn finds_a_fall(&mut self, trees: &[Stepping<'_>], threshold: f64) -> Result<bool> {
        let mut pending = vec![Region::default()];
        while let Some(region) = pending.pop() {
            let jumps = trees.iter().map(|tree| self.jumps(tree, threshold, &region));
            let jumps: Vec<Jumps<'_>> = jumps.collect::<Result<_>>()?;
            if jumps.iter().map(|own| own.greatest).sum::<i128>() < 0 {
                return Ok(true);
            }
            let least_settled = jumps.iter().max_by_key(|own| own.greatest - own.least);
            if jumps.iter().map(|own| own.least).sum::<i128>() < 0
                && let Some(split) = least_settled.and_then(|own| own.divider)
            {
                pending
                    .extend([false, true].into_iter().filter_map(|side| region.part(split, side)));
            }
        }
        Ok(false)
    }

    /// It walks down the tree with two rows, one on either side of the `threshold`.
    fn jumps<'a>(
        &mut self,
        tree: &Stepping<'a>,
        threshold: f64,
        region: &Region,
    ) -> Result<Jumps<'a>> {
        let (splits, values) = (&tree.fixed.tree.splits, [threshold.next_down(), threshold]);
        let mut jumps = Jumps { least: i128::MAX, greatest: i128::MIN, divider: None };
        let mut pending = vec![([0, 0], region.clone())];
        while let Some((nodes, region)) = pending.pop() {
            check::limit("steps in the check of a column's direction", &[self.work], MAX_WORK)?;
            let first = nodes[0].min(nodes[1]);
            let will_part = nodes[0] != nodes[1] || tree.leads_there[first];
            let Some(split) = splits.get(first).filter(|_| will_part) else {
                let leaf = |row: usize| tree.fixed.leaves[nodes[row] - splits.len()];
                let jump = if will_part { self.sign * (leaf(1) - leaf(0)) } else { 0 };
                (jumps.least, jumps.greatest) = (jumps.least.min(jump), jumps.greatest.max(jump));
                continue;
            };
            let after = |sides: [bool; 2]| {
                [0, 1].map(
                    |row| if nodes[row] == first { split.child(sides[row]) } else { nodes[row] },
                )
            };
            self.work += NODE_WORK + region.0.len() + split.thresholds().count();
            if split.column() == self.column {
                pending.push((after(values.map(|value| split.is_high(value))), region));
                continue;
            }
            let parts =
                [false, true].map(|side| Some((after([side; 2]), region.part(split, side)?)));
            if parts.iter().all(Option::is_some) {
                jumps.divider.get_or_insert(split);
            }
            pending.extend(parts.into_iter().flatten());
        }
        Ok(jumps)
    }
}
