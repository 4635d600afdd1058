//! Detects nearly linearly dependent columns, by regressing each column on the preceding ones.
//!
//! The regressions come from an incremental QR factorisation of a sample of the rows. The test is
//! like a threshold on the variance inflation factor, with three additions:
//!
//! - Outlying rows are excluded, because they can *mask* (hide) a dependence among the other rows.
//! - The residual must not be swamped by the attack, or a robust model could not use it.
//! - A second sample must confirm the dependence.

use super::outliers::{masking_rows, without_extreme_rows};
use crate::data::{Sample, Standardiser, Targets};
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::progress::Monitor;
use crate::numeric::order::{sort_by_key, sort_values};
use crate::numeric::qr::IncrementalQr;
use crate::numeric::vector::dot;

/// A column is nearly dependent if the preceding columns leave less than this fraction of its
/// variance unexplained.
const MAX_UNEXPLAINED_FRACTION: f64 = 1e-2;
/// The solver preconditions the dependent columns with a dense matrix, which takes cubic time in
/// their number in every iteration. So if more columns than this are involved, only the dependences
/// that meet [`STRICT_UNEXPLAINED_FRACTION`] are kept.
const MAX_INVOLVED_COLUMNS: usize = 128;
const STRICT_UNEXPLAINED_FRACTION: f64 = 1e-3;
/// A column is a *candidate* for testing only if the attacker changes it by less than this, in
/// standardised units.
const MAX_ATTACK_CHANGE: f64 = 0.05;
/// The maximum number of candidate columns. Detection takes cubic time in their number.
const MAX_CANDIDATES: usize = 1024;
/// The regressions use `BASE_ROWS` rows, plus `ROWS_PER_CANDIDATE` for each candidate column.
const BASE_ROWS: usize = 512;
const ROWS_PER_CANDIDATE: usize = 2;
/// A column is involved in a dependence if its term in the regression (its coefficient times the
/// column) has more than this fraction of the residual variance.
const MIN_TERM_VARIANCE_RATIO: f64 = 0.1;
/// Relative differences below this, or below one unit in the last place, are treated as rounding
/// error.
const MIN_RESOLUTION: f64 = 1e-13;
/// A dependence is kept only if its residual's standard deviation exceeds this fraction of the
/// change that an attack can make to the residual.
const MIN_RESIDUAL_TO_ATTACK_RATIO: f64 = 0.5;
/// A dependence is confirmed if its residual variance on a second sample is less than this many
/// times that on the first. Without a second sample, images at a tiny ε yield chance dependences,
/// which raise the test error.
const VALIDATION_VARIANCE_FACTOR: f64 = 10.0;
/// Confirmation ignores this fraction of the second sample: the rows with the largest residuals.
/// For a continuous column, twice the first sample's fraction of outliers is added.
const VALIDATION_TRIMMED_FRACTION: f64 = 0.01;
/// The maximum number of detection passes. Each new pass excludes the outliers that masked a
/// dependence in the previous pass.
const MAX_PASSES: usize = 4;
/// If more than this fraction of the rows seems to mask a dependence, they are not treated as
/// outliers.
const MAX_MASKING_FRACTION: f64 = 0.15;
/// The fit later down-weights the rows that violate a dependence. That costs a pass over the rows
/// for each dependence, so only this many of the strongest are used.
const MAX_DOWN_WEIGHTING_DEPENDENCES: usize = 4;

/// The result of detection.
pub(super) struct Dependences {
    /// The columns involved in any dependence, by increasing index. The list is never empty.
    pub involved: Vec<CandidateColumn>,
    /// One vector for each of the strongest dependences, with a weight for every column of the
    /// table. Its dot product with a row is that row's residual.
    pub residual_weights: Vec<Vec<f64>>,
}

/// One standardised column on a sample of rows.
pub(super) struct CandidateColumn {
    pub column: usize,
    pub mean: f64,
    /// Each row's deviation from the mean, multiplied by the square root of the row's weight.
    pub deviations: Vec<f64>,
    /// The variance that floating-point rounding of the column's values could cause.
    pub rounding_variance: f64,
    variance: f64,
}

/// A linear combination of the first `coefficients.len()` candidate columns that is nearly
/// constant.
struct Dependence {
    coefficients: Vec<f64>,
    /// The residual variance of the last of these columns, when regressed on the others.
    variance: f64,
    /// The residual variance as a fraction of that column's variance: one minus the adjusted R².
    unexplained_fraction: f64,
}

/// The inputs that all steps of detection share.
struct DependenceDetector<'a> {
    sample: &'a Sample<'a>,
    standardiser: &'a Standardiser,
    penalty: &'a MarginPenalty,
    /// The indices of the candidate columns.
    columns: Vec<usize>,
    is_centred: bool,
    monitor: &'a Monitor,
}

/// Finds the near dependences among the columns of `sample`, or returns `None` if there are none.
/// `is_centred` says whether the regressions have an intercept.
pub(super) fn detect(
    sample: &Sample<'_>,
    standardiser: &Standardiser,
    penalty: &MarginPenalty,
    is_centred: bool,
    monitor: &Monitor,
) -> Option<Dependences> {
    let columns = candidate_columns(standardiser, penalty, sample.targets.effective_size);
    if columns.len() < 2 {
        return None;
    }
    let detector =
        DependenceDetector { sample, standardiser, penalty, columns, is_centred, monitor };
    let (rows, targets) = detector.draw(0);
    let is_continuous: Vec<bool> =
        detector.columns.iter().map(|&column| standardiser.is_continuous(column)).collect();
    let mut targets = without_extreme_rows(&rows, &is_continuous, &targets);

    let mut passes_left = MAX_PASSES;
    let (candidates, mut dependences) = loop {
        let candidates = detector.column_statistics(&rows, &targets);
        let (dependences, is_masking) = detector.regress_in_turn(&candidates, &targets);
        let masking_fraction = targets.weighted_fraction(|row| is_masking[row]);
        passes_left -= 1;
        if masking_fraction == 0.0 || masking_fraction > MAX_MASKING_FRACTION || passes_left == 0 {
            break (candidates, dependences);
        }
        targets = targets.reweighted(|row| f64::from(!is_masking[row]));
    };
    if dependences.is_empty() {
        return None;
    }

    let n_excluded = (0..rows.len()).filter(|&row| targets.weight(row) == 0.0).count();
    let (validation_rows, _) = detector.draw(1);
    dependences.retain(|dependence| {
        let is_continuous = is_continuous[dependence.coefficients.len() - 1];
        let excluded_fraction =
            if is_continuous { n_excluded as f64 / rows.len() as f64 } else { 0.0 };
        dependence.holds_on(
            &validation_rows,
            &candidates,
            VALIDATION_TRIMMED_FRACTION + 2.0 * excluded_fraction,
        )
    });
    sort_by_key(&mut dependences, |dependence| dependence.unexplained_fraction);
    if involved_indices(&dependences, &candidates).len() > MAX_INVOLVED_COLUMNS {
        dependences
            .retain(|dependence| dependence.unexplained_fraction < STRICT_UNEXPLAINED_FRACTION);
    }

    let indices = involved_indices(&dependences, &candidates);
    let residual_weights = dependences
        .iter()
        .take(MAX_DOWN_WEIGHTING_DEPENDENCES)
        .map(|dependence| detector.table_weights(&dependence.coefficients));
    let involved = candidates
        .into_iter()
        .enumerate()
        .filter(|(index, _)| indices.binary_search(index).is_ok());
    (!indices.is_empty()).then(|| Dependences {
        involved: involved.map(|(_, candidate)| candidate).collect(),
        residual_weights: residual_weights.collect(),
    })
}

/// Returns the columns worth testing: those that are not nearly constant, and that the attacker
/// changes little in standardised units. In other columns, the attack would swamp a small
/// difference. If there are too many, those that the attacker changes least are kept.
fn candidate_columns(
    standardiser: &Standardiser,
    penalty: &MarginPenalty,
    effective_size: f64,
) -> Vec<usize> {
    let is_candidate = |&column: &usize| {
        standardiser.is_common(column) && penalty.min_attack_change(column) < MAX_ATTACK_CHANGE
    };
    let mut columns: Vec<usize> = (0..standardiser.scale.len()).filter(is_candidate).collect();
    // The second sort is stable, so the first breaks its ties in favour of a larger scale.
    sort_by_key(&mut columns, |&column| -standardiser.scale[column]);
    sort_by_key(&mut columns, |&column| penalty.min_attack_change(column));
    // With too few rows, any set of columns looks dependent.
    columns.truncate(MAX_CANDIDATES.min(effective_size as usize / 2));
    columns.sort_unstable();
    columns
}

/// Returns the indices into `candidates` of the columns that are involved in any of the
/// `dependences`.
fn involved_indices(dependences: &[Dependence], candidates: &[CandidateColumn]) -> Vec<usize> {
    let involves = |dependence: &Dependence, index: usize| {
        let coefficient = dependence.coefficients.get(index).unwrap_or(&0.0);
        coefficient.powi(2) * candidates[index].variance
            > MIN_TERM_VARIANCE_RATIO * dependence.variance
    };
    (0..candidates.len())
        .filter(|&index| dependences.iter().any(|dependence| involves(dependence, index)))
        .collect()
}

impl DependenceDetector<'_> {
    /// Samples rows, and returns their values in the candidate columns and their targets, with
    /// outliers down-weighted.
    fn draw(&self, seed: u64) -> (Vec<Vec<f64>>, Targets) {
        let count = BASE_ROWS + ROWS_PER_CANDIDATE * self.columns.len();
        let subsample = self.sample.subsample_columns(count, &self.columns, seed);
        let rows = (0..subsample.rows.n_rows()).map(|row| subsample.rows.dense_row(row)).collect();
        (rows, subsample.with_outliers_down_weighted().targets)
    }

    /// Computes each candidate column's weighted mean, deviations and variance on `rows`.
    fn column_statistics(&self, rows: &[Vec<f64>], targets: &Targets) -> Vec<CandidateColumn> {
        let Standardiser { centre, scale, .. } = self.standardiser;
        let epsilon =
            if self.sample.rows.is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON };
        let root_weights: Vec<f64> =
            (0..rows.len()).map(|row| targets.weight(row).sqrt()).collect();
        let describe = |(index, &column): (usize, &usize)| {
            let mean = if self.is_centred { targets.mean(|row| rows[row][index]) } else { 0.0 };
            let deviations: Vec<f64> = rows
                .iter()
                .zip(&root_weights)
                .map(|(row, root)| root * (row[index] - mean))
                .collect();
            // Rounding error is relative to the original values, whose size in standardised units
            // is about `magnitude`.
            let magnitude = 1.0 + centre[column].abs() / scale[column];
            let rounding_variance = (epsilon * magnitude).max(MIN_RESOLUTION).powi(2);
            CandidateColumn {
                column,
                mean,
                variance: dot(&deviations, &deviations),
                deviations,
                rounding_variance,
            }
        };
        self.columns.iter().enumerate().map(describe).collect()
    }

    /// Regresses each candidate on the preceding ones. Returns the dependences whose residual is
    /// small, yet larger than both rounding error and the attacker's effect on it. Also returns,
    /// for each row, whether it is an outlier that seems to mask a further dependence.
    fn regress_in_turn(
        &self,
        candidates: &[CandidateColumn],
        targets: &Targets,
    ) -> (Vec<Dependence>, Vec<bool>) {
        let mut dependences = Vec::new();
        let mut is_masking = vec![false; targets.n_rows()];
        let mut qr = IncrementalQr::default();
        for (index, candidate) in candidates.iter().enumerate() {
            self.monitor.report_work(2 * index * candidate.deviations.len());
            // The attack is treated as noise in the column, which acts as L2 regularisation and
            // keeps the coefficients no larger than a robust model's. The squared residual has two
            // parts: the sum of squared errors (`data`) and the regularisation term (`l2`).
            let noise = candidate.rounding_variance
                + self.penalty.min_attack_change(candidate.column).powi(2);
            let residual = qr.push(candidate.deviations.clone(), noise);
            let variance = residual.data + residual.l2;
            if self.standardiser.is_continuous(candidate.column) && residual.data > residual.l2 {
                let residuals: Vec<f64> =
                    qr.last_residuals().iter().map(|scaled| scaled * variance.sqrt()).collect();
                masking_rows(&residuals, &candidate.deviations, targets)
                    .into_iter()
                    .for_each(|row| is_masking[row] = true);
            }
            // Correct for the degree of freedom that each regressor uses, as adjusted R² does.
            let unexplained_fraction =
                variance / candidate.variance / (1.0 - index as f64 / targets.effective_size);
            if !(0.0..MAX_UNEXPLAINED_FRACTION).contains(&unexplained_fraction) {
                continue;
            }
            let coefficients = qr.last_residual_coefficients();
            let rounding_variance: f64 = candidates
                .iter()
                .zip(&coefficients)
                .map(|(term, coefficient)| coefficient.powi(2) * term.rounding_variance)
                .sum();
            // The change that an attack can make to the residual, averaged over the two classes.
            let attack_change = self.penalty.mean_over_classes(&self.table_weights(&coefficients));
            if residual.data > rounding_variance
                && residual.data.sqrt() > MIN_RESIDUAL_TO_ATTACK_RATIO * attack_change
            {
                dependences.push(Dependence { coefficients, variance, unexplained_fraction });
            }
        }
        (dependences, is_masking)
    }

    /// Expands `coefficients` over the candidate columns into a weight for every column of the
    /// table.
    fn table_weights(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut weights = vec![0.0; self.sample.n_columns()];
        self.columns
            .iter()
            .zip(coefficients)
            .for_each(|(&column, &weight)| weights[column] = weight);
        weights
    }
}

impl Dependence {
    /// Whether the dependence also holds on new `rows`, ignoring the `trimmed_fraction` (at most
    /// half) with the largest residuals. Columns that are mostly zero can look dependent in one
    /// sample by chance.
    fn holds_on(
        &self,
        rows: &[Vec<f64>],
        candidates: &[CandidateColumn],
        trimmed_fraction: f64,
    ) -> bool {
        let mean: f64 = candidates
            .iter()
            .zip(&self.coefficients)
            .map(|(term, coefficient)| coefficient * term.mean)
            .sum();
        let mut squares: Vec<f64> =
            rows.iter().map(|row| (dot(row, &self.coefficients) - mean).powi(2)).collect();
        sort_values(&mut squares);
        squares.truncate(((1.0 - trimmed_fraction).max(0.5) * rows.len() as f64) as usize);
        squares.iter().sum::<f64>()
            < VALIDATION_VARIANCE_FACTOR * self.variance * squares.len() as f64
    }
}
