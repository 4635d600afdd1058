//! The rows' part of the Hessian, `Σ curvature·z·zᵀ`, estimated from a sample of them.
//!
//! Rows are drawn in proportion to their curvature, and only the working set's columns are copied.
//! The gradient stays exact, so the sample changes how fast the solver converges and not where to.

use std::cell::{Cell, OnceCell};

use super::objective::{NewtonAccuracy, NewtonObjective};
use super::pass::{Derivatives, class_sums};
use super::working_set::WorkingSet;
use crate::data::{BLOCK, Drawn, NEGATIVE, POSITIVE, Precision, Sample, Table, Targets};
use crate::numeric::simd;

/// A copy holds no more entries than this, or than a sixteenth of the table if that is more.
const MAX_COPIED_ENTRIES: usize = 6_000_000;
/// A copy of fewer entries than this is made at once. A larger one costs as much as several
/// products that read the rows where they are, so it is put off until that many have been asked
/// for.
const SMALL_COPY: usize = 500_000;
const PRODUCTS_PER_COPY: usize = 8;
/// Drawing from a compact sample repays itself only if it leaves this many times fewer rows.
const WORTH_DRAWING: usize = 3;
const DIAGONAL_ROWS: f64 = 1024.0;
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
    objective: &'a NewtonObjective<'a>,
    /// The rows drawn from the objective's sample, or `None` for all of them.
    rows: Option<Vec<usize>>,
    targets: Targets,
    curvatures: Vec<f64>,
    /// Those rows in standard coordinates, with only the working set's columns.
    copy: OnceCell<Table<'static>>,
    /// `None` if no copy is to be made later.
    products_before_copy: Cell<Option<usize>>,
    /// `Σ |curvature|·z²` for each column.
    pub absolute_diagonal: Vec<f64>,
}

/// Which rows the products read, and where.
enum Plan {
    /// All, where they are, because they are a compact copy already.
    AllInPlace,
    /// About so many, copied at once.
    Copy { count: usize },
    /// About so many, where they are, at least to begin with.
    InPlace { count: usize, may_copy: bool },
}

impl<'a> SampledHessian<'a> {
    pub fn new(
        objective: &'a NewtonObjective<'a>,
        of_loss: &Derivatives,
        set: &WorkingSet,
        refinement: u32,
    ) -> Self {
        let sample = objective.sample;
        let plan = Plan::choose(objective, set, refinement);
        let (rows, targets, curvatures) = match plan {
            Plan::AllInPlace => (None, sample.targets.clone(), of_loss.curvatures().collect()),
            Plan::Copy { count } | Plan::InPlace { count, .. } => {
                let Drawn { rows, weights } = draw(of_loss, count, sample.targets.n_rows());
                let targets = sample.targets.select(&rows, None);
                (Some(rows), targets, weights)
            }
        };
        let drawn = rows.as_deref().unwrap_or_default();
        let magnitudes: Vec<f64> = curvatures.iter().map(|curvature| curvature.abs()).collect();
        let copy = OnceCell::new();
        let absolute_diagonal = match plan {
            Plan::AllInPlace => sample.rows.column_squares(&magnitudes),
            Plan::Copy { .. } => copy
                .get_or_init(|| copy_as_attacked(objective, drawn, set))
                .column_squares(&magnitudes),
            Plan::InPlace { .. } => diagonal_in_place(sample, drawn, &magnitudes),
        };
        let may_copy = matches!(plan, Plan::InPlace { may_copy: true, .. });
        let products_before_copy = Cell::new(may_copy.then_some(PRODUCTS_PER_COPY));
        Self { objective, rows, targets, curvatures, copy, products_before_copy, absolute_diagonal }
    }

    /// A row's margin changes by `y·z·v` plus its class's offset, and the slope of its loss by `r`,
    /// its curvature times that. Returns `Σ r·y·z`, and each class's `Σ r`.
    pub fn product(&self, v: &[f64], class_offsets: [f64; 2]) -> (Vec<f64>, [f64; 2]) {
        let (sample, selection) = self.source();
        let (weights, shift) = sample.stored_weights(if v.is_empty() { &[0.0] } else { v });
        let negative_shift = shift - class_offsets[NEGATIVE];
        let positive_shift = shift + class_offsets[POSITIVE];
        let Self { targets, curvatures, .. } = self;
        let (mut sum, chunks) = sample.rows.sweep_selected(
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
            .map(|class| chunks.iter().map(|totals| totals[class]).sum::<f64>());
        sample.standardise_sum(&mut sum, totals[POSITIVE] - totals[NEGATIVE]);
        sum.truncate(v.len());
        (sum, totals)
    }

    /// Where the next product finds its rows: a sample, and which of its rows, if not all.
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

impl Plan {
    fn choose(objective: &NewtonObjective<'_>, set: &WorkingSet, refinement: u32) -> Self {
        let Sample { rows, standardiser, .. } = objective.sample;
        let n_columns = set.columns.len().max(1);
        let count = rows_wanted(objective, n_columns, refinement).min(rows.n_rows());
        let entries_per_row = rows.entries_per_row().clamp(1, n_columns);
        let affordable = MAX_COPIED_ENTRIES.max(rows.entries() / 16).div_ceil(entries_per_row);

        let must_copy = objective.penalty.ranges.is_some() || set.columns.len() < rows.n_columns();
        if must_copy {
            Self::Copy { count: count.min(2 * affordable) }
        } else if standardiser.is_none() && WORTH_DRAWING * count >= rows.n_rows() {
            Self::AllInPlace
        } else if count * entries_per_row < SMALL_COPY {
            Self::Copy { count }
        } else {
            Self::InPlace { count, may_copy: count <= affordable }
        }
    }
}

/// An eighth of the rows, so that an update costs about one pass. But a Hessian needs a couple of
/// rows for each column, and gains nothing from more than a few hundred.
fn rows_wanted(objective: &NewtonObjective<'_>, n_columns: usize, refinement: u32) -> usize {
    let doublings = match objective.accuracy {
        NewtonAccuracy::Rough => refinement,
        NewtonAccuracy::Close => refinement + CLOSE_REFINEMENT,
    };
    let fewest = 256 + 2 * n_columns;
    let most = 4096 + 500 * n_columns;
    let unrefined = (objective.sample.rows.n_rows() / 8).clamp(fewest, most);
    unrefined.saturating_mul(1 << doublings.min(MAX_REFINEMENT))
}

/// A few of the drawn rows settle the diagonal, unless some column is rare.
fn diagonal_in_place(sample: &Sample<'_>, rows: &[usize], magnitudes: &[f64]) -> Vec<f64> {
    let is_dense =
        sample.standardiser.as_ref().is_some_and(|standardiser| !standardiser.has_rare_columns());
    let rate =
        if is_dense { DIAGONAL_ROWS / magnitudes.iter().sum::<f64>() } else { f64::INFINITY };
    let few = Drawn::stratified(0, magnitudes.iter().map(|&magnitude| (magnitude, rate)), SEED);
    sample.column_squares_of(
        &few.rows.iter().map(|&place| rows[place]).collect::<Vec<_>>(),
        &few.weights,
    )
}

fn draw(of_loss: &Derivatives, count: usize, n_rows: usize) -> Drawn {
    let draws = if count >= n_rows { NEGLIGIBLE_CURVATURE * n_rows as f64 } else { count as f64 };
    of_loss.draw_by_curvature(draws, SEED)
}

/// The working set's columns of some rows. With ranges, they are as the attacker leaves them.
fn copy_as_attacked(
    objective: &NewtonObjective<'_>,
    rows: &[usize],
    set: &WorkingSet,
) -> Table<'static> {
    let source = objective.sample;
    let targets = &source.targets;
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
    let mut request = source.gather_request(rows, columns, precision(objective));
    request.adjust = ranges.map(|_| &attacked as _);
    source.rows.gather(&request)
}

fn precision(objective: &NewtonObjective<'_>) -> Precision {
    match (objective.accuracy, objective.collinearity) {
        (NewtonAccuracy::Rough, None) => Precision::Single,
        _ => Precision::Double,
    }
}
