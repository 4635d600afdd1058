//! Model selection on validation splits, among candidates ordered from simple to complex.
//!
//! A fit uses this module to choose its own complexity, such as its number of linear pieces.
//! Training error always favours the most complex candidate. Validation error is unbiased but
//! noisy, so a candidate replaces a simpler one only if it is better by McNemar's paired test. This
//! is similar in spirit to the one-standard-error rule.

use super::false_negatives::partial_auc_errors;
use super::folds::Folds;
use super::task::Task;
use super::training_error::is_error;
use crate::classifier::{Outcome, Scoring, scores_under_attack};
use crate::data::{Targets, group_rows};
use crate::error::Result;
use crate::numeric::parallel;

const N_FOLDS: usize = 4;
/// A split holds out one of the [`N_FOLDS`] folds. Splits are added until they hold this many
/// validation rows in total, so a large table is split only once.
const ENOUGH_VALIDATION_ROWS: f64 = 600.0;
/// The number of standard errors by which a candidate must beat a simpler one.
const STANDARD_ERRORS: f64 = 0.5;
/// A candidate's gain (its weighted reduction in errors) is reduced by this fraction of one row's
/// weight before the test, so that correcting a single row is never enough.
const CONTINUITY_CORRECTION: f64 = 0.6;
/// Replaces [`STANDARD_ERRORS`] for a switch to another model type. Different types disagree on
/// many rows, so a wrong choice between them costs more. For example, with the lower threshold,
/// piecewise-linear models on small tables often trailed the linear model by over a point.
const STRICT_STANDARD_ERRORS: f64 = 1.5;
/// The approximate cost of fitting one candidate, in passes over the rows. It decides whether
/// threads are worthwhile.
const PASSES_PER_CANDIDATE: usize = 20;

/// A lazy iterator that trains the candidates on one split in turn, so that each can be
/// warm-started from the previous one. Each item holds one candidate's error on every validation
/// row, from 0 to 1.
pub(crate) type CandidateErrors<'a> = Box<dyn Iterator<Item = Result<Vec<f64>>> + Send + 'a>;

/// The result of [`Task::select_candidate`].
pub(crate) struct SelectedCandidate {
    pub index: usize,
    /// Its error on each validation row. Empty if no candidate was evaluated.
    pub errors: Vec<f64>,
}

/// A function that trains a model on the task of one split.
pub(crate) type Refit<'f> = &'f (dyn Fn(&Task<'_>) -> Result<Box<dyn Scoring>> + Sync);

/// How a sequence of candidates is ordered, which determines when model selection stops early.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CandidateOrder {
    /// Models of the same type. A poor candidate does not stop the selection.
    SameType,
    /// A simple model, followed by models of another type and of increasing size, which must beat
    /// it by [`STRICT_STANDARD_ERRORS`]. Selection stops when a model is worse than the previous,
    /// smaller one.
    IncreasingSize,
    /// Models of the same type that are trained at smaller and smaller radii. Selection stops when
    /// a model is worse than the previous one.
    DecreasingRadius,
}

/// One split of a task's rows into a training set and a validation set.
#[derive(Clone)]
pub(crate) struct ValidationSplit {
    /// The targets of all the task's rows, with zero weight on the validation rows.
    pub training: Targets,
    pub validation_rows: Vec<usize>,
}

/// A model type that has been trained on the validation splits, and is trained on all rows only if
/// model selection picks it.
pub(crate) struct PendingFit<'a, M> {
    /// The model trained on each split. It is empty if there was nothing worth training.
    pub split_models: Vec<Box<dyn Scoring + Send>>,
    /// Whether this type may be selected. It is `false` if the type's own validation preferred a
    /// simpler special case, as when a tree ensemble does not beat its additive starting point.
    pub is_eligible: bool,
    /// Trains the final model on all rows.
    pub train: Box<dyn FnOnce() -> Result<M> + 'a>,
}

impl<'a, M: 'a> PendingFit<'a, M> {
    /// Applies `convert` to the final model, once that is trained.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N + 'a) -> PendingFit<'a, N> {
        let Self { split_models, is_eligible, train } = self;
        PendingFit { split_models, is_eligible, train: Box::new(|| train().map(convert)) }
    }
}

impl Task<'_> {
    /// Returns the splits for model selection. The list is empty if every class has only one row or
    /// one group of rows.
    pub fn validation_splits(&self) -> Vec<ValidationSplit> {
        self.splits_covering(ENOUGH_VALIDATION_ROWS / self.targets.effective_size)
    }

    /// Returns the fewest splits whose validation sets together cover this `fraction` of the rows,
    /// or all splits if `fraction` exceeds 1.
    pub(super) fn splits_covering(&self, fraction: f64) -> Vec<ValidationSplit> {
        let folds = self.folds(N_FOLDS);
        let n_needed = (fraction * N_FOLDS as f64).ceil() as usize;
        let split = |fold| ValidationSplit {
            training: folds.training_targets(fold),
            validation_rows: folds.rows(fold),
        };
        (0..n_needed.min(N_FOLDS))
            .map(split)
            .filter(|split| !split.validation_rows.is_empty())
            .collect()
    }

    pub(super) fn folds(&self, n_folds: usize) -> Folds<'_> {
        let groups = group_rows(&*self.rows, &self.targets.classes, self.targets.groups.as_deref());
        Folds::stratified(&self.targets, &groups, n_folds, self.options.seed())
    }

    /// Returns this task restricted to the training rows of `split`.
    pub fn for_split(&self, split: &ValidationSplit) -> Self {
        Self { targets: split.training.clone(), monitor: self.monitor.for_subfit(), ..self.clone() }
    }

    /// Trains a model on each of the `splits` with `fit_split`, and defers `train`, the fit on all
    /// rows. This suits a model type whose final fit does not reuse the models of the splits.
    pub fn fit_on_splits<'a, S: Scoring + Send + 'static, M>(
        &self,
        splits: &[ValidationSplit],
        fit_split: impl Fn(&Self) -> Result<S> + Sync,
        train: impl FnOnce() -> Result<M> + 'a,
    ) -> Result<PendingFit<'a, M>> {
        let work = PASSES_PER_CANDIDATE * splits.len() * self.rows.work();
        let models = parallel::map(splits, work, |split| {
            Ok(Box::new(fit_split(&self.for_split(split))?) as _)
        });
        let models = models.into_iter().collect::<Result<_>>()?;
        Ok(PendingFit { split_models: models, is_eligible: true, train: Box::new(train) })
    }

    /// Trains a model on each of the `splits` with `fit`, and returns the concatenated
    /// [`validation_errors`](Self::validation_errors).
    pub fn errors_on_splits(&self, splits: &[ValidationSplit], fit: Refit<'_>) -> Result<Vec<f64>> {
        let work = PASSES_PER_CANDIDATE * splits.len() * self.rows.work();
        let errors = parallel::map(splits, work, |split| {
            self.validation_errors(split, &*fit(&self.for_split(split))?)
        });
        Ok(errors.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// Returns the error of `model` under attack on each validation row: 1 if the row is not
    /// certified, and otherwise 0. With a target false-positive rate, a positive row's error is
    /// instead the fraction of nearby rates at which it is a false negative (see
    /// [`partial_auc_errors`]).
    pub fn validation_errors(
        &self,
        split: &ValidationSplit,
        model: &dyn Scoring,
    ) -> Result<Vec<f64>> {
        let (rows, targets) = (
            &*self.rows.select_rows(&split.validation_rows),
            self.targets.subset(&split.validation_rows),
        );
        if let Some(rate) = self.false_positive_rate {
            let scores = scores_under_attack(model, rows, &targets.classes, self.eps)?;
            return Ok(partial_auc_errors(&scores, &targets, rate));
        }
        let outcomes = model.outcomes(rows, &targets.classes, self.eps)?;
        Ok(outcomes.into_iter().map(|outcome| f64::from(outcome != Outcome::Robust)).collect())
    }

    /// Returns the error of `model` on each validation row with no attack.
    pub fn clean_validation_errors(
        &self,
        split: &ValidationSplit,
        model: &dyn Scoring,
    ) -> Result<Vec<f64>> {
        if self.false_positive_rate.is_some() {
            return Self { eps: 0.0, ..self.clone() }.validation_errors(split, model);
        }
        let predictions = model.predict_classes(&*self.rows.select_rows(&split.validation_rows))?;
        let is_wrong = |(&row, class): (&usize, _)| f64::from(self.targets.classes[row] != class);
        Ok(split.validation_rows.iter().zip(predictions).map(is_wrong).collect())
    }

    /// Returns the error on each validation row, given the `margins` under attack of all the task's
    /// rows.
    pub fn validation_errors_from_margins(
        &self,
        split: &ValidationSplit,
        margins: &[f64],
    ) -> Vec<f64> {
        let rows = split.validation_rows.iter();
        let Some(rate) = self.false_positive_rate else {
            return rows.map(|&row| f64::from(is_error(margins[row]))).collect();
        };
        let scores: Vec<f64> =
            rows.map(|&row| self.targets.signs().get(row) * margins[row]).collect();
        partial_auc_errors(&scores, &self.targets.subset(&split.validation_rows), rate)
    }

    /// Selects a candidate. `candidate_errors` has one iterator for each of the `splits`. If the fit
    /// is interrupted, returns the best candidate so far.
    pub fn select_candidate(
        &self,
        splits: &[ValidationSplit],
        mut candidate_errors: Vec<CandidateErrors<'_>>,
        order: CandidateOrder,
    ) -> Result<SelectedCandidate> {
        let work = PASSES_PER_CANDIDATE * splits.len() * self.rows.work();
        let train_next = || {
            let results = parallel::map(&mut candidate_errors, work, Iterator::next);
            let errors: Result<Vec<_>> = results.into_iter().collect::<Option<_>>()?;
            // An interrupted fit is unfinished, so comparing its errors would be unfair.
            (!self.monitor.is_interrupted()).then(|| errors.map(|errors| errors.concat()))
        };
        select_sequentially(std::iter::from_fn(train_next), &self.validation_weights(splits), order)
    }

    /// Returns the sample weights of the validation rows of all `splits`, concatenated.
    pub fn validation_weights(&self, splits: &[ValidationSplit]) -> Vec<f64> {
        let rows = splits.iter().flat_map(|split| &split.validation_rows);
        rows.map(|&row| self.targets.weight(row)).collect()
    }
}

/// Whether a candidate with these per-row `errors` is enough of an improvement to replace a simpler
/// one.
pub(crate) fn is_clearly_better(errors: &[f64], simpler_errors: &[f64], weights: &[f64]) -> bool {
    is_better(errors, simpler_errors, weights, STANDARD_ERRORS)
}

/// Like [`is_clearly_better`] with a stricter test, for decisions that are costly if wrong.
pub(crate) fn is_very_clearly_better(
    errors: &[f64],
    other_errors: &[f64],
    weights: &[f64],
) -> bool {
    is_better(errors, other_errors, weights, STRICT_STANDARD_ERRORS)
}

/// Compares each candidate's per-row errors with those of the best so far, and returns the final
/// winner. It stops early once even a candidate with no errors could not win.
fn select_sequentially(
    mut candidates: impl Iterator<Item = Result<Vec<f64>>>,
    weights: &[f64],
    order: CandidateOrder,
) -> Result<SelectedCandidate> {
    let Some(mut best_errors) = candidates.next().transpose()? else {
        return Ok(SelectedCandidate { index: 0, errors: Vec::new() });
    };
    let perfect = vec![0.0; weights.len()];
    let standard_errors = |winner| {
        if order == CandidateOrder::IncreasingSize && winner == 0 {
            STRICT_STANDARD_ERRORS
        } else {
            STANDARD_ERRORS
        }
    };
    let (mut winner, mut index, mut previous_errors) = (0, 0, best_errors.clone());
    while is_better(&perfect, &best_errors, weights, standard_errors(winner))
        && let Some(errors) = candidates.next().transpose()?
    {
        index += 1;
        // While candidate 0 is still the best, all candidates may be at chance level, so being
        // slightly worse than the previous one is no reason to stop.
        let stop_standard_errors = if winner == 0 { STRICT_STANDARD_ERRORS } else { 0.0 };
        let should_stop = match order {
            // Candidate 1 has no predecessor of its own type to be compared with.
            CandidateOrder::IncreasingSize if index == 1 => false,
            CandidateOrder::SameType => false,
            CandidateOrder::IncreasingSize | CandidateOrder::DecreasingRadius => {
                is_better(&previous_errors, &errors, weights, stop_standard_errors)
            }
        };
        if should_stop {
            break;
        }
        previous_errors.clone_from(&errors);
        if is_better(&errors, &best_errors, weights, standard_errors(winner)) {
            (winner, best_errors) = (index, errors);
        }
    }
    Ok(SelectedCandidate { index: winner, errors: best_errors })
}

/// Whether `errors` are lower than `other_errors` by more than this many `standard_errors`. This is
/// McNemar's test with sample weights and a continuity correction, so only rows on which the two
/// models differ count.
fn is_better(errors: &[f64], other_errors: &[f64], weights: &[f64], standard_errors: f64) -> bool {
    let (mut gain, mut variance, mut total_difference) = (0.0, 0.0, 0.0);
    for ((&error, &other), weight) in errors.iter().zip(other_errors).zip(weights) {
        let row_gain = weight * (other - error);
        gain += row_gain;
        variance += row_gain * row_gain;
        total_difference += row_gain.abs();
    }
    // `variance / total_difference` is the typical weight of a row on which the models differ. With
    // unit weights and 0-1 errors it is 1.
    gain > 0.0
        && gain - CONTINUITY_CORRECTION * (variance / total_difference)
            > standard_errors * variance.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the winner's index and the number of candidates that were never trained. Each string
    /// is one candidate, with a character for each row; `x` marks an error.
    fn choice(candidates: &[&str], weights: &[f64]) -> (usize, usize) {
        choice_with(CandidateOrder::SameType, candidates, weights)
    }

    fn choice_with(order: CandidateOrder, candidates: &[&str], weights: &[f64]) -> (usize, usize) {
        let mut errors =
            candidates.iter().map(|rows| Ok(rows.chars().map(|c| f64::from(c == 'x')).collect()));
        (select_sequentially(&mut errors, weights, order).unwrap().index, errors.len())
    }

    #[test]
    fn a_more_complex_candidate_must_be_clearly_better() {
        let equal = [1.0; 8];
        assert_eq!(choice(&["xxxx....", "xxx....."], &equal), (0, 0));
        assert_eq!(choice(&["xxxx....", "xxx.....", "xx......"], &equal), (2, 0));
        // Five rows are corrected and three become errors: a gain of 2, with a standard error of
        // √8.
        assert_eq!(choice(&["xxxxx...", ".....xxx"], &equal), (0, 0));
        assert_eq!(choice(&["xxxx....", "xxxxxxxx", "x.......", "........"], &equal), (2, 1));
        assert_eq!(choice(&["xxx.", "...x"], &[1.0, 1.0, 1.0, 0.1]), (1, 0));
        assert_eq!(choice(&["xxx.", "...x"], &[1.0, 1.0, 1.0, 4.0]), (0, 0));
        assert_eq!(choice(&["", ""], &[]), (0, 1));
    }

    #[test]
    fn increasing_sizes_need_a_larger_gain_and_stop_when_the_error_rises() {
        let choice = |candidates: &[&str]| {
            choice_with(CandidateOrder::IncreasingSize, candidates, &[1.0; 6])
        };
        assert_eq!(choice(&["xxxx..", "xxxxxx", "xxxxx.", "......"]), (3, 0));
        assert_eq!(choice(&["xxxx..", "x....."]), (0, 0));
        assert_eq!(choice(&["xxxx..", "xxxx..", "xxxxx.", "......"]), (3, 0));
        assert_eq!(choice(&["xxxxxx", "xx....", "xxx...", "......"]), (1, 1));
    }
}
