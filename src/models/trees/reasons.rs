//! Shapley values of a sum of trees, for the game of Lundberg, Erion and Lee's path-dependent
//! TreeSHAP.
//!
//! A split of a column that is known follows the row. Any other sends it both ways, in the shares
//! in which it sends the background rows that reach it. So each leaf is a product of one factor
//! for each column on its path, and the baseline is the background's mean score.

use std::collections::BTreeMap;

use super::forest::Forest;
use super::tree::Split;
use crate::classifier::Attribution;
use crate::data::{Row, Rows};
use crate::error::Result;
use crate::numeric::vector::dot;

/// What a column's splits let through to one leaf.
#[derive(Clone, Copy)]
struct Factor {
    column: usize,
    /// 1 or 0, if the row's value is known.
    known: f64,
    unknown: f64,
}

impl Forest {
    /// For each split of each tree in turn, the share that it sends high of the `rows` that reach
    /// it. Where none do, that is the share of all.
    pub fn high_shares(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        rows.check_not_infinite()?;
        let splits: Vec<&Split> = self.trees.iter().flat_map(|tree| &tree.splits).collect();
        let mut counts = vec![[0.0; 2]; splits.len()];
        let mut buffer = Vec::new();
        for index in 0..rows.n_rows() {
            let (row, mut root) = (rows.row(index, &mut buffer), 0);
            for tree in &self.trees {
                let mut node = 0;
                while let Some(split) = tree.splits.get(node) {
                    let is_high = split.is_high(row.value(split.column()));
                    counts[root + node][usize::from(is_high)] += 1.0;
                    node = split.child(is_high);
                }
                root += tree.splits.len();
            }
        }
        let unreached: Vec<usize> =
            (0..splits.len()).filter(|&place| counts[place] == [0.0; 2]).collect();
        for index in 0..rows.n_rows() {
            let row = rows.row(index, &mut buffer);
            for &place in &unreached {
                let split = splits[place];
                counts[place][usize::from(split.is_high(row.value(split.column())))] += 1.0;
            }
        }
        Ok(counts.into_iter().map(|[low, high]| high / (low + high)).collect())
    }

    /// The columns' shares in the score of a `row`, times a `sign`.
    pub fn attribute(&self, row: Row<'_>, sign: f64, mut high_shares: &[f64]) -> Attribution {
        let (mut baseline, mut shares) = (sign * self.intercept(), BTreeMap::new());
        let (mut factors, mut game) = (Vec::<Factor>::new(), ProductGame::default());
        for tree in &self.trees {
            tree.for_each_path(|path, value| {
                factors.clear();
                for branch in path {
                    let (split, high_share) =
                        (&tree.splits[branch.split], high_shares[branch.split]);
                    let column = split.column();
                    let known = f64::from(split.is_high(row.value(column)) == branch.is_high);
                    let unknown = if branch.is_high { high_share } else { 1.0 - high_share };
                    match factors.iter_mut().find(|factor| factor.column == column) {
                        Some(own) => {
                            (own.known, own.unknown) = (own.known * known, own.unknown * unknown)
                        }
                        None => factors.push(Factor { column, known, unknown }),
                    }
                }
                baseline +=
                    sign * value * factors.iter().map(|factor| factor.unknown).product::<f64>();
                game.for_each_value(&factors, |column, share| {
                    *shares.entry(column).or_insert(0.0) += sign * value * share;
                });
            });
            high_shares = &high_shares[tree.splits.len()..];
        }
        Attribution { baseline, shares: shares.into_iter().collect() }
    }
}

/// The game whose worth is the product of some factors, with room to solve it.
///
/// A factor's Shapley value is `(known − unknown)·∫ Π (t·known + (1 − t)·unknown) dt` from 0 to 1,
/// with the product over the others. In Bernstein's basis, that takes only sums of positive terms.
#[derive(Default)]
struct ProductGame {
    /// For each factor in turn, the coefficients of the product of those before it.
    prefixes: Vec<f64>,
    /// What each of those coefficients adds to the integral, given the factors after it.
    weights: Vec<f64>,
}

impl ProductGame {
    fn for_each_value(&mut self, factors: &[Factor], mut visit: impl FnMut(usize, f64)) {
        let Self { prefixes, weights } = self;
        // A polynomial of `degree` times a factor: the parts of its coefficient `k` that go to `k`
        // and to `k + 1`.
        let parts = |factor: &Factor, degree: usize, k: usize| {
            let unit = 1.0 / (degree + 1) as f64;
            [factor.unknown * (degree + 1 - k) as f64 * unit, factor.known * (k + 1) as f64 * unit]
        };
        prefixes.clear();
        prefixes.push(1.0);
        for (degree, factor) in factors.iter().enumerate().take(factors.len().saturating_sub(1)) {
            let (start, mut carried) = (prefixes.len() - degree - 1, 0.0);
            for k in 0..=degree {
                let [stays, rises] =
                    parts(factor, degree, k).map(|part| part * prefixes[start + k]);
                prefixes.push(carried + stays);
                carried = rises;
            }
            prefixes.push(carried);
        }

        weights.clear();
        weights.resize(factors.len(), 1.0 / factors.len() as f64);
        for (degree, factor) in factors.iter().enumerate().rev() {
            let start = prefixes.len() - degree - 1;
            visit(
                factor.column,
                (factor.known - factor.unknown) * dot(&prefixes[start..], weights),
            );
            prefixes.truncate(start);
            for k in 0..degree {
                let [stays, rises] = parts(factor, degree - 1, k);
                weights[k] = stays * weights[k] + rises * weights[k + 1];
            }
            weights.pop();
        }
    }
}
