//! The rows' part of the Hessian, `Σ curvature·z·zᵀ`, estimated from a sample of them.
//!
//! Rows are drawn in proportion to their curvature, and only the working set's columns are copied.
//! The gradient stays exact, so the sample changes how fast the solver converges and not where to.

use super::objective::{NewtonAccuracy, Objective};
use super::pass::{Derivatives, class_sums};
use super::working_set::WorkingSet;
use crate::data::{BLOCK, NEGATIVE, POSITIVE, Precision, Sample, poisson_draw};
use crate::numeric::simd;

/// A copy holds no more entries than this, or than an eighth of the table if that is more.
const MAX_COPIED_ENTRIES: usize = 12_000_000;
/// Copying from a compact sample repays itself only if it leaves this many times fewer rows.
const WORTH_A_COPY: usize = 3;
/// Any seed that a search is unlikely to have drawn its own samples with.
const SEED: u64 = u64::MAX;
/// A close solve starts with its sample doubled this often.
const CLOSE_REFINEMENT: u32 = 4;
/// Past this many doublings, a sample is every row of any table.
const MAX_REFINEMENT: u32 = 24;
/// When every row may stay, those with under one part in this many of the mean curvature are still
/// sampled.
const NEGLIGIBLE_CURVATURE: f64 = 100.0;

pub(super) struct SampledHessian<'a> {
    sample: Sample<'a>,
    curvatures: Vec<f64>,
    /// `Σ |curvature|·z²` for each column.
    pub absolute_diagonal: Vec<f64>,
}

impl<'a> SampledHessian<'a> {
    pub fn new(
        objective: &'a Objective<'a>,
        of_loss: &Derivatives,
        set: &WorkingSet,
        refinement: u32,
    ) -> Self {
        let sample = objective.sample;
        let in_place = |absolute_diagonal| Self {
            sample: sample.clone(),
            curvatures: of_loss.curvatures().collect(),
            absolute_diagonal,
        };
        match Plan::choose(objective, set, refinement) {
            Plan::Copy { count } => Self::copy(objective, of_loss, set, count),
            Plan::InPlace => in_place(absolute_diagonal(sample, of_loss.curvatures())),
            Plan::InPlaceWithSampledDiagonal { count } => {
                in_place(Self::copy(objective, of_loss, set, count).absolute_diagonal)
            }
        }
    }

    /// A copy of about `count` rows. With ranges, they are copied as the attacker leaves them.
    fn copy(
        objective: &Objective<'_>,
        of_loss: &Derivatives,
        set: &WorkingSet,
        count: usize,
    ) -> Self {
        let source = objective.sample;
        let targets = &source.targets;
        let draws = match count >= targets.n_rows() {
            true => NEGLIGIBLE_CURVATURE * targets.n_rows() as f64,
            false => count as f64,
        };
        let threshold = of_loss.total_curvature / draws;
        let mut rows = Vec::new();
        let mut curvatures = Vec::new();
        of_loss.curvatures().enumerate().for_each(|(row, curvature)| {
            if let Some(reweighted) = poisson_draw(row, curvature, threshold, SEED) {
                rows.push(row);
                curvatures.push(reweighted);
            }
        });

        let ranges = objective.penalty.ranges.as_ref();
        let attacked = |row: usize, place: usize, z: f64| match (ranges, set.signs.get(place)) {
            (Some(ranges), Some(&sign)) => {
                let extra_move = ranges.extra_move(targets.class(row), set.columns[place], sign, z);
                z - targets.signs().of(row) * sign * extra_move
            }
            _ => z,
        };
        // A table needs a column, even when only the intercept moves.
        let columns = if set.columns.is_empty() { &[0] } else { &set.columns[..] };
        let precision = match (objective.accuracy, objective.collinearity) {
            (NewtonAccuracy::Rough, None) => Precision::Single,
            _ => Precision::Double,
        };
        let mut request = source.gather_request(&rows, columns, precision);
        request.adjust = ranges.map(|_| &attacked as _);

        let sample = Sample {
            rows: source.rows.gather(&request),
            targets: targets.select(&rows, None),
            standardiser: None,
        };
        let absolute_diagonal = absolute_diagonal(&sample, curvatures.iter().copied());
        Self { sample, curvatures, absolute_diagonal }
    }

    /// A row's margin changes by `y·z·v` plus its class's offset, and the slope of its loss by `r`,
    /// its curvature times that. Returns `Σ r·y·z`, and each class's `Σ r`.
    pub fn product(&self, v: &[f64], class_offsets: [f64; 2]) -> (Vec<f64>, [f64; 2]) {
        let (weights, shift) = self.sample.stored_weights(if v.is_empty() { &[0.0] } else { v });
        let negative_shift = shift - class_offsets[NEGATIVE];
        let positive_shift = shift + class_offsets[POSITIVE];
        let targets = &self.sample.targets;
        let (mut sum, chunks) =
            self.sample.rows.sweep(&weights, |totals: &mut [f64; 2], rows, scores| {
                simd::vectorised(
                    #[inline(always)]
                    || {
                        let signs = &mut [0.0; BLOCK][..rows.len()];
                        targets.signs().write(rows.clone(), signs);
                        let curvatures = &self.curvatures[rows];
                        for ((score, &sign), curvature) in
                            scores.iter_mut().zip(&*signs).zip(curvatures)
                        {
                            let shift = if sign > 0.0 { positive_shift } else { negative_shift };
                            *score = curvature * (*score + shift);
                        }
                        let sums = class_sums(scores, signs);
                        totals[NEGATIVE] -= sums[NEGATIVE];
                        totals[POSITIVE] += sums[POSITIVE];
                    },
                );
            });
        let totals = [NEGATIVE, POSITIVE]
            .map(|class| chunks.iter().map(|totals| totals[class]).sum::<f64>());
        self.sample.standardise_sum(&mut sum, totals[POSITIVE] - totals[NEGATIVE]);
        sum.truncate(v.len());
        (sum, totals)
    }
}

/// Which rows the products read.
enum Plan {
    /// A copy of about so many.
    Copy { count: usize },
    /// All, where they are, because they are a compact copy already.
    InPlace,
    /// All, where they are, because a copy would be too large.
    InPlaceWithSampledDiagonal { count: usize },
}

impl Plan {
    fn choose(objective: &Objective<'_>, set: &WorkingSet, refinement: u32) -> Self {
        let Sample { rows, standardiser, .. } = objective.sample;
        let n_columns = set.columns.len().max(1);
        let wanted = rows_wanted(objective, n_columns, refinement).min(rows.n_rows());
        let entries_per_row = rows.entries_per_row().clamp(1, n_columns);
        let affordable = MAX_COPIED_ENTRIES.max(rows.entries() / 8).div_ceil(entries_per_row);

        let must_copy = objective.penalty.ranges.is_some() || set.columns.len() < rows.n_columns();
        if !must_copy && standardiser.is_none() && WORTH_A_COPY * wanted >= rows.n_rows() {
            Self::InPlace
        } else if !must_copy && wanted > affordable {
            // A diagonal needs far fewer rows than a product does.
            Self::InPlaceWithSampledDiagonal { count: affordable / 4 }
        } else {
            Self::Copy { count: wanted.min(affordable) }
        }
    }
}

/// An eighth of the rows, so that a step costs about one pass. But a Hessian needs a couple of rows
/// for each column, and gains nothing from more than a few hundred.
fn rows_wanted(objective: &Objective<'_>, n_columns: usize, refinement: u32) -> usize {
    let doublings = match objective.accuracy {
        NewtonAccuracy::Rough => refinement,
        NewtonAccuracy::Close => refinement + CLOSE_REFINEMENT,
    };
    let fewest = 256 + 2 * n_columns;
    let most = 4096 + 500 * n_columns;
    let unrefined = (objective.sample.rows.n_rows() / 8).clamp(fewest, most);
    unrefined.saturating_mul(1 << doublings.min(MAX_REFINEMENT))
}

fn absolute_diagonal(standardised: &Sample<'_>, curvatures: impl Iterator<Item = f64>) -> Vec<f64> {
    standardised.rows.column_squares(&curvatures.map(f64::abs).collect::<Vec<_>>())
}
