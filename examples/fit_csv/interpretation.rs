//! The part of the `fit_csv` report that interprets the trained model: feature importance, its main
//! weights, step functions or rules, and warnings about classes with low recall.
//!
//! A `Schema` describes how the file's columns are encoded as numbers. `Word` is the type of class
//! labels that are read as text.

use ndarray::{Array1, Array2, Axis, Slice};
use robust_linear::pipeline::{Schema, Word};
use robust_linear::{AnyModel, RobustAdditive, RobustLinear, RobustTrees, StepFunction};

use crate::plot::{Panel, Series};
use crate::review::{Report, percent, rounded};
use crate::tabular::Result;

const MAX_LISTED: usize = 10;
const MAX_PLOTS: usize = 6;
/// A class whose recall on the training file is below this gets a warning.
const MIN_RECALL: f64 = 0.25;
/// Feature importance is computed on a sample of rows that holds about this many values in all.
const IMPORTANCE_SAMPLE_CELLS: usize = 1 << 20;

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
    x: &Array2<f64>,
) -> Result<()> {
    let stride = x.len().div_ceil(IMPORTANCE_SAMPLE_CELLS) as isize;
    // Each of the `features` is a name and a range of encoded columns.
    let (sample, features) = (x.slice_axis(Axis(0), Slice::new(0, None, stride)), schema.groups());
    let mut totals = vec![0.0; features.len()];
    for explanation in model.explain(&sample, &sample)? {
        let mut contributions = vec![0.0; x.ncols()];
        explanation.contributions.iter().for_each(|&(column, value)| contributions[column] = value);
        for (total, (_, columns)) in totals.iter_mut().zip(&features) {
            *total += contributions[columns.clone()].iter().sum::<f64>().abs();
        }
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
    for column in schema.columns() {
        let (name, levels) = (column.name(), column.levels().unwrap_or_default());
        let phrases = levels.iter().map(|level| ["=", "≠"].map(|sign| format!("{sign} {level:?}")));
        // A 0/1 column is named `{name} {if_one}`, such as `job = "cook"` or `age is missing`.
        for [if_one, if_zero] in phrases.chain([["is missing", "is not missing"].map(String::from)])
        {
            for (comparison, words) in [("≥", &if_one), ("<", &if_zero)] {
                text = text.replace(
                    &format!("{name} {if_one} {comparison} 0.5"),
                    &format!("{name} {words}"),
                );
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
    x: &Array2<f64>,
) {
    let (names, weights) = (schema.feature_names(), model.weights());
    let effects = (&weights * x.std_axis(Axis(0), 0.0)).to_vec();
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
    x: &Array2<f64>,
) -> Result<()> {
    let (names, importances, mut functions) =
        (schema.feature_names(), model.importances(x)?, model.steps().to_vec());
    functions.sort_by(|a, b| importances[b.column()].total_cmp(&importances[a.column()]));
    let is_binary = |function: &StepFunction<f64>| {
        x.column(function.column()).iter().all(|value| [0.0, 1.0].contains(value))
    };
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
        let start = x
            .column(function.column())
            .fold(first, |min, &value| min.min(value))
            .max(first - padding);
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

/// Returns the indices of up to `MAX_LISTED` non-zero `values`, by decreasing absolute value.
fn indices_of_largest(values: &[f64]) -> impl Iterator<Item = usize> {
    let mut indices: Vec<usize> = (0..values.len()).filter(|&index| values[index] != 0.0).collect();
    indices.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
    indices.into_iter().take(MAX_LISTED)
}
