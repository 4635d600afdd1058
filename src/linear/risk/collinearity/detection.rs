//! Finding near dependences, by regressing each column on those before it.

use crate::data::{Sample, Standardiser, Targets};
use crate::linear::risk::penalty::MarginPenalty;
use crate::numeric::qr::GrowingQr;
use crate::numeric::vector::{dot, largest_magnitude, median};

/// A column is nearly dependent if earlier ones leave less than this share of its deviation.
const RESIDUAL_DEVIATION: f64 = 0.1;
/// The search takes cubic time in its candidates.
const MAX_CANDIDATES: usize = 1024;
/// The covariance is estimated from this many rows, and so many more for each candidate.
const BASE_ROWS: usize = 512;
const ROWS_PER_CANDIDATE: usize = 2;
/// A column takes part in a dependence if its term has this share of the residual's variance.
const INVOLVED: f64 = 0.1;
/// Differences below this share of the values are taken for rounding error, as are those below a
/// unit in the last place.
const LEAST_RESOLUTION: f64 = 1e-13;
/// Rows with a standardised value past this are left out, while this share of the rows remains.
const EXTREME_VALUE: f64 = 6.0;
const LEAST_SHARE_KEPT: f64 = 0.8;
/// A few rows may hide a dependence that the others keep. They are set aside if the other rows'
/// residuals are under this share of their deviations, and if theirs are this many times larger
/// and hold this share of the residual variance. Then the search runs again, a few times at most.
const HIDDEN_DEVIATION: f64 = 0.3;
const EXCEPTIONAL_RESIDUAL: f64 = 5.0;
const EXCEPTIONAL_VARIANCE: f64 = 0.75;
const MAX_SEARCHES: usize = 4;
/// Even such rows leave a regression less than this share of the variance.
const HIDDEN_VARIANCE: f64 = 0.9;
/// The most dependences against which a fit checks its rows.
const MAX_WATCHED: usize = 4;

pub(super) struct Dependences {
    /// By increasing column. There are some.
    pub involved: Vec<Candidate>,
    /// The weights that give the residual of the tightest dependences.
    pub tightest: Vec<Vec<f64>>,
}

/// One standardised column on a sample of rows.
pub(super) struct Candidate {
    pub column: usize,
    pub mean: f64,
    /// From the mean, each times the root of its row's weight.
    pub deviations: Vec<f64>,
    pub rounding_variance: f64,
}

/// What one search finds, by the candidates' places.
struct Findings {
    is_involved: Vec<bool>,
    /// The tightest usable dependences: the share of the variance that each leaves, and the weights
    /// that give its residual.
    dependences: Vec<(f64, Vec<f64>)>,
    /// The rows that seem to hide one.
    exceptions: Vec<usize>,
}

pub(super) fn detect(
    sample: &Sample<'_>,
    standardiser: &Standardiser,
    penalty: &MarginPenalty,
    is_centred: bool,
) -> Option<Dependences> {
    let columns = candidate_columns(standardiser, penalty, sample.targets.effective_size);
    if columns.len() < 2 {
        return None;
    }
    let copy = sample.subsample_columns(BASE_ROWS + ROWS_PER_CANDIDATE * columns.len(), &columns);
    let rows: Vec<Vec<f64>> = (0..copy.rows.n_rows()).map(|row| copy.rows.dense_row(row)).collect();
    let mut targets = without_extreme_rows(&rows, &copy.with_outliers_down_weighted().targets);
    let epsilon =
        if sample.rows.is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON };
    let search = |targets: &Targets| {
        let read = |(place, &column): (usize, &usize)| {
            let mean = if is_centred { targets.mean(|row| rows[row][place]) } else { 0.0 };
            let deviation = |row: usize| targets.weight(row).sqrt() * (rows[row][place] - mean);
            let magnitude = 1.0 + standardiser.centre[column].abs() / standardiser.scale[column];
            let rounding_variance = (epsilon * magnitude).max(LEAST_RESOLUTION).powi(2);
            Candidate {
                column,
                mean,
                deviations: (0..rows.len()).map(deviation).collect(),
                rounding_variance,
            }
        };
        let candidates: Vec<Candidate> = columns.iter().enumerate().map(read).collect();
        let findings = regress_in_turn(&candidates, targets, penalty, sample.n_columns());
        (candidates, findings)
    };

    let (mut candidates, mut findings) = search(&targets);
    for _ in 1..MAX_SEARCHES {
        if findings.exceptions.is_empty() {
            break;
        }
        targets =
            targets.reweighted(|row| f64::from(findings.exceptions.binary_search(&row).is_err()));
        (candidates, findings) = search(&targets);
    }
    let involved: Vec<Candidate> = candidates
        .into_iter()
        .zip(findings.is_involved)
        .filter_map(|(candidate, is)| is.then_some(candidate))
        .collect();
    let tightest = findings.dependences.into_iter().map(|(_, weights)| weights).collect();
    (!involved.is_empty()).then_some(Dependences { involved, tightest })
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

/// A placeholder far outside a column's range would bend every regression on that column.
fn without_extreme_rows(rows: &[Vec<f64>], targets: &Targets) -> Targets {
    let sizes: Vec<f64> = rows.iter().map(|row| largest_magnitude(row)).collect();
    let mut sorted = sizes.clone();
    sorted.sort_by(f64::total_cmp);
    let kept_anyway = sorted.get((LEAST_SHARE_KEPT * sorted.len() as f64) as usize);
    let limit = kept_anyway.map_or(EXTREME_VALUE, |size| size.max(EXTREME_VALUE));
    targets.reweighted(|row| f64::from(sizes[row] <= limit))
}

/// Marks the terms of each regression whose residual is small, and yet above both rounding error and
/// the attack on it.
fn regress_in_turn(
    candidates: &[Candidate],
    targets: &Targets,
    penalty: &MarginPenalty,
    n_columns: usize,
) -> Findings {
    let variances: Vec<f64> = candidates
        .iter()
        .map(|candidate| dot(&candidate.deviations, &candidate.deviations))
        .collect();
    let mut findings = Findings {
        is_involved: vec![false; candidates.len()],
        dependences: Vec::new(),
        exceptions: Vec::new(),
    };
    let mut factor = GrowingQr::default();
    for (candidate, variance) in candidates.iter().zip(&variances) {
        // Counting the attack as noise keeps the coefficients no larger than a robust model's.
        let noise = candidate.rounding_variance + penalty.least_move(candidate.column).powi(2);
        let residual = factor.push(candidate.deviations.clone(), noise);
        let left = residual.data + residual.ridge;
        if left < HIDDEN_VARIANCE * variance && residual.data > residual.ridge {
            let residuals: Vec<f64> =
                factor.last_residuals().iter().map(|share| share * left.sqrt()).collect();
            findings.exceptions.extend(exceptions(&residuals, &candidate.deviations, targets));
        }
        if left >= RESIDUAL_DEVIATION.powi(2) * variance {
            continue;
        }
        let coefficients = factor.last_residual_coefficients();
        let mut weights = vec![0.0; n_columns];
        let mut rounding_variance = 0.0;
        for (term, &coefficient) in candidates.iter().zip(&coefficients) {
            weights[term.column] = coefficient;
            rounding_variance += coefficient.powi(2) * term.rounding_variance;
        }
        let attack = penalty.mean_over_classes(&weights);
        if residual.data > rounding_variance && residual.data.sqrt() > 0.5 * attack {
            for (place, coefficient) in coefficients.iter().enumerate() {
                findings.is_involved[place] |=
                    coefficient.powi(2) * variances[place] > INVOLVED * left;
            }
            findings.dependences.push((left / variance, weights));
            // Only the tightest are kept, since each costs a vector as wide as the table, and a pass.
            findings.dependences.sort_by(|(a, _), (b, _)| a.total_cmp(b));
            findings.dependences.truncate(MAX_WATCHED);
        }
    }
    findings.exceptions.sort_unstable();
    findings
}

/// The few rows, if any, without which a regression would be nearly exact. Both slices are
/// multiplied by the roots of the rows' weights.
fn exceptions(residuals: &[f64], deviations: &[f64], targets: &Targets) -> Vec<usize> {
    let rows = (0..residuals.len()).filter(|&row| targets.weight(row) > 0.0);
    let size = |values: &[f64], row: usize| values[row].abs() / targets.weight(row).sqrt();
    let typical = |values: &[f64]| {
        median(&mut rows.clone().map(|row| size(values, row)).collect::<Vec<_>>()).unwrap_or(0.0)
    };
    let typical_residual = typical(residuals);
    if typical_residual >= HIDDEN_DEVIATION * typical(deviations) {
        return Vec::new();
    }
    let found: Vec<usize> = rows
        .clone()
        .filter(|&row| size(residuals, row) > EXCEPTIONAL_RESIDUAL * typical_residual)
        .collect();
    let variance: f64 = found.iter().map(|&row| residuals[row].powi(2)).sum();
    if variance > EXCEPTIONAL_VARIANCE * dot(residuals, residuals) { found } else { Vec::new() }
}
