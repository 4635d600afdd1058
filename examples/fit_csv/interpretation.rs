//! The part of the `fit_csv` report that interprets the trained model: feature importance, its main
//! weights, step functions or rules, and warnings about classes with low recall.
//!
//! A `Schema` describes how the file's columns are encoded as numbers. `Word` is the type of class
//! labels that are read as text.

use std::collections::HashSet;

use ndarray::Array1;
use robust_linear::pipeline::{Schema, SparseRows, Word};
use robust_linear::{AnyModel, RobustAdditive, RobustLinear, RobustTrees, StepFunction};

use crate::plot::{Panel, Series};
use crate::review::{Report, percent, rounded};
use crate::tabular::Result;

const MAX_LISTED: usize = 10;
const MAX_PLOTS: usize = 6;
/// A class whose recall on the training file is below this gets a warning.
const MIN_RECALL: f64 = 0.25;
/// Feature importance is computed on a sample of rows that holds about this many values in all,
/// but has at least `MIN_IMPORTANCE_ROWS` rows.
const IMPORTANCE_SAMPLE_CELLS: usize = 1 << 20;
const MIN_IMPORTANCE_ROWS: usize = 200;

/// Returns a warning for each class that is never predicted or has a recall below `MIN_RECALL`,
/// given the true labels `y`. A constant model gets a single warning.
pub fn low_recall_warnings(
    labels: &[Word],
    y: &Array1<Word>,
    predictions: &Array1<Word>,
) -> Vec<String> {
    if let Some(only) =
        predictions.first().filter(|&first| predictions.iter().all(|predicted| predicted == first))
    {
        return vec![format!(
            "the model is constant on the training file: it always predicts {only:?}"
        )];
    }
    let warning = |label: &Word| {
        let class_rows = y.iter().zip(predictions).filter(|&(truth, _)| truth == label);
        let (n_rows, n_correct) = (
            class_rows.clone().count(),
            class_rows.filter(|(truth, predicted)| truth == predicted).count(),
        );
        if predictions.iter().all(|predicted| predicted != label) {
            Some(format!("{label:?} is never predicted in the training file"))
        } else {
            ((n_correct as f64) < MIN_RECALL * n_rows as f64)
                .then(|| format!("recall is low in the training file: the model detects only {n_correct} of the {n_rows} rows of {label:?}"))
        }
    };
    labels.iter().filter_map(warning).collect()
}

/// Adds feature importance on the calibration rows `x` to `report`, followed by the model's main
/// parameters. A column's importance is its mean absolute contribution to the score, as a fraction
/// of the total. The one-hot levels of a categorical column count together.
pub fn show(
    report: &mut Report,
    model: &AnyModel<f64, Word>,
    schema: &Schema,
    x: &SparseRows,
) -> Result<()> {
    let stride = (x.n_rows() * x.n_columns()).div_ceil(IMPORTANCE_SAMPLE_CELLS);
    let stride = stride.min(x.n_rows() / MIN_IMPORTANCE_ROWS).max(1);
    let sample =
        SparseRows::new(x.n_columns(), (0..x.n_rows()).step_by(stride).map(|row| x.row(row)));
    // Each of the `features` is a name and a range of encoded columns.
    let features = schema.groups();
    let mut totals = vec![0.0; features.len()];
    for explanation in model.explain(&sample, &sample)? {
        let mut contributions = vec![0.0; features.len()];
        for &(column, value) in &explanation.contributions {
            contributions[features.partition_point(|(_, columns)| columns.end <= column)] += value;
        }
        totals.iter_mut().zip(contributions).for_each(|(total, value)| *total += f64::abs(value));
    }
    let sum: f64 = totals.iter().sum();
    let row = |feature: usize| vec![features[feature].0.clone(), percent(totals[feature] / sum)];
    report.text("Feature importance on the calibration set (mean absolute contribution to the score, as a percentage of the total):");
    report.table(&["column", "importance"], indices_of_largest(&totals).map(row).collect());

    let unused = features.iter().zip(&totals).filter(|&(_, &total)| total == 0.0);
    let unused = Vec::from_iter(unused.map(|((name, _), _)| &**name));
    if (1..=2 * MAX_LISTED).contains(&unused.len()) {
        report.text(&format!("Columns with zero importance: {}", unused.join(", ")));
    }

    report.print("");
    match model {
        AnyModel::Linear(model) => show_weights(report, model, schema, x),
        AnyModel::Additive(model) => show_step_functions(report, model, schema, x)?,
        AnyModel::Trees(model) => {
            report.text(&format!(
                "The most important of the {} rules in rules.txt, ranked by their value and by how many rows they affect:",
                model.rules().len()
            ));
            let rules = rules_text(model, schema);
            // The first line is the intercept.
            report.text(&Vec::from_iter(rules.lines().take(1 + MAX_LISTED)).join("\n  "));
        }
        AnyModel::Piecewise(model) => {
            let (pieces, classes) = (model.n_pieces(), model.classes().len());
            report.text(&format!("The model has {pieces} linear pieces for the {classes} classes. That number was chosen on a validation set."));
        }
        _ => {}
    }
    Ok(())
}

/// Lists the model's rules, with tests on one-hot and missing-indicator columns rewritten in words.
/// For example, `job = "cook" < 0.5` becomes `job ≠ "cook"`.
pub fn rules_text(model: &RobustTrees<f64, Word>, schema: &Schema) -> String {
    let mut text = format!("{model}\n");
    let conditions = model.rules().into_iter().flat_map(|rule| rule.conditions);
    let tested = HashSet::<_>::from_iter(conditions.map(|condition| condition.column));
    let names = schema.feature_names();
    let tested_names = HashSet::<_>::from_iter(tested.iter().map(|&column| &names[column]));
    for column in schema.columns() {
        let (name, levels) = (column.name(), column.levels().unwrap_or_default());
        let phrases = levels.iter().map(|level| ["=", "≠"].map(|sign| format!("{sign} {level:?}")));
        for phrases in phrases.chain([["is missing", "is not missing"].map(String::from)]) {
            // `if_one` is the name of a 0/1 column, such as `job = "cook"` or `age is missing`.
            let [if_one, if_zero] = phrases.map(|phrase| format!("{name} {phrase}"));
            if tested_names.contains(&if_one) {
                text = text.replace(&format!("{if_one} ≥ 0.5"), &if_one);
                text = text.replace(&format!("{if_one} < 0.5"), &if_zero);
            }
        }
    }
    text
}

/// Lists the weights with the largest effect per standard deviation of their column in `x`.
fn show_weights(
    report: &mut Report,
    model: &RobustLinear<f64, Word>,
    schema: &Schema,
    x: &SparseRows,
) {
    let (names, weights) = (schema.feature_names(), model.weights());
    let effects = (&weights * standard_deviations(x)).to_vec();
    let row = |column: usize| {
        vec![names[column].clone(), rounded(weights[column]), rounded(effects[column])]
    };
    report.text(&format!(
        "The largest weights, ranked by effect per standard deviation (positive values favour {:?}):",
        model.classes()[1]
    ));
    report.table(
        &["column", "weight", "weight × std. dev."],
        indices_of_largest(&effects).map(row).collect(),
    );
}

/// Plots the step functions of the most important numeric columns, and lists the effects of the
/// most important 0/1 columns.
fn show_step_functions(
    report: &mut Report,
    model: &RobustAdditive<f64, Word>,
    schema: &Schema,
    x: &SparseRows,
) -> Result<()> {
    let (names, importances, mut functions) =
        (schema.feature_names(), model.importances(x)?, model.steps().to_vec());
    functions.sort_by(|a, b| importances[b.column()].total_cmp(&importances[a.column()]));
    let non_binary = entries(x).filter(|(_, value)| ![0.0, 1.0].contains(value));
    let non_binary = HashSet::<_>::from_iter(non_binary.map(|(column, _)| column));
    let is_binary = |function: &StepFunction<f64>| !non_binary.contains(&function.column());
    let (binary, numeric): (Vec<_>, Vec<_>) = functions.into_iter().partition(is_binary);

    report.text(&format!(
        "The score is a sum of one term per column (positive values favour {:?}). The most important terms come first.",
        model.classes()[1]
    ));
    let row = |function: &StepFunction<f64>| {
        vec![
            names[function.column()].clone(),
            format!("{:+.3}", function.value_at(1.0) - function.value_at(0.0)),
        ]
    };
    if !binary.is_empty() {
        report.table(
            &["condition", "effect on score"],
            binary.iter().take(MAX_LISTED).map(row).collect(),
        );
    }
    let panel = |function: &StepFunction<f64>| {
        let (thresholds, values) = (function.thresholds(), function.values());
        // Extend the axis only a little beyond the thresholds, or an outlier would squeeze all the
        // steps into one corner.
        let [first, last] = [thresholds[0], thresholds[thresholds.len() - 1]];
        let padding =
            if last > first { last - first } else { first.abs().max(f64::MIN_POSITIVE) } / 4.0;
        let column = entries(x).filter(|&(column, _)| column == function.column());
        let start = column.fold(first, |min, (_, value)| min.min(value)).max(first - padding);
        let ends = [&[start], thresholds, &[last + padding]].concat();
        // Each interval between thresholds is a horizontal segment. A point is `(x, y, error bar)`.
        let segment = |interval: usize| {
            [ends[interval], ends[interval + 1]].map(|end| (end, values[interval], 0.0))
        };
        let points = (0..values.len()).flat_map(segment).collect();
        let series = vec![Series { name: String::new(), points, reference: None }];
        Panel {
            title: names[function.column()].clone(),
            labels: ["column value", "contribution to the score"],
            logarithmic: [false; 2],
            series,
        }
    };
    let panels = Vec::from_iter(
        numeric
            .iter()
            .filter(|function| !function.thresholds().is_empty())
            .take(MAX_PLOTS)
            .map(panel),
    );
    if panels.is_empty() { Ok(()) } else { report.chart(&panels) }
}

/// Returns every `(column, value)` pair that `x` stores. Only an indicator's zeros are left out.
fn entries(x: &SparseRows) -> impl Iterator<Item = (usize, f64)> {
    (0..x.n_rows()).flat_map(|row| x.row(row))
}

fn standard_deviations(x: &SparseRows) -> Array1<f64> {
    let (n_rows, mut means) = (x.n_rows() as f64, Array1::<f64>::zeros(x.n_columns()));
    let mut n_zeros = Array1::from_elem(x.n_columns(), n_rows);
    for (column, value) in entries(x) {
        means[column] += value / n_rows;
        n_zeros[column] -= 1.0;
    }
    let mut squared_deviations = n_zeros * means.pow2();
    entries(x)
        .for_each(|(column, value)| squared_deviations[column] += (value - means[column]).powi(2));
    (squared_deviations / n_rows).sqrt()
}

/// Returns the indices of up to `MAX_LISTED` non-zero `values`, by decreasing absolute value.
fn indices_of_largest(values: &[f64]) -> impl Iterator<Item = usize> {
    let mut indices: Vec<usize> = (0..values.len()).filter(|&index| values[index] != 0.0).collect();
    indices.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
    indices.into_iter().take(MAX_LISTED)
}
