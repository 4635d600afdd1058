//! Certified recall against the false-positive rate.

use super::scoring::{Interval, Scoring};
use crate::data::{ClassIndex, NEGATIVE, POSITIVE, Rows, rows_of};
use crate::error::{Error, Result, check};
use crate::numeric::directed::product;
use crate::numeric::order::sort_values;

/// The ROC curve under attack: for every threshold, the share of negative rows that it flags, and
/// the share of positive rows that it is proved to flag after any attack.
///
/// Negative rows count as they are, whatever their budget. At ε = 0 it is the ordinary ROC curve.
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
    /// How many rows of each class are flagged, from none to all.
    corners: Vec<[usize; 2]>,
    totals: [usize; 2],
}

impl RocCurve {
    pub(super) fn new(scores: &[f64], classes: &[ClassIndex]) -> Result<Self> {
        let [negatives, positives] = [NEGATIVE, POSITIVE].map(|class| {
            let mut own: Vec<f64> = rows_of(class, classes).map(|row| scores[row]).collect();
            sort_values(&mut own);
            own
        });
        let totals = [negatives.len(), positives.len()];
        if totals.contains(&0) {
            return Err(Error::Classes { found: 1 });
        }
        let mut curve = Self { corners: vec![[0, 0]], totals };
        let mut flagged = 0;
        for tied in negatives.chunk_by(|a, b| a == b).rev() {
            curve.extend_to([
                flagged,
                totals[POSITIVE] - positives.partition_point(|&score| score <= tied[0]),
            ]);
            flagged += tied.len();
            curve.extend_to([
                flagged,
                totals[POSITIVE] - positives.partition_point(|&score| score < tied[0]),
            ]);
        }
        curve.extend_to(totals);
        Ok(curve)
    }

    /// The area under the curve: the chance that an attacked positive row outscores a negative one,
    /// where a tie counts half.
    pub fn area(&self) -> f64 {
        let doubled = |ends: &[[usize; 2]]| {
            (ends[1][NEGATIVE] - ends[0][NEGATIVE]) as f64
                * (ends[0][POSITIVE] + ends[1][POSITIVE]) as f64
        };
        let n_pairs = self.totals[NEGATIVE] as f64 * self.totals[POSITIVE] as f64;
        self.corners.windows(2).map(doubled).sum::<f64>() / (2.0 * n_pairs)
    }

    /// The certified recall of the best threshold that flags at most a share `rate` of the negative
    /// rows. No threshold parts tied rows, so this does not interpolate.
    ///
    /// # Errors
    /// [`Error::Parameter`] unless `rate` is from 0 to 1.
    pub fn recall_at(&self, rate: f64) -> Result<f64> {
        check::that((0.0..=1.0).contains(&rate), "the false-positive rate", "from 0 to 1", rate)?;
        let allowed = self.corners.partition_point(|&corner| self.shares(corner).0 <= rate);
        Ok(self.shares(self.corners[allowed - 1]).1)
    }

    /// Pairs of a false-positive rate and a certified recall, from (0, 0) to (1, 1). Straight lines
    /// between them draw the curve, and slant where rows of the two classes are tied.
    pub fn points(&self) -> Vec<(f64, f64)> {
        self.corners.iter().map(|&corner| self.shares(corner)).collect()
    }

    fn shares(&self, corner: [usize; 2]) -> (f64, f64) {
        [NEGATIVE, POSITIVE].map(|class| corner[class] as f64 / self.totals[class] as f64).into()
    }

    /// Keeps only the ends of a level stretch.
    fn extend_to(&mut self, corner: [usize; 2]) {
        match &mut self.corners[..] {
            [.., last] if *last == corner => {}
            [.., start, last] if start[POSITIVE] == corner[POSITIVE] => *last = corner,
            _ => self.corners.push(corner),
        }
    }
}

/// Each negative row's score, and the least to which an attack within `eps` can bring each
/// positive one's. If only rounding parts that from a negative row's score, it is that score.
pub(crate) fn scores_under_attack(
    model: &dyn Scoring,
    rows: &dyn Rows,
    classes: &[ClassIndex],
    eps: f64,
) -> Result<Vec<f64>> {
    let mut scores = model.class_scores(rows)?.column(POSITIVE).to_vec();
    model.attacker().check_rows(rows)?;
    let size = product(eps, model.attacker().budget(POSITIVE)).up().min(f64::MAX);
    let positives: Vec<usize> = rows_of(POSITIVE, classes).collect();
    if size == 0.0 || positives.is_empty() {
        return Ok(scores);
    }
    let mut negatives: Vec<f64> = rows_of(NEGATIVE, classes).map(|row| scores[row]).collect();
    sort_values(&mut negatives);
    let least = model.least_scores(&*rows.pick(&positives), size);
    for (&row, Interval { low, high }) in
        positives.iter().zip(least.map_err(|error| error.renumbered(&positives))?)
    {
        let next = negatives.get(negatives.partition_point(|&score| score < low));
        scores[row] = next.copied().filter(|&score| score <= high).unwrap_or(low);
    }
    Ok(scores)
}
