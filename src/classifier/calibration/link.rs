//! From class scores to logits, and from logits to probabilities.

use ndarray::ArrayView1;

/// Scores and logits are held within this, so that their differences are numbers.
const LARGEST: f64 = f64::MAX / 4.0;

/// A rising, piecewise linear function that is 0 at 0, and an offset for each class.
#[derive(Clone, Debug)]
pub(super) struct Link {
    /// Where the slope changes, in rising order.
    pub knots: Vec<f64>,
    /// One more than the knots. None is negative.
    pub slopes: Vec<f64>,
    pub offsets: Vec<f64>,
}

impl Link {
    /// The signed length of the way from 0 to `score` that lies in each piece.
    pub fn overlaps(&self, score: f64) -> impl Iterator<Item = f64> {
        let starts = [-LARGEST].into_iter().chain(self.knots.iter().copied());
        let ends = self.knots.iter().copied().chain([LARGEST]);
        starts.zip(ends).map(move |(start, end)| {
            let within = |value: f64| value.max(start).min(end);
            within(score) - within(0.0)
        })
    }

    /// Each operation keeps the order of the scores, so rounding does too.
    pub fn logits(&self, scores: ArrayView1<'_, f64>) -> Vec<f64> {
        let logit = |(&score, offset): (&f64, &f64)| {
            let rises =
                self.overlaps(score).zip(&self.slopes).map(|(length, slope)| length * slope);
            (rises.sum::<f64>() + offset).clamp(-LARGEST, LARGEST)
        };
        scores.iter().zip(&self.offsets).map(logit).collect()
    }
}

/// Each class's probability if it has its `own` logit, and every other class has its logit among
/// the `others`. If the two lists agree, that is the softmax.
pub(super) fn softmax_against(own: &[f64], others: &[f64]) -> Vec<f64> {
    let leader = (0..others.len()).max_by(|&a, &b| others[a].total_cmp(&others[b])).unwrap_or(0);
    let weights: Vec<f64> = others.iter().map(|other| (other - others[leader]).exp()).collect();
    let total: f64 = weights.iter().sum();
    let odds_against = |class: usize| {
        // Taking the leader's weight from the total would cancel.
        if class == leader {
            let rest = (0..others.len()).filter(|&other| other != leader);
            rest.map(|other| (others[other] - own[leader]).exp()).sum()
        } else {
            (total - weights[class]) * (others[leader] - own[class]).exp()
        }
    };
    (0..own.len()).map(|class| (1.0 + odds_against(class)).recip()).collect()
}
