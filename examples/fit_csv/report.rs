//! What a trained model has learned, and how it does.

use ndarray::{Array1, Array2, Axis, Slice};
use robust_linear::{AnyModel, Evaluation, RobustCurve, RobustLinear, RobustTrees};

use crate::labelled::Ranking;
use crate::labelled::describe::list;
use crate::plot::{Panel, Series};
use crate::table::Table;
use crate::tabular::{Column, ERRORS_LEGEND, Result, Schema, Word};

const MOST_LISTED: usize = 10;
/// A class gets a warning if the model finds less than this share of its rows.
const LEAST_RECALL: f64 = 0.25;
/// The columns' importance is measured on about this many values.
const EXPLAINED_CELLS: usize = 1 << 20;

/// How the file was read.
pub fn table(table: &Table) -> String {
    let schema = &table.schema;
    let classes =
        table.classes.iter().map(|(label, rows)| format!("{label:?} ({} rows)", rows.len()));
    let mut lines =
        vec![format!("Predicting {}: {}", schema.names[schema.label], list(classes, ", "))];
    let mut add = |title: &str, entry: &dyn Fn(&Column) -> Option<String>| {
        let entries = list(schema.columns.iter().filter_map(entry), ", ");
        lines.extend((!entries.is_empty()).then(|| format!("{title}: {entries}")));
    };
    add("Numbers", &|column| column.categories.is_empty().then(|| column.name.clone()));
    add("Categories", &|column| {
        (!column.categories.is_empty())
            .then(|| format!("{} ({})", column.name, column.categories.len()))
    });
    add("A missing category counts as one of its own, in", &|column| {
        (column.has_missing && !column.categories.is_empty()).then(|| column.name.clone())
    });
    add("A missing number becomes the median and gets a mark of its own, in", &|column| {
        (column.has_missing && column.categories.is_empty())
            .then(|| format!("{} ({})", column.name, column.median))
    });
    if schema.columns.iter().any(|column| column.has_missing) {
        lines.push(format!("These cells are missing: {:?}", schema.missing));
    }
    lines.join("\n")
}

/// The errors, beside those of the best answer that needs no model.
pub fn print_errors(evaluation: &Evaluation, labels: &[Word], is_exact: bool) {
    println!("{evaluation}\n\n{ERRORS_LEGEND}");
    if !is_exact {
        println!(
            "Under these rules the certificates are cautious: the true robust error may be less."
        );
    }
    let sizes = evaluation.by_class().iter().map(|counts| counts.rows());
    if let Some((size, label)) = sizes.zip(labels).max() {
        let error = 100.0 * (1.0 - size as f64 / evaluation.overall().rows() as f64);
        println!("Always answering {label:?} would have an error of {error:.2}%.\n");
    }
}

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

/// Each column's part of all that moves the decisions on `x` away from a usual row's.
pub fn print_importance(
    model: &AnyModel<f64, Word>,
    schema: &Schema,
    x: &Array2<f64>,
) -> Result<()> {
    let stride = x.len().div_ceil(EXPLAINED_CELLS) as isize;
    let sample = x.slice_axis(Axis(0), Slice::new(0, None, stride));
    let mut totals = vec![0.0; schema.columns.len()];
    for explanation in model.explain(&sample, &schema.background()?)? {
        let shares = schema.by_column(&explanation.contributions);
        totals.iter_mut().zip(shares).for_each(|(total, share)| *total += share.abs());
    }
    let sum: f64 = totals.iter().sum();
    for (rank, column) in largest(&totals).enumerate() {
        if rank == 0 {
            println!("Each column's share in moving scores away from a usual row's:");
        }
        println!("{:7.1}%  {}", 100.0 * totals[column] / sum, schema.columns[column].name);
    }
    Ok(())
}

/// A name for each of the model's columns.
pub fn names(schema: &Schema) -> Vec<String> {
    let mut names = Vec::new();
    for column in &schema.columns {
        names.extend(column.categories.is_empty().then(|| column.name.clone()));
        names.extend(column.categories.iter().map(|word| format!("{} = {word:?}", column.name)));
        names.extend(column.has_missing.then(|| format!("{} is missing", column.name)));
    }
    names
}

/// The model's own listing, with words for its tests of categories and of missing marks.
pub fn rules(model: &RobustTrees<f64, Word>, schema: &Schema) -> String {
    let mut text = format!("{model}\n");
    for Column { name, categories, has_missing, .. } in &schema.columns {
        let levels = categories.iter().map(|word| ["=", "≠"].map(|is| format!("{is} {word:?}")));
        let mark = has_missing.then(|| ["is missing", "is not missing"].map(String::from));
        for [yes, no] in levels.chain(mark) {
            for (test, words) in [("≥", &yes), ("<", &no)] {
                text =
                    text.replace(&format!("{name} {yes} {test} 0.5"), &format!("{name} {words}"));
            }
        }
    }
    text
}

pub fn print_rules(model: &RobustTrees<f64, Word>, schema: &Schema) {
    println!("\nThe most important of the {} rules in rules.txt:", model.rules().len());
    rules(model, schema).lines().take(1 + MOST_LISTED).for_each(|line| println!("{line}"));
}

pub fn print_weights(model: &RobustLinear<f64, Word>, schema: &Schema, x: &Array2<f64>) {
    let names = names(schema);
    let effects = (&model.weights() * x.std_axis(Axis(0), 0.0)).to_vec();
    for (rank, column) in largest(&effects).enumerate() {
        if rank == 0 {
            println!(
                "\nThe largest weights for each standard deviation, where positive means {:?}:",
                model.classes()[1]
            );
            println!("{:>12}  {:>12}  column", "weight", "× deviation");
        }
        println!("{:12.4e}  {:12.4e}  {}", model.weights()[column], effects[column], names[column]);
    }
}

/// The places of the few `values` that are furthest from 0.
fn largest(values: &[f64]) -> impl Iterator<Item = usize> {
    let mut places: Vec<usize> = (0..values.len()).filter(|&place| values[place] != 0.0).collect();
    places.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
    places.into_iter().take(MOST_LISTED)
}

pub fn panel(curve: &RobustCurve, schema: &Schema) -> Result<Panel> {
    let (steps, eps) = (curve.steps(), schema.eps);
    let end = if eps > 0.0 { 3.0 * eps } else { steps[steps.len() / 2].0 };
    let point = |step: u8| {
        let eps = end * f64::from(step) / 255.0;
        curve.at(eps).map(|error| (eps, error, 0.0))
    };
    let errors = Series {
        name: "test rows".into(),
        points: (0..=255).map(point).collect::<robust_linear::Result<_>>()?,
        reference: None,
    };
    let marker = Series {
        name: "training ε".into(),
        points: vec![(eps, 0.0, 0.0), (eps, curve.at(eps)?, 0.0)],
        reference: None,
    };
    Ok(Panel {
        title: format!("Certified error for {}", schema.names[schema.label]),
        labels: ["attack radius ε", "robust error"],
        logarithmic: [false; 2],
        series: vec![errors, marker],
    })
}

/// The whole curves, and their low rates on a logarithmic axis.
pub fn roc_panels(ranking: &Ranking) -> Result<[Panel; 2]> {
    let least = (ranking.n_negative as f64).recip().min(0.01);
    let (mut whole, mut low) = (Vec::new(), Vec::new());
    for (name, curve) in &ranking.curves {
        let series = |points| Series { name: (*name).into(), points, reference: None };
        whole.push(series(
            curve.points().into_iter().map(|(rate, recall)| (rate, recall, 0.0)).collect(),
        ));
        let rates = (0..=255).rev().map(|step| least.powf(f64::from(step) / 255.0));
        let points = rates.map(|rate| Ok((rate, curve.recall_at(rate)?, 0.0)));
        low.push(series(points.collect::<Result<_>>()?));
    }
    let panel = |title: String, is_logarithmic, series| Panel {
        title,
        labels: ["false-positive rate", "certified recall"],
        logarithmic: [is_logarithmic, false],
        series,
    };
    Ok([
        panel(format!("ROC curve for {:?}", ranking.labels[1]), false, whole),
        panel("At low rates".into(), true, low),
    ])
}
