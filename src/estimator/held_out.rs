//! Letting held-out rows choose among candidates that are ordered from simple to rich.
//!
//! Training rows always favour the richest. Held-out ones are fair but noisy, so a candidate has to
//! be clearly better than a simpler one to take its place.

use super::candidate::is_error;
use super::folds::Folds;
use super::misses::partial_misses;
use super::task::Task;
use crate::classifier::{Outcome, Scoring, scores_under_attack};
use crate::data::{Targets, group_rows};
use crate::error::Result;
use crate::numeric::parallel;

const N_FOLDS: usize = 4;
/// No more folds are used once they hold out this many rows, so a large table is split once.
const ENOUGH_ROWS: f64 = 600.0;
/// A candidate must be better by so many standard errors, and by this share of a row besides, so
/// that one mended row is never enough.
const CLEARLY: f64 = 0.5;
const CONTINUITY_CORRECTION: f64 = 0.6;
/// Models of different kinds differ on many rows, so a wrong choice between them costs more.
const VERY_CLEARLY: f64 = 1.5;
/// About how many passes over the rows a candidate's fit costs.
const PASSES_PER_CANDIDATE: usize = 20;

/// The candidates of one split, trained as they are drawn, so that each can start from the last.
/// An item says how far each of the split's held-out rows is an error, from 0 to 1.
pub(crate) type Trials<'a> = Box<dyn Iterator<Item = Result<Vec<f64>>> + Send + 'a>;

/// How some candidates are related.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Candidates {
    /// Models of one kind, all of which are worth trying.
    Alike,
    /// A simple model, and then ever larger ones of another kind. Those must beat the first by
    /// more, and end when one errs more than the last.
    Ladder,
    /// A simple model, and then another that is trained for ever longer, for as long as it gains.
    Path,
}

#[derive(Clone)]
pub(crate) struct Split {
    /// For all the task's rows. The held-out ones have no weight.
    pub training: Targets,
    pub held_out: Vec<usize>,
}

/// A kind of model that has been tried on some splits, and is ready to train on all rows.
pub(crate) struct Audition<'a, M> {
    /// Each split's model. There are none if nothing was worth training.
    pub models: Vec<Box<dyn Scoring + Send>>,
    /// It is not if the kind's own fit prefers the simpler kind that it starts from.
    pub is_eligible: bool,
    pub train: Box<dyn FnOnce() -> Result<M> + 'a>,
}

impl<'a, M: 'a> Audition<'a, M> {
    pub fn map<N>(self, convert: impl FnOnce(M) -> N + 'a) -> Audition<'a, N> {
        let Self { models, is_eligible, train } = self;
        Audition { models, is_eligible, train: Box::new(|| train().map(convert)) }
    }
}

impl Task<'_> {
    /// There are none if every class has a single row, or a single group of rows.
    pub fn splits(&self) -> Vec<Split> {
        self.splits_holding(ENOUGH_ROWS / self.targets.effective_size)
    }

    /// The fewest splits that together hold out this `share` of the rows, or else all.
    pub(super) fn splits_holding(&self, share: f64) -> Vec<Split> {
        let folds = self.folds(N_FOLDS);
        let needed = (share * N_FOLDS as f64).ceil() as usize;
        let split = |fold| Split { training: folds.training(fold), held_out: folds.rows(fold) };
        (0..needed.min(N_FOLDS)).map(split).filter(|split| !split.held_out.is_empty()).collect()
    }

    pub(super) fn folds(&self, n_folds: usize) -> Folds<'_> {
        let groups = group_rows(&*self.rows, &self.targets.classes, self.targets.groups.as_deref());
        Folds::deal(&self.targets, &groups, n_folds, self.options.seed())
    }

    /// The same task on the training rows of a `split`.
    pub fn for_split(&self, split: &Split) -> Self {
        Self { targets: split.training.clone(), monitor: self.monitor.for_part(), ..self.clone() }
    }

    /// For a kind whose fit on all rows has no use for those on the `splits`.
    pub fn audition<'a, S: Scoring + Send + 'static, M>(
        &self,
        splits: &[Split],
        trial: impl Fn(&Self) -> Result<S> + Sync,
        train: impl FnOnce() -> Result<M> + 'a,
    ) -> Result<Audition<'a, M>> {
        let work = PASSES_PER_CANDIDATE * splits.len() * self.rows.work();
        let models =
            parallel::map(splits, work, |split| Ok(Box::new(trial(&self.for_split(split))?) as _));
        let models = models.into_iter().collect::<Result<_>>()?;
        Ok(Audition { models, is_eligible: true, train: Box::new(train) })
    }

    /// The item of a trial for this `model`.
    pub fn held_out_errors(&self, split: &Split, model: &dyn Scoring) -> Result<Vec<f64>> {
        let (rows, targets) =
            (&*self.rows.pick(&split.held_out), self.targets.subset(&split.held_out));
        if let Some(rate) = self.rate {
            let scores = scores_under_attack(model, rows, &targets.classes, self.eps)?;
            return Ok(partial_misses(&scores, &targets, rate));
        }
        let outcomes = model.outcomes(rows, &targets.classes, self.eps)?;
        Ok(outcomes.into_iter().map(|outcome| f64::from(outcome != Outcome::Robust)).collect())
    }

    /// The same with no attacker.
    pub fn held_out_clean_errors(&self, split: &Split, model: &dyn Scoring) -> Result<Vec<f64>> {
        if self.rate.is_some() {
            return Self { eps: 0.0, ..self.clone() }.held_out_errors(split, model);
        }
        let predictions = model.predict_classes(&*self.rows.pick(&split.held_out))?;
        let is_wrong = |(&row, class): (&usize, _)| f64::from(self.targets.classes[row] != class);
        Ok(split.held_out.iter().zip(predictions).map(is_wrong).collect())
    }

    /// The errors under attack of a model that gives all the task's rows these `margins`.
    pub fn errors_of_margins(&self, split: &Split, margins: &[f64]) -> Vec<f64> {
        let rows = split.held_out.iter();
        let Some(rate) = self.rate else {
            return rows.map(|&row| f64::from(is_error(margins[row]))).collect();
        };
        let scores: Vec<f64> =
            rows.map(|&row| self.targets.signs().of(row) * margins[row]).collect();
        partial_misses(&scores, &self.targets.subset(&split.held_out), rate)
    }

    /// The place of the chosen candidate, given the `trials` of each of the `splits`. If the fit is
    /// interrupted, it is the choice so far.
    pub fn choose(
        &self,
        splits: &[Split],
        mut trials: Vec<Trials<'_>>,
        kind: Candidates,
    ) -> Result<usize> {
        let work = PASSES_PER_CANDIDATE * splits.len() * self.rows.work();
        let draw = || {
            let results = parallel::map(&mut trials, work, Iterator::next);
            let errors: Result<Vec<_>> = results.into_iter().collect::<Option<_>>()?;
            // A fit that was cut short would lose unfairly.
            (!self.monitor.is_interrupted()).then(|| errors.map(|errors| errors.concat()))
        };
        last_clear_winner(std::iter::from_fn(draw), &self.held_out_weights(splits), kind)
    }

    /// Those of the held-out rows, split by split.
    pub fn held_out_weights(&self, splits: &[Split]) -> Vec<f64> {
        let rows = splits.iter().flat_map(|split| &split.held_out);
        rows.map(|&row| self.targets.weight(row)).collect()
    }
}

/// Whether a candidate with these `errors` may replace a simpler one.
pub(crate) fn is_clearly_better(errors: &[f64], simpler_errors: &[f64], weights: &[f64]) -> bool {
    is_better(errors, simpler_errors, weights, CLEARLY)
}

/// The same with more evidence, for a conclusion that is costly if it is wrong.
pub(crate) fn is_very_clearly_better(
    errors: &[f64],
    other_errors: &[f64],
    weights: &[f64],
) -> bool {
    is_better(errors, other_errors, weights, VERY_CLEARLY)
}

/// Each candidate challenges the winner so far, for as long as a perfect one could beat that.
fn last_clear_winner(
    mut candidates: impl Iterator<Item = Result<Vec<f64>>>,
    weights: &[f64],
    kind: Candidates,
) -> Result<usize> {
    let Some(mut to_beat) = candidates.next().transpose()? else { return Ok(0) };
    let perfect = vec![0.0; weights.len()];
    let standard_errors =
        |winner| if kind == Candidates::Ladder && winner == 0 { VERY_CLEARLY } else { CLEARLY };
    let (mut winner, mut place, mut last) = (0, 0, Vec::new());
    while is_better(&perfect, &to_beat, weights, standard_errors(winner))
        && let Some(errors) = candidates.next().transpose()?
    {
        place += 1;
        // Until a rung has won, all may be at chance, and one that is a little worse says nothing.
        let doubt = if winner == 0 { VERY_CLEARLY } else { 0.0 };
        let is_past_the_best = match kind {
            _ if place == 1 => false,
            Candidates::Alike => false,
            Candidates::Ladder => is_better(&last, &errors, weights, doubt),
            Candidates::Path => !is_better(&errors, &last, weights, 0.0),
        };
        if is_past_the_best {
            break;
        }
        last.clone_from(&errors);
        if is_better(&errors, &to_beat, weights, standard_errors(winner)) {
            (winner, to_beat) = (place, errors);
        }
    }
    Ok(winner)
}

/// McNemar's test, with weights. Only the rows on which the two differ are evidence.
fn is_better(errors: &[f64], other_errors: &[f64], weights: &[f64], standard_errors: f64) -> bool {
    let (mut gain, mut variance, mut evidence) = (0.0, 0.0, 0.0);
    for ((&own, &other), weight) in errors.iter().zip(other_errors).zip(weights) {
        let saved = weight * (other - own);
        gain += saved;
        variance += saved * saved;
        evidence += saved.abs();
    }
    gain > 0.0
        && gain - CONTINUITY_CORRECTION * (variance / evidence) > standard_errors * variance.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner, and how many candidates were never trained. An `x` marks an error.
    fn choice(candidates: &[&str], weights: &[f64]) -> (usize, usize) {
        choice_with(Candidates::Alike, candidates, weights)
    }

    fn choice_with(kind: Candidates, candidates: &[&str], weights: &[f64]) -> (usize, usize) {
        let mut errors =
            candidates.iter().map(|rows| Ok(rows.chars().map(|c| f64::from(c == 'x')).collect()));
        (last_clear_winner(&mut errors, weights, kind).unwrap(), errors.len())
    }

    #[test]
    fn a_richer_candidate_must_be_clearly_better() {
        let equal = [1.0; 8];
        assert_eq!(choice(&["xxxx....", "xxx....."], &equal), (0, 0));
        assert_eq!(choice(&["xxxx....", "xxx.....", "xx......"], &equal), (2, 0));
        // Five rows mended and three broken: a gain of 2, with a standard error of √8.
        assert_eq!(choice(&["xxxxx...", ".....xxx"], &equal), (0, 0));
        assert_eq!(choice(&["xxxx....", "xxxxxxxx", "x.......", "........"], &equal), (2, 1));
        assert_eq!(choice(&["xxx.", "...x"], &[1.0, 1.0, 1.0, 0.1]), (1, 0));
        assert_eq!(choice(&["xxx.", "...x"], &[1.0, 1.0, 1.0, 4.0]), (0, 0));
        assert_eq!(choice(&["", ""], &[]), (0, 1));
    }

    #[test]
    fn a_path_ends_when_it_stops_gaining() {
        let choice = |candidates: &[&str]| choice_with(Candidates::Path, candidates, &[1.0; 6]);
        assert_eq!(choice(&["xxxx..", "xxxxxx", "xxxxx.", "xx....", "xx....", "......"]), (3, 1));
        assert_eq!(choice(&["xxxx..", "xxxxx.", "xxxxx.", "......"]), (0, 1));
    }

    #[test]
    fn a_ladder_must_win_by_more_and_ends_when_its_errors_rise() {
        let choice = |candidates: &[&str]| choice_with(Candidates::Ladder, candidates, &[1.0; 6]);
        assert_eq!(choice(&["xxxx..", "xxxxxx", "xxxxx.", "......"]), (3, 0));
        assert_eq!(choice(&["xxxx..", "x....."]), (0, 0));
        assert_eq!(choice(&["xxxx..", "xxxx..", "xxxxx.", "......"]), (3, 0));
        assert_eq!(choice(&["xxxxxx", "xx....", "xxx...", "......"]), (1, 1));
    }
}
