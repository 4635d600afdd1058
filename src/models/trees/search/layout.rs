//! What the searches of all rows share.

use std::collections::BTreeMap;

use crate::classifier::Interval;
use crate::data::{POSITIVE, Row};
use crate::models::trees::forest::Forest;
use crate::models::trees::tree::{Split, Tree};

/// A forest in 64-bit fixed point, whose splits name places among its tested columns.
#[derive(Debug)]
pub(in crate::models::trees) struct Layout {
    pub(super) trees: Vec<CoarseTree>,
    pub(super) intercept: i64,
    /// For each place, the first one of its one-hot group, or else itself.
    pub(super) sites: Vec<usize>,
    /// A toll that no leaf is worth. One for each node adds up to no overflow.
    pub(super) prohibitive: i64,
    /// The most by which a sum can differ from the true score, or from the original library's.
    slack: i64,
    /// The part of the slack that comes from this fixed point.
    rounding_error: i64,
    /// The score that a harm of 1 stands for.
    unit: f64,
}

#[derive(Debug)]
pub(super) struct CoarseTree {
    pub splits: Vec<Split>,
    pub leaves: Vec<i64>,
}

impl Layout {
    pub fn new(forest: &Forest) -> Self {
        let Forest { trees, columns, .. } = forest;
        let n_nodes: usize = trees.iter().map(|tree| tree.splits.len() + 1).sum();
        // Below the cap, its product with a rate errs by less than 1.
        let prohibitive = ((1 << 58) / (n_nodes as i64 + 1)).min(1 << 50);

        let fixed = forest.units().fixed;
        let intercept = [forest.intercept()];
        let terms = || trees.iter().map(|tree| &tree.leaves[..]).chain([&intercept[..]]);
        let largest = |leaves: &[f64]| leaves.iter().map(|&leaf| fixed.units(leaf).abs()).max();
        let total: i128 = terms().filter_map(largest).sum();
        let shift = (total + 1).ilog2().saturating_sub(prohibitive.ilog2() - 4);
        let coarse = |value: f64| (fixed.units(value) >> shift) as i64;
        let is_exact = |&value: &f64| fixed.float(i128::from(coarse(value)) << shift) == value;
        let rounding_error =
            if terms().flatten().all(is_exact) { 0 } else { 2 * (trees.len() as i64 + 1) };
        let score_error =
            (forest.score_error() as u128).div_ceil(1 << shift).min(prohibitive as u128) as i64;

        let renumber = |split: &Split| {
            split.with_column(columns.partition_point(|&column| column < split.column()))
        };
        let mut first_places = BTreeMap::new();
        let site = |(place, &column): (usize, &usize)| {
            let group = forest.attacker().column(column).group();
            group.map_or(place, |group| *first_places.entry(group).or_insert(place))
        };
        let trees = trees.iter().map(|tree| CoarseTree {
            splits: tree.splits.iter().map(renumber).collect(),
            leaves: tree.leaves.iter().map(|&leaf| coarse(leaf)).collect(),
        });
        Self {
            trees: trees.collect(),
            intercept: coarse(forest.intercept()),
            sites: columns.iter().enumerate().map(site).collect(),
            prohibitive,
            slack: rounding_error + score_error,
            rounding_error,
            unit: fixed.float(1 << shift),
        }
    }

    /// That of a `row` of `class` as it is.
    pub fn harm(&self, forest: &Forest, row: Row<'_>, class: usize) -> i64 {
        self.harm_at(forest, |column| row.value(column), class)
    }

    /// That of a row of `class` that has `value_of` each column.
    pub fn harm_at(&self, forest: &Forest, value_of: impl Fn(usize) -> f64, class: usize) -> i64 {
        let leaf = |(tree, own): (&Tree, &CoarseTree)| own.leaves[tree.leaf(&value_of)];
        let score = self.intercept + forest.trees.iter().zip(&self.trees).map(leaf).sum::<i64>();
        if class == POSITIVE { -score } else { score }
    }

    /// Holds the true score of a positive row that has this `harm`.
    pub fn positive_score(&self, harm: i64) -> Interval {
        let [low, high] =
            [-1, 1].map(|side| (side * self.rounding_error - harm) as f64 * self.unit);
        Interval { low, high }
    }

    /// With less harm, a row surely keeps a margin.
    pub fn harm_of_doubt(&self) -> i64 {
        -self.slack
    }

    /// With this much harm, a row surely has none.
    pub fn harm_of_tie(&self) -> i64 {
        self.slack
    }

    /// With this much, a row of `class` surely gets the other label.
    pub fn harm_of_flip(&self, class: usize) -> i64 {
        self.slack + i64::from(class == POSITIVE)
    }
}
