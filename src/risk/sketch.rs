//! The rows' part of the Hessian, estimated from a sample small enough to stay in cache.
//!
//! Rows are drawn in proportion to their curvature, and only the moving columns are copied. The
//! gradient stays exact, so the sample changes how fast the solver converges and not where to.

use std::sync::Arc;

use super::objective::Objective;
use super::pass::Slopes;
use crate::data::{Table, class_sign, thin};
use crate::simd;
use crate::vector::sum_pairs;

/// A copy holds no more entries than this, or than an eighth of the table if that is more.
const ENTRY_BUDGET: usize = 12_000_000;

pub(super) struct Sketch<'a> {
    rows: Table<'a>,
    positive: Arc<[bool]>,
    curvatures: Vec<f64>,
}

impl<'a> Sketch<'a> {
    /// `sides` has the sign of the weight of each of the `columns`.
    pub fn new(
        objective: &'a Objective<'a>,
        slopes: &Slopes,
        columns: &[usize],
        sides: &[f64],
        effort: u32,
    ) -> Self {
        let (sample, limits) = (objective.sample, objective.reach.limits.as_ref());
        let (height, classes) = (sample.targets.len(), &sample.targets.positive);
        let count =
            row_count(objective, columns.len(), effort + if objective.precise { 4 } else { 0 });
        if sample.frame.is_none()
            && limits.is_none()
            && columns.len() == sample.width()
            && 3 * count >= height
        {
            return Self {
                rows: sample.rows.clone(),
                positive: classes.clone(),
                curvatures: slopes.curvatures().collect(),
            };
        }

        // When every row may stay, those that carry next to nothing still go.
        let threshold = slopes.total_curvature
            / if count >= height { 100.0 * height as f64 } else { count as f64 };
        let (mut picks, mut curvatures) = (Vec::new(), Vec::new());
        slopes.curvatures().enumerate().for_each(|(row, curvature)| {
            if let Some(curvature) = thin(row, curvature, threshold, 0) {
                picks.push(row);
                curvatures.push(curvature);
            }
        });
        let attacked = |row: usize, position: usize, z: f64| match (limits, sides.get(position)) {
            (Some(limits), Some(&side)) => {
                z - class_sign(classes[row])
                    * side
                    * limits.excess(classes[row], columns[position], side, z)
            }
            _ => z,
        };
        let mut request = sample.request(&picks, if columns.is_empty() { &[0] } else { columns });
        request.precise = objective.precise;
        request.adjust = limits.map(|_| &attacked as _);
        Self {
            rows: sample.rows.gather(&request),
            positive: picks.iter().map(|&row| classes[row]).collect(),
            curvatures,
        }
    }

    /// `Σ |curvature|·z²` for each column.
    pub fn diagonal(&self) -> Vec<f64> {
        self.rows.column_squares(
            &self.curvatures.iter().map(|curvature| curvature.abs()).collect::<Vec<_>>(),
        )
    }

    /// With `r = curvature·(y·z·v + offset of the class)`: the sum of `r·y·z`, and each class's sum of `r`.
    pub fn product(&self, v: &[f64], offsets: [f64; 2]) -> (Vec<f64>, [f64; 2]) {
        let weights = if v.is_empty() { &[0.0] } else { v };
        let (mut sum, totals) = self.rows.sweep(weights, |totals: &mut [f64; 2], rows, scores| {
            let (classes, curvatures) = (&self.positive[rows.clone()], &self.curvatures[rows]);
            simd::vectorised(
                #[inline(always)]
                || {
                    let mut signs = [0.0; crate::data::BLOCK];
                    for (((score, sign), &positive), curvature) in
                        scores.iter_mut().zip(&mut signs).zip(classes).zip(curvatures)
                    {
                        *score =
                            curvature * (*score + if positive { offsets[1] } else { -offsets[0] });
                        *sign = class_sign(positive);
                    }
                    totals[0] -= sum_pairs(
                        scores,
                        &signs,
                        |factor, sign| if sign < 0.0 { factor } else { 0.0 },
                    );
                    totals[1] += sum_pairs(
                        scores,
                        &signs,
                        |factor, sign| if sign > 0.0 { factor } else { 0.0 },
                    );
                },
            );
        });
        sum.truncate(v.len());
        (sum, [0, 1].map(|class| totals.iter().map(|totals| totals[class]).sum()))
    }
}

/// Enough rows to pin down the Hessian of `columns`, and few enough that a step costs about one pass.
fn row_count(objective: &Objective<'_>, columns: usize, effort: u32) -> usize {
    let (rows, columns) = (&objective.sample.rows, columns.max(1));
    let (fewest, most) = (
        crate::knob("SKMIN", 256.0) as usize + (crate::knob("SKD", 2.0) * columns as f64) as usize,
        4096 + 500 * columns,
    );
    let row_entries = (rows.entries() / rows.height().max(1)).clamp(1, columns);
    let affordable = ENTRY_BUDGET.max(rows.entries() / 8) / row_entries;
    (rows.height() / crate::knob("SKDIV", 8.0) as usize)
        .clamp(fewest, most)
        .saturating_mul(1 << effort.min(24))
        .min(affordable.max(1))
}
