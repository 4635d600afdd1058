//! What a trained model has learned.

use ndarray::{Array1, Array2, Axis, Slice};
use robust_linear::pipeline::{Schema, Word};
use robust_linear::{AnyModel, RobustAdditive, RobustLinear, RobustTrees, StepFunction};

use crate::plot::{Panel, Series};
use crate::review::{Report, percent, rounded};
use crate::tabular::Result;

const MOST_LISTED: usize = 10;
const MOST_DRAWN: usize = 6;
/// A class gets a warning if the model finds less than this share of its rows.
const LEAST_RECALL: f64 = 0.25;
/// The columns' importance is measured on about this many values.
const EXPLAINED_CELLS: usize = 1 << 20;

/// A warning for each class of which the `predictions` miss most rows, whose labels are `y`.
pub fn neglected_classes(
    labels: &[Word],
    y: &Array1<Word>,
    predictions: &Array1<Word>,
) -> Vec<String> {
    if let Some(only) =
        predictions.first().filter(|&first| predictions.iter().all(|own| own == first))
    {
        return vec![format!(
            "the model is constant on the training file: it always predicts {only:?}"
        )];
    }
    let warning = |label: &Word| {
        let own = y.iter().zip(predictions).filter(|&(truth, _)| truth == label);
        let (rows, found) =
            (own.clone().count(), own.filter(|(truth, guess)| truth == guess).count());
        if predictions.iter().all(|guess| guess != label) {
            Some(format!("{label:?} is never predicted in the training file"))
        } else {
            ((found as f64) < LEAST_RECALL * rows as f64)
                .then(|| format!("the model finds only {found} of the {rows} rows of {label:?}"))
        }
    };
    labels.iter().filter_map(warning).collect()
}

/// The columns that matter most on the rows `x`, and the model's own main parts.
pub fn show(
    report: &mut Report,
    model: &AnyModel<f64, Word>,
    schema: &Schema,
    x: &Array2<f64>,
) -> Result<()> {
    let stride = x.len().div_ceil(EXPLAINED_CELLS) as isize;
    let (sample, groups) = (x.slice_axis(Axis(0), Slice::new(0, None, stride)), schema.groups());
    let mut totals = vec![0.0; groups.len()];
    for explanation in model.explain(&sample, &sample)? {
        let mut shares = vec![0.0; x.ncols()];
        explanation.contributions.iter().for_each(|&(column, share)| shares[column] = share);
        for (total, (_, span)) in totals.iter_mut().zip(&groups) {
            *total += shares[span.clone()].iter().sum::<f64>().abs();
        }
    }
    let sum: f64 = totals.iter().sum();
    let row = |group: usize| vec![groups[group].0.clone(), percent(totals[group] / sum)];
    report.text("Each column's share in moving scores away from a usual row's:");
    report.table(&["column", "share"], largest(&totals).map(row).collect());

    let unused = groups.iter().zip(&totals).filter(|&(_, &total)| total == 0.0);
    let unused = Vec::from_iter(unused.map(|((name, _), _)| &**name));
    if (1..=2 * MOST_LISTED).contains(&unused.len()) {
        report.text(&format!("These make no difference: {}", unused.join(", ")));
    }

    report.print("");
    match model {
        AnyModel::Linear(model) => show_weights(report, model, schema, x),
        AnyModel::Additive(model) => show_functions(report, model, schema, x)?,
        AnyModel::Trees(model) => {
            report.text(&format!(
                "The most important of the {} rules in rules.txt:",
                model.rules().len()
            ));
            let rules = rules(model, schema);
            report.text(&Vec::from_iter(rules.lines().take(1 + MOST_LISTED)).join("\n  "));
        }
        AnyModel::Piecewise(model) => {
            let (pieces, classes) = (model.n_pieces(), model.classes().len());
            report.text(&format!("Held-out rows chose {pieces} pieces for the {classes} classes."));
        }
        _ => {}
    }
    Ok(())
}

/// The model's own listing, with words for its tests of categories and of missing marks.
pub fn rules(model: &RobustTrees<f64, Word>, schema: &Schema) -> String {
    let mut text = format!("{model}\n");
    for column in schema.columns() {
        let (name, levels) = (column.name(), column.levels().unwrap_or_default());
        let levels = levels.iter().map(|word| ["=", "≠"].map(|is| format!("{is} {word:?}")));
        for [yes, no] in levels.chain([["is missing", "is not missing"].map(String::from)]) {
            for (test, words) in [("≥", &yes), ("<", &no)] {
                text =
                    text.replace(&format!("{name} {yes} {test} 0.5"), &format!("{name} {words}"));
            }
        }
    }
    text
}

fn show_weights(
    report: &mut Report,
    model: &RobustLinear<f64, Word>,
    schema: &Schema,
    x: &Array2<f64>,
) {
    let (names, weights) = (schema.feature_names(), model.weights());
    let effects = (&weights * x.std_axis(Axis(0), 0.0)).to_vec();
    let row = |own: usize| vec![names[own].clone(), rounded(weights[own]), rounded(effects[own])];
    report.text(&format!(
        "The largest weights for each standard deviation, where positive means {:?}:",
        model.classes()[1]
    ));
    report.table(&["column", "weight", "× deviation"], largest(&effects).map(row).collect());
}

/// The functions of the main numbers are drawn, and those of 0/1 columns listed.
fn show_functions(
    report: &mut Report,
    model: &RobustAdditive<f64, Word>,
    schema: &Schema,
    x: &Array2<f64>,
) -> Result<()> {
    let (names, importances, mut steps) =
        (schema.feature_names(), model.importances(x)?, model.steps().to_vec());
    steps.sort_by(|a, b| importances[b.column()].total_cmp(&importances[a.column()]));
    let is_flag =
        |own: &StepFunction<f64>| x.column(own.column()).iter().all(|own| [0.0, 1.0].contains(own));
    let (flags, numbers): (Vec<_>, Vec<_>) = steps.into_iter().partition(is_flag);

    report.text(&format!(
        "Each column adds to the score on its own, where positive means {:?}.",
        model.classes()[1]
    ));
    let row = |own: &StepFunction<f64>| {
        vec![names[own.column()].clone(), format!("{:+.3}", own.value_at(1.0) - own.value_at(0.0))]
    };
    if !flags.is_empty() {
        report.table(
            &["if (the most telling first)", "it adds"],
            flags.iter().take(MOST_LISTED).map(row).collect(),
        );
    }
    let panel = |own: &StepFunction<f64>| {
        let (steps, values) = (own.thresholds(), own.values());
        // A far value would squeeze all the steps into a corner.
        let [first, last] = [steps[0], steps[steps.len() - 1]];
        let room =
            if last > first { last - first } else { first.abs().max(f64::MIN_POSITIVE) } / 4.0;
        let start =
            x.column(own.column()).fold(first, |least, &own| least.min(own)).max(first - room);
        let ends = [&[start], steps, &[last + room]].concat();
        let level = |cell: usize| [ends[cell], ends[cell + 1]].map(|end| (end, values[cell], 0.0));
        let points = (0..values.len()).flat_map(level).collect();
        let series = vec![Series { name: String::new(), points, reference: None }];
        Panel {
            title: names[own.column()].clone(),
            labels: ["the column's value", "what it adds to the score"],
            logarithmic: [false; 2],
            series,
        }
    };
    let panels = Vec::from_iter(
        numbers.iter().filter(|own| !own.thresholds().is_empty()).take(MOST_DRAWN).map(panel),
    );
    if panels.is_empty() { Ok(()) } else { report.chart(&panels) }
}

/// The places of the few `values` that are furthest from 0.
fn largest(values: &[f64]) -> impl Iterator<Item = usize> {
    let mut places: Vec<usize> = (0..values.len()).filter(|&place| values[place] != 0.0).collect();
    places.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
    places.into_iter().take(MOST_LISTED)
}
