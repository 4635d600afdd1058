//! A piecewise fit from top to bottom: the numbers of pieces to try, and the choice among them.
//!
//! Models here have their classes' indices for labels, so that this is compiled only once for each
//! float type.

use std::iter::{once, successors};

use ndarray::{Array2, array};

use super::clusters::Start;
use super::descent::{Effort, descend};
use super::prototypes::Prototypes;
use super::space::Space;
use crate::data::{ClassIndex, POSITIVE, Targets};
use crate::error::{Error, Result, check};
use crate::estimator::{Audition, Candidates, Fallback, Split, Stage, Task, Train, Trials};
use crate::models::head::{Head, MAX_MODEL_WEIGHTS, MAX_PIECES};
use crate::models::linear;
use crate::models::multiclass::RobustMulticlass;
use crate::models::piecewise::model::RobustPiecewise;
use crate::numeric::float::Float;
use crate::solver::StopReason;

/// Each rung has so many times the pieces of the last.
const GROWTH: usize = 4;
const USUAL_MOST: usize = 256;
/// Held-out rows are offered no rung with fewer rows for each piece, or with more weights to train.
/// A step touches every weight, however sparse the rows are.
const ROWS_PER_PIECE: f64 = 2.0;
const MAX_WEIGHTS_TO_TRY: usize = 1 << 20;
/// A descent holds a few copies of so many weights.
const MAX_WEIGHTS_TO_TRAIN: u64 = 1 << 24;

type Model<F> = RobustPiecewise<F, ClassIndex>;

/// The number of pieces for each class.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pieces {
    Fixed(usize),
    AtMost(usize),
}

impl Default for Pieces {
    fn default() -> Self {
        Self::AtMost(USUAL_MOST)
    }
}

pub(super) fn train<F: Float>(task: &Task<'_>, pieces: Pieces) -> Result<Model<F>> {
    let (Pieces::Fixed(count) | Pieces::AtMost(count)) = pieces;
    check::count("the number of pieces", count)?;
    check_size(task, task.targets.n_classes())?;
    let (model, count) = match pieces {
        Pieces::AtMost(2..) => chosen(task, count)?,
        _ => (fixed(task, count)?, count),
    };
    with_threshold(task, model, count)
}

/// The default fit, paused after its held-out choice.
pub(crate) fn audition<'a, F: Float>(
    task: &'a Task<'_>,
    splits: &[Split],
) -> Result<Audition<'a, Model<F>>> {
    let Some(climb) = Climb::new::<F>(task, splits, USUAL_MOST)? else {
        let train = Box::new(|| train(task, Pieces::Fixed(1)));
        return Ok(Audition { models: Vec::new(), is_eligible: false, train });
    };
    let model_on = |(split, start): (_, &Start)| {
        let fold = weighted(&task.for_split(split));
        Ok(Box::new(model_of::<F>(&fold, &climb.space, &start.prototypes)?) as _)
    };
    let models = splits.iter().zip(&climb.starts).map(model_on).collect::<Result<_>>()?;
    let (is_eligible, count) = (climb.beats_one_piece, climb.count);
    let train = Box::new(move || with_threshold(task, climb.finish(task)?, count));
    Ok(Audition { models, is_eligible, train })
}

/// For a false-positive rate. Each class of the `model` was given `count` pieces.
fn with_threshold<F: Float>(task: &Task<'_>, model: Model<F>, count: usize) -> Result<Model<F>> {
    task.keep_to_rate(model, &|fold| Ok(Box::new(fixed::<F>(fold, count)?)))
}

/// For a false-positive rate, the classes are weighted halfway to balance. With less a rare one is
/// given up, and with more its pieces spread over the other's rows.
fn weighted<'a>(task: &Task<'a>) -> Task<'a> {
    let Task { targets, .. } = task;
    let factor = |row: usize| targets.class_shares[targets.class(row)].sqrt().recip();
    Task {
        targets: task.rate.map_or_else(|| targets.clone(), |_| targets.reweighted(factor)),
        ..task.clone()
    }
}

fn fixed<F: Float>(task: &Task<'_>, count: usize) -> Result<Model<F>> {
    let task = &weighted(task);
    if count == 1 {
        return one_piece(task);
    }
    let total = n_pieces(&task.targets, count);
    check_size(task, total)?;
    let task = &task.begin(Stage::Search);
    let space = Space::new(task)?;
    check::limit("weights to train", &[total, space.n_columns()], MAX_WEIGHTS_TO_TRAIN)?;
    finish(task, &space, Start::k_means(task, &space, count))
}

/// The model, and the number of pieces that each class was given.
fn chosen<F: Float>(task: &Task<'_>, most: usize) -> Result<(Model<F>, usize)> {
    // This comes first, so that an interrupted fit has a model.
    let mut simplest = fixed(task, 1)?;
    let richer = Climb::new::<F>(task, &task.splits(), most).and_then(|climb| {
        let winner = climb.filter(|climb| climb.beats_one_piece);
        winner.map(|climb @ Climb { count, .. }| Ok((climb.finish(task)?, count))).transpose()
    });
    match richer {
        Ok(Some(winner)) => return Ok(winner),
        // One piece may suit a table that is too large or too wild for more.
        Ok(None) | Err(Error::TooLarge { .. } | Error::Overflow { .. }) => {}
        Err(error) => return Err(error),
    }
    if let Some(report) = simplest.report.as_mut().filter(|_| task.monitor.is_interrupted()) {
        report.stop = StopReason::Interrupted;
    }
    Ok((simplest, 1))
}

/// The number of pieces that held-out rows prefer, or else the least above one.
struct Climb {
    space: Space,
    count: usize,
    /// Each split's prototypes for that number.
    starts: Vec<Start>,
    beats_one_piece: bool,
}

impl Climb {
    /// `None` if no number above one was worth trying.
    fn new<F: Float>(task: &Task<'_>, splits: &[Split], most: usize) -> Result<Option<Self>> {
        let is_offered = |count: usize, n_columns: usize| {
            let total = n_pieces(&task.targets, count);
            total as f64 * ROWS_PER_PIECE <= task.targets.effective_size
                && total * n_columns <= MAX_WEIGHTS_TO_TRY
                && check_size(task, total).is_ok()
        };
        let powers = successors(Some(GROWTH), |count| count.checked_mul(GROWTH));
        let mut rungs: Vec<usize> =
            powers.take_while(|&count| count < most).chain([most]).collect();
        if task.monitor.is_interrupted() || !is_offered(rungs[0], 1) {
            return Ok(None);
        }
        let task = &task.begin(Stage::Search);
        let space = Space::new(&weighted(task))?;
        rungs.retain(|&count| is_offered(count, space.n_columns()));

        let splits = if rungs.is_empty() { &[] } else { splits };
        let mut tried = vec![Vec::new(); splits.len()];
        let trials = splits.iter().zip(&mut tried);
        let trials =
            trials.map(|(split, tried)| trials_of::<F>(task, &space, split, &rungs, tried));
        let place = task.choose(splits, trials.collect(), Candidates::Ladder)?;
        let rung = place.saturating_sub(1);
        let starts = Vec::from_iter(tried.into_iter().filter_map(|own| own.into_iter().nth(rung)));
        let beats_one_piece = place > 0;
        Ok((!starts.is_empty()).then(|| Self {
            space,
            count: rungs[rung],
            starts,
            beats_one_piece,
        }))
    }

    fn finish<F: Float>(mut self, task: &Task<'_>) -> Result<Model<F>> {
        finish(&weighted(task).begin(Stage::Search), &self.space, self.starts.remove(0))
    }
}

/// The candidates of a `split`. Those with several pieces are left in `tried`.
fn trials_of<'a, F: Float>(
    task: &Task<'a>,
    space: &'a Space,
    split: &'a Split,
    rungs: &'a [usize],
    tried: &'a mut Vec<Start>,
) -> Trials<'a> {
    let (whole, task) = (task.clone(), weighted(&task.for_split(split)));
    Box::new(once(&1).chain(rungs).map(move |&count| {
        let model = if count == 1 {
            one_piece::<F>(&task)?
        } else {
            let mut start = Start::k_means(&task, space, count);
            descend(&task, space, &mut start, Effort::Trial);
            let model = model_of(&task, space, &start.prototypes)?;
            tried.push(start);
            model
        };
        whole.held_out_errors(split, &model)
    }))
}

/// Descends on all rows, and concludes the `task`.
fn finish<F: Float>(task: &Task<'_>, space: &Space, mut start: Start) -> Result<Model<F>> {
    let convergence = descend(task, space, &mut start, Effort::Full);
    let model = model_of(task, space, &start.prototypes)?;
    Ok(task.conclude(model, convergence, None, Fallback::MajorityClass)?.model)
}

fn model_of<F: Float>(task: &Task<'_>, space: &Space, prototypes: &Prototypes) -> Result<Model<F>> {
    Model::of_task(
        task,
        space.head(prototypes.winners(task, &space.points), task.rows.n_columns())?,
    )
}

/// The linear fit, or the head.
fn one_piece<F: Float>(task: &Task<'_>) -> Result<Model<F>> {
    let (head, report) = if task.targets.n_classes() == 2 {
        let model = linear::fit::train_by_default::<F>(task)?;
        let mut weights = Array2::zeros((2, model.n_columns()));
        weights.row_mut(POSITIVE).assign(&model.weights());
        let intercepts = array![F::zero(), model.intercept()];
        (Head::new(weights, intercepts, vec![0, 1])?, model.report().cloned())
    } else {
        let model =
            RobustMulticlass::<F, _>::builder().train(task, &task.targets.class_indices())?;
        (model.rivals.head.clone(), model.report().cloned())
    };
    let mut model = Model::of_task(task, head)?;
    model.report = report;
    Ok(model)
}

fn check_size(task: &Task<'_>, n_pieces: usize) -> Result<()> {
    check::limit("pieces", &[n_pieces], MAX_PIECES as u64)?;
    check::limit("weights", &[n_pieces, task.rows.n_columns()], MAX_MODEL_WEIGHTS)
}

/// The pieces of all classes, if each gets `count` or one for each of its rows.
fn n_pieces(targets: &Targets, count: usize) -> usize {
    targets.rows_by_class().iter().map(|rows| rows.len().min(count)).sum()
}

impl<F: Float> Model<F> {
    fn of_task(task: &Task<'_>, head: Head<F>) -> Result<Self> {
        Self::of_head(head, task.targets.class_indices(), task.attacker.clone())
    }
}
