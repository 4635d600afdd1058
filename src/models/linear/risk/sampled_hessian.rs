//! The data term of a linear objective's Hessian, `Σ curvature·z·zᵀ`, estimated from a sample of
//! the standardised rows `z`. A row's *curvature* is its weight times the second derivative of its
//! loss.
//!
//! This is a subsampled Newton method with non-uniform sampling: rows are drawn in proportion to
//! their absolute curvature. For speed, the drawn rows may be copied, keeping only the *working
//! set*: the columns whose weights may change in this step. The gradient stays exact, so sampling
//! affects the speed of convergence but not the stationary points.

use std::cell::{Cell, OnceCell};

use super::fused_pass::{MeanLossDerivatives, class_sums};
use super::objective::{NewtonAccuracy, NewtonObjective};
use super::working_set::WorkingSet;
use crate::data::{BLOCK, NEGATIVE, POSITIVE, Precision, Sample, SampledRows, Table, Targets};
use crate::numeric::simd;

/// The size limit of a copy of the sampled rows, in entries. The limit rises to a sixteenth of the
/// table if that is larger.
const MAX_COPIED_ENTRIES: usize = 6_000_000;
/// A copy with fewer entries than this is made immediately.
const SMALL_COPY_ENTRIES: usize = 500_000;
/// A larger copy costs as much as several Hessian products on the original rows, so it is delayed
/// until this many products have been computed.
const PRODUCTS_BEFORE_COPY: usize = 8;
/// Rows that are already a standardised subsample of the table are subsampled again only if their
/// number would fall by more than this factor.
const MIN_SUBSAMPLING_RATIO: usize = 3;
/// The number of rows from which the diagonal is estimated when the rows are not copied.
const DIAGONAL_ROWS: f64 = 1024.0;
/// An arbitrary seed that is unlikely to equal the seed of the fit's own subsamples.
const SEED: u64 = u64::MAX;
/// A high-accuracy solve starts with its sample size doubled this many times.
const HIGH_ACCURACY_DOUBLINGS: u32 = 4;
/// A cap on the number of doublings. By then the sample covers every row of any table.
const MAX_DOUBLINGS: u32 = 24;
/// When the target sample size covers all rows, the number of draws is this multiple of the number
/// of rows. So only rows with less than 1% of the mean curvature are still subsampled.
const FULL_SAMPLE_OVERSAMPLING: f64 = 100.0;

/// The subsampled data term of the Hessian, as a linear operator.
pub(super) struct SampledHessian<'a> {
    objective: &'a NewtonObjective<'a>,
    /// The rows drawn from the objective's sample, or `None` for all of them.
    rows: Option<Vec<usize>>,
    targets: Targets,
    /// The curvature of each sampled row, divided by its probability of being drawn.
    curvatures: Vec<f64>,
    /// A standardised copy of the sampled rows, with only the columns in the working set.
    copy: OnceCell<Table<'static>>,
    /// The number of products left before `copy` is made, or `None` if no delayed copy is planned.
    products_before_copy: Cell<Option<usize>>,
    /// `Σ |curvature|·z²` for each column.
    pub absolute_diagonal: Vec<f64>,
}

/// Which rows the Hessian products use, and whether those rows are copied.
enum HessianSamplingPlan {
    /// Use all of the objective's rows without copying, because they are already a standardised
    /// copy.
    AllInPlace,
    /// Draw about `count` rows and copy them immediately.
    Copy { count: usize },
    /// Draw about `count` rows and read them in place. If `may_copy`, copy them after a few
    /// products.
    InPlace { count: usize, may_copy: bool },
}

impl<'a> SampledHessian<'a> {
    /// `doublings` is the number of times that the solver has asked to double the sample size.
    pub fn new(
        objective: &'a NewtonObjective<'a>,
        loss_derivatives: &MeanLossDerivatives,
        working_set: &WorkingSet,
        doublings: u32,
    ) -> Self {
        let sample = objective.sample;
        let plan = HessianSamplingPlan::choose(objective, working_set, doublings);
        let (rows, targets, curvatures) = match plan {
            HessianSamplingPlan::AllInPlace => {
                (None, sample.targets.clone(), loss_derivatives.curvatures().collect())
            }
            HessianSamplingPlan::Copy { count } | HessianSamplingPlan::InPlace { count, .. } => {
                let SampledRows { rows, weights: reweighted_curvatures } =
                    draw(loss_derivatives, count, sample.targets.n_rows());
                let targets = sample.targets.select(&rows, None);
                (Some(rows), targets, reweighted_curvatures)
            }
        };
        let drawn = rows.as_deref().unwrap_or_default();
        let magnitudes: Vec<f64> = curvatures.iter().map(|curvature| curvature.abs()).collect();
        let copy = OnceCell::new();
        let absolute_diagonal = match plan {
            HessianSamplingPlan::AllInPlace => sample.rows.column_squares(&magnitudes),
            HessianSamplingPlan::Copy { .. } => copy
                .get_or_init(|| copy_attacked_rows(objective, drawn, working_set))
                .column_squares(&magnitudes),
            HessianSamplingPlan::InPlace { .. } => diagonal_in_place(sample, drawn, &magnitudes),
        };
        let may_copy = matches!(plan, HessianSamplingPlan::InPlace { may_copy: true, .. });
        let products_before_copy = Cell::new(may_copy.then_some(PRODUCTS_BEFORE_COPY));
        Self { objective, rows, targets, curvatures, copy, products_before_copy, absolute_diagonal }
    }

    /// Multiplies the data term by a direction `v` in the weights.
    ///
    /// Along the direction, a row's margin changes by `m = y·z·v + class_offsets[class]`, so the
    /// derivative of its loss changes by `r = curvature·m`. Returns the vector `Σ r·y·z`, and the
    /// sum `Σ r` over each class.
    pub fn product(&self, v: &[f64], class_offsets: [f64; 2]) -> (Vec<f64>, [f64; 2]) {
        let (sample, selection) = self.source();
        // For a stored row `x`, `z·v = weights·x + shift`. The rows have at least one column, even
        // when only the intercept can change.
        let (weights, shift) = sample.stored_weights(if v.is_empty() { &[0.0] } else { v });
        // The pass computes `r·y = curvature·(z·v + y·class_offsets[class])`, using `y² = 1`.
        let negative_shift = shift - class_offsets[NEGATIVE];
        let positive_shift = shift + class_offsets[POSITIVE];
        let Self { targets, curvatures, .. } = self;
        let (mut sum, chunk_totals) = sample.rows.fused_pass_selected(
            selection,
            &weights,
            |totals: &mut [f64; 2], rows, scores| {
                simd::vectorised(
                    #[inline(always)]
                    || {
                        let signs = &mut [0.0; BLOCK][..rows.len()];
                        targets.signs().write(rows.clone(), signs);
                        for ((score, &sign), curvature) in
                            scores.iter_mut().zip(&*signs).zip(&curvatures[rows])
                        {
                            let shift = if sign > 0.0 { positive_shift } else { negative_shift };
                            *score = curvature * (*score + shift);
                        }
                        let sums = class_sums(scores, signs);
                        totals[NEGATIVE] -= sums[NEGATIVE];
                        totals[POSITIVE] += sums[POSITIVE];
                    },
                );
            },
        );
        let totals = [NEGATIVE, POSITIVE]
            .map(|class| chunk_totals.iter().map(|totals| totals[class]).sum::<f64>());
        // Convert the sum over the stored rows `x` into one over the standardised rows `z`.
        sample.standardise_sum(&mut sum, totals[POSITIVE] - totals[NEGATIVE]);
        sum.truncate(v.len());
        (sum, totals)
    }

    /// Returns the sample that the next product reads, and the rows to use (`None` for all). Makes
    /// the delayed copy when it is due.
    fn source(&self) -> (Sample<'a>, Option<&[usize]>) {
        let sample = self.objective.sample;
        let remaining = self.products_before_copy.get();
        self.products_before_copy.set(remaining.and_then(|remaining| remaining.checked_sub(1)));
        if let (Some(0), Some(rows)) = (remaining, &self.rows) {
            let columns: Vec<usize> = (0..sample.n_columns()).collect();
            let request = sample.gather_request(rows, &columns, precision(self.objective));
            self.copy.get_or_init(|| sample.rows.gather(&request));
        }
        match self.copy.get() {
            Some(copy) => (
                Sample { rows: copy.clone(), targets: self.targets.clone(), standardiser: None },
                None,
            ),
            None => (sample.clone(), self.rows.as_deref()),
        }
    }
}

impl HessianSamplingPlan {
    fn choose(objective: &NewtonObjective<'_>, working_set: &WorkingSet, doublings: u32) -> Self {
        let Sample { rows, standardiser, .. } = objective.sample;
        let n_columns = working_set.columns.len().max(1);
        let count = target_sample_size(objective, n_columns, doublings).min(rows.n_rows());
        let entries_per_row = rows.entries_per_row().clamp(1, n_columns);
        let max_copied_rows =
            MAX_COPIED_ENTRIES.max(rows.n_entries() / 16).div_ceil(entries_per_row);

        // Rows can be read in place only if all their columns are used, and used unchanged. Range
        // constraints change them: see `copy_attacked_rows`.
        let must_copy =
            objective.penalty.ranges.is_some() || working_set.columns.len() < rows.n_columns();
        let is_standardised_copy = standardiser.is_none();
        if must_copy {
            Self::Copy { count: count.min(2 * max_copied_rows) }
        } else if is_standardised_copy && MIN_SUBSAMPLING_RATIO * count >= rows.n_rows() {
            Self::AllInPlace
        } else if count * entries_per_row < SMALL_COPY_ENTRIES {
            Self::Copy { count }
        } else {
            Self::InPlace { count, may_copy: count <= max_copied_rows }
        }
    }
}

/// Returns the number of rows to draw.
///
/// Before any doubling, the number is an eighth of the rows, so that a Newton step costs about one
/// pass over the data. It is clamped, because a Hessian estimate needs about 2 rows per column, and
/// gains nothing from more than a few hundred rows per column.
fn target_sample_size(objective: &NewtonObjective<'_>, n_columns: usize, doublings: u32) -> usize {
    let total_doublings = match objective.accuracy {
        NewtonAccuracy::Low => doublings,
        NewtonAccuracy::High => doublings + HIGH_ACCURACY_DOUBLINGS,
    };
    let min_rows = 256 + 2 * n_columns;
    let max_rows = 4096 + 500 * n_columns;
    let base_size = (objective.sample.rows.n_rows() / 8).clamp(min_rows, max_rows);
    base_size.saturating_mul(1 << total_doublings.min(MAX_DOUBLINGS))
}

/// Estimates `Σ |curvature|·z²` for each column without copying the drawn `rows`, whose absolute
/// curvatures are `magnitudes`. A small subset of the rows is enough, unless some column is *rare*:
/// it has the same value in nearly all rows, so a subset could miss its other values.
fn diagonal_in_place(sample: &Sample<'_>, rows: &[usize], magnitudes: &[f64]) -> Vec<f64> {
    let can_use_subset =
        sample.standardiser.as_ref().is_some_and(|standardiser| !standardiser.has_rare_columns());
    let sampling_rate =
        if can_use_subset { DIAGONAL_ROWS / magnitudes.iter().sum::<f64>() } else { f64::INFINITY };
    let subset = SampledRows::stratified(
        0,
        magnitudes.iter().map(|&magnitude| (magnitude, sampling_rate)),
        SEED,
    );
    sample.column_squares_of(
        &subset.rows.iter().map(|&index| rows[index]).collect::<Vec<_>>(),
        &subset.weights,
    )
}

fn draw(loss_derivatives: &MeanLossDerivatives, count: usize, n_rows: usize) -> SampledRows {
    let draws =
        if count >= n_rows { FULL_SAMPLE_OVERSAMPLING * n_rows as f64 } else { count as f64 };
    loss_derivatives.draw_by_curvature(draws, SEED)
}

/// Copies the working set's columns of `rows`. With range constraints, the attacker's change to a
/// value depends on the row, so the copy includes that row-dependent part of the attack.
fn copy_attacked_rows(
    objective: &NewtonObjective<'_>,
    rows: &[usize],
    working_set: &WorkingSet,
) -> Table<'static> {
    let source = objective.sample;
    let targets = &source.targets;
    let ranges = objective.penalty.ranges.as_ref();
    let attacked = |row: usize, index: usize, z: f64| match (ranges, working_set.signs.get(index)) {
        (Some(ranges), Some(&sign)) => {
            let extra_change =
                ranges.extra_change(targets.class(row), working_set.columns[index], sign, z);
            z - targets.signs().get(row) * sign * extra_change
        }
        _ => z,
    };
    // A table must have at least one column, even when only the intercept can change.
    let columns = if working_set.columns.is_empty() { &[0] } else { &working_set.columns[..] };
    let mut request = source.gather_request(rows, columns, precision(objective));
    request.adjust = ranges.map(|_| &attacked as _);
    source.rows.gather(&request)
}

fn precision(objective: &NewtonObjective<'_>) -> Precision {
    match (objective.accuracy, objective.collinearity) {
        (NewtonAccuracy::Low, None) => Precision::Single,
        _ => Precision::Double,
    }
}
