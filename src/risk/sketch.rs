//! The rows' part of the Hessian, estimated from a sample small enough to stay in cache.
//!
//! Rows are drawn in proportion to their curvature, and only the moving columns are copied. The
//! gradient stays exact, so the sample changes how fast the solver converges and not where to.

use super::objective::Objective;
use super::pass::{Derivatives, class_sums};
use super::working_set::WorkingSet;
use crate::data::{BLOCK, Sample, Targets, class_sign, thin};
use crate::numeric::simd;

/// A copy holds no more entries than this, or than an eighth of the table if that is more. Past
/// that, the products read the table itself.
const ENTRY_BUDGET: usize = 12_000_000;

pub(super) struct Sketch<'a> {
    sample: Sample<'a>,
    curvatures: Vec<f64>,
    /// `Σ |curvature|·z²` for each column.
    pub diagonal: Vec<f64>,
}

impl<'a> Sketch<'a> {
    pub fn new(
        objective: &'a Objective<'a>,
        slopes: &Derivatives,
        set: &WorkingSet,
        effort: u32,
    ) -> Self {
        let (sample, columns) = (objective.sample, set.columns.len().max(1));
        let (rows, effort) = (&sample.rows, effort + if objective.precise { 4 } else { 0 });
        // Enough rows to pin down the Hessian, and few enough that a step costs about one pass.
        let wanted = (rows.n_rows() / 8)
            .clamp(256 + 2 * columns, 4096 + 500 * columns)
            .saturating_mul(1 << effort.min(24));
        let row_entries = rows.entries_per_row().clamp(1, columns);
        let affordable = ENTRY_BUDGET.max(rows.entries() / 8).div_ceil(row_entries);

        let can_stay = objective.reach.limits.is_none() && set.columns.len() == sample.n_columns();
        let in_place = |diagonal| Self {
            sample: sample.clone(),
            curvatures: slopes.curvatures().collect(),
            diagonal,
        };
        if can_stay
            && sample.standardiser.is_none()
            && 3 * wanted.min(rows.n_rows()) >= rows.n_rows()
        {
            in_place(absolute_squares(sample, slopes.curvatures()))
        } else if can_stay && wanted.min(rows.n_rows()) > affordable {
            in_place(Self::copy(objective, slopes, set, affordable / 4).diagonal)
        } else {
            Self::copy(objective, slopes, set, wanted.min(affordable))
        }
    }

    /// A copy of about `count` rows, as the attacker leaves them.
    fn copy(
        objective: &Objective<'_>,
        slopes: &Derivatives,
        set: &WorkingSet,
        count: usize,
    ) -> Self {
        let (source, limits) = (objective.sample, objective.reach.limits.as_ref());
        let (n_rows, classes) = (source.targets.len(), &source.targets.positive);
        // When every row may stay, those that carry next to nothing still go.
        let threshold = slopes.total_curvature
            / if count >= n_rows { 100.0 * n_rows as f64 } else { count as f64 };
        let (mut picks, mut curvatures) = (Vec::new(), Vec::new());
        slopes.curvatures().enumerate().for_each(|(row, curvature)| {
            if let Some(drawn) = thin(row, curvature, threshold, 0) {
                picks.push(row);
                curvatures.push(drawn);
            }
        });
        let attacked = |row: usize, position: usize, z: f64| match (limits, set.sides.get(position))
        {
            (Some(limits), Some(&side)) => {
                z - class_sign(classes[row])
                    * side
                    * limits.excess(classes[row], set.columns[position], side, z)
            }
            _ => z,
        };
        let mut request =
            source.request(&picks, if set.columns.is_empty() { &[0] } else { &set.columns });
        request.precise = objective.precise;
        request.adjust = limits.map(|_| &attacked as _);
        let targets = Targets::new(picks.iter().map(|&row| classes[row]).collect(), None);
        let sample = Sample { rows: source.rows.gather(&request), targets, standardiser: None };
        Self { diagonal: absolute_squares(&sample, curvatures.iter().copied()), sample, curvatures }
    }

    /// With `r = curvature·(y·z·v + offset of the class)`: the sum of `r·y·z`, and each class's sum
    /// of `r`.
    pub fn product(&self, v: &[f64], offsets: [f64; 2]) -> (Vec<f64>, [f64; 2]) {
        let (weights, shift) = self.sample.stored_weights(if v.is_empty() { &[0.0] } else { v });
        let shifts = [shift - offsets[0], shift + offsets[1]];
        let (mut sum, totals) =
            self.sample.rows.sweep(&weights, |totals: &mut [f64; 2], rows, scores| {
                let (classes, curvatures) =
                    (&self.sample.targets.positive[rows.clone()], &self.curvatures[rows]);
                simd::vectorised(
                    #[inline(always)]
                    || {
                        let mut signs = [0.0; BLOCK];
                        for (((score, sign), &positive), curvature) in
                            scores.iter_mut().zip(&mut signs).zip(classes).zip(curvatures)
                        {
                            *score =
                                curvature * (*score + if positive { shifts[1] } else { shifts[0] });
                            *sign = class_sign(positive);
                        }
                        let [negative, positive] = class_sums(scores, &signs);
                        *totals = [totals[0] - negative, totals[1] + positive];
                    },
                );
            });
        let totals = [0, 1].map(|class| totals.iter().map(|totals| totals[class]).sum::<f64>());
        self.sample.standardise_sum(&mut sum, totals[1] - totals[0]);
        sum.truncate(v.len());
        (sum, totals)
    }
}

fn absolute_squares(standard: &Sample<'_>, curvatures: impl Iterator<Item = f64>) -> Vec<f64> {
    standard.rows.column_squares(&curvatures.map(f64::abs).collect::<Vec<_>>())
}
