//! From the flags to a fit.

use std::ops::ControlFlow;

use indicatif::ProgressBar;
use ndarray::{Array1, Array2};
use robust_linear::pipeline::Word;
use robust_linear::{
    AnyBuilder, AnyModel, Choice, Fit, FitOptions, ModelKind, Progress, Result, Trial,
};

use crate::aim::Aim;
use crate::labelled::Attacker;
use crate::options::{Model, Options};
use crate::review::{Report, percent};

/// Rows with the same number in `groups` stay together in validation splits. The `report` gets the
/// table of any choice.
pub fn train(
    (x, y, groups): (&Array2<f64>, &Array1<Word>, Vec<usize>),
    attacker: &Attacker,
    aim: &Aim,
    options: &Options,
    report: &mut Report,
) -> Result<AnyModel<f64, Word>> {
    let spinner = ProgressBar::new_spinner();
    let shown = spinner.clone();
    let show = move |Progress { stage, rows, objective, .. }: &Progress| {
        shown.set_message(format!("{stage:?} on {rows} rows: {objective:.5}"));
        ControlFlow::Continue(())
    };
    let shared = shared_options(attacker, aim, options).groups(groups).progress(show);
    let model = match kind(options.model, aim.labels.len()) {
        Some(kind) => AnyBuilder::of_kind(kind).options(&shared).fit(x, y, attacker.eps)?,
        None => {
            let choice = AnyModel::builder().options(&shared).choose(x, y, attacker.eps)?;
            spinner.finish_and_clear();
            show_choice(&choice, report);
            choice.model
        }
    };
    spinner.finish_and_clear();
    Ok(model)
}

/// `None` leaves the kind of model to a validation set.
fn kind(model: Model, n_classes: usize) -> Option<ModelKind> {
    Some(match (model, n_classes) {
        (Model::Auto, _) => return None,
        (Model::Linear, 2) => ModelKind::Linear,
        (Model::Additive, 2) => ModelKind::Additive,
        (Model::Trees, 2) => ModelKind::Trees,
        (Model::Linear, _) => ModelKind::PairwiseLinear,
        (Model::Additive, _) => ModelKind::PairwiseAdditive,
        (Model::Trees, _) => ModelKind::PairwiseTrees,
        (Model::Piecewise, _) => ModelKind::Piecewise,
        (Model::Head, _) => ModelKind::Multiclass,
    })
}

fn shared_options(attacker: &Attacker, aim: &Aim, options: &Options) -> FitOptions<f64, Word> {
    let mut shared = FitOptions::new(attacker.threat.clone())
        .balanced(options.aim.balanced)
        .increasing(aim.monotone_columns(true))
        .decreasing(aim.monotone_columns(false))
        .seed(options.seed);
    if let [_, positive] = &aim.labels[..] {
        shared = shared.positive_class(positive.clone());
    }
    if let Some(rate) = options.aim.false_positive_rate {
        shared = shared.false_positive_rate(rate);
    }
    for (label, &budget) in &attacker.budgets {
        shared = shared.class_budget(label.clone(), budget);
    }
    for (label, &cost) in &aim.costs {
        shared = shared.class_weight(label.clone(), cost);
    }
    shared
}

fn show_choice(choice: &Choice<f64, Word>, report: &mut Report) {
    let row = |trial: &Trial| match &trial.errors {
        Ok(errors) => {
            let [clean, certified] = errors.map(percent);
            vec![trial.kind.into(), clean, certified, format!("{:.2} s", trial.time.as_secs_f64())]
        }
        Err(reason) => vec![format!("{} ({reason})", trial.kind)],
    };
    let kind = choice.trials[choice.winner].kind;
    report.text(&format!("The kind of model is {kind}, which a part of the training rows chose:"));
    let (text, heading) = (choice.to_string(), ["kind", "clean error", "robust error", "time"]);
    let lines = Vec::from_iter(text.lines());
    let (table, remarks) = lines.split_at(1 + choice.trials.len());
    report.table_printed_as(&table.join("\n"), &heading, choice.trials.iter().map(row).collect());
    remarks.iter().for_each(|remark| report.text(remark));
}
