//! From the flags to a fit.

use std::ops::ControlFlow;

use indicatif::ProgressBar;
use ndarray::{Array1, Array2};
use robust_linear::pipeline::Word;
use robust_linear::{
    AnyModel, Progress, Result, RobustAdditive, RobustLinear, RobustMulticlass, RobustPiecewise,
    RobustTrees, Trial,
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
    // The builders have these setters in common, but no trait.
    macro_rules! builder {
        ($model:ident) => {{
            let mut builder = $model::builder().threat(attacker.threat.clone()).balanced(options.aim.balanced);
            if let [_, positive] = &aim.labels[..] {
                builder = builder.positive_class(positive.clone());
            }
            for (label, &budget) in &attacker.budgets {
                builder = builder.class_budget(label.clone(), budget);
            }
            for (label, &cost) in &aim.costs {
                builder = builder.class_weight(label.clone(), cost);
            }
            builder.groups(groups).seed(options.seed).progress(show)
        }};
        ($model:ident with rate) => {
            match (builder!($model), options.aim.false_positive_rate) {
                (builder, Some(rate)) => builder.false_positive_rate(rate),
                (builder, None) => builder,
            }
        };
        ($model:ident with rate and directions) => {
            builder!($model with rate)
                .increasing(aim.monotone_columns(true))
                .decreasing(aim.monotone_columns(false))
        };
    }
    let eps = attacker.eps;
    let model = match (options.model, aim.labels.len()) {
        (Model::Linear, 2) => {
            builder!(RobustLinear with rate and directions).fit(x, y, eps)?.into()
        }
        (Model::Additive, 2) => {
            builder!(RobustAdditive with rate and directions).fit(x, y, eps)?.into()
        }
        (Model::Trees, 2) => builder!(RobustTrees with rate and directions).fit(x, y, eps)?.into(),
        (Model::Linear, _) => builder!(RobustLinear).fit_pairwise(x, y, eps)?.into(),
        (Model::Additive, _) => builder!(RobustAdditive).fit_pairwise(x, y, eps)?.into(),
        (Model::Trees, _) => builder!(RobustTrees).fit_pairwise(x, y, eps)?.into(),
        (Model::Piecewise, _) => builder!(RobustPiecewise with rate).fit(x, y, eps)?.into(),
        (Model::Head, _) => builder!(RobustMulticlass).fit(x, y, eps)?.into(),
        (Model::Auto, _) => {
            let choice = builder!(AnyModel with rate and directions).choose(x, y, eps)?;
            spinner.finish_and_clear();
            let row = |trial: &Trial| match &trial.errors {
                Ok(errors) => {
                    let [clean, certified] = errors.map(percent);
                    vec![
                        trial.kind.into(),
                        clean,
                        certified,
                        format!("{:.2} s", trial.time.as_secs_f64()),
                    ]
                }
                Err(reason) => vec![format!("{} ({reason})", trial.kind)],
            };
            let kind = choice.trials[choice.winner].kind;
            report.text(&format!(
                "The kind of model is {kind}, which a part of the training rows chose:"
            ));
            let (text, heading) =
                (choice.to_string(), ["kind", "clean error", "robust error", "time"]);
            let lines = Vec::from_iter(text.lines());
            let (table, remarks) = lines.split_at(1 + choice.trials.len());
            report.table_printed_as(
                &table.join("\n"),
                &heading,
                choice.trials.iter().map(row).collect(),
            );
            remarks.iter().for_each(|remark| report.text(remark));
            choice.model
        }
    };
    spinner.finish_and_clear();
    Ok(model)
}
