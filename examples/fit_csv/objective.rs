//! The training objective of `fit_csv`: the positive class, class costs and monotone constraints,
//! resolved from the command line against the training file.
//!
//! A `Word` is a label or category as text, compared without regard to letter case.

use std::collections::BTreeMap;

use robust_linear::pipeline::Word;

use crate::labelled::{Dataset, find_class, find_columns, parse_label_values, parse_positive};
use crate::options::{FitArgs, ModelOption, ObjectiveOptions};
use crate::review::{Report, rounded};
use crate::tabular::Result;
use crate::training_file::TrainingFile;

/// What the model is trained to achieve, with labels and columns checked against the training file.
pub struct TrainingObjective {
    /// The class labels. If there are two, the second is the positive class.
    pub labels: Vec<Word>,
    /// The misclassification cost of each label under `--class-cost`.
    pub costs: BTreeMap<Word, f64>,
    /// The encoded columns under `--increasing`.
    increasing: Vec<MonotoneColumn>,
    /// The encoded columns under `--decreasing`.
    decreasing: Vec<MonotoneColumn>,
}

/// An encoded column with a monotone constraint. A numeric column of the file gives one of these,
/// and a yes/no column gives one for each of its one-hot levels.
#[derive(PartialEq)]
struct MonotoneColumn {
    /// The name of the file's column.
    name: String,
    /// The index of the encoded column.
    column: usize,
    /// Whether the encoded value rises when the file's value does. False only for a "no" level.
    rises: bool,
}

impl TrainingObjective {
    pub fn new(
        data: &TrainingFile,
        FitArgs { objective: options, model, .. }: &FitArgs,
    ) -> Result<Self> {
        let mut labels: Vec<Word> = data.classes.keys().cloned().collect();
        if let Some(positive) = &options.positive {
            if labels.len() > 2 {
                let (name, count) = (data.schema.label(), labels.len());
                return Err(format!(
                    "--positive needs two classes, but the column {name} has {count}; see --label"
                )
                .into());
            }
            let class = find_class(&labels, "--positive", positive)?;
            labels.swap(class, 1);
        }
        let objective = Self {
            costs: parse_label_values(
                "--class-cost",
                &options.class_cost,
                "LABEL=COST, with a positive cost",
                &labels,
                parse_positive,
            )?,
            increasing: resolve_monotone_columns(data, "--increasing", &options.increasing)?,
            decreasing: resolve_monotone_columns(data, "--decreasing", &options.decreasing)?,
            labels,
        };
        if let Some(MonotoneColumn { name, .. }) =
            objective.increasing.iter().find(|column| objective.decreasing.contains(column))
        {
            return Err(format!("{name} is under both --increasing and --decreasing").into());
        }
        let is_unconstrained = objective.increasing.is_empty() && objective.decreasing.is_empty();
        match model {
            ModelOption::Multiclass | ModelOption::Piecewise if !is_unconstrained => {
                Err("--increasing and --decreasing need --model auto, linear, additive or trees"
                    .into())
            }
            ModelOption::Multiclass if options.false_positive_rate.is_some() => Err(
                "--false-positive-rate needs --model auto, linear, additive, trees or piecewise"
                    .into(),
            ),
            _ => Ok(objective),
        }
    }

    /// Returns the encoded columns in which the score must be non-decreasing (if `score_rises`) or
    /// non-increasing (otherwise).
    pub fn monotone_columns(&self, score_rises: bool) -> Vec<usize> {
        let increasing =
            self.increasing.iter().filter(|constrained| constrained.rises == score_rises);
        let decreasing =
            self.decreasing.iter().filter(|constrained| constrained.rises != score_rises);
        increasing.chain(decreasing).map(|constrained| constrained.column).collect()
    }

    /// Describes the objective in `report`.
    pub fn show(&self, report: &mut Report, options: &ObjectiveOptions) {
        if let [negative, positive] = &self.labels[..] {
            report.text(&format!("Positive class: {positive:?}."));
            if options.positive.is_none() {
                report.print("To change the positive class, pass --positive.");
            }
            if let Some(rate) = options.false_positive_rate {
                let rate_percent = rounded(100.0 * rate);
                report.text(&match options.confidence.map(|confidence| rounded(100.0 * confidence)) {
                    None => format!("Target false-positive rate: about {rate_percent}% of {negative:?}."),
                    Some(confidence) => format!(
                        "Target false-positive rate: at most {rate_percent}% of {negative:?}, with {confidence}% confidence."
                    ),
                });
            }
            for (columns, effect) in [(&self.increasing, "lowers"), (&self.decreasing, "raises")] {
                if !columns.is_empty() {
                    let named = columns.chunk_by(|a, b| a.name == b.name);
                    let names = Vec::from_iter(named.map(|levels| &*levels[0].name)).join(", ");
                    report.text(&format!("Monotone constraint: an increase never {effect} the score of {positive:?}, in: {names}"));
                }
            }
        }
        for (label, cost) in &self.costs {
            report.text(&format!("Misclassifying a row of {label:?} costs {cost}."));
        }
        if options.balanced {
            report.text("Each class has the same total weight in training.");
        }
    }
}

/// Maps the file columns `wanted`, which were listed under `flag`, to encoded columns. Fails for a
/// categorical column that is not yes/no, because its levels have no order.
fn resolve_monotone_columns(
    data: &TrainingFile,
    flag: &str,
    wanted: &[String],
) -> Result<Vec<MonotoneColumn>> {
    let (Dataset { sheet, columns, .. }, schema) = (&data.dataset, &data.schema);
    let (mut monotone, spans_by_feature) = (Vec::new(), BTreeMap::from_iter(schema.groups()));
    for index in find_columns(sheet, flag, wanted)? {
        let name = &sheet.names[index];
        let schema_index = columns.indices.iter().position(|&used| used == index);
        let column = &schema.columns()
            [schema_index.ok_or(format!("{flag}: the model does not use {name}"))?];
        // A numeric column that is not a key belongs to a group of columns that were already
        // one-hot in the file. Such a group is listed under one joint name.
        if column.levels().is_none() && !spans_by_feature.contains_key(column.name()) {
            return Err(format!(
                "{flag}: {name} is one level of a categorical column, which has no order"
            )
            .into());
        }
        let unordered =
            format!("{flag}: {name} holds categories, which have no order; write them as numbers");
        // `rises` has an entry for each encoded column from `start` on. Going from no to yes raises
        // the "yes" one-hot column and lowers the "no" column. `Word::truth` reads a level as yes
        // or no, and gives `None` for any other level.
        let (start, rises) = match column.levels() {
            None => (schema.position(column.name())?, vec![true]),
            Some(levels) => {
                let rises = levels.iter().map(Word::truth).collect();
                spans_by_feature
                    .get(column.name())
                    .map(|span| span.start)
                    .zip(rises)
                    .ok_or(unordered)?
            }
        };
        let encoded_columns = (start..).zip(rises);
        monotone.extend(encoded_columns.map(|(column, rises)| MonotoneColumn {
            name: name.clone(),
            column,
            rises,
        }));
    }
    Ok(monotone)
}
