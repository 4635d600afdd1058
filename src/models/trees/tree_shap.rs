//! SHAP values of a tree ensemble, equal to those of path-dependent TreeSHAP (Lundberg, Erion and
//! Lee, 2018).
//!
//! TreeSHAP defines the expected score when only some columns are *known*. At a split on a known
//! column, the row follows its own value. At a split on an unknown column it goes both ways,
//! weighted by the fractions of the background rows (a reference data set) that go each way at that
//! node. The weight of a leaf is thus a product with one factor for each column on its path. The
//! baseline, which is the expected score when no column is known, is the mean score of the
//! background rows.
//!
//! Unlike the published algorithm, this one treats each leaf separately, and computes its Shapley
//! values as integrals of polynomials.

use std::collections::BTreeMap;

use super::forest::Forest;
use super::tree::TreeSplit;
use crate::classifier::Attribution;
use crate::data::{Row, Rows};
use crate::error::Result;
use crate::numeric::vector::dot;

/// One column's factor in the weight of a leaf. It covers all splits on that column along the path.
#[derive(Clone, Copy)]
struct PathFactor {
    column: usize,
    /// The factor if the column is known: 1 if the row's value follows the path, and otherwise 0.
    known: f64,
    /// The factor if the column is unknown: the product of the background fractions along the path.
    unknown: f64,
}

impl Forest {
    /// For each split, tree by tree, the fraction of the `rows` reaching it that go to its high
    /// child, which is the side at or above the threshold. For a split that no row reaches, the
    /// fraction is taken over all rows.
    pub fn high_fractions(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        rows.check_not_infinite()?;
        let splits: Vec<&TreeSplit> = self.trees.iter().flat_map(|tree| &tree.splits).collect();
        let mut counts = vec![[0.0; 2]; splits.len()];
        let mut buffer = Vec::new();
        for index in 0..rows.n_rows() {
            let (row, mut first_split) = (rows.row(index, &mut buffer), 0);
            for tree in &self.trees {
                let mut node = 0;
                while let Some(split) = tree.splits.get(node) {
                    let is_high = split.is_high(row.value(split.column()));
                    counts[first_split + node][usize::from(is_high)] += 1.0;
                    node = split.child(is_high);
                }
                first_split += tree.splits.len();
            }
        }
        let unreached: Vec<usize> =
            (0..splits.len()).filter(|&split_index| counts[split_index] == [0.0; 2]).collect();
        for index in 0..rows.n_rows() {
            let row = rows.row(index, &mut buffer);
            for &split_index in &unreached {
                let split = splits[split_index];
                counts[split_index][usize::from(split.is_high(row.value(split.column())))] += 1.0;
            }
        }
        Ok(counts.into_iter().map(|[low, high]| high / (low + high)).collect())
    }

    /// The baseline and each column's SHAP value for `row`, all multiplied by `sign`.
    /// `high_fractions` comes from [`Self::high_fractions`] on the background rows.
    pub fn attribute(&self, row: Row<'_>, sign: f64, mut high_fractions: &[f64]) -> Attribution {
        let (mut baseline, mut contributions) = (sign * self.intercept(), BTreeMap::new());
        let (mut factors, mut game) = (Vec::<PathFactor>::new(), ProductGame::default());
        for tree in &self.trees {
            tree.for_each_path(|path, value| {
                factors.clear();
                for branch in path {
                    let (split, high_fraction) =
                        (&tree.splits[branch.split], high_fractions[branch.split]);
                    let column = split.column();
                    let known = f64::from(split.is_high(row.value(column)) == branch.is_high);
                    let unknown = if branch.is_high { high_fraction } else { 1.0 - high_fraction };
                    match factors.iter_mut().find(|factor| factor.column == column) {
                        Some(factor) => {
                            (factor.known, factor.unknown) =
                                (factor.known * known, factor.unknown * unknown)
                        }
                        None => factors.push(PathFactor { column, known, unknown }),
                    }
                }
                baseline +=
                    sign * value * factors.iter().map(|factor| factor.unknown).product::<f64>();
                game.for_each_shapley_value(&factors, |column, shapley_value| {
                    *contributions.entry(column).or_insert(0.0) += sign * value * shapley_value;
                });
            });
            high_fractions = &high_fractions[tree.splits.len()..];
        }
        Attribution { baseline, contributions: contributions.into_iter().collect() }
    }
}

/// Scratch space for the Shapley values of a cooperative game whose payoff is a product of
/// [`PathFactor`]s.
///
/// The Shapley value of factor `i` is
///
/// ```text
/// (known_i − unknown_i) · ∫₀¹ Π_{j ≠ i} (t·known_j + (1 − t)·unknown_j) dt
/// ```
///
/// The polynomials in `t` are kept in the Bernstein basis, in which the integral needs only sums of
/// non-negative terms, so there is no cancellation.
#[derive(Default)]
struct ProductGame {
    /// For each factor `i`, the `i + 1` Bernstein coefficients of the product of the factors before
    /// it, concatenated.
    prefixes: Vec<f64>,
    /// The integral is the dot product of the current prefix's coefficients with these weights,
    /// which account for the factors after the current one.
    weights: Vec<f64>,
}

impl ProductGame {
    /// Calls `visit(column, shapley_value)` for each factor, in time quadratic in their number.
    fn for_each_shapley_value(
        &mut self,
        factors: &[PathFactor],
        mut visit: impl FnMut(usize, f64),
    ) {
        let Self { prefixes, weights } = self;
        // Multiplying a polynomial of `degree` by a factor sends its coefficient `k` to the
        // coefficients `k` and `k + 1` of the product, with these two multipliers.
        let multipliers = |factor: &PathFactor, degree: usize, k: usize| {
            let inverse_new_degree = 1.0 / (degree + 1) as f64;
            [
                factor.unknown * (degree + 1 - k) as f64 * inverse_new_degree,
                factor.known * (k + 1) as f64 * inverse_new_degree,
            ]
        };
        // Forward pass: the product of the factors before each factor.
        prefixes.clear();
        prefixes.push(1.0);
        for (degree, factor) in factors.iter().enumerate().take(factors.len().saturating_sub(1)) {
            let (start, mut carried) = (prefixes.len() - degree - 1, 0.0);
            for k in 0..=degree {
                let [to_same, to_next] = multipliers(factor, degree, k)
                    .map(|multiplier| multiplier * prefixes[start + k]);
                prefixes.push(carried + to_same);
                carried = to_next;
            }
            prefixes.push(carried);
        }

        // Backward pass: integrate each prefix times the factors after it. With `n` factors, the
        // integrand has degree `n − 1`, and each of its basis polynomials integrates to `1 / n`.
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
                let [to_same, to_next] = multipliers(factor, degree - 1, k);
                weights[k] = to_same * weights[k] + to_next * weights[k + 1];
            }
            weights.pop();
        }
    }
}
