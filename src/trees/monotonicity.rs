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
use crate::numeric::order::{sort_by_key, sort_values};

/// The most nodes that the check of one column visits. It is NP-hard in general.
const MAX_WORK: u64 = 1 << 28;

/// The values from `low` up to but not including `high`, and perhaps the missing one.
#[derive(Clone, Copy)]
struct Stretch {
    low: f64,
    high: f64,
    has_missing: bool,
}

impl Stretch {
    const ALL: Self = Self { low: f64::MIN, high: f64::INFINITY, has_missing: true };

    /// Two parts if the `split` tells some of its values apart, and else the side that they take.
    fn divide(self, split: &Split) -> Result<[Self; 2], bool> {
        let (next, has_numbers) = (split.next_threshold(self.low), self.low < self.high);
        let side = split.is_high(if has_numbers { self.low } else { f64::NAN });
        let without_missing = Self { has_missing: false, ..self };
        if self.has_missing && split.missing_is_high != side {
            let end = next.min(self.high);
            Ok([Self { high: end, ..without_missing }, Self { low: end, ..self }])
        } else if next < self.high {
            Ok([Self { high: next, ..self }, Self { low: next, ..without_missing }])
        } else {
            Err(side)
        }
    }
}

/// The columns that are narrowed so far.
type Region = BTreeMap<usize, Stretch>;

/// What one tree can add to the score in a region, as a row passes the threshold.
struct Jumps {
    least: i128,
    greatest: i128,
    /// The first division of the region that the tree asks for.
    division: Option<(usize, [Stretch; 2])>,
}

struct Check {
    column: usize,
    sign: i128,
    work: usize,
}

impl Forest {
    /// Whether the score never moves against `sign` as `column` rises.
    pub fn is_monotone(&self, column: usize, sign: f64) -> Result<bool> {
        let mut check = Check { column, sign: sign as i128, work: 0 };
        let (mut trees, mut thresholds) = (Vec::new(), Vec::new());
        for tree in &self.trees {
            let own = tree.splits.iter().filter(|split| split.column() == column);
            let mut own: Vec<f64> =
                own.flat_map(Split::thresholds).filter(|at| at.is_finite()).collect();
            if !own.is_empty() {
                sort_values(&mut own);
                own.dedup();
                thresholds.extend(own.into_iter().map(|threshold| (threshold + 0.0, trees.len())));
                trees.push(FixedTree::new(tree.clone(), self.units()));
            }
        }
        sort_by_key(&mut thresholds, |&(threshold, _)| threshold);
        for alike in thresholds.chunk_by(|a, b| a.0 == b.0) {
            let stepping: Vec<&FixedTree> = alike.iter().map(|&(_, tree)| &trees[tree]).collect();
            if check.finds_a_fall(&stepping, alike[0].0)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Check {
    fn finds_a_fall(&mut self, trees: &[&FixedTree], threshold: f64) -> Result<bool> {
        let mut pending = vec![Region::new()];
        while let Some(region) = pending.pop() {
            let jumps = trees.iter().map(|tree| self.jumps(tree, threshold, &region));
            let jumps: Vec<Jumps> = jumps.collect::<Result<_>>()?;
            if jumps.iter().map(|own| own.greatest).sum::<i128>() < 0 {
                return Ok(true);
            }
            let is_safe = jumps.iter().map(|own| own.least).sum::<i128>() >= 0;
            let least_settled = jumps.iter().max_by_key(|own| own.greatest - own.least);
            if let (false, Some(&Jumps { division: Some((column, parts)), .. })) =
                (is_safe, least_settled)
            {
                pending.extend(parts.map(|part| narrowed(&region, column, part)));
            }
        }
        Ok(false)
    }

    /// It walks down the tree with two rows, one on either side of the `threshold`.
    fn jumps(&mut self, own: &FixedTree, threshold: f64, region: &Region) -> Result<Jumps> {
        let (splits, values) = (&own.tree.splits, [threshold.next_down(), threshold]);
        let mut jumps = Jumps { least: i128::MAX, greatest: i128::MIN, division: None };
        let mut pending = vec![([0, 0], region.clone())];
        while let Some((mut nodes, region)) = pending.pop() {
            self.work += 1 + region.len();
            check::limit("steps in the check of a column's direction", &[self.work], MAX_WORK)?;
            let Some(side) =
                (0..2).filter(|&side| nodes[side] < splits.len()).min_by_key(|&side| nodes[side])
            else {
                let [before, after] = nodes.map(|node| own.leaves[node - splits.len()]);
                let jump = self.sign * (after - before);
                (jumps.least, jumps.greatest) = (jumps.least.min(jump), jumps.greatest.max(jump));
                continue;
            };
            let (split, column) = (&splits[nodes[side]], splits[nodes[side]].column());
            let parts = match column == self.column {
                true => Err(split.is_high(values[side])),
                false => region.get(&column).unwrap_or(&Stretch::ALL).divide(split),
            };
            match parts {
                Ok(parts) => {
                    jumps.division.get_or_insert((column, parts));
                    pending.extend(parts.map(|part| (nodes, narrowed(&region, column, part))));
                }
                Err(is_high) => {
                    nodes[side] = split.child(is_high);
                    pending.push((nodes, region));
                }
            }
        }
        Ok(jumps)
    }
}

fn narrowed(region: &Region, column: usize, part: Stretch) -> Region {
    let mut region = region.clone();
    region.insert(column, part);
    region
}
