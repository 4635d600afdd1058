//! The ROC curve under attack: certified recall against the false-positive rate.

use super::scoring::{Interval, Scoring};
use crate::data::{ClassIndex, NEGATIVE, POSITIVE, Rows, rows_of_class};
use crate::error::{Error, Result, check};
use crate::numeric::directed::product;
use crate::numeric::order::sort_values;

/// The ROC curve under attack. For every decision threshold it gives the false-positive rate and
/// the certified recall, which is the fraction of positive rows that are still predicted positive
/// after any allowed attack.
///
/// Negative rows are not attacked, even if the threat model allows it. At ε = 0 this is the
/// ordinary ROC curve.
///
/// An attacked score within about 10⁻¹⁰ of a negative row's, in relative terms, counts as tied with
/// it. The curve of an imported model ignores the original library's rounding.
///
/// ```
/// use robust_linear::{RobustLinear, ndarray::array};
///
/// let model = RobustLinear::from_weights(&[1.0], 0.0, ["legit", "fraud"])?;
/// let (x, y) = (array![[0.0], [2.0], [2.5], [9.0]], ["legit", "legit", "fraud", "fraud"]);
/// assert_eq!(model.roc_curve(&x, &y, 0.0)?.area(), 1.0);
/// let attacked = model.roc_curve(&x, &y, 1.0)?;
/// assert_eq!((attacked.area(), attacked.recall_at(0.0)?), (0.75, 0.5));
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RocCurve {
    /// The corners of the curve as counts of `[false positives, true positives]`, from `[0, 0]` to
    /// `totals`.
    corners: Vec<[usize; 2]>,
    /// The numbers of negative and positive rows.
    totals: [usize; 2],
}

impl RocCurve {
    pub(super) fn new(scores: &[f64], classes: &[ClassIndex]) -> Result<Self> {
        let [negatives, positives] = [NEGATIVE, POSITIVE].map(|class| {
            let mut class_scores: Vec<f64> =
                rows_of_class(class, classes).map(|row| scores[row]).collect();
            sort_values(&mut class_scores);
            class_scores
        });
        let totals = [negatives.len(), positives.len()];
        if totals.contains(&0) {
            return Err(Error::Classes { found: 1 });
        }
        let mut curve = Self { corners: vec![[0, 0]], totals };
        let mut false_positives = 0;
        // Lower the threshold past each distinct score of the negative rows. Add one corner for a
        // threshold just above that score, and one for a threshold just below it.
        for tied in negatives.chunk_by(|a, b| a == b).rev() {
            curve.extend_to([
                false_positives,
                totals[POSITIVE] - positives.partition_point(|&score| score <= tied[0]),
            ]);
            false_positives += tied.len();
            curve.extend_to([
                false_positives,
                totals[POSITIVE] - positives.partition_point(|&score| score < tied[0]),
            ]);
        }
        curve.extend_to(totals);
        Ok(curve)
    }

    /// The area under the curve (AUC): the probability that an attacked positive row scores higher
    /// than a negative row, where a tie counts as one half.
    pub fn area(&self) -> f64 {
        let doubled_trapezium = |ends: &[[usize; 2]]| {
            (ends[1][NEGATIVE] - ends[0][NEGATIVE]) as f64
                * (ends[0][POSITIVE] + ends[1][POSITIVE]) as f64
        };
        let n_pairs = self.totals[NEGATIVE] as f64 * self.totals[POSITIVE] as f64;
        self.corners.windows(2).map(doubled_trapezium).sum::<f64>() / (2.0 * n_pairs)
    }

    /// The highest certified recall of any threshold whose false-positive rate is at most `rate`.
    /// No threshold can separate tied rows, so this does not interpolate between points.
    ///
    /// # Errors
    /// [`Error::Parameter`] unless `rate` is from 0 to 1.
    pub fn recall_at(&self, rate: f64) -> Result<f64> {
        check::that((0.0..=1.0).contains(&rate), "the false-positive rate", "from 0 to 1", rate)?;
        let n_within_rate = self.corners.partition_point(|&corner| self.rates(corner).0 <= rate);
        Ok(self.rates(self.corners[n_within_rate - 1]).1)
    }

    /// The `(false-positive rate, certified recall)` points, from (0, 0) to (1, 1). Join them with
    /// straight lines to draw the curve. A segment is diagonal where rows of the two classes are
    /// tied.
    pub fn points(&self) -> Vec<(f64, f64)> {
        self.corners.iter().map(|&corner| self.rates(corner)).collect()
    }

    /// Converts a corner from counts to `(false-positive rate, recall)`.
    fn rates(&self, corner: [usize; 2]) -> (f64, f64) {
        [NEGATIVE, POSITIVE].map(|class| corner[class] as f64 / self.totals[class] as f64).into()
    }

    /// Appends a corner, keeping only the two ends of a horizontal segment.
    fn extend_to(&mut self, corner: [usize; 2]) {
        match &mut self.corners[..] {
            [.., last] if *last == corner => {}
            [.., start, last] if start[POSITIVE] == corner[POSITIVE] => *last = corner,
            _ => self.corners.push(corner),
        }
    }
}

/// The score of each negative row, and a lower bound on the score of each positive row under
/// attacks within `eps`. A bound that is within rounding error of a negative row's score is set to
/// that score, so that the two rows tie.
pub(crate) fn scores_under_attack(
    model: &dyn Scoring,
    rows: &dyn Rows,
    classes: &[ClassIndex],
    eps: f64,
) -> Result<Vec<f64>> {
    let mut scores = model.class_scores(rows)?.column(POSITIVE).to_vec();
    model.attacker().check_rows(rows)?;
    // A positive row may be moved by ε times its class's `budget` multiplier.
    let size = product(eps, model.attacker().budget(POSITIVE)).up().min(f64::MAX);
    let positives: Vec<usize> = rows_of_class(POSITIVE, classes).collect();
    if size == 0.0 || positives.is_empty() {
        return Ok(scores);
    }
    let mut negatives: Vec<f64> = rows_of_class(NEGATIVE, classes).map(|row| scores[row]).collect();
    sort_values(&mut negatives);
    let lower_bounds = model.attacked_score_lower_bounds(&*rows.select_rows(&positives), size);
    // `low` and `high` are a row's lower bound, minus and plus its rounding error.
    for (&row, Interval { low, high }) in
        positives.iter().zip(lower_bounds.map_err(|error| error.with_original_rows(&positives))?)
    {
        let next_negative = negatives.get(negatives.partition_point(|&score| score < low));
        scores[row] = next_negative.copied().filter(|&score| score <= high).unwrap_or(low);
    }
    Ok(scores)
}
