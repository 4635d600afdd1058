//! What the audit says of the model's columns and rules.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ndarray::{Array2, ArrayView1, Axis};
use robust_linear::pipeline::{Schema, Word};
use robust_linear::{Finding, RobustTrees};

use crate::review::{Report, percent};
use crate::tabular::Result;

const MOST_LISTED: usize = 10;
/// Rules are ranked on about so many rows.
const RANKING_ROWS: usize = 500;

/// The numbers by what their rise can do to the model's score.
pub fn directions(model: &RobustTrees<f64, Word>, schema: &Schema) -> String {
    let mut groups = BTreeMap::<&str, Vec<&str>>::new();
    for (column, own) in
        schema.columns().iter().enumerate().filter(|(_, own)| own.levels().is_none())
    {
        let effect = match (model.is_increasing(column), model.is_decreasing(column)) {
            (Ok(true), Ok(true)) => "makes no difference",
            (Ok(true), _) => "never lowers it",
            (_, Ok(true)) => "never raises it",
            (Ok(false), Ok(false)) => "can move it either way",
            _ => "was too hard to decide",
        };
        groups.entry(effect).or_default().push(own.name());
    }
    let mut text = format!("For the score of {:?}, a rise in a number", model.classes()[1]);
    text.extend(
        groups.into_iter().map(|(effect, names)| format!("\n  {effect}: {}", names.join(", "))),
    );
    text
}

/// The columns that attacks use most.
pub fn show_attacks(report: &mut Report, findings: &[Finding<f64>], schema: &Schema) {
    let attacks = Vec::from_iter(findings.iter().filter_map(|finding| match finding {
        Finding::Broken(edits) if !edits.is_empty() => Some(edits),
        _ => None,
    }));
    let mut uses = Vec::new();
    for (name, span) in schema.groups() {
        let count = attacks
            .iter()
            .filter(|edits| edits.iter().any(|own| span.contains(&own.column)))
            .count();
        uses.extend((count > 0).then_some((Reverse(count), name)));
    }
    uses.sort();
    report.text(&format!("Rows that were right, and that an attack breaks: {}", attacks.len()));
    let row = |(Reverse(count), name)| vec![name, percent(count as f64 / attacks.len() as f64)];
    if !uses.is_empty() {
        report.table(
            &["column", "attacks that change it"],
            uses.into_iter().take(MOST_LISTED).map(row).collect(),
        );
    }
}

/// A warning if attacks on the rows `x` put a fraction into a column that has only whole numbers.
/// XGBoost splits on the values themselves, so 27.9999 passes for 27.
pub fn fractions_warning(
    findings: &[Finding<f64>],
    schema: &Schema,
    x: &Array2<f64>,
) -> Option<String> {
    let is_fraction = |value: f64| value.fract().abs() > 0.0;
    let is_whole = x.map_axis(Axis(0), |values| !values.iter().any(|&value| is_fraction(value)));
    let (mut n_attacks, mut columns) = (0, BTreeSet::new());
    for finding in findings {
        let Finding::Broken(edits) = finding else { continue };
        let fractional = edits.iter().filter(|edit| is_whole[edit.column] && is_fraction(edit.to));
        n_attacks += usize::from(fractional.clone().next().is_some());
        columns.extend(fractional.map(|edit| edit.column));
    }
    let names = Vec::from_iter(columns.iter().map(|&own| schema.columns()[own].name())).join(",");
    (n_attacks > 0).then(|| {
        format!(
            "{n_attacks} of the attacks put a fraction into a column that has only whole numbers; if the attacker cannot, pass --whole {names}"
        )
    })
}

/// The leaves that move their trees' scores most, over the rows `x`.
pub fn main_rules(
    model: &RobustTrees<f64, Word>,
    schema: &Schema,
    x: &Array2<f64>,
) -> Result<String> {
    let rows = Vec::from_iter(x.outer_iter().step_by(x.nrows().div_ceil(RANKING_ROWS)));
    let (mut rules, mut tree, mut reached) = (Vec::new(), Vec::new(), 0);
    for rule in model.rules() {
        let holds = |row: &&ArrayView1<'_, f64>| {
            rule.conditions.iter().all(|own| own.holds(row[own.column]))
        };
        let count = rows.iter().filter(holds).count();
        tree.push((count as f64 / rows.len() as f64, rule));
        reached += count;
        // A tree ends once its leaves hold every row. Its mean is no part of what it has learned.
        if reached >= rows.len() {
            let mean: f64 = tree.iter().map(|(share, rule)| share * rule.value).sum();
            for (share, mut rule) in tree.drain(..) {
                rule.value -= mean;
                rules.push((share * rule.value.abs(), rule));
            }
            reached = 0;
        }
    }
    rules.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let heading = format!(
        "The leaves that matter most, less their trees' means, where positive means {:?}:",
        model.classes()[1]
    );
    // Boosting repeats itself, so each set of columns stands once, and each class gets half.
    let (mut seen, mut counts) = (BTreeSet::new(), [0, 0]);
    let has_gaps = |column: usize| x.column(column).iter().any(|own| own.is_nan());
    let main = rules.into_iter().filter_map(|(_, mut rule)| {
        let side = usize::from(rule.value > 0.0);
        let columns = BTreeSet::from_iter(rule.conditions.iter().map(|own| own.column));
        (2 * counts[side] < MOST_LISTED && seen.insert((side, columns))).then(|| {
            counts[side] += 1;
            rule.conditions
                .iter_mut()
                .for_each(|own| own.missing &= own.low >= own.high || has_gaps(own.column));
            rule
        })
    });
    let mut listed = RobustTrees::from_rules(x.ncols(), main, 0.0, [0, 1])?
        .with_column_names(schema.feature_names())?;
    for column in 0..x.ncols() {
        if let Some(levels) = model.categories(column) {
            listed = listed.with_categories(column, levels)?;
        }
    }
    Ok(listed.to_string().lines().skip(1).fold(heading, |text, line| text + "\n  " + line))
}
