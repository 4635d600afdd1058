//! The top level of training a piecewise-linear model. It chooses the model's *size*, which is the
//! number of pieces (linear scores) per class, on validation sets, and then trains on all rows.
//! With several pieces per class, each piece is trained as a prototype of a nearest-prototype
//! classifier.
//!
//! Models in this file use class indices as labels, so that the code is compiled only once for each
//! float type.

use std::iter::{once, successors};

use ndarray::{Array2, array};

use super::clusters::PrototypeFit;
use super::descent::{RunLength, run_sgd};
use super::prototypes::Prototypes;
use super::space::TrainingSpace;
use crate::data::{ClassIndex, POSITIVE, Targets};
use crate::error::{Error, Result, check};
use crate::estimator::{
    CandidateErrors, CandidateOrder, Fallback, PendingFit, Stage, Task, Train, ValidationSplit,
};
use crate::models::linear;
use crate::models::linear_scores::{LinearScores, MAX_MODEL_WEIGHTS, MAX_PIECES};
use crate::models::multiclass::RobustMulticlass;
use crate::models::piecewise::model::RobustPiecewise;
use crate::numeric::float::Float;
use crate::solver::StopReason;

/// The ratio between consecutive candidates for the number of pieces per class.
const SIZE_RATIO: usize = 4;
const DEFAULT_MAX_PIECES: usize = 256;
/// A candidate size is skipped if it leaves fewer rows per piece than this.
const MIN_ROWS_PER_PIECE: f64 = 2.0;
/// A candidate size is skipped if it has more weights than this, because every step touches every
/// weight, however sparse the rows are. A large table may exceed it, with up to one weight for every
/// `VALUES_PER_WEIGHT` stored values.
const MAX_WEIGHTS_TO_TRY: usize = 1 << 20;
/// Lets a large table have a large model. Together with dropout, that lowers the robust error on
/// images by 1 to 3 points, at about three times the training time.
const VALUES_PER_WEIGHT: usize = 16;
/// The limit on the weights of any model with several pieces per class. Training holds a few
/// copies of them.
const MAX_WEIGHTS_TO_TRAIN: u64 = 1 << 24;

type IndexedPiecewise<F> = RobustPiecewise<F, ClassIndex>;

/// The number of pieces for each class.
#[derive(Clone, Copy, Debug)]
pub(super) enum PieceCount {
    Fixed(usize),
    AtMost(usize),
}

impl Default for PieceCount {
    fn default() -> Self {
        Self::AtMost(DEFAULT_MAX_PIECES)
    }
}

pub(super) fn train<F: Float>(task: &Task<'_>, pieces: PieceCount) -> Result<IndexedPiecewise<F>> {
    let (PieceCount::Fixed(count) | PieceCount::AtMost(count)) = pieces;
    check::count("the number of pieces", count)?;
    check_limits(task, task.targets.n_classes())?;
    let (model, count) = match pieces {
        PieceCount::AtMost(2..) => train_selected_size(task, count)?,
        _ => (train_fixed_size(task, count)?, count),
    };
    with_threshold(task, model, count)
}

/// Chooses the size on `splits`, as the default fit does, but defers the training on all rows.
/// Automatic model selection uses this. The result holds each split's model, and a closure that
/// trains on all rows. It is eligible for selection only if it beats one piece per class.
pub(crate) fn fit_on_splits<'a, F: Float>(
    task: &'a Task<'_>,
    splits: &[ValidationSplit],
) -> Result<PendingFit<'a, IndexedPiecewise<F>>> {
    let Some(selection) = SizeSelection::new::<F>(task, splits, DEFAULT_MAX_PIECES)? else {
        let train = Box::new(|| train(task, PieceCount::Fixed(1)));
        return Ok(PendingFit { split_models: Vec::new(), is_eligible: false, train });
    };
    let model_on = |(split, fit): (_, &PrototypeFit)| {
        let fold = with_class_weights(&task.for_split(split));
        Ok(Box::new(model_from_prototypes::<F>(&fold, &selection.space, &fit.prototypes)?) as _)
    };
    let models = splits.iter().zip(&selection.split_fits).map(model_on).collect::<Result<_>>()?;
    let (is_eligible, count) = (selection.beats_one_piece, selection.count);
    let train = Box::new(move || with_threshold(task, selection.refit(task)?, count));
    Ok(PendingFit { split_models: models, is_eligible, train })
}

/// Sets the decision threshold, if the task has a target false-positive rate. `count` is the number
/// of pieces per class with which `model` was trained.
fn with_threshold<F: Float>(
    task: &Task<'_>,
    model: IndexedPiecewise<F>,
    count: usize,
) -> Result<IndexedPiecewise<F>> {
    task.tune_threshold(model, &|fold| Ok(Box::new(train_fixed_size::<F>(fold, count)?)))
}

/// Returns the task with each class weighted by `1 / √(class fraction)` if it has a target
/// false-positive rate, and unchanged otherwise.
///
/// The square root is a compromise with balanced weights. With weaker weighting the fit ignores a
/// rare class, and with stronger weighting it often predicts that class wrongly.
fn with_class_weights<'a>(task: &Task<'a>) -> Task<'a> {
    let Task { targets, .. } = task;
    let factor = |row: usize| targets.class_fractions[targets.class(row)].sqrt().recip();
    Task {
        targets: task
            .false_positive_rate
            .map_or_else(|| targets.clone(), |_| targets.reweighted(factor)),
        ..task.clone()
    }
}

/// Trains `count` pieces per class on all rows.
fn train_fixed_size<F: Float>(task: &Task<'_>, count: usize) -> Result<IndexedPiecewise<F>> {
    let task = &with_class_weights(task);
    if count == 1 {
        return train_one_piece(task);
    }
    let total_pieces = n_pieces(&task.targets, count);
    check_limits(task, total_pieces)?;
    let task = &task.begin(Stage::Search);
    let space = TrainingSpace::new(task)?;
    check::limit("weights to train", &[total_pieces, space.n_columns()], MAX_WEIGHTS_TO_TRAIN)?;
    train_on_all_rows(task, &space, PrototypeFit::k_means(task, &space, count))
}

/// Chooses the number of pieces per class, up to `max_count`, and trains on all rows. Returns the
/// model and the chosen number.
fn train_selected_size<F: Float>(
    task: &Task<'_>,
    max_count: usize,
) -> Result<(IndexedPiecewise<F>, usize)> {
    // Train the one-piece model first, so that an interrupted fit has a model to return.
    let mut simplest = train_fixed_size(task, 1)?;
    let larger =
        SizeSelection::new::<F>(task, &task.validation_splits(), max_count).and_then(|selection| {
            let winner = selection.filter(|selection| selection.beats_one_piece);
            winner
                .map(|selection @ SizeSelection { count, .. }| Ok((selection.refit(task)?, count)))
                .transpose()
        });
    match larger {
        Ok(Some(winner)) => return Ok(winner),
        // The one-piece model may still work on a table that is too large, or has values too
        // extreme, for more pieces.
        Ok(None) | Err(Error::TooLarge { .. } | Error::Overflow { .. }) => {}
        Err(error) => return Err(error),
    }
    if let Some(report) = simplest.report.as_mut().filter(|_| task.monitor.is_interrupted()) {
        report.stop = StopReason::Interrupted;
    }
    Ok((simplest, 1))
}

/// The result of choosing the number of pieces per class on the validation sets.
struct SizeSelection {
    space: TrainingSpace,
    /// The chosen number of pieces per class. If one piece was best, this is the smallest candidate
    /// above one, and `beats_one_piece` is false.
    count: usize,
    /// The prototypes that were trained on each split with `count` pieces per class.
    split_fits: Vec<PrototypeFit>,
    beats_one_piece: bool,
}

impl SizeSelection {
    /// Returns `None` if no size above one piece per class was worth trying.
    fn new<F: Float>(
        task: &Task<'_>,
        splits: &[ValidationSplit],
        max_count: usize,
    ) -> Result<Option<Self>> {
        let max_weights = (task.rows.n_entries() / VALUES_PER_WEIGHT)
            .clamp(MAX_WEIGHTS_TO_TRY, MAX_WEIGHTS_TO_TRAIN as usize);
        let is_allowed = |count: usize, n_columns: usize| {
            let total_pieces = n_pieces(&task.targets, count);
            total_pieces as f64 * MIN_ROWS_PER_PIECE <= task.targets.effective_size
                && total_pieces * n_columns <= max_weights
                && check_limits(task, total_pieces).is_ok()
        };
        let powers = successors(Some(SIZE_RATIO), |count| count.checked_mul(SIZE_RATIO));
        let mut sizes: Vec<usize> =
            powers.take_while(|&count| count < max_count).chain([max_count]).collect();
        // The number of columns in use is not known yet, so this first test assumes one.
        if task.monitor.is_interrupted() || !is_allowed(sizes[0], 1) {
            return Ok(None);
        }
        let task = &task.begin(Stage::Search);
        let space = TrainingSpace::new(&with_class_weights(task))?;
        sizes.retain(|&count| is_allowed(count, space.n_columns()));

        let splits = if sizes.is_empty() { &[] } else { splits };
        let mut fits = vec![Vec::new(); splits.len()];
        let errors_by_split = splits
            .iter()
            .zip(&mut fits)
            .map(|(split, fits)| validation_errors_by_size::<F>(task, &space, split, &sizes, fits));
        let chosen = task.select_candidate(
            splits,
            errors_by_split.collect(),
            CandidateOrder::IncreasingSize,
        )?;
        // Candidate 0 has one piece per class, and candidate `i` has `sizes[i − 1]`.
        let size_index = chosen.index.saturating_sub(1);
        let split_fits =
            Vec::from_iter(fits.into_iter().filter_map(|fits| fits.into_iter().nth(size_index)));
        let beats_one_piece = chosen.index > 0;
        Ok((!split_fits.is_empty()).then(|| Self {
            space,
            count: sizes[size_index],
            split_fits,
            beats_one_piece,
        }))
    }

    /// Trains on all rows, starting from the prototypes of the first split.
    fn refit<F: Float>(mut self, task: &Task<'_>) -> Result<IndexedPiecewise<F>> {
        train_on_all_rows(
            &with_class_weights(task).begin(Stage::Search),
            &self.space,
            self.split_fits.remove(0),
        )
    }
}

/// Returns an iterator that trains one piece per class and then each of `sizes` on `split`, and
/// yields each model's per-row validation errors. The fits with several pieces are pushed to
/// `fits`.
fn validation_errors_by_size<'a, F: Float>(
    task: &Task<'a>,
    space: &'a TrainingSpace,
    split: &'a ValidationSplit,
    sizes: &'a [usize],
    fits: &'a mut Vec<PrototypeFit>,
) -> CandidateErrors<'a> {
    let (task, fold) = (task.clone(), with_class_weights(&task.for_split(split)));
    Box::new(once(&1).chain(sizes).map(move |&count| {
        let model = if count == 1 {
            train_one_piece::<F>(&fold)?
        } else {
            let mut fit = PrototypeFit::k_means(&fold, space, count);
            run_sgd(&fold, space, &mut fit, RunLength::Short);
            let model = model_from_prototypes(&fold, space, &fit.prototypes)?;
            fits.push(fit);
            model
        };
        task.validation_errors(split, &model)
    }))
}

/// Runs full-length gradient descent on all rows, and attaches the fit report. Returns the
/// majority-class model instead if it does as well on the training rows.
fn train_on_all_rows<F: Float>(
    task: &Task<'_>,
    space: &TrainingSpace,
    mut fit: PrototypeFit,
) -> Result<IndexedPiecewise<F>> {
    let convergence = run_sgd(task, space, &mut fit, RunLength::Full);
    let model = model_from_prototypes(task, space, &fit.prototypes)?;
    Ok(task.finalise(model, convergence, None, Fallback::MajorityClass)?.model)
}

fn model_from_prototypes<F: Float>(
    task: &Task<'_>,
    space: &TrainingSpace,
    prototypes: &Prototypes,
) -> Result<IndexedPiecewise<F>> {
    IndexedPiecewise::for_task(
        task,
        space
            .linear_scores(prototypes.without_unused(task, &space.points), task.rows.n_columns())?,
    )
}

/// Trains one piece per class, with the linear fit for two classes or the multiclass linear fit for
/// more.
fn train_one_piece<F: Float>(task: &Task<'_>) -> Result<IndexedPiecewise<F>> {
    let (linear_scores, report) = if task.targets.n_classes() == 2 {
        let model = linear::fit::train_with_defaults::<F>(task)?;
        let mut weights = Array2::zeros((2, model.n_columns()));
        weights.row_mut(POSITIVE).assign(&model.weights());
        let intercepts = array![F::zero(), model.intercept()];
        (LinearScores::new(weights, intercepts, vec![0, 1])?, model.report().cloned())
    } else {
        let model =
            RobustMulticlass::<F, _>::builder().train(task, &task.targets.class_indices())?;
        (model.certifier.linear_scores.clone(), model.report().cloned())
    };
    let mut model = IndexedPiecewise::for_task(task, linear_scores)?;
    model.report = report;
    Ok(model)
}

fn check_limits(task: &Task<'_>, n_pieces: usize) -> Result<()> {
    check::limit("pieces", &[n_pieces], MAX_PIECES as u64)?;
    check::limit("weights", &[n_pieces, task.rows.n_columns()], MAX_MODEL_WEIGHTS)
}

/// Returns the total number of pieces if each class gets `count`, capped at its number of rows.
fn n_pieces(targets: &Targets, count: usize) -> usize {
    targets.rows_by_class().iter().map(|rows| rows.len().min(count)).sum()
}

impl<F: Float> IndexedPiecewise<F> {
    fn for_task(task: &Task<'_>, linear_scores: LinearScores<F>) -> Result<Self> {
        Self::from_linear_scores(linear_scores, task.targets.class_indices(), task.attacker.clone())
    }
}
