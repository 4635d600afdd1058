//! Converts a table to a [`DesignMatrix`] of one-byte bins, one column at a time.
//!
//! Additive models and trees are built from *steps*: functions of one column that rise or fall by 1
//! at a threshold. For each column, this module chooses the thresholds. It then bins each value by
//! the steps that the value *passes* (lies at or above) after the worst-case attack on each step.

use super::column::{BinnedColumn, BinnedStep, MAX_STEPS, MISSING, Sparsity};
use super::cut_points::{ShiftedClass, thresholds};
use super::design::DesignMatrix;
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

/// Bins the task's rows in the given `order`, with thresholds that are representable in `F`.
/// `targets` must be in the same order. A row with zero weight in `targets` is binned but does not
/// influence the thresholds.
///
/// Values are binned after the worst-case ℓ∞ attack. If `attack_applied_later` is set, they are
/// binned unchanged: the attacker can then change only a few columns of a row, and the trainer
/// chooses those columns as it goes.
pub(crate) fn bin_rows<F: Float>(
    task: &Task<'_>,
    order: &RowOrder,
    targets: &Targets,
    attack_applied_later: bool,
) -> DesignMatrix<'static> {
    ColumnBinner::new::<F>(task, order, targets, attack_applied_later).bin_all_columns(task)
}

/// The settings with which every column of one fit is binned.
struct ColumnBinner<'a> {
    order: &'a RowOrder,
    /// The classes and weights of the rows in `order`.
    targets: &'a Targets,
    attacker: Attacker,
    monotone: Monotone,
    /// The attack radius in training: slightly more than ε, so that a row with a positive margin in
    /// training can also be certified.
    radius: f64,
    /// Rounds a threshold to the model's float type.
    round: fn(f64) -> f64,
    seed: u64,
    /// Whether values are binned unchanged, because the trainer applies the attack later.
    attack_applied_later: bool,
}

impl<'a> ColumnBinner<'a> {
    fn new<F: Float>(
        task: &Task<'_>,
        order: &'a RowOrder,
        targets: &'a Targets,
        attack_applied_later: bool,
    ) -> Self {
        let eps = task.eps;
        Self {
            order,
            targets,
            attacker: task.attacker.continuous(Lp::INFINITY, eps),
            monotone: task.monotone.clone(),
            radius: eps + CERTIFICATE_ULPS * (F::at_least(eps.next_up()).widen() - eps),
            round: |threshold| F::at_least(threshold).widen(),
            seed: task.options.seed(),
            attack_applied_later,
        }
    }

    fn bin_all_columns(&self, Task { rows, monitor, .. }: &Task<'_>) -> DesignMatrix<'static> {
        monitor.report_work(rows.work());
        let mut columns = Vec::new();
        rows.for_each_column_block(&self.order.rows, &mut |block| {
            let work = block.iter().map(|column| VALUE_WORK * column.values.len()).sum();
            let binned =
                parallel::map(block.chunks(block.len().div_ceil(MAX_CHUNKS)), work, |chunk| {
                    chunk.iter().filter_map(|&column| self.bin(column)).collect::<Vec<_>>()
                });
            columns.extend(binned.into_iter().flatten());
            monitor.report_work(work);
            monitor.control_flow()
        });
        DesignMatrix { columns, n_negative: self.order.n_negative, n_rows: self.order.rows.len() }
    }

    /// Bins one column. Returns `None` if no step in the column could help to separate the classes.
    fn bin(&self, column: StoredColumn<'_>) -> Option<BinnedColumn<'static>> {
        let n_negative = self.order.n_negative;
        let first_positive_entry = column.row_indices.map_or(n_negative, |indices| {
            indices.partition_point(|&index| (index as usize) < n_negative)
        });
        // For each class, the range of the column's stored values that belong to it.
        let spans = [0..first_positive_entry, first_positive_entry..column.values.len()];
        let class_sizes = [n_negative, self.order.rows.len() - n_negative];
        let classes = [NEGATIVE, POSITIVE].map(|class| ClassValues {
            column,
            span: spans[class].clone(),
            targets: self.targets,
            weight_with_zeros: (spans[class].len() < class_sizes[class])
                .then_some(self.targets.class_fractions[class]),
        });
        let mut steps = self.choose_steps(column.index, &sample_values(&classes, self.seed));
        if steps.is_empty() {
            return None;
        }

        let bins_per_class = steps.len() + 1;
        let mut bins = vec![0; column.values.len()];
        let mut zero_bins = [0; 2];
        for (class, span) in spans.into_iter().enumerate() {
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
        Some(BinnedColumn {
            index: column.index,
            steps,
            bins_per_class,
            bins: bins.into(),
            sparsity,
        })
    }

    /// Returns the lowest original value at which a row of `class` passes `step` after the attack,
    /// rounded in the attacker's favour.
    fn attacked_threshold(&self, column: usize, class: usize, step: &BinnedStep) -> f64 {
        match self.shift(column, class, step.is_rising) {
            _ if self.attack_applied_later || step.threshold == MISSING => step.threshold,
            0.0 => step.threshold,
            shift if shift > 0.0 => (step.threshold - shift).next_down(),
            shift => (step.threshold - shift).next_up(),
        }
    }

    /// Returns the signed change that the attacker makes to a row of `class`, to push it to the
    /// wrong side of a step.
    fn shift(&self, column: usize, class: usize, step_is_rising: bool) -> f64 {
        let raises_value = (class == NEGATIVE) == step_is_rising;
        let unit_change = self.attacker.column(column).unit_change(raises_value);
        let factors = [self.radius, self.attacker.budgets[class], unit_change];
        // The test for 0 avoids the NaN of `0·∞`.
        let distance = if factors.contains(&0.0) { 0.0 } else { factors.iter().product() };
        if raises_value { distance } else { -distance }
    }

    /// Chooses a column's rising and falling steps from a sample of each class's values.
    ///
    /// The threat model's limits on a column's range can be ignored. A threshold lies between the
    /// original values of the two rows that the attack moves towards it. So the threshold is inside
    /// the range, and no limit can keep an attacked value from reaching it.
    fn choose_steps(&self, column: usize, samples: &[Vec<WeightedValue>; 2]) -> Vec<BinnedStep> {
        // If the attack is applied later, it changes this column in some rows and not in others.
        // Steps are then placed for both shifted and unshifted values.
        let can_change = !self.attacker.column(column).is_frozen();
        let shift_modes: &[bool] =
            if self.attack_applied_later && can_change { &[true, false] } else { &[true] };
        let mut minima = samples.iter().filter_map(|samples| samples.first());
        let has_missing = minima.any(|minimum| minimum.value == MISSING);
        let mut steps = Vec::new();
        for (is_rising, classes) in [(true, [NEGATIVE, POSITIVE]), (false, [POSITIVE, NEGATIVE])] {
            let mut cut_points = Vec::from_iter(has_missing.then_some(MISSING));
            // Monotone constraints do not apply to the step between missing and present values,
            // because missing values are unordered.
            let is_allowed = self.monotone.allows(column, if is_rising { 1.0 } else { -1.0 });
            for &is_shifted in shift_modes.iter().filter(|_| is_allowed) {
                let [lower, upper] = classes.map(|class| ShiftedClass {
                    values: &samples[class],
                    shift: if is_shifted { self.shift(column, class, is_rising) } else { 0.0 },
                });
                // A step must separate more than about one row's weight of each class.
                cut_points.extend(thresholds(
                    lower,
                    upper,
                    MAX_STEPS / shift_modes.len(),
                    regularisation_unit(self.targets),
                ));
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
