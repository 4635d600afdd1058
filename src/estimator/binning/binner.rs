//! From a table to a [`Design`] of one-byte bins, a column at a time.

use super::column::{BinnedColumn, MAX_STEPS, PRESENT, Sparsity, Step};
use super::cut_points::{Side, thresholds};
use super::design::Design;
use super::loss::row_weight;
use super::masses::{ClassValues, Mass, masses};
use crate::data::{Column, NEGATIVE, POSITIVE, Targets};
use crate::estimator::monotone::Monotone;
use crate::estimator::task::Task;
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::order::sort_values;
use crate::numeric::{parallel, simd};
use crate::threat::Attacker;

/// A certificate may fall short of the true radius by this many units in the last place.
const CERTIFICATE_ULPS: f64 = 8.0;
/// What it takes to bin a value, in multiply-adds.
const VALUE_WORK: usize = 16;
/// The pieces in which threads share a block of columns.
const MAX_CHUNKS: usize = 64;

/// The rows that have weight: the negative ones, and then the positive ones.
pub(crate) struct Order {
    pub rows: Vec<usize>,
    n_negative: usize,
}

impl Order {
    pub fn new(targets: &Targets) -> Self {
        let with_weight = |class| targets.rows_of(class).filter(|&row| targets.weight(row) > 0.0);
        let mut rows = Vec::with_capacity(targets.n_rows());
        rows.extend(with_weight(NEGATIVE));
        let n_negative = rows.len();
        rows.extend(with_weight(POSITIVE));
        Self { rows, n_negative }
    }

    /// The class of the row at this place.
    pub fn class(&self, place: usize) -> usize {
        usize::from(place >= self.n_negative)
    }
}

/// The task's rows in that `order`, with thresholds that are values of `F`. The `targets` are in the
/// same order. A row of no weight is binned, but places no threshold.
///
/// Rows are binned as an ℓ∞ attacker moves them, unless the fit applies edits to them later, which
/// `is_edited` says.
pub(crate) fn bin_rows<F: Float>(
    task: &Task<'_>,
    order: &Order,
    targets: &Targets,
    is_edited: bool,
) -> Design<'static> {
    Binning::new::<F>(task, order, targets, is_edited).design(task)
}

struct Binning<'a> {
    order: &'a Order,
    /// In that order.
    targets: &'a Targets,
    attacker: Attacker,
    monotone: Monotone,
    /// A little more than ε, so that a margin in training is one that can be certified.
    radius: f64,
    /// Rounds a threshold to the model's float type.
    round: fn(f64) -> f64,
    seed: u64,
    /// Whether rows are binned as they are, because an editor attacks them later.
    is_edited: bool,
}

impl<'a> Binning<'a> {
    fn new<F: Float>(
        task: &Task<'_>,
        order: &'a Order,
        targets: &'a Targets,
        is_edited: bool,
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
            is_edited,
        }
    }

    fn design(&self, Task { rows, monitor, .. }: &Task<'_>) -> Design<'static> {
        monitor.worked(rows.work());
        let mut columns = Vec::new();
        rows.for_each_column_block(&self.order.rows, &mut |block| {
            let work = block.iter().map(|column| VALUE_WORK * column.values.len()).sum();
            let binned =
                parallel::map(block.chunks(block.len().div_ceil(MAX_CHUNKS)), work, |chunk| {
                    chunk.iter().filter_map(|&column| self.bin(column)).collect::<Vec<_>>()
                });
            columns.extend(binned.into_iter().flatten());
            monitor.worked(work);
            monitor.flow()
        });
        Design { columns, n_negative: self.order.n_negative, n_rows: self.order.rows.len() }
    }

    /// `None` if no step in the column could help.
    fn bin(&self, column: Column<'_>) -> Option<BinnedColumn<'static>> {
        let n_negative = self.order.n_negative;
        let split = column.places.map_or(n_negative, |places| {
            places.partition_point(|&place| (place as usize) < n_negative)
        });
        let spans = [0..split, split..column.values.len()];
        let class_rows = [n_negative, self.order.rows.len() - n_negative];
        let classes = [NEGATIVE, POSITIVE].map(|class| ClassValues {
            column,
            span: spans[class].clone(),
            targets: self.targets,
            weight_with_zeros: (spans[class].len() < class_rows[class])
                .then_some(self.targets.class_shares[class]),
        });
        let mut steps = self.steps(column.index, &masses(&classes, self.seed));
        if steps.is_empty() {
            return None;
        }

        let bins_per_class = steps.len() + 1;
        let mut bins = vec![0; column.values.len()];
        let mut zero_places = [0; 2];
        for (class, span) in spans.into_iter().enumerate() {
            let first_bin = (class * bins_per_class) as u8;
            let mut cuts: Vec<f64> =
                steps.iter().map(|step| self.cut(column.index, class, step)).collect();
            sort_values(&mut cuts);
            let place_of = |value: f64| cuts.partition_point(|&cut| cut <= value);
            for step in &mut steps {
                step.first_bins[class] =
                    first_bin + place_of(self.cut(column.index, class, step)) as u8;
            }
            zero_places[class] = place_of(0.0);
            simd::write_bins(&column.values[span.clone()], &cuts, first_bin, &mut bins[span]);
        }
        let sparsity =
            column.places.map(|rows| Sparsity { rows: rows.to_vec().into(), zero_places });
        Some(BinnedColumn {
            index: column.index,
            steps,
            bins_per_class,
            bins: bins.into(),
            sparsity,
        })
    }

    /// The value from which a row of `class` passes `step` as attacked, rounded in the attacker's
    /// favour.
    fn cut(&self, column: usize, class: usize, step: &Step) -> f64 {
        match self.shift(column, class, step.is_rising) {
            _ if self.is_edited || step.threshold == PRESENT => step.threshold,
            0.0 => step.threshold,
            shift if shift > 0.0 => (step.threshold - shift).next_down(),
            shift => (step.threshold - shift).next_up(),
        }
    }

    /// How the attacker moves a row of `class` against a step.
    fn shift(&self, column: usize, class: usize, step_is_rising: bool) -> f64 {
        let rising = (class == NEGATIVE) == step_is_rising;
        let unit_move = self.attacker.column(column).unit_move(rising);
        let factors = [self.radius, self.attacker.budgets[class], unit_move];
        let reach = if factors.contains(&0.0) { 0.0 } else { factors.iter().product() };
        if rising { reach } else { -reach }
    }

    /// Ranges need no care: a threshold lies between two values that were moved towards it, and so
    /// between two of the table's own.
    fn steps(&self, column: usize, masses: &[Vec<Mass>; 2]) -> Vec<Step> {
        // An editor moves a column in some rows and not in others, so steps are placed for both.
        let can_move = !self.attacker.column(column).is_frozen();
        let ways: &[bool] = if self.is_edited && can_move { &[true, false] } else { &[true] };
        let mut least_masses = masses.iter().filter_map(|masses| masses.first());
        let has_missing = least_masses.any(|mass| mass.value == PRESENT);
        let mut steps = Vec::new();
        for (is_rising, classes) in [(true, [NEGATIVE, POSITIVE]), (false, [POSITIVE, NEGATIVE])] {
            let mut found = Vec::from_iter(has_missing.then_some(PRESENT));
            // A missing value has no place in the column's order, so its step is always allowed.
            let is_allowed = self.monotone.allows(column, if is_rising { 1.0 } else { -1.0 });
            for &is_moved in ways.iter().filter(|_| is_allowed) {
                let [lower, upper] = classes.map(|class| Side {
                    masses: &masses[class],
                    shift: if is_moved { self.shift(column, class, is_rising) } else { 0.0 },
                });
                found.extend(thresholds(
                    lower,
                    upper,
                    MAX_STEPS / ways.len(),
                    row_weight(self.targets),
                ));
            }
            sort_values(&mut found);
            found.dedup();
            steps.extend(found.into_iter().map(|threshold| Step {
                threshold: (self.round)(threshold),
                is_rising,
                first_bins: [0; 2],
            }));
        }
        steps
    }
}
