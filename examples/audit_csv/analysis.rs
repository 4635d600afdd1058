//! The parts of the `audit_csv` report that analyse the model: monotonicity, the columns that
//! attacks change, and the most important leaves.
//!
//! A `Schema` describes how the file's columns are encoded as numbers. `Word` is the type of class
//! labels that are read as text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ndarray::{Array2, ArrayView1, Axis};
use robust_linear::pipeline::{Schema, Word};
use robust_linear::{Finding, RobustTrees};

use crate::review::{Report, percent};
use crate::row_results::edits_of;
use crate::tabular::Result;

const MAX_LISTED: usize = 10;
/// The most rows that are sampled to rank the leaves.
const RANKING_ROWS: usize = 500;

/// Lists the numeric columns, grouped by whether the score is monotone in them.
pub fn monotonicity(model: &RobustTrees<f64, Word>, schema: &Schema) -> String {
    let mut groups = BTreeMap::<&str, Vec<&str>>::new();
    for (index, column) in
        schema.columns().iter().enumerate().filter(|(_, column)| column.levels().is_none())
    {
        // Both properties are non-strict, so a score that has both is constant in the column.
        let effect = match (model.is_increasing(index), model.is_decreasing(index)) {
            (Ok(true), Ok(true)) => "has no effect",
            (Ok(true), _) => "never lowers the score",
            (_, Ok(true)) => "never raises the score",
            (Ok(false), Ok(false)) => "can raise or lower the score",
            _ => "could not be verified",
        };
        groups.entry(effect).or_default().push(column.name());
    }
    let mut text = format!(
        "The effect of increasing a numeric column on the score of {:?}:",
        model.classes()[1]
    );
    text.extend(
        groups.into_iter().map(|(effect, names)| format!("\n  {effect}: {}", names.join(", "))),
    );
    text
}

/// Adds to `report` the number of successful attacks, and the columns that they change most often.
pub fn show_attacked_columns(report: &mut Report, findings: &[Finding<f64>], schema: &Schema) {
    let attacks = Vec::from_iter(findings.iter().map(edits_of).filter(|edits| !edits.is_empty()));
    // A categorical feature that is one-hot encoded spans several columns, and counts as one.
    let mut attack_counts = Vec::new();
    for (name, span) in schema.groups() {
        let count = attacks
            .iter()
            .filter(|edits| edits.iter().any(|edit| span.contains(&edit.column)))
            .count();
        attack_counts.extend((count > 0).then_some((Reverse(count), name)));
    }
    attack_counts.sort();
    report.text(&format!("Test rows that are broken only by an attack: {}", attacks.len()));
    let row = |(Reverse(count), name)| vec![name, percent(count as f64 / attacks.len() as f64)];
    if !attack_counts.is_empty() {
        report.text("One attack may change several columns.");
        report.table(
            &["column", "attacks that change it"],
            attack_counts.into_iter().take(MAX_LISTED).map(row).collect(),
        );
    }
}

/// Returns a warning if any attack puts a non-integer into a column that holds only integers in
/// `x`. Such attacks understate the real change that is needed: XGBoost splits at the observed
/// values, so lowering an age from 28 to 27.9999 has the same effect as lowering it to 27.
pub fn non_integer_attacks_warning(
    findings: &[Finding<f64>],
    schema: &Schema,
    x: &Array2<f64>,
) -> Option<String> {
    let is_fraction = |value: f64| value.fract().abs() > 0.0;
    let is_integer_column =
        x.map_axis(Axis(0), |values| !values.iter().any(|&value| is_fraction(value)));
    let (mut n_attacks, mut columns) = (0, BTreeSet::new());
    for edits in findings.iter().map(edits_of) {
        let fractional =
            edits.iter().filter(|edit| is_integer_column[edit.column] && is_fraction(edit.to));
        n_attacks += usize::from(fractional.clone().next().is_some());
        columns.extend(fractional.map(|edit| edit.column));
    }
    let names =
        Vec::from_iter(columns.iter().map(|&index| schema.columns()[index].name())).join(",");
    (n_attacks > 0).then(|| {
        format!(
            "{n_attacks} of the attacks put a non-integer value into an integer column; if a real attacker cannot do that, pass --whole {names}, or set whole = true for them in the attacker file"
        )
    })
}

/// Lists the most important leaves, each as a rule: the conditions on the path to the leaf, and its
/// value. A leaf's importance is the fraction of the rows of `x` that reach it, times the distance
/// of its value from its tree's mean.
pub fn most_important_leaves(
    model: &RobustTrees<f64, Word>,
    schema: &Schema,
    x: &Array2<f64>,
) -> Result<String> {
    let rows = Vec::from_iter(x.outer_iter().step_by(x.nrows().div_ceil(RANKING_ROWS)));
    let (mut rules, mut tree_leaves, mut n_covered) = (Vec::new(), Vec::new(), 0);
    for rule in model.rules() {
        let holds = |row: &&ArrayView1<'_, f64>| {
            rule.conditions.iter().all(|condition| condition.holds(row[condition.column]))
        };
        let count = rows.iter().filter(holds).count();
        tree_leaves.push((count as f64 / rows.len() as f64, rule));
        n_covered += count;
        // The leaves come tree by tree, so a tree is complete once its leaves cover every row. Its
        // mean is subtracted, because a constant offset says nothing about the columns.
        if n_covered >= rows.len() {
            let mean: f64 = tree_leaves.iter().map(|(fraction, rule)| fraction * rule.value).sum();
            for (fraction, mut rule) in tree_leaves.drain(..) {
                rule.value -= mean;
                rules.push((fraction * rule.value.abs(), rule));
            }
            n_covered = 0;
        }
    }
    rules.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let heading = format!(
        "The leaves with the largest effect on the test rows' scores, ranked by their value times the number of rows that reach them. Each value is the leaf's score minus its tree's mean score, and positive values favour {:?}:",
        model.classes()[1]
    );
    // Boosted trees repeat similar leaves, so list each set of columns once per sign, and give each
    // sign half of the list.
    let (mut seen, mut n_listed_by_sign) = (BTreeSet::new(), [0, 0]);
    let has_missing = |column: usize| x.column(column).iter().any(|value| value.is_nan());
    let selected = rules.into_iter().filter_map(|(_, mut rule)| {
        let sign = usize::from(rule.value > 0.0);
        let columns = BTreeSet::from_iter(rule.conditions.iter().map(|condition| condition.column));
        (2 * n_listed_by_sign[sign] < MAX_LISTED && seen.insert((sign, columns))).then(|| {
            n_listed_by_sign[sign] += 1;
            // Mention missing values only if the column has some, or if they are all that the
            // condition accepts (`low >= high`).
            rule.conditions.iter_mut().for_each(|condition| {
                condition.missing &=
                    condition.low >= condition.high || has_missing(condition.column)
            });
            rule
        })
    });
    // Print the selected rules as a model of their own, and skip its first line, the intercept.
    let mut listed = RobustTrees::from_rules(x.ncols(), selected, 0.0, [0, 1])?
        .with_column_names(schema.feature_names())?;
    for column in 0..x.ncols() {
        if let Some(levels) = model.categories(column) {
            listed = listed.with_categories(column, levels)?;
        }
    }
    Ok(listed.to_string().lines().skip(1).fold(heading, |text, line| text + "\n  " + line))
}
