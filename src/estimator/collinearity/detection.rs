//! Finding near dependences, by regressing each column on those before it.

use super::exceptions::{hiding_rows, without_extreme_rows};
use crate::data::{Sample, Standardiser, Targets};
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::progress::Monitor;
use crate::numeric::order::{sort_by_key, sort_values};
use crate::numeric::qr::GrowingQr;
use crate::numeric::vector::dot;

/// A column is nearly dependent if earlier ones leave less than this share of its variance.
const LOOSE: f64 = 1e-2;
/// A block costs cubic time in every iteration, so one of more columns than this must be tighter.
const MAX_LOOSE_COLUMNS: usize = 128;
const TIGHT: f64 = 1e-3;
/// A candidate is a column that the attacker moves by less than this, in standard coordinates.
const MAX_MOVE: f64 = 0.05;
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
/// On new rows, a true dependence leaves at most this many times the variance, once so many of them
/// are set aside, and twice as many again as the search set aside.
const HELD_OUT_FACTOR: f64 = 10.0;
const HELD_OUT_TRIMMED: f64 = 0.01;
/// The search runs again without the rows that hide a dependence, unless they are past this share.
const MAX_SEARCHES: usize = 4;
const MAX_HIDING_SHARE: f64 = 0.15;
/// The most dependences against which a fit checks its rows. Each costs a pass.
const MAX_WATCHED: usize = 4;

pub(super) struct Dependences {
    /// By increasing column. There are some.
    pub involved: Vec<CandidateColumn>,
    /// The weights that give the residuals of the tightest.
    pub tightest: Vec<Vec<f64>>,
}

/// One standardised column on a sample of rows.
pub(super) struct CandidateColumn {
    pub column: usize,
    pub mean: f64,
    /// From the mean, each times the root of its row's weight.
    pub deviations: Vec<f64>,
    pub rounding_variance: f64,
    variance: f64,
}

/// A combination of the first few candidates that is nearly constant.
struct Dependence {
    coefficients: Vec<f64>,
    /// What is left of the last one's variance, and that as a share.
    variance: f64,
    share: f64,
}

struct Search<'a> {
    sample: &'a Sample<'a>,
    standardiser: &'a Standardiser,
    penalty: &'a MarginPenalty,
    columns: Vec<usize>,
    is_centred: bool,
    monitor: &'a Monitor,
}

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
    let search = Search { sample, standardiser, penalty, columns, is_centred, monitor };
    let (rows, targets) = search.draw(0);
    let is_continuous: Vec<bool> =
        search.columns.iter().map(|&column| standardiser.is_continuous(column)).collect();
    let mut targets = without_extreme_rows(&rows, &is_continuous, &targets);

    let mut searches_left = MAX_SEARCHES;
    let (candidates, mut dependences) = loop {
        let candidates = search.read(&rows, &targets);
        let (dependences, hiding) = search.regress_in_turn(&candidates, &targets);
        let hiding_share = targets.share(|row| hiding[row]);
        searches_left -= 1;
        if hiding_share == 0.0 || hiding_share > MAX_HIDING_SHARE || searches_left == 0 {
            break (candidates, dependences);
        }
        targets = targets.reweighted(|row| f64::from(!hiding[row]));
    };
    if dependences.is_empty() {
        return None;
    }

    let set_aside = (0..rows.len()).filter(|&row| targets.weight(row) == 0.0).count();
    let (held_out, _) = search.draw(1);
    dependences.retain(|dependence| {
        let is_continuous = is_continuous[dependence.coefficients.len() - 1];
        let exceptions = if is_continuous { set_aside as f64 / rows.len() as f64 } else { 0.0 };
        dependence.holds_on(&held_out, &candidates, HELD_OUT_TRIMMED + 2.0 * exceptions)
    });
    sort_by_key(&mut dependences, |dependence| dependence.share);
    if involved_places(&dependences, &candidates).len() > MAX_LOOSE_COLUMNS {
        dependences.retain(|dependence| dependence.share < TIGHT);
    }

    let places = involved_places(&dependences, &candidates);
    let tightest = dependences
        .iter()
        .take(MAX_WATCHED)
        .map(|dependence| search.weights(&dependence.coefficients));
    let involved =
        candidates.into_iter().enumerate().filter(|(place, _)| places.binary_search(place).is_ok());
    (!places.is_empty()).then(|| Dependences {
        involved: involved.map(|(_, candidate)| candidate).collect(),
        tightest: tightest.collect(),
    })
}

/// The common columns that the attacker moves by little beside their spread, or the most promising
/// of them. In any other, the attack drowns a small difference.
fn candidate_columns(
    standardiser: &Standardiser,
    penalty: &MarginPenalty,
    effective_size: f64,
) -> Vec<usize> {
    let is_candidate =
        |&column: &usize| standardiser.is_common(column) && penalty.least_move(column) < MAX_MOVE;
    let mut columns: Vec<usize> = (0..standardiser.scale.len()).filter(is_candidate).collect();
    sort_by_key(&mut columns, |&column| -standardiser.scale[column]);
    sort_by_key(&mut columns, |&column| penalty.least_move(column));
    // With too few rows, any columns look dependent.
    columns.truncate(MAX_CANDIDATES.min(effective_size as usize / 2));
    columns.sort_unstable();
    columns
}

fn involved_places(dependences: &[Dependence], candidates: &[CandidateColumn]) -> Vec<usize> {
    let involves = |dependence: &Dependence, place: usize| {
        let coefficient = dependence.coefficients.get(place).unwrap_or(&0.0);
        coefficient.powi(2) * candidates[place].variance > INVOLVED * dependence.variance
    };
    (0..candidates.len())
        .filter(|&place| dependences.iter().any(|dependence| involves(dependence, place)))
        .collect()
}

impl Search<'_> {
    /// The candidates' values on a sample of rows.
    fn draw(&self, seed: u64) -> (Vec<Vec<f64>>, Targets) {
        let count = BASE_ROWS + ROWS_PER_CANDIDATE * self.columns.len();
        let copy = self.sample.subsample_columns(count, &self.columns, seed);
        let rows = (0..copy.rows.n_rows()).map(|row| copy.rows.dense_row(row)).collect();
        (rows, copy.with_outliers_down_weighted().targets)
    }

    fn read(&self, rows: &[Vec<f64>], targets: &Targets) -> Vec<CandidateColumn> {
        let Standardiser { centre, scale, .. } = self.standardiser;
        let epsilon =
            if self.sample.rows.is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON };
        let root_weights: Vec<f64> =
            (0..rows.len()).map(|row| targets.weight(row).sqrt()).collect();
        let read = |(place, &column): (usize, &usize)| {
            let mean = if self.is_centred { targets.mean(|row| rows[row][place]) } else { 0.0 };
            let deviations: Vec<f64> = rows
                .iter()
                .zip(&root_weights)
                .map(|(row, root)| root * (row[place] - mean))
                .collect();
            let magnitude = 1.0 + centre[column].abs() / scale[column];
            let rounding_variance = (epsilon * magnitude).max(LEAST_RESOLUTION).powi(2);
            CandidateColumn {
                column,
                mean,
                variance: dot(&deviations, &deviations),
                deviations,
                rounding_variance,
            }
        };
        self.columns.iter().enumerate().map(read).collect()
    }

    /// The regressions whose residual is small, and yet above both rounding error and the attack on
    /// it; and whether each row seems to hide another such.
    fn regress_in_turn(
        &self,
        candidates: &[CandidateColumn],
        targets: &Targets,
    ) -> (Vec<Dependence>, Vec<bool>) {
        let mut dependences = Vec::new();
        let mut hiding = vec![false; targets.n_rows()];
        let mut factor = GrowingQr::default();
        for (place, candidate) in candidates.iter().enumerate() {
            self.monitor.worked(2 * place * candidate.deviations.len());
            // Counting the attack as noise keeps the coefficients no larger than a robust model's.
            let noise =
                candidate.rounding_variance + self.penalty.least_move(candidate.column).powi(2);
            let residual = factor.push(candidate.deviations.clone(), noise);
            let variance = residual.data + residual.ridge;
            if self.standardiser.is_continuous(candidate.column) && residual.data > residual.ridge {
                let residuals: Vec<f64> =
                    factor.last_residuals().iter().map(|unit| unit * variance.sqrt()).collect();
                hiding_rows(&residuals, &candidate.deviations, targets)
                    .into_iter()
                    .for_each(|row| hiding[row] = true);
            }
            // Each regressor fits a row's worth of noise.
            let share =
                variance / candidate.variance / (1.0 - place as f64 / targets.effective_size);
            if !(0.0..LOOSE).contains(&share) {
                continue;
            }
            let coefficients = factor.last_residual_coefficients();
            let rounding_variance: f64 = candidates
                .iter()
                .zip(&coefficients)
                .map(|(term, coefficient)| coefficient.powi(2) * term.rounding_variance)
                .sum();
            let attack = self.penalty.mean_over_classes(&self.weights(&coefficients));
            if residual.data > rounding_variance && residual.data.sqrt() > 0.5 * attack {
                dependences.push(Dependence { coefficients, variance, share });
            }
        }
        (dependences, hiding)
    }

    /// A weight for every column of the table.
    fn weights(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut weights = vec![0.0; self.sample.n_columns()];
        self.columns
            .iter()
            .zip(coefficients)
            .for_each(|(&column, &weight)| weights[column] = weight);
        weights
    }
}

impl Dependence {
    /// Whether it holds on all but a share of new `rows`. Columns that are mostly zero can look
    /// dependent in one sample by chance.
    fn holds_on(
        &self,
        rows: &[Vec<f64>],
        candidates: &[CandidateColumn],
        trimmed_share: f64,
    ) -> bool {
        let mean: f64 = candidates
            .iter()
            .zip(&self.coefficients)
            .map(|(term, coefficient)| coefficient * term.mean)
            .sum();
        let mut squares: Vec<f64> =
            rows.iter().map(|row| (dot(row, &self.coefficients) - mean).powi(2)).collect();
        sort_values(&mut squares);
        squares.truncate(((1.0 - trimmed_share).max(0.5) * rows.len() as f64) as usize);
        squares.iter().sum::<f64>() < HELD_OUT_FACTOR * self.variance * squares.len() as f64
    }
}
