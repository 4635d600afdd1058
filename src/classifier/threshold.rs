//! Decision thresholds of binary models: naming the positive class, and moving the threshold to
//! meet a false-positive rate.
//!
//! For a guarantee on new rows, the threshold is an order statistic of the negative rows' scores,
//! chosen by a binomial tail bound. This is the Neyman–Pearson umbrella algorithm of Tong, Feng and
//! Li (2018) with a single split, plus a correction for duplicate rows.

use super::model::Model;
use crate::data::{
    ClassIndex, LabelledRows, NEGATIVE, POSITIVE, Rows, ambiguous_positive_class_error,
    is_positive_class_evident, rows_of_class,
};
use crate::error::{Error, Result, check};
use crate::numeric::binomial;
use crate::numeric::float::Float;
use crate::numeric::order::{nth_smallest, sort_values};

/// Scores are tied if their relative difference is below this, because rounding to `f32` could swap
/// them.
const TIE_TOLERANCE: f64 = 16.0 * f32::EPSILON as f64;
/// Tied scores must also differ by less than this fraction of the range of all scores. Otherwise,
/// adding a large constant to a column would make all scores large, and so all tied.
const TIE_RANGE_TOLERANCE: f64 = 1e-4;
/// A threshold lies this fraction of the way from one score to the next higher score. A small
/// fraction favours recall. If several rows tie at the lower score, 0.5 is used for safety.
const GAP_FRACTION: f64 = 1.0 / 32.0;
/// If all scores are tied there is no gap, so one is assumed: this fraction of the scores'
/// magnitude, but at least `MIN_ASSUMED_GAP`, which `f32` can represent.
const ASSUMED_GAP: f64 = 1e-3;
const MIN_ASSUMED_GAP: f64 = 1e-30;

/// A function that chooses a threshold from the rows' scores. Each score is passed as a strict
/// upper bound, to allow for rounding error. Rows that score at least the threshold are predicted
/// positive.
pub(crate) type ThresholdSelector<'a> = &'a dyn Fn(&[f64]) -> Result<f64>;

/// A binary model with a decision threshold that can be moved.
pub(crate) trait Threshold: Model {
    /// A copy with the threshold that `select` chooses from the scores of these `rows`, and no
    /// report. The scores passed to `select` may differ from the model's own by a constant.
    fn with_threshold(&self, rows: &dyn Rows, select: ThresholdSelector<'_>) -> Result<Self>;

    /// A copy with the two classes swapped and the score negated, and no report.
    fn with_classes_swapped(&self) -> Result<Self>;

    /// A copy that records that the user has confirmed the current positive class. It keeps the
    /// report.
    fn with_classes_confirmed(&self) -> Result<Self> {
        let mut attacker = self.attacker().clone();
        attacker.is_positive_class_unconfirmed = false;
        Ok(self.with_attacker(attacker)?.with_report(self.fit_report().cloned()))
    }
}

/// Returns an error if the user has not named the positive class, and it cannot be inferred from
/// the labels and the rows' `classes`. `request` names the operation in the message.
pub(crate) fn check_positive_class(
    model: &impl Model,
    request: &str,
    classes: &[ClassIndex],
) -> Result<()> {
    let labels = model.labels();
    // By default the greater label is positive. If the smaller label is positive, the user must
    // have chosen it, so there is nothing to confirm.
    let is_in_default_order = labels.len() == 2 && labels[NEGATIVE] < labels[POSITIVE];
    if model.attacker().is_positive_class_unconfirmed
        && is_in_default_order
        && !is_positive_class_evident(labels, classes)
    {
        return Err(ambiguous_positive_class_error(request, labels, "with_positive_class"));
    }
    Ok(())
}

/// The intercept `−threshold`, rounded down so that no score below `threshold` is predicted
/// positive.
pub(crate) fn intercept_for<F: Float>(threshold: f64) -> Result<F> {
    let intercept = F::at_most(-threshold);
    check::no_overflow("the intercept", &[intercept.widen()]).map(|()| intercept)
}

/// A limit on the false-positive rate.
#[derive(Clone, Copy)]
pub(crate) struct FalsePositiveRate {
    rate: f64,
    /// The probability with which the limit must hold on new rows. `None` if it only has to hold on
    /// the given rows.
    confidence: Option<f64>,
}

impl FalsePositiveRate {
    pub fn on_given_rows(rate: f64) -> Result<Self> {
        let is_rate = (0.0..1.0).contains(&rate);
        check::that(is_rate, "the false-positive rate", "at least 0 and below 1", rate)?;
        Ok(Self { rate, confidence: None })
    }

    pub fn on_new_rows(rate: f64, confidence: f64) -> Result<Self> {
        Ok(Self {
            rate: check::fraction("the false-positive rate", rate)?,
            confidence: Some(check::fraction("the confidence", confidence)?),
        })
    }

    /// A copy of `model` with the threshold that meets the limit, estimated from `data`.
    pub fn apply<M: Threshold>(self, model: &M, data: &LabelledRows<'_>) -> Result<M> {
        check_positive_class(model, "a false-positive rate", &data.classes)?;
        model.with_threshold(&*data.rows, &|scores| self.select_threshold(scores, data))
    }

    /// The threshold with the highest recall that meets the limit, given a strict upper bound on
    /// the score of each row of `data`.
    fn select_threshold(self, upper_bounds: &[f64], data: &LabelledRows<'_>) -> Result<f64> {
        let mut negatives: Vec<f64> =
            rows_of_class(NEGATIVE, &data.classes).map(|row| upper_bounds[row]).collect();
        let count = check::count("the number of negative rows", negatives.len())?;
        // Duplicate rows give no further evidence about new rows, so divide by the design effect,
        // the number of rows that count as one independent draw.
        let design_effect = self.confidence.map_or(1.0, |_| data.design_effects(2)[NEGATIVE]);
        let n_independent = (count as f64 / design_effect) as usize;
        let n_allowed = (self.max_false_positives(n_independent)? as f64 * design_effect) as usize;
        let min_threshold =
            nth_smallest(&mut negatives, count - 1 - n_allowed).unwrap_or(f64::INFINITY);
        Ok(threshold_above_ties(min_threshold, upper_bounds))
    }

    /// The maximum number of false positives that the limit allows among `count` negative rows.
    ///
    /// With the threshold just above the `(k + 1)`-th highest negative score, the true rate exceeds
    /// `rate` only if at most `k` rows fell in the top `rate` of the distribution. The binomial
    /// bound is therefore exact, even though the threshold is chosen from the same rows.
    fn max_false_positives(self, count: usize) -> Result<usize> {
        let Self { rate, confidence } = self;
        let meets_limit = |&false_positives: &usize| match confidence {
            None => false_positives as f64 / count as f64 <= rate,
            Some(confidence) => binomial::upper_bound(false_positives, count, confidence) <= rate,
        };
        Vec::from_iter(0..count).partition_point(meets_limit).checked_sub(1).ok_or_else(|| {
            // Even with no false positives, the limit needs `(1 − rate)^count ≤ 1 − confidence`.
            let needed = (-confidence.unwrap_or(0.0)).ln_1p() / (-rate).ln_1p();
            Error::TooFewNegatives { needed: (needed.ceil() as usize).max(count + 1), found: count }
        })
    }
}

/// A threshold in the gap between the scores tied with `min_threshold` and the next higher score.
/// If the threshold were at the gap's lower edge, a cast or another program's rounding could turn
/// all the tied rows positive.
pub(crate) fn threshold_above_ties(min_threshold: f64, scores: &[f64]) -> f64 {
    let mut scores = scores.to_vec();
    sort_values(&mut scores);
    let range = scores[scores.len() - 1] - scores[0];
    let tolerance = (TIE_TOLERANCE * min_threshold.abs().max(typical_magnitude(&scores)))
        .min(TIE_RANGE_TOLERANCE * range);
    let (below, rest) =
        scores.split_at(scores.partition_point(|&score| score < min_threshold - tolerance));
    let (ties, above) =
        rest.split_at(rest.partition_point(|&score| score <= min_threshold + tolerance));
    let highest_tie = ties.last().map_or(min_threshold, |&score| score);
    // The next score up may be an outlier, such as that of a placeholder value, so cap the gap at
    // the distance down to the median of the lower scores.
    let to_median = below.get(below.len() / 2).map(|score| min_threshold - score);
    let gap = above
        .first()
        .map(|score| score - highest_tie)
        .into_iter()
        .chain(to_median)
        .reduce(f64::min);
    let gap = gap.unwrap_or((ASSUMED_GAP * highest_tie.abs()).max(MIN_ASSUMED_GAP));
    highest_tie + gap * if ties.len() > 1 { 0.5 } else { GAP_FRACTION }
}

/// The lower quartile of the distinct absolute scores, which is insensitive to ties and outliers.
fn typical_magnitude(scores: &[f64]) -> f64 {
    let mut magnitudes: Vec<f64> = scores.iter().map(|score| score.abs()).collect();
    sort_values(&mut magnitudes);
    magnitudes.dedup();
    magnitudes[magnitudes.len() / 4]
}

/// Defines the public methods that set the positive class and the threshold. Use it inside an
/// `impl<F: Float, L: Label>` block of a type that implements [`Threshold`].
macro_rules! threshold_methods {
    () => {
        /// Returns the same classifier with this `label` as its positive class. High scores stand
        /// for the positive class, and false-positive rates and ROC curves refer to it.
        ///
        /// If `label` was the negative class, the score changes sign and each label keeps its class
        /// budget. The result then has no [`report`](Self::report), and the prediction changes for
        /// a row whose score is exactly 0.
        ///
        /// # Errors
        /// If the label is unknown, if there are more than two classes, or if the classes have to
        /// be swapped and the model has no decision threshold.
        pub fn with_positive_class(&self, label: L) -> $crate::Result<Self> {
            match $crate::data::needs_class_swap(&label, self.classes())? {
                true => $crate::classifier::Threshold::with_classes_swapped(self),
                false => $crate::classifier::Threshold::with_classes_confirmed(self),
            }
        }

        /// Returns the same model with the decision threshold that maximises recall, subject to a
        /// false-positive rate of at most `rate` on the rows given here.
        ///
        /// Use rows that the model was not trained on. The threshold is placed between the rows'
        /// scores, never on one. On new rows the false-positive rate is usually higher;
        /// [`with_false_positive_bound`](Self::with_false_positive_bound) guards against that. The
        /// result has no [`report`](Self::report).
        ///
        /// # Errors
        /// If `rate` is outside `[0, 1)`, if no row is negative, if the model has no decision
        /// threshold, or if the input is [invalid](Self#errors).
        /// [`Error::Ambiguous`](crate::Error::Ambiguous) if the [positive
        /// class](crate::Builder::positive_class) was not named and cannot be inferred.
        pub fn with_false_positive_rate<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            rate: f64,
        ) -> $crate::Result<Self>
        where
            L: 'y,
        {
            let limit = $crate::classifier::FalsePositiveRate::on_given_rows(rate)?;
            limit.apply(self, &$crate::classifier::labelled_rows(self, x, y.into())?)
        }

        /// Returns the same model with the decision threshold that maximises recall, subject to a
        /// false-positive rate of at most `rate` on *new* rows, with probability `confidence`.
        ///
        /// The guarantee holds for any distribution, provided that the negative rows given here and
        /// the new ones are independent draws from it and played no part in making the model. It
        /// applies to negative rows that are not attacked. The result has no
        /// [`report`](Self::report).
        ///
        /// # Errors
        /// If `rate` or `confidence` is not between 0 and 1, if the model has no decision
        /// threshold, or if the input is [invalid](Self#errors).
        /// [`Error::TooFewNegatives`](crate::Error::TooFewNegatives) says how many negative rows
        /// the guarantee needs: 299 for a rate of 0.01 at a confidence of 0.95.
        /// [`Error::Ambiguous`](crate::Error::Ambiguous) if the [positive
        /// class](crate::Builder::positive_class) was not named and cannot be inferred.
        pub fn with_false_positive_bound<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            rate: f64,
            confidence: f64,
        ) -> $crate::Result<Self>
        where
            L: 'y,
        {
            let limit = $crate::classifier::FalsePositiveRate::on_new_rows(rate, confidence)?;
            limit.apply(self, &$crate::classifier::labelled_rows(self, x, y.into())?)
        }
    };
}
pub(crate) use threshold_methods;
