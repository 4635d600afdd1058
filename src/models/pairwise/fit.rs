//! Training a one-vs-one model. The two-class models of all pairs of classes are trained in
//! parallel, and their reports are combined.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::model::{MAX_CLASSES, Pairwise};
use super::pairs::all_pairs;
use crate::classifier::{Certify, Convergence, FitReport, Model, Outcome, TwoClass};
use crate::data::{ClassIndex, Label};
use crate::error::{Result, check};
use crate::estimator::{Stage, Task, Trained};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::solver::StopReason;

/// The limit on pairs times columns, because each pair's model may hold several numbers for every
/// column.
const MAX_PAIR_COLUMNS: u64 = 1 << 27;
/// The approximate cost of one pair's fit, in passes over its rows.
const PASSES_PER_PAIR: usize = 50;
/// The factor on the weight of a row that an earlier pair has failed on. It is above 0 because the
/// row's predicted class still matters.
const FAILED_ROW_WEIGHT: f64 = 0.1;

/// The placeholder labels with which each pair's model is trained, before it gets the real ones.
pub(crate) const PAIR_LABELS: [ClassIndex; 2] = [0, 1];

type ModelsByPair<M> = BTreeMap<[usize; 2], M>;
type FitPair<'f, M> = &'f (dyn Fn(&Task<'_>) -> Result<Trained<M>> + Sync);

pub(crate) fn check_size(n_classes: usize, n_columns: usize) -> Result<()> {
    check::limit("classes", &[n_classes], MAX_CLASSES as u64)?;
    let n_pairs = all_pairs(n_classes).count();
    check::limit("pairs times columns", &[n_pairs, n_columns], MAX_PAIR_COLUMNS)
}

impl<F: Float, L: Label, M: TwoClass<Float = F, Label = L>> Pairwise<M> {
    /// Trains a model for each pair of classes with `fit_pair`. `M::Indexed` is `M` with class
    /// indices as its labels.
    pub(crate) fn fit(
        task: &Task<'_>,
        labels: &[L],
        fit_pair: FitPair<'_, M::Indexed>,
    ) -> Result<Self> {
        Self::fit_in_batches(task, labels, vec![all_pairs(labels.len()).collect()], fit_pair)
    }

    /// Like [`fit`](Self::fit), but each pair pays little attention to the rows that an earlier
    /// pair has failed on.
    ///
    /// A row is certified only if it is robust in every pair with its class. Once it has failed in one
    /// pair, the others gain nothing from it, and can spend their capacity on rows that still count.
    /// Pairs are scheduled as in a round-robin tournament, so those in one batch share no class and
    /// can run in parallel.
    pub(crate) fn fit_sequentially(
        task: &Task<'_>,
        labels: &[L],
        fit_pair: FitPair<'_, M::Indexed>,
    ) -> Result<Self> {
        let mut batches = vec![Vec::new(); labels.len()];
        all_pairs(labels.len())
            .for_each(|pair @ [a, b]| batches[(a + b) % labels.len()].push(pair));
        Self::fit_in_batches(task, labels, batches, fit_pair)
    }

    fn fit_in_batches(
        task: &Task<'_>,
        labels: &[L],
        batches: Vec<Vec<[usize; 2]>>,
        fit_pair: FitPair<'_, M::Indexed>,
    ) -> Result<Self> {
        task.refuse_false_positive_rate("a false-positive rate for a pairwise fit")?;
        task.refuse_monotone("a monotone constraint on a pairwise fit")?;
        let (mut models, worst_outcomes) = fit_pairs(task, batches, fit_pair)?;
        let models = all_pairs(labels.len()).filter_map(|pair| Some((models.remove(&pair)?, pair)));
        let labelled = |(model, pair): (_, [usize; 2])| {
            M::labelled(model, pair.map(|class| labels[class].clone()))
        };
        let models: Vec<M> = models.map(labelled).collect();
        let convergence = overall_convergence(models.iter().filter_map(M::fit_report).collect());
        let model = Self { models, classes: labels.to_vec(), report: None };
        let outcomes = outcomes_after_voting(&model, task, worst_outcomes)?;
        let report =
            FitReport::new(task.eps, convergence, &outcomes, &task.targets, model.is_constant());
        Ok(Self { report: Some(report), ..model })
    }
}

/// Returns a lower bound on a one-vs-one model's robust training error. It trains only the disjoint
/// pairs of classes (0, 1), (2, 3) and so on. A row that is not robust in one of those pairs is not
/// robust in the whole model.
pub(crate) fn training_error_lower_bound<M: Model + Send>(
    task: &Task<'_>,
    fit_pair: FitPair<'_, M>,
) -> Result<f64> {
    let pairs = (0..task.targets.n_classes() / 2).map(|index| [2 * index, 2 * index + 1]);
    let (_, worst) = fit_pairs(task, vec![pairs.collect()], fit_pair)?;
    Ok(task.targets.weighted_fraction(|row| worst[row] != Outcome::Robust))
}

/// Trains one batch of pairs after another. Returns each pair's model, and each row's worst outcome
/// over the pairs that include its class. A row that is not robust after one batch has
/// [`FAILED_ROW_WEIGHT`] times its weight in later batches.
///
/// Each thread trains one pair at a time, on a view of that pair's rows.
fn fit_pairs<M: Model + Send>(
    task: &Task<'_>,
    batches: Vec<Vec<[usize; 2]>>,
    fit_pair: FitPair<'_, M>,
) -> Result<(ModelsByPair<M>, Vec<Outcome>)> {
    let Task { rows: table, monitor, .. } = task;
    monitor.begin(Stage::Pairs, table);
    let rows_by_class = task.targets.rows_by_class();
    let rows_of = |pair: [usize; 2]| {
        let mut rows = pair.map(|class| &*rows_by_class[class]).concat();
        rows.sort_unstable();
        rows
    };
    let done = AtomicUsize::new(0);
    let work = PASSES_PER_PAIR * table.work() * task.targets.n_classes();
    let (mut models, mut worst) = (BTreeMap::new(), vec![Outcome::Robust; table.n_rows()]);
    for pairs in batches {
        let factor = |row: usize| {
            if worst[row] == Outcome::Robust { 1.0 } else { FAILED_ROW_WEIGHT }
        };
        let targets =
            if models.is_empty() { task.targets.clone() } else { task.targets.reweighted(factor) };
        let fits = parallel::map_one_per_thread(pairs.len(), work, |index| {
            let (rows, [_, positive]) = (rows_of(pairs[index]), pairs[index]);
            let fit = fit_pair(&Task {
                rows: table.select_rows(&rows),
                targets: targets.one_vs_one(&rows, positive),
                monitor: monitor.for_subfit(),
                ..task.clone()
            });
            monitor.report_pairs(done.fetch_add(1, Relaxed) + 1);
            fit.map_err(|error| error.with_original_rows(&rows))
        });
        for (fit, pair) in fits.into_iter().zip(pairs) {
            let (Trained { model, outcomes }, rows) = (fit?, rows_of(pair));
            // The pair's report must use the user's weights, and not those that it was trained on.
            let stated_targets = task.targets.one_vs_one(&rows, pair[1]);
            let report = model.fit_report().map(|report| {
                FitReport::new(
                    task.eps,
                    Convergence::from_report(report),
                    &outcomes,
                    &stated_targets,
                    report.constant,
                )
            });
            for (row, outcome) in rows.into_iter().zip(outcomes) {
                // Outcomes are ordered from worst to best.
                worst[row] = worst[row].min(outcome);
            }
            models.insert(pair, model.with_report(report));
        }
    }
    // Report the final count, since an update is dropped while another thread is in the callback.
    monitor.report_pairs(models.len());
    Ok((models, worst))
}

/// Corrects the rows' worst pairwise `outcomes` for voting. A row that one pair misclassifies is
/// still classified correctly if its class gets the most votes. Its outcome is then `Uncertified`.
fn outcomes_after_voting(
    model: &dyn Certify,
    task: &Task<'_>,
    mut outcomes: Vec<Outcome>,
) -> Result<Vec<Outcome>> {
    let to_recheck: Vec<usize> =
        (0..outcomes.len()).filter(|&row| outcomes[row] == Outcome::Misclassified).collect();
    let predictions = model.predict_classes(&*task.rows.select_rows(&to_recheck));
    for (&row, predicted) in
        to_recheck.iter().zip(predictions.map_err(|error| error.with_original_rows(&to_recheck))?)
    {
        if predicted == task.targets.classes[row] {
            outcomes[row] = Outcome::Uncertified;
        }
    }
    Ok(outcomes)
}

/// Combines the pairs' reports into the mean objective, the largest iteration count and the most
/// severe reason for stopping.
fn overall_convergence(reports: Vec<&FitReport>) -> Convergence {
    let stops = reports.iter().map(|report| report.stop);
    let severity =
        |&stop: &StopReason| (stop == StopReason::Interrupted, stop != StopReason::Converged);
    Convergence {
        bandwidth: None,
        objective: reports.iter().map(|report| report.objective / reports.len() as f64).sum(),
        iterations: reports.iter().map(|report| report.iterations).max().unwrap_or(0),
        stop: stops.max_by_key(severity).unwrap_or(StopReason::Converged),
    }
}
