//! Choosing a two-class model's positive class, and its intercept to meet a false-positive rate.

use super::model::Model;
use crate::data::{
    ClassIndex, LabelledRows, NEGATIVE, POSITIVE, Rows, is_positive_class_evident, rows_of,
    unnamed_positive_class,
};
use crate::error::{Error, Result, check};
use crate::numeric::binomial;
use crate::numeric::float::Float;
use crate::numeric::order::{nth_least, sort_values};

/// Scores that differ by less than this share of their size are tied, as rounding to `f32` could
/// swap them.
const TIED: f64 = 16.0 * f32::EPSILON as f64;
/// They also differ by less than this share of the scores' range. An offset in a column makes all
/// scores large, and would otherwise tie them all.
const TIED_IN_RANGE: f64 = 1e-4;
/// A threshold lies halfway across the gap above tied scores, and this far across any other. Going
/// further would miss more positives.
const CLEARANCE: f64 = 1.0 / 32.0;
/// If all scores are tied, their gap is this share of their size, or a distance that `f32` holds.
const ASSUMED_GAP: f64 = 1e-3;
const LEAST_ASSUMED_GAP: f64 = 1e-30;

/// Chooses the score from which rows are flagged, given strict upper bounds on theirs.
pub(crate) type Cut<'a> = &'a dyn Fn(&[f64]) -> Result<f64>;

/// A model that has a threshold between two classes.
pub(crate) trait Threshold: Model {
    /// The same model with no report, which flags from the `cut` of these `rows` up. The scores
    /// that it shows the cut may be off its own by a constant.
    fn with_threshold(&self, rows: &dyn Rows, cut: Cut<'_>) -> Result<Self>;

    /// The same model with no report, whose score is the negative of this one's.
    fn with_classes_swapped(&self) -> Result<Self>;

    /// The same model and report, after a caller has named its present positive class.
    fn with_classes_confirmed(&self) -> Result<Self> {
        let mut attacker = self.attacker().clone();
        attacker.guesses_positive_class = false;
        Ok(self.with_attacker(attacker)?.with_report(self.fit_report().cloned()))
    }
}

/// Refuses a `request` about the positive class if nothing shows that the right class is positive.
/// The rows that come with the request have these `classes`.
pub(crate) fn check_positive_class(
    model: &impl Model,
    request: &str,
    classes: &[ClassIndex],
) -> Result<()> {
    let labels = model.labels();
    // Only a caller's choice makes the lesser label positive.
    let is_in_default_order = labels.len() == 2 && labels[NEGATIVE] < labels[POSITIVE];
    if model.attacker().guesses_positive_class
        && is_in_default_order
        && !is_positive_class_evident(labels, classes)
    {
        return Err(unnamed_positive_class(request, labels, "with_positive_class"));
    }
    Ok(())
}

/// The intercept that flags no score below a `threshold`.
pub(crate) fn intercept_for<F: Float>(threshold: f64) -> Result<F> {
    let intercept = F::at_most(-threshold);
    check::no_overflow("the intercept", &[intercept.widen()]).map(|()| intercept)
}

/// The share of negative rows that may be flagged.
#[derive(Clone, Copy)]
pub(crate) struct FalsePositiveRate {
    rate: f64,
    /// `None` if the rate is to hold on the given rows, and not on new ones.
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

    /// The `model` with the threshold that keeps to the rate on this `data`.
    pub fn apply<M: Threshold>(self, model: &M, data: &LabelledRows<'_>) -> Result<M> {
        check_positive_class(model, "a false-positive rate", &data.classes)?;
        model.with_threshold(&*data.rows, &|scores| self.cut(scores, data))
    }

    /// The [`Cut`] that flags the most rows while it keeps to the rate.
    fn cut(self, upper_bounds: &[f64], data: &LabelledRows<'_>) -> Result<f64> {
        let mut negatives: Vec<f64> =
            rows_of(NEGATIVE, &data.classes).map(|row| upper_bounds[row]).collect();
        let count = check::count("the number of negative rows", negatives.len())?;
        // Copies of a row are no further evidence about new rows.
        let copies = self.confidence.map_or(1.0, |_| data.design_effects(2)[NEGATIVE]);
        let independent = (count as f64 / copies) as usize;
        let allowed = (self.most_flagged(independent)? as f64 * copies) as usize;
        let least = nth_least(&mut negatives, count - 1 - allowed).unwrap_or(f64::INFINITY);
        Ok(clear_of_ties(least, upper_bounds))
    }

    /// How many of `count` negative rows may be flagged.
    ///
    /// The true rate above the score of rank `k + 1` exceeds `rate` only if at most `k` rows fell
    /// in that share of the tail. So the binomial bound is exact, although the rows choose the
    /// threshold.
    fn most_flagged(self, count: usize) -> Result<usize> {
        let Self { rate, confidence } = self;
        let keeps_to_it = |&flagged: &usize| match confidence {
            None => flagged as f64 / count as f64 <= rate,
            Some(confidence) => binomial::upper_bound(flagged, count, confidence) <= rate,
        };
        Vec::from_iter(0..count).partition_point(keeps_to_it).checked_sub(1).ok_or_else(|| {
            let needed = (-confidence.unwrap_or(0.0)).ln_1p() / (-rate).ln_1p();
            Error::TooFewNegatives { needed: (needed.ceil() as usize).max(count + 1), found: count }
        })
    }
}

/// A point in the first gap among the `scores` from `least` up. At the gap's edge, a cast or another
/// program's rounding would flag every row that shares the score below it.
pub(crate) fn clear_of_ties(least: f64, scores: &[f64]) -> f64 {
    let mut scores = scores.to_vec();
    sort_values(&mut scores);
    let range = scores[scores.len() - 1] - scores[0];
    let tolerance = (TIED * least.abs().max(usual_size(&scores))).min(TIED_IN_RANGE * range);
    let (below, rest) = scores.split_at(scores.partition_point(|&score| score < least - tolerance));
    let (ties, above) = rest.split_at(rest.partition_point(|&score| score <= least + tolerance));
    let last = ties.last().map_or(least, |&score| score);
    // The next score up may be a placeholder's, so the way down to the usual ones caps the gap.
    let usual = below.get(below.len() / 2).map(|score| least - score);
    let gap = above.first().map(|score| score - last).into_iter().chain(usual).reduce(f64::min);
    let gap = gap.unwrap_or((ASSUMED_GAP * last.abs()).max(LEAST_ASSUMED_GAP));
    last + gap * if ties.len() > 1 { 0.5 } else { CLEARANCE }
}

/// The lower quartile of the scores' different sizes, which neither ties nor far rows move much.
fn usual_size(scores: &[f64]) -> f64 {
    let mut sizes: Vec<f64> = scores.iter().map(|score| score.abs()).collect();
    sort_values(&mut sizes);
    sizes.dedup();
    sizes[sizes.len() / 4]
}

/// Defines the methods that move a threshold, in an `impl<F: Float, L: Label>` of a [`Threshold`].
macro_rules! threshold_methods {
    () => {
        /// The same classifier with this `label` as its positive class, which high scores stand
        /// for, and whose false positives thresholds and ROC curves count.
        ///
        /// If that was the negative class, the score changes sign and each label keeps its budget.
        /// The result then has no [`report`](Self::report), and a row whose score is exactly 0
        /// changes sides.
        ///
        /// # Errors
        /// If the label is unknown, or there are more than two classes.
        pub fn with_positive_class(&self, label: L) -> $crate::Result<Self> {
            match $crate::data::must_swap(&label, self.classes())? {
                true => $crate::classifier::Threshold::with_classes_swapped(self),
                false => $crate::classifier::Threshold::with_classes_confirmed(self),
            }
        }

        /// The same model, with the intercept that flags the most rows while predicting the
        /// positive class for at most a share `rate` of the negative rows given here.
        ///
        /// The threshold keeps clear of the rows' scores. On new rows the rate is usually higher;
        /// [`with_false_positive_bound`](Self::with_false_positive_bound) guards against that. Use
        /// rows that the model was not trained on. The result has no [`report`](Self::report).
        ///
        /// # Errors
        /// If `rate` is not at least 0 and below 1, if no row is negative, and [as
        /// usual](Self#errors). [`Error::Ambiguous`](crate::Error::Ambiguous) if the [positive
        /// class](crate::Builder::positive_class) is neither named nor evident.
        pub fn with_false_positive_rate<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            rate: f64,
        ) -> $crate::Result<Self>
        where
            L: 'y,
        {
            let rate = $crate::classifier::FalsePositiveRate::on_given_rows(rate)?;
            rate.apply(self, &$crate::classifier::labelled_rows(self, x, y.into())?)
        }

        /// The same model, with the intercept that flags the most rows while its false-positive
        /// rate on *new* rows is at most `rate`, with probability `confidence`.
        ///
        /// That holds for any distribution, if the negative rows given here and the new ones are
        /// independent draws from it that played no part in making the model. It counts rows as
        /// they are, with no attack. The result has no [`report`](Self::report).
        ///
        /// # Errors
        /// If `rate` or `confidence` is not between 0 and 1, and [as usual](Self#errors).
        /// [`Error::TooFewNegatives`](crate::Error::TooFewNegatives) says how many negative rows
        /// the promise needs: 299 for a rate of 0.01 at a confidence of 0.95.
        /// [`Error::Ambiguous`](crate::Error::Ambiguous) if the [positive
        /// class](crate::Builder::positive_class) is neither named nor evident.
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
            let rate = $crate::classifier::FalsePositiveRate::on_new_rows(rate, confidence)?;
            rate.apply(self, &$crate::classifier::labelled_rows(self, x, y.into())?)
        }
    };
}
pub(crate) use threshold_methods;
