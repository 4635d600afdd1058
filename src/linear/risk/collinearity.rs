//! Nearly dependent columns, such as a start time and an end time.
//!
//! A small difference of large columns can hold the whole signal. Scaling each column hides it from
//! a ridge, from a diagonal preconditioner and from `f32` copies. So a fit looks for such columns
//! once, and then treats them together, through their covariance.

use super::penalty::MarginPenalty;
use crate::data::{Sample, Standardiser};
use crate::numeric::qr::{GrowingQr, gram_product};
use crate::numeric::vector::{add_scaled, dot};
use crate::solver::{DenseBlock, Preconditioner};

/// A column is nearly dependent if earlier ones leave less than this share of its deviation.
const RESIDUAL_DEVIATION: f64 = 0.1;
/// The search takes cubic time in its candidates.
const MAX_CANDIDATES: usize = 1024;
/// The covariance is estimated from this many rows, and so many more for each candidate.
const BASE_ROWS: usize = 512;
const ROWS_PER_CANDIDATE: usize = 2;
/// A column takes part in a dependence if its term has this share of the residual's variance.
const INVOLVED: f64 = 0.1;
/// Differences below this many units in the last place are taken for rounding error, and so are
/// those below the least resolution, as a share of the values.
const ULPS: f64 = 16.0;
const LEAST_RESOLUTION: f64 = 1e-13;

/// The columns that take part in a near dependence which a model could use in spite of the attack.
pub(crate) struct Collinearity {
    /// Increasing.
    columns: Vec<usize>,
    /// Zero without an intercept, which would absorb them.
    means: Vec<f64>,
    /// The columns of the upper triangular root of their covariance.
    root: Vec<Vec<f64>>,
    rounding_variances: Vec<f64>,
}

/// One standardised column on a sample of rows.
struct Candidate {
    column: usize,
    mean: f64,
    /// From the mean, each times the root of its row's weight.
    deviations: Vec<f64>,
    rounding_variance: f64,
}

impl Collinearity {
    /// `sample` is the table itself, because a copy in `f32` may have lost the differences.
    pub fn find(
        sample: &Sample<'_>,
        standardiser: &Standardiser,
        penalty: &MarginPenalty,
        has_intercept: bool,
    ) -> Option<Self> {
        let columns = candidate_columns(standardiser, penalty, sample.targets.effective_size);
        if columns.len() < 2 {
            return None;
        }
        let candidates = read_candidates(sample, standardiser, &columns, has_intercept);
        let is_involved = find_involved(&candidates, penalty, sample.n_columns());
        let involved: Vec<&Candidate> = candidates
            .iter()
            .zip(is_involved)
            .filter_map(|(candidate, is)| is.then_some(candidate))
            .collect();

        let mut factor = GrowingQr::default();
        for candidate in &involved {
            factor.push(candidate.deviations.clone(), candidate.rounding_variance);
        }
        (!involved.is_empty()).then(|| Self {
            columns: involved.iter().map(|candidate| candidate.column).collect(),
            means: involved.iter().map(|candidate| candidate.mean).collect(),
            root: factor.into_triangle(),
            rounding_variances: involved
                .iter()
                .map(|candidate| candidate.rounding_variance)
                .collect(),
        })
    }

    pub(super) fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Replaces these columns' part of `v` by its product with their covariance. `place_of` gives a
    /// column's place in `v`, if it has one.
    pub(super) fn apply_covariance(
        &self,
        v: &mut [f64],
        place_of: impl Fn(usize) -> Option<usize>,
    ) {
        let places: Vec<Option<usize>> =
            self.columns.iter().map(|&column| place_of(column)).collect();
        let own: Vec<f64> =
            places.iter().map(|place| place.map_or(0.0, |place| v[place])).collect();
        for (place, entry) in places.into_iter().zip(gram_product(&self.root, &own)) {
            if let Some(place) = place {
                v[place] = entry;
            }
        }
    }

    /// A preconditioner with this `diagonal`, but for these columns and the intercept. They get
    /// `curvature` times their second moments, plus `ridge` times their covariance.
    pub(super) fn preconditioner(
        &self,
        mut diagonal: Vec<f64>,
        place_of: impl Fn(usize) -> Option<usize>,
        intercept_place: Option<usize>,
        curvature: f64,
        ridge: f64,
    ) -> Preconditioner {
        // The root's first row holds the means, and the intercept is a column of ones.
        let mut block = DenseBlock { places: Vec::new(), root: Vec::new() };
        if let Some(place) = intercept_place {
            block.places.push(place);
            block.root.push(vec![curvature.sqrt()]);
            diagonal[place] = f64::MIN_POSITIVE;
        }
        for (member, &column) in self.columns.iter().enumerate() {
            let Some(place) = place_of(column) else { continue };
            let mut root = vec![0.0; member + 2];
            root[0] = curvature.sqrt() * self.means[member];
            add_scaled(&mut root[1..], (curvature + ridge).sqrt(), &self.root[member]);
            block.places.push(place);
            block.root.push(root);
            diagonal[place] = curvature * self.rounding_variances[member];
        }
        Preconditioner { diagonal, block: Some(block) }
    }
}

/// The common columns that the attacker moves by little beside their spread, or the most promising
/// of them. In any other, the attack drowns a small difference.
fn candidate_columns(
    standardiser: &Standardiser,
    penalty: &MarginPenalty,
    effective_size: f64,
) -> Vec<usize> {
    let is_candidate = |&column: &usize| {
        standardiser.is_common(column) && penalty.least_move(column) < 0.5 * RESIDUAL_DEVIATION
    };
    let mut columns: Vec<usize> = (0..standardiser.scale.len()).filter(is_candidate).collect();
    columns.sort_by(|&a, &b| {
        let by_scale = standardiser.scale[b].total_cmp(&standardiser.scale[a]);
        penalty.least_move(a).total_cmp(&penalty.least_move(b)).then(by_scale)
    });
    // With too few rows, any columns look dependent.
    columns.truncate(MAX_CANDIDATES.min(effective_size as usize / 2));
    columns.sort_unstable();
    columns
}

fn read_candidates(
    sample: &Sample<'_>,
    standardiser: &Standardiser,
    columns: &[usize],
    is_centred: bool,
) -> Vec<Candidate> {
    let copy = sample.subsample_columns(BASE_ROWS + ROWS_PER_CANDIDATE * columns.len(), columns);
    let targets = copy.with_outliers_down_weighted().targets;
    let rows: Vec<Vec<f64>> = (0..targets.n_rows()).map(|row| copy.rows.dense_row(row)).collect();
    let root_weights: Vec<f64> = (0..rows.len()).map(|row| targets.weight(row).sqrt()).collect();
    let epsilon =
        if sample.rows.is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON };
    let read = |(place, &column): (usize, &usize)| {
        let mean = if is_centred { targets.mean(|row| rows[row][place]) } else { 0.0 };
        let deviations =
            rows.iter().zip(&root_weights).map(|(row, root)| root * (row[place] - mean)).collect();
        let magnitude = 1.0 + standardiser.centre[column].abs() / standardiser.scale[column];
        let rounding_variance = (ULPS * epsilon * magnitude).max(LEAST_RESOLUTION).powi(2);
        Candidate { column, mean, deviations, rounding_variance }
    };
    columns.iter().enumerate().map(read).collect()
}

/// Regresses each candidate on those before it, and marks the terms of each regression whose
/// residual is small, and yet above both rounding error and the attack on it.
fn find_involved(candidates: &[Candidate], penalty: &MarginPenalty, n_columns: usize) -> Vec<bool> {
    let variances: Vec<f64> = candidates
        .iter()
        .map(|candidate| dot(&candidate.deviations, &candidate.deviations))
        .collect();
    let mut is_involved = vec![false; candidates.len()];
    let mut factor = GrowingQr::default();
    for (candidate, variance) in candidates.iter().zip(&variances) {
        // Counting the attack as noise keeps the coefficients no larger than a robust model's.
        let noise = candidate.rounding_variance + penalty.least_move(candidate.column).powi(2);
        let residual = factor.push(candidate.deviations.clone(), noise);
        let left = residual.data + residual.ridge;
        if left >= RESIDUAL_DEVIATION.powi(2) * variance {
            continue;
        }
        let coefficients = factor.last_residual_coefficients();
        let mut direction = vec![0.0; n_columns];
        let mut rounding_variance = 0.0;
        for (term, &coefficient) in candidates.iter().zip(&coefficients) {
            direction[term.column] = coefficient;
            rounding_variance += coefficient.powi(2) * term.rounding_variance;
        }
        let attack = penalty.mean_over_classes(&direction);
        if residual.data > rounding_variance && residual.data.sqrt() > 0.5 * attack {
            for (place, coefficient) in coefficients.iter().enumerate() {
                is_involved[place] |= coefficient.powi(2) * variances[place] > INVOLVED * left;
            }
        }
    }
    is_involved
}
