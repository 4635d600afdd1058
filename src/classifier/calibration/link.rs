//! The link function of a calibrated model, which maps class scores to logits, and the softmax that
//! maps logits to probabilities.

use ndarray::ArrayView1;

/// Scores and logits are clamped to this magnitude, so that their differences cannot overflow.
const MAX_MAGNITUDE: f64 = f64::MAX / 4.0;

/// A non-decreasing piecewise-linear function `g` with `g(0) = 0`, and an offset for each class.
/// The logit of class `k` is `g(scoreₖ) + offsets[k]`.
#[derive(Clone, Debug)]
pub(super) struct Link {
    /// The scores at which the slope changes, sorted.
    pub knots: Vec<f64>,
    /// The non-negative slope of each segment. There is one more slope than there are knots.
    pub slopes: Vec<f64>,
    pub offsets: Vec<f64>,
}

impl Link {
    /// For each segment, the signed length of its overlap with the interval from 0 to `score`.
    /// `g(score)` is the dot product of these lengths with the slopes.
    pub fn overlaps(&self, score: f64) -> impl Iterator<Item = f64> {
        let starts = [-MAX_MAGNITUDE].into_iter().chain(self.knots.iter().copied());
        let ends = self.knots.iter().copied().chain([MAX_MAGNITUDE]);
        starts.zip(ends).map(move |(start, end)| {
            let within = |value: f64| value.max(start).min(end);
            within(score) - within(0.0)
        })
    }

    /// The logits of one row's class `scores`. Every operation is monotone, so a higher score never
    /// gives a lower logit, even after rounding.
    pub fn logits(&self, scores: ArrayView1<'_, f64>) -> Vec<f64> {
        let logit = |(&score, offset): (&f64, &f64)| {
            let segment_terms =
                self.overlaps(score).zip(&self.slopes).map(|(length, slope)| length * slope);
            (segment_terms.sum::<f64>() + offset).clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        };
        scores.iter().zip(&self.offsets).map(logit).collect()
    }
}

/// For each class `k`, its softmax probability when its logit is `own[k]` and every other class `j`
/// has the logit `others[j]`.
///
/// With equal arguments this is the ordinary softmax. With lower bounds for `own` and upper bounds
/// for `others` it gives lower bounds on the probabilities, and vice versa.
pub(super) fn softmax_against(own: &[f64], others: &[f64]) -> Vec<f64> {
    let top = (0..others.len()).max_by(|&a, &b| others[a].total_cmp(&others[b])).unwrap_or(0);
    let exponentials: Vec<f64> = others.iter().map(|other| (other - others[top]).exp()).collect();
    let total: f64 = exponentials.iter().sum();
    let odds_against = |class: usize| {
        // The sum of `exp(others[j] − own[class])` over all `j ≠ class`. Subtracting the largest
        // term from the total would lose precision, so for the top class the rest is summed
        // directly.
        if class == top {
            let rest = (0..others.len()).filter(|&other| other != top);
            rest.map(|other| (others[other] - own[top]).exp()).sum()
        } else {
            (total - exponentials[class]) * (others[top] - own[class]).exp()
        }
    };
    (0..own.len()).map(|class| (1.0 + odds_against(class)).recip()).collect()
}
