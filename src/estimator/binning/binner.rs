//! Converts a table to a [`DesignMatrix`] of one-byte bins, one column at a time.
//!
//! Additive models and trees are built from *steps*: functions of one column that rise or fall by 1
//! at a threshold. For each column, this module chooses the thresholds. It then bins each value by
//! the steps that the value *passes* (lies at or above) after the worst-case attack on each step.

use std::ops::{ControlFlow, Range};

use super::column::{BinnedColumn, BinnedStep, MAX_STEPS, MISSING, Sparsity};
use super::cut_points::{Spacing, thresholds};
use super::design::DesignMatrix;
use super::headroom::{attacked_values, merge_equal_values};
use super::loss::regularisation_unit;
use super::value_sample::{ClassValues, WeightedValue, sample_values};
use crate::data::{NEGATIVE, POSITIVE, StoredColumn, Targets};
use crate::estimator::monotone::Monotone;
use crate::estimator::task::Task;
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::order::sort_values;
use crate::numeric::{parallel, simd};
use crate::threat::Attacker;

/// The maximum number of rising steps in one column of an additive model, and also of falling steps.
pub(crate) const ADDITIVE_STEPS: usize = 32;
/// For a tree ensemble, that maximum is the number of rows per column, from this up to
/// [`MAX_STEPS`]. On a wide table, more candidates would mostly fit noise.
const MIN_TREE_STEPS: usize = 16;
/// A certified radius may fall short of the true radius by this many units in the last place
/// (ULPs), because of rounding. Training therefore enlarges ε by this many ULPs.
const CERTIFICATE_ULPS: f64 = 8.0;
/// The approximate cost of binning one value, in multiply-adds.
const VALUE_WORK: usize = 16;
/// A block of columns is divided among threads in at most this many chunks.
const MAX_CHUNKS: usize = 64;

/// The indices of the rows with non-zero weight: first the negative rows, and then the positive
/// rows.
pub(crate) struct RowOrder {
    pub rows: Vec<usize>,
    n_negative: usize,
}

impl RowOrder {
    pub fn new(targets: &Targets) -> Self {
        let with_weight =
            |class| targets.rows_of_class(class).filter(|&row| targets.weight(row) > 0.0);
        let mut rows = Vec::with_capacity(targets.n_rows());
        rows.extend(with_weight(NEGATIVE));
        let n_negative = rows.len();
        rows.extend(with_weight(POSITIVE));
        Self { rows, n_negative }
    }

    /// The class of `rows[index]`.
    pub fn class(&self, index: usize) -> usize {
        usize::from(index >= self.n_negative)
    }
}

/// The kind of training that the rows are binned for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binning {
    /// Values are binned after the worst-case ℓ∞ attack, with thresholds where a column separates
    /// the classes on its own.
    Additive,
    /// Values are binned unchanged. The attacker can change only a few columns of a row, and the
    /// trainer chooses those columns as it goes.
    AdditiveAgainstEdits,
    /// Like `Additive`, with thresholds that are spread more evenly. A threshold that is
    /// useless on its own may matter in combination with other columns.
    Trees,
}

/// Bins the task's rows in the given `order`, with thresholds that are representable in `F`.
/// `targets` must be in the same order. A row with zero weight in `targets` is binned but does not
/// influence the thresholds.
pub(crate) fn bin_rows<F: Float>(
    task: &Task<'_>,
    order: &RowOrder,
    targets: &Targets,
    binning: Binning,
) -> DesignMatrix<'static> {
    ColumnBinner::new::<F>(task, order, binning).bin_all_columns(task, targets)
}

/// Bins the rows of a tree ensemble's `design` again for the attacker and the radius of `task`, and
/// keeps its steps.
pub(crate) fn rebin_rows<F: Float>(
    task: &Task<'_>,
    order: &RowOrder,
    design: &mut DesignMatrix<'static>,
) {
    ColumnBinner::new::<F>(task, order, Binning::Trees).rebin_all_columns(task, design);
}

/// The settings with which every column of one fit is binned.
struct ColumnBinner<'a> {
    order: &'a RowOrder,
    attacker: Attacker,
    /// The attacker at a slightly larger radius, with that radius. `None` if the user wants no
    /// headroom.
    stronger_attack: Option<(Attacker, f64)>,
    monotone: Monotone,
    /// The attack radius in training: slightly more than ε, so that a row with a positive margin in
    /// training can also be certified.
    radius: f64,
    /// Rounds a threshold to the model's float type.
    round: fn(f64) -> f64,
    seed: u64,
    binning: Binning,
    /// The number of rows divided by the number of columns.
    rows_per_column: usize,
}

impl<'a> ColumnBinner<'a> {
    fn new<F: Float>(task: &Task<'_>, order: &'a RowOrder, binning: Binning) -> Self {
        let (eps, larger_eps) = (task.eps, task.eps_with_headroom());
        let with_margin =
            |eps: f64| eps + CERTIFICATE_ULPS * (F::at_least(eps.next_up()).widen() - eps);
        Self {
            order,
            attacker: task.attacker.continuous(Lp::INFINITY, eps),
            stronger_attack: task.options.keeps_headroom().then(|| {
                (task.attacker.continuous(Lp::INFINITY, larger_eps), with_margin(larger_eps))
            }),
            monotone: task.monotone.clone(),
            radius: with_margin(eps),
            round: |threshold| F::at_least(threshold).widen(),
            seed: task.options.seed(),
            binning,
            rows_per_column: order.rows.len() / task.rows.n_columns(),
        }
    }

    fn bin_all_columns(
        &self,
        Task { rows, monitor, .. }: &Task<'_>,
        targets: &Targets,
    ) -> DesignMatrix<'static> {
        monitor.report_work(rows.work());
        let mut columns = Vec::new();
        rows.for_each_column_block(&self.order.rows, &mut |block| {
            let work = block.iter().map(|column| VALUE_WORK * column.values.len()).sum();
            let binned =
                parallel::map(block.chunks(block.len().div_ceil(MAX_CHUNKS)), work, |chunk| {
                    chunk.iter().filter_map(|&column| self.bin(column, targets)).collect::<Vec<_>>()
                });
            columns.extend(binned.into_iter().flatten());
            monitor.report_work(work);
            monitor.control_flow()
        });
        DesignMatrix { columns, n_negative: self.order.n_negative, n_rows: self.order.rows.len() }
    }

    /// Overwrites the bins of every column of `design`. An interruption does not stop it, because
    /// the result is used for certificates.
    fn rebin_all_columns(
        &self,
        Task { rows, monitor, .. }: &Task<'_>,
        design: &mut DesignMatrix<'static>,
    ) {
        let mut binned_columns = design.columns.iter_mut().peekable();
        rows.for_each_column_block(&self.order.rows, &mut |block| {
            let with_binned = |column: &StoredColumn<'_>| {
                binned_columns.next_if(|binned| binned.index == column.index)
            };
            let pairs = block
                .iter()
                .zip(block.iter().map(with_binned))
                .filter_map(|(&column, binned)| Some((column, binned?)));
            let work = block.iter().map(|column| VALUE_WORK * column.values.len()).sum();
            parallel::map(pairs, work, |(column, binned)| {
                *binned = self.bin_by_steps(column, std::mem::take(&mut binned.steps));
            });
            monitor.report_work(work);
            ControlFlow::Continue(())
        });
    }

    /// For each class, the range of the column's stored values that belong to it.
    fn class_spans(&self, column: StoredColumn<'_>) -> [Range<usize>; 2] {
        let n_negative = self.order.n_negative;
        let first_positive_entry = column.row_indices.map_or(n_negative, |indices| {
            indices.partition_point(|&index| (index as usize) < n_negative)
        });
        [0..first_positive_entry, first_positive_entry..column.values.len()]
    }

    /// Bins one column. Returns `None` if no step in the column could help to separate the classes.
    fn bin(&self, column: StoredColumn<'_>, targets: &Targets) -> Option<BinnedColumn<'static>> {
        let (n_negative, spans) = (self.order.n_negative, self.class_spans(column));
        let class_sizes = [n_negative, self.order.rows.len() - n_negative];
        let classes = [NEGATIVE, POSITIVE].map(|class| ClassValues {
            column,
            span: spans[class].clone(),
            targets,
            weight_with_zeros: (spans[class].len() < class_sizes[class])
                .then_some(targets.class_fractions[class]),
        });
        // A step must separate more than about one row's weight of each class.
        let row_weight = regularisation_unit(targets);
        let steps =
            self.choose_steps(column.index, &sample_values(&classes, self.seed), row_weight);
        (!steps.is_empty()).then(|| self.bin_by_steps(column, steps))
    }

    /// Bins one column by the given `steps`, and sets their `first_bins`.
    fn bin_by_steps(
        &self,
        column: StoredColumn<'_>,
        mut steps: Vec<BinnedStep>,
    ) -> BinnedColumn<'static> {
        let bins_per_class = steps.len() + 1;
        let mut bins = vec![0; column.values.len()];
        let mut zero_bins = [0; 2];
        for (class, span) in self.class_spans(column).into_iter().enumerate() {
            let first_bin = (class * bins_per_class) as u8;
            let mut bin_edges: Vec<f64> = steps
                .iter()
                .map(|step| self.attacked_threshold(column.index, class, step))
                .collect();
            sort_values(&mut bin_edges);
            let bin_of = |value: f64| bin_edges.partition_point(|&edge| edge <= value);
            for step in &mut steps {
                step.first_bins[class] =
                    first_bin + bin_of(self.attacked_threshold(column.index, class, step)) as u8;
            }
            zero_bins[class] = bin_of(0.0);
            simd::write_bins(&column.values[span.clone()], &bin_edges, first_bin, &mut bins[span]);
        }
        let sparsity =
            column.row_indices.map(|rows| Sparsity { rows: rows.to_vec().into(), zero_bins });
        BinnedColumn { index: column.index, steps, bins_per_class, bins: bins.into(), sparsity }
            .densify_if_full(self.order.n_negative, self.order.rows.len())
    }

    /// Returns the lowest original value at which a row of `class` passes `step` after the attack,
    /// rounded in the attacker's favour.
    fn attacked_threshold(&self, column: usize, class: usize, step: &BinnedStep) -> f64 {
        match shift(&self.attacker, self.radius, column, class, step.is_rising) {
            _ if self.binning == Binning::AdditiveAgainstEdits || step.threshold == MISSING => {
                step.threshold
            }
            0.0 => step.threshold,
            shift if shift > 0.0 => (step.threshold - shift).next_down(),
            shift => (step.threshold - shift).next_up(),
        }
    }

    /// Chooses a column's rising and falling steps from a sample of each class's values.
    ///
    /// The threat model's limits on a column's range can be ignored. A threshold lies between the
    /// original values of the two rows that the attack moves towards it. So the threshold is inside
    /// the range, and no limit can keep an attacked value from reaching it.
    fn choose_steps(
        &self,
        column: usize,
        samples: &[Vec<WeightedValue>; 2],
        row_weight: f64,
    ) -> Vec<BinnedStep> {
        // If the attack is applied later, it changes this column in some rows and not in others.
        // Steps are then placed for both shifted and unshifted values.
        let can_change = !self.attacker.column(column).is_frozen();
        let shift_modes: &[bool] = if self.binning == Binning::AdditiveAgainstEdits && can_change {
            &[true, false]
        } else {
            &[true]
        };
        let (count, spacing) = match self.binning {
            Binning::Trees => {
                (self.rows_per_column.clamp(MIN_TREE_STEPS, MAX_STEPS), Spacing::Mixed)
            }
            _ => (ADDITIVE_STEPS / shift_modes.len(), Spacing::RocCurve),
        };
        let mut minima = samples.iter().filter_map(|samples| samples.first());
        let has_missing = minima.any(|minimum| minimum.value == MISSING);
        let distinct = samples.each_ref().map(|sample| merge_equal_values(sample));
        let mut steps = Vec::new();
        for (is_rising, classes) in [(true, [NEGATIVE, POSITIVE]), (false, [POSITIVE, NEGATIVE])] {
            let mut cut_points = Vec::from_iter(has_missing.then_some(MISSING));
            // Monotone constraints do not apply to the step between missing and present values,
            // because missing values are unordered.
            let is_allowed = self.monotone.allows(column, if is_rising { 1.0 } else { -1.0 });
            for &is_shifted in shift_modes.iter().filter(|_| is_allowed) {
                let shifts = |attacker, radius| {
                    classes.map(|class| match is_shifted {
                        true => shift(attacker, radius, column, class, is_rising),
                        false => 0.0,
                    })
                };
                let [lower, upper] = attacked_values(
                    classes.map(|class| &*distinct[class]),
                    shifts(&self.attacker, self.radius),
                    self.stronger_attack
                        .as_ref()
                        .map(|(attacker, radius)| shifts(attacker, *radius)),
                    row_weight,
                );
                cut_points.extend(thresholds(&lower, &upper, count, spacing, row_weight));
            }
            sort_values(&mut cut_points);
            cut_points.dedup();
            steps.extend(cut_points.into_iter().map(|threshold| BinnedStep {
                threshold: (self.round)(threshold),
                is_rising,
                first_bins: [0; 2],
            }));
        }
        steps
    }
}

/// Returns the signed change that `attacker` makes to a row of `class` at this `radius`, to push it
/// to the wrong side of a step.
fn shift(
    attacker: &Attacker,
    radius: f64,
    column: usize,
    class: usize,
    step_is_rising: bool,
) -> f64 {
    let raises_value = (class == NEGATIVE) == step_is_rising;
    let unit_change = attacker.column(column).unit_change(raises_value);
    let factors = [radius, attacker.budgets[class], unit_change];
    // The test for 0 avoids the NaN of `0·∞`.
    let distance = if factors.contains(&0.0) { 0.0 } else { factors.iter().product() };
    if raises_value { distance } else { -distance }
}
