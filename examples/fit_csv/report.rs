//! What a trained model has learned, and how it does.

use ndarray::{Array1, Array2, Axis, Slice};
use robust_linear::{Classifier, RobustCurve, RobustLinear};

use crate::plot::{Panel, Series};
use crate::tabular::{Result, Schema, Word};

const MOST_LISTED: usize = 10;
/// The columns' importance is measured on about this many values.
const EXPLAINED_CELLS: usize = 1 << 20;

pub fn warn_of_unused_classes(labels: &[Word], predictions: &Array1<Word>) {
    let unused: Vec<&Word> =
        labels.iter().filter(|label| !predictions.iter().any(|own| own == *label)).collect();
    if !unused.is_empty() {
        eprintln!(
            "warning: no row of the training file is predicted as {unused:?}; try --balanced, a smaller --eps or more --frozen columns"
        );
    }
}

/// Each column's part of all that moves the decisions on `x` away from a usual row's.
pub fn print_importance(
    model: &impl Classifier<f64, Word>,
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
            println!("The columns that weigh most in its decisions:");
        }
        println!("{:7.1}%  {}", 100.0 * totals[column] / sum, schema.columns[column].name);
    }
    Ok(())
}

pub fn print_weights(model: &RobustLinear<f64, Word>, schema: &Schema, x: &Array2<f64>) {
    let mut names = Vec::new();
    for column in &schema.columns {
        names.extend(column.categories.is_empty().then(|| column.name.clone()));
        names.extend(column.categories.iter().map(|word| format!("{} = {word:?}", column.name)));
        names.extend(column.has_missing.then(|| format!("{} is missing", column.name)));
    }
    let effects = (&model.weights() * x.std_axis(Axis(0), 0.0)).to_vec();
    for (rank, column) in largest(&effects).enumerate() {
        if rank == 0 {
            println!("\nThe largest weights, where positive means {:?}:", model.classes()[1]);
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
