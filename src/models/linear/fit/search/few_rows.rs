//! A fit that holds up on new rows when the table has few.
//!
//! Few rows are easy to fit by chance, so the search's least training error is mostly noise. A wide
//! smoothing resists that as a ridge does, and in the attack's own units: the wider it is, the
//! nearer its minimum lies to the gap between the class means. So held-out rows choose among a few
//! wide smoothings and the search, which still wins if columns differ much in size.

use std::iter::once_with;

use super::context::Context;
use super::finish::{Finished, finish};
use super::global::search;
use super::rare_columns::refit_rare_columns;
use super::safeguard::ensure_no_worse_than_convex;
use crate::data::Sample;
use crate::error::Result;
use crate::estimator::bandwidth::{halvings, rule_of_thumb};
use crate::estimator::rounds::Finalists;
use crate::estimator::{Candidates, Split, Task, Trials, is_error};
use crate::numeric::vector::dot;

/// With more rows than this for each column, chance seldom lets a hyperplane fit them. Cover's
/// theorem puts even odds at 2.
const TALL: f64 = 4.0;
/// A tall table's rows are still few until it has so many more.
const SPARE_ROWS: f64 = 200.0;
/// So many rows are never few. On wider tables of words, the choice doubled the time for no gain.
const MANY_ROWS: f64 = 20_000.0;
/// The wide fits have the rule of thumb's bandwidth, a half of it and a quarter.
const WIDE_FITS: usize = 3;
/// That rule counts no more weights, because a wide smoothing follows only a few directions.
const MOST_WEIGHTS: f64 = 32.0;
/// So few rows show little but their classes' means, so they get some wider fits first.
const HANDFUL: f64 = 10.0;
const WIDER_FITS: usize = 2;
/// A table is mostly zeros if less than this share of its values are off their columns' centres.
const MOSTLY_ZEROS: f64 = 0.125;

pub(super) fn has_few_rows(task: &Task<'_>) -> bool {
    spare_rows(task) < SPARE_ROWS && task.targets.effective_size < MANY_ROWS
}

fn is_tall(task: &Task<'_>) -> bool {
    spare_rows(task) > 0.0
}

fn spare_rows(task: &Task<'_>) -> f64 {
    task.targets.effective_size - TALL * task.rows.n_columns() as f64
}

pub(super) fn fit(task: &Task<'_>, context: &Context<'_>) -> Result<Finished> {
    if context.penalty.induces_sparsity()
        && !is_tall(task)
        && let Some(fit) = flawless_dense_fit(task, context)
    {
        return Ok(fit);
    }
    let trusts_separation = trusts_separation(task, context);
    let mut wide = Vec::new();
    for fit in wide_fits(task, context) {
        if fit.error() == 0.0 && (wide.is_empty() || trusts_separation) {
            return Ok(fit);
        }
        wide.push(fit);
    }
    let searched = match trusts_separation.then(|| searched_fit(context)).transpose()? {
        Some(fit) if fit.error() == 0.0 => return Ok(fit),
        searched => searched,
    };

    // A wide smoothing can drown a small class, and leave a constant classifier.
    let is_eligible = |fit: &Finished| context.beats_constant(fit.error());
    let place = choose(task, context, &wide.iter().map(is_eligible).collect::<Vec<_>>())?;
    let fit = match wide.into_iter().filter(is_eligible).nth(place) {
        // Convex training would beat it only by fitting noise.
        Some(fit) if !is_tall(task) => return Ok(fit),
        Some(fit) => fit,
        None => searched.map_or_else(|| searched_fit(context), Ok)?,
    };
    Ok(ensure_no_worse_than_convex(context, fit))
}

/// On the ℓ1 sphere a wide smoothing keeps few columns, which wastes a signal that is spread over
/// many. This is the gap between the means itself, if no row is its error even when held out.
fn flawless_dense_fit(task: &Task<'_>, context: &Context<'_>) -> Option<Finished> {
    let dense =
        |context: &Context<'_>| Finished::without_descent(context, gap_between_means(context), 1.0);
    let holds = |split: &Split| {
        let samples = &context.samples.reweighted(split.training.clone());
        let part = &Context { samples, ..*context };
        !errors(part, &dense(part), &context.samples.all_rows, &split.held_out).contains(&1.0)
    };
    Some(dense(context)).filter(|fit| fit.error() == 0.0 && task.splits().iter().all(holds))
}

/// Whether any fit that makes every row robust is taken at once. The widest always is.
fn trusts_separation(task: &Task<'_>, context: &Context<'_>) -> bool {
    // On the ℓ1 sphere, a wide smoothing drops every column that such a row has.
    let leaves_rows_blank =
        context.penalty.induces_sparsity() && context.standardiser.mean_frequency() < MOSTLY_ZEROS;
    task.targets.effective_size <= HANDFUL || is_tall(task) || leaves_rows_blank
}

/// The place of the best among the eligible wide fits and the search, which follows them.
fn choose(task: &Task<'_>, context: &Context<'_>, is_eligible: &[bool]) -> Result<usize> {
    let splits = if is_eligible.contains(&true) { task.splits() } else { Vec::new() };
    let draw = |split: &Split| context.samples.reweighted(split.training.clone());
    let samples: Vec<_> = splits.iter().map(draw).collect();
    let monitor = &task.monitor.for_part();
    let contexts: Vec<_> =
        samples.iter().map(|samples| Context { samples, monitor, ..*context }).collect();

    let all_rows = &context.samples.all_rows;
    let trials = splits.iter().zip(&contexts).map(|(split, context)| -> Trials<'_> {
        let wide =
            wide_fits(task, context).zip(is_eligible).filter(|(_, is_eligible)| **is_eligible);
        let fits = wide.map(|(fit, _)| Ok(fit)).chain(once_with(|| searched_fit(context)));
        Box::new(fits.map(|fit| Ok(errors(context, &fit?, all_rows, &split.held_out))))
    });
    task.choose(&splits, trials.collect(), Candidates::Alike)
}

/// 1 for each of some `rows` that is an error of the `fit`, or of a constant that replaces it.
fn errors(context: &Context<'_>, fit: &Finished, table: &Sample<'_>, rows: &[usize]) -> Vec<f64> {
    let margins = context.unit_objective(table).margins(fit.position());
    let majority = table.targets.majority();
    let errs = |&row: &usize| match context.beats_constant(fit.error()) {
        true => is_error(margins[row]),
        false => table.targets.class(row) != majority,
    };
    rows.iter().map(errs).map(f64::from).collect()
}

fn searched_fit(context: &Context<'_>) -> Result<Finished> {
    Ok(refit_rare_columns(context, search(context)?))
}

/// Descents at halving bandwidths, each from the last one's result unless that was a constant.
fn wide_fits<'c>(
    task: &Task<'_>,
    context: &'c Context<'c>,
) -> impl Iterator<Item = Finished> + Send + use<'c> {
    let n_wider = if task.targets.effective_size <= HANDFUL { WIDER_FITS } else { 0 };
    let gap = gap_between_means(context);
    let Sample { rows, targets, .. } = context.samples.pilot();
    let n_weights = (rows.n_columns() as f64).min(MOST_WEIGHTS);
    let optimism = n_weights / context.samples.all_rows.targets.effective_size;
    // The margins' own spread shrinks as a fit follows noise, but that of the scores does not.
    let scores = rows.scores(&gap[..rows.n_columns()]);
    let usual = context.bandwidth_factor * rule_of_thumb(&scores, targets, optimism);
    halvings(usual * f64::from(1 << n_wider)).take(n_wider + WIDE_FITS).scan(
        gap,
        |start, bandwidth| {
            let fit = finish(context, Finalists { positions: vec![start.clone()], bandwidth });
            if context.beats_constant(fit.error()) {
                *start = fit.position().to_vec();
            }
            Some(fit)
        },
    )
}

/// The hyperplane halfway between the class means, in the attack's units, with norm 1.
fn gap_between_means(context: &Context<'_>) -> Vec<f64> {
    let sample = &context.with_outliers_down_weighted(context.samples.pilot());
    let targets = &sample.targets;
    let share = |row: usize| targets.weight(row) / targets.class_shares[targets.class(row)];
    let mut position = sample.weighted_sum(|row| targets.signs().of(row) * share(row));
    for (column, gap) in position.iter_mut().enumerate() {
        *gap /= context.penalty.axis_length(column).powi(2);
    }
    let score_halfway = dot(&position, &sample.weighted_sum(|row| 0.5 * share(row)));
    position.push(if context.options.has_intercept { -score_halfway } else { 0.0 });
    context.on_unit_sphere(position)
}
