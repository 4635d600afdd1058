//! Translates the options of `fit_csv` into a call to the library's training API.
//!
//! `Word` is the type of class labels that are read as text.

use std::ops::ControlFlow;

use ndarray::Array1;
use robust_linear::pipeline::{SparseRows, Word};
use robust_linear::{
    AnyBuilder, AnyModel, Choice, Fit, FitOptions, ModelKind, Progress, Result, Stage, Trial,
};

use crate::labelled::Attacker;
use crate::objective::TrainingObjective;
use crate::options::{FitArgs, ModelOption};
use crate::review::{Report, percent};
use crate::tabular::progress;

/// Fits the model that `--model` asks for, or selects one, and describes it in `report`. Rows with
/// the same number in `groups` stay together in validation splits.
pub fn train(
    (x, y, groups): (&SparseRows, &Array1<Word>, Vec<usize>),
    attacker: &Attacker,
    objective: &TrainingObjective,
    options: &FitArgs,
    report: &mut Report,
) -> Result<AnyModel<f64, Word>> {
    progress::step("training");
    let fit_options = shared_options(objective, options, Some).threat(attacker.threat.clone());
    // A class's budget is the multiple of ε with which its rows are attacked.
    let budgets = attacker.budgets.iter();
    let fit_options = budgets.fold(fit_options.groups(groups), |options, (label, &budget)| {
        options.class_budget(label.clone(), budget)
    });
    let requested = match (options.model, &options.export) {
        // The tree fit compares its result with an additive model, so it covers both kinds that
        // the format can hold.
        (ModelOption::Auto, Some(file)) if file.format.holds_only_trees() => {
            report.text(&format!(
                "Only sums of trees are considered, because {}'s format holds no other model.",
                file.format.name()
            ));
            ModelOption::Trees
        }
        (model, _) => model,
    };
    let (model, kind) = match model_kind(requested, objective.labels.len()) {
        Some(kind) => {
            report.text(&format!("Model type: {kind}."));
            (AnyBuilder::of_kind(kind).options(&fit_options).fit(x, y, attacker.eps)?, kind)
        }
        None => {
            let choice = AnyModel::builder().options(&fit_options).choose(x, y, attacker.eps)?;
            show_model_selection(&choice, attacker, options, report);
            (choice.model, choice.trials[choice.winner].model_kind)
        }
    };
    report.record(serde_json::json!({ "model": kind.to_string() }));
    let file = options.file.display();
    report.summarise(
        "Model",
        &format!(
            "Type: {kind}. Trained on {} rows of {file} to resist the attacker below.",
            y.len()
        ),
    );
    Ok(model)
}

/// Returns the kind of model to train, or `None` if it is to be selected on a validation set.
pub fn model_kind(model: ModelOption, n_classes: usize) -> Option<ModelKind> {
    Some(match (model, n_classes) {
        (ModelOption::Auto, _) => return None,
        (ModelOption::Linear, 2) => ModelKind::Linear,
        (ModelOption::Additive, 2) => ModelKind::Additive,
        (ModelOption::Trees, 2) => ModelKind::Trees,
        (ModelOption::Linear, _) => ModelKind::PairwiseLinear,
        (ModelOption::Additive, _) => ModelKind::PairwiseAdditive,
        (ModelOption::Trees, _) => ModelKind::PairwiseTrees,
        (ModelOption::Piecewise, _) => ModelKind::Piecewise,
        (ModelOption::Multiclass, _) => ModelKind::Multiclass,
    })
}

/// Returns the training options that depend on neither the kind of model nor the attacker.
/// `index_in_x` gives the index of an encoded column in the training rows, if they have it.
pub fn shared_options(
    objective: &TrainingObjective,
    options: &FitArgs,
    index_in_x: impl Fn(usize) -> Option<usize>,
) -> FitOptions<f64, Word> {
    let show_progress = |Progress { stage, iteration, .. }: &Progress| {
        progress::detail(match stage {
            Stage::Search => "comparing candidates".into(),
            Stage::Pairs => format!("{iteration} pairs of classes done"),
            _ => format!("iteration {iteration}"),
        });
        ControlFlow::Continue(())
    };
    let [increasing, decreasing] = [true, false].map(|score_rises| {
        Vec::from_iter(objective.monotone_columns(score_rises).into_iter().filter_map(&index_in_x))
    });
    let mut fit_options = FitOptions::new(options.model.default_norm())
        .progress(show_progress)
        .balanced(options.objective.balanced)
        .headroom(!options.objective.no_headroom)
        .increasing(increasing)
        .decreasing(decreasing)
        .seed(options.seed);
    if let [_, positive] = &objective.labels[..] {
        fit_options = fit_options.positive_class(positive.clone());
    }
    if let Some(rate) = options.objective.false_positive_rate {
        fit_options = fit_options.false_positive_rate(rate);
    }
    for (label, &cost) in &objective.costs {
        fit_options = fit_options.class_weight(label.clone(), cost);
    }
    fit_options
}

/// Adds each candidate model's validation errors to `report`.
fn show_model_selection(
    choice: &Choice<f64, Word>,
    attacker: &Attacker,
    options: &FitArgs,
    report: &mut Report,
) {
    let row = |(index, trial): (usize, &Trial)| match &trial.errors {
        Ok(errors) => {
            let [clean, robust] = errors.map(percent);
            vec![
                trial.model_kind.to_string(),
                clean,
                robust,
                trial.error_above_eps.map_or_else(String::new, percent),
                format!("{:.2} s", trial.time.as_secs_f64()),
            ]
        }
        Err(reason) => {
            let status = if index == choice.winner { "not validated" } else { "skipped" };
            vec![format!("{} was {status}: {reason}", trial.model_kind)]
        }
    };
    let kind = choice.trials[choice.winner].model_kind;
    report.text(&format!("Selected model: {kind}. The candidates were compared at {} on a validation set taken from the training set:", attacker.eps_with_norm()));
    let heading = match options.objective.false_positive_rate {
        Some(_) => ["model", "false-negative rate", "under attack", "at 1.1ε", "time"],
        None => ["model", "clean error", "robust error", "at 1.1ε", "time"],
    };
    let printed_choice = choice.to_string();
    // `Choice` prints a header line, one line per candidate, and then any remarks.
    let lines = Vec::from_iter(printed_choice.lines());
    let (table, remarks) = lines.split_at(1 + choice.trials.len());
    // The terminal shows those lines, and the HTML page gets a table of cells.
    report.table_with_terminal_text(
        &table.join("\n"),
        &heading,
        choice.trials.iter().enumerate().map(row).collect(),
    );
    remarks.iter().for_each(|remark| report.text(remark));
}
