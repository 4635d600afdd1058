//! Writes the plain-English description of a threat model that `NamedThreat::describe` returns.
//!
//! The description lists what the attacker can do to each column, and then points out signs that
//! the threat model is not the one the user intended.
//!
//! An *attack unit* is a range of the schema's columns that the attacker changes together: a
//! one-hot group, or any other single column. A *switch* changes a categorical one to another
//! level.

use std::collections::BTreeMap;
use std::ops::Range;

use super::allowed_changes::AllowedChanges;
use super::column::{Column, ColumnKind};
use super::schema::Schema;
use super::word::format_rounded;
use crate::norm::{Lp, Norm};
use crate::numeric::order::sort_values;

/// Columns whose standard deviations differ by more than this factor are probably measured on
/// different scales.
const MAX_STD_DEV_RATIO: f64 = 100.0;
/// Added before comparing a change with an integer, so that 0.999… from rounding counts as 1.
const ROUNDING_TOLERANCE: f64 = 1e-9;
/// Up to this many columns with the same change get a list item each.
const MAX_SEPARATE_ITEMS: usize = 12;

/// What the attacker can do to a column: the words before and after the column's name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Change {
    verb: &'static str,
    detail: String,
}

type ColumnWithChanges<'a> = (&'a Column, &'a AllowedChanges);

/// Describes an attack whose `norm` is at most `budget`. `changes` has one entry for each of the
/// schema's columns. Lines that are list items are indented by two spaces.
pub(super) fn describe(
    schema: &Schema,
    norm: Lp,
    changes: &[AllowedChanges],
    budget: f64,
) -> String {
    let is_categorical = |unit: &Range<usize>| {
        let (column, allowed) = (&schema.columns[unit.start], &changes[unit.start]);
        let has_switch_cost = schema.group_of(unit.start).is_some() || allowed.has_explicit_cost;
        unit.len() > 1
            || column.kind != ColumnKind::Number
            || (has_switch_cost && allowed.is_binary_flip())
    };
    let movable = schema
        .attack_units()
        .filter(|unit| changes[unit.clone()].iter().any(AllowedChanges::is_movable));
    let (categorical_units, numeric_columns): (Vec<_>, Vec<_>) = movable.partition(is_categorical);
    let numeric_columns =
        numeric_columns.iter().map(|unit| (&schema.columns[unit.start], &changes[unit.start]));

    let switches = categorical_units.iter().map(|unit| {
        (schema.name_of(unit.clone()), describe_switch(schema, changes, unit.clone(), budget))
    });
    let numeric_changes = numeric_columns
        .clone()
        .map(|(column, allowed)| (column.name.clone(), describe_numeric_change(allowed, budget)));
    let list_items = list_changes(switches.chain(numeric_changes).collect()).join("\n  ");
    let extent = if norm == Lp::INFINITY {
        "make all of these changes at once, as the budget applies to each separately"
    } else {
        "make these changes, which all draw on that one budget"
    };
    let mut lines = vec![match list_items.is_empty() {
        true => "The attacker cannot change any column.".to_owned(),
        false => {
            format!(
                "With a budget of {budget} in the {norm} norm, the attacker can {extent}:\n  {list_items}"
            )
        }
    }];
    if categorical_units.len() > 1 {
        let costs = categorical_units
            .iter()
            .map(|unit| AllowedChanges::min_switch_cost(&changes[unit.clone()]));
        let mut costs: Vec<f64> = costs.collect();
        sort_values(&mut costs);
        // Count how many of the cheapest switches fit in the budget together.
        let counts = Vec::from_iter(1..=costs.len());
        let count = counts.partition_point(|&count| norm.norm(&costs[..count]) <= budget);
        lines.push(format!("The budget covers {count} of the {} switches at once.", costs.len()));
    }

    let mut list_columns =
        |start: &str, columns: &mut dyn Iterator<Item = ColumnWithChanges<'_>>, end: &str| {
            let names = Vec::from_iter(columns.map(|(column, _)| column.name())).join(", ");
            lines.extend((!names.is_empty()).then(|| format!("{start} {names}{end}")));
        };
    let frozen =
        &mut schema.columns.iter().zip(changes).filter(|(_, allowed)| !allowed.is_movable());
    list_columns("The attacker cannot change", frozen, ".");
    let unflippable = &mut numeric_columns.clone().filter(|(column, allowed)| {
        column.is_binary
            && !allowed.is_unlimited
            && budget * allowed.scale + ROUNDING_TOLERANCE < 1.0
    });
    list_columns(
        "The budget is too small to flip these 0/1 columns:",
        unflippable,
        ". Declare them as categories to allow a flip.",
    );
    let undeclared_integers = &mut numeric_columns
        .clone()
        .filter(|(_, allowed)| !allowed.is_whole && !allowed.has_fractions)
        .filter(|(_, allowed)| allowed.standard_deviation > 0.0);
    list_columns(
        "The attacker may write fractions into these integer columns:",
        undeclared_integers,
        ". Declare them whole to prevent that.",
    );
    lines.push("The attacker never blanks a number or fills in a missing one.".into());
    let can_be_blank = |unit: &Range<usize>| {
        unit.len() > 1 || schema.columns[unit.start].kind != ColumnKind::Number
    };
    if categorical_units.iter().any(can_be_blank) {
        lines
            .push("A switch within the budget may blank a categorical cell, or fill it in.".into());
    }
    lines.extend(unequal_scales_warning(numeric_columns));
    lines.join("\n")
}

/// Turns each column's name and change into a list item. If many columns have the same change, they
/// share one item.
fn list_changes(changes: Vec<(String, Change)>) -> Vec<String> {
    let mut names_by_change = BTreeMap::<&Change, Vec<&str>>::new();
    changes.iter().for_each(|(name, change)| names_by_change.entry(change).or_default().push(name));
    let item = |(name, change): &(String, Change)| {
        let (Change { verb, detail }, names) = (change, &names_by_change[change]);
        match names.len() {
            ..=MAX_SEPARATE_ITEMS => Some(format!("{verb} {name}{detail}")),
            count => (names[0] == name)
                .then(|| format!("{verb} any of {count} columns{detail}: {}", names.join(", "))),
        }
    };
    changes.iter().filter_map(item).collect()
}

/// A warning if the numeric columns have such different standard deviations that one ε is tiny for
/// one column and huge for another.
fn unequal_scales_warning<'a>(
    numeric_columns: impl Iterator<Item = ColumnWithChanges<'a>> + Clone,
) -> Option<String> {
    let std_devs = numeric_columns
        .filter(|(column, allowed)| !column.is_binary && !allowed.is_unlimited)
        .filter(|(_, allowed)| allowed.standard_deviation > 0.0)
        .map(|(column, allowed)| (allowed.standard_deviation / allowed.scale, &column.name));
    let (min_std_dev, narrow) = std_devs.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
    let (max_std_dev, wide) = std_devs.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (max_std_dev > MAX_STD_DEV_RATIO * min_std_dev).then(|| {
        format!(
            "The same ε applies to {narrow} and {wide}, which varies {:.0} times as much. If their \
             units differ, standardise or scale them.",
            max_std_dev / min_std_dev
        )
    })
}

/// The change to a categorical column, a binary column or a one-hot group. `unit` is its range
/// of the schema's columns.
fn describe_switch(
    schema: &Schema,
    changes: &[AllowedChanges],
    unit: Range<usize>,
    budget: f64,
) -> Change {
    let cost = AllowedChanges::min_switch_cost(&changes[unit.clone()]);
    let movable = Vec::from_iter(unit.clone().filter(|&column| changes[column].is_movable()));
    let cost_text = format_rounded(cost);
    let is_binary = unit.len() == 1 && schema.columns[unit.start].kind == ColumnKind::Number;
    let verb = if budget == 0.0 || cost > budget { "(cannot switch" } else { "switch" };
    let detail = if budget == 0.0 {
        ": the budget is 0)".into()
    } else if cost > budget {
        format!(": the cost of {cost_text} exceeds the budget)")
    } else if unit.len() == 1 && changes[unit.start].may_rise != changes[unit.start].may_fall {
        let [no, yes] = if is_binary { ["0", "1"] } else { ["no", "yes"] };
        let [from, to] = if changes[unit.start].may_rise { [no, yes] } else { [yes, no] };
        format!(" only from {from} to {to}, at a cost of {cost_text}")
    } else if is_binary {
        format!(" between 0 and 1, at a cost of {cost_text}")
    } else if unit.clone().any(|column| changes[column].may_rise != changes[column].may_fall) {
        let levels = |is_listed: fn(&AllowedChanges) -> bool| {
            let listed = unit.clone().filter(|&column| is_listed(&changes[column]));
            let names =
                listed.map(|column| schema.columns[column].name()).chain(["an unknown category"]);
            Vec::from_iter(names).join(", ")
        };
        let [from, to] = [levels(|allowed| allowed.may_fall), levels(|allowed| allowed.may_rise)];
        format!(" only from ({from}) to ({to}), at a cost of {cost_text}")
    } else if movable.len() < unit.len() {
        let levels =
            Vec::from_iter(movable.iter().map(|&column| schema.columns[column].name())).join(", ");
        format!(" only among {levels} and an unknown category, at a cost of {cost_text}")
    } else {
        format!(" to any other category, or to an unknown one, at a cost of {cost_text}")
    };
    Change { verb, detail }
}

/// The change to a numeric column.
fn describe_numeric_change(allowed: &AllowedChanges, budget: f64) -> Change {
    let verb = match (allowed.may_rise, allowed.may_fall) {
        (true, false) => "raise",
        (false, true) => "lower",
        _ => "move",
    };
    let max_change = budget * allowed.scale;
    let max_change_text = match allowed.is_whole {
        true => format!("{} in whole steps", (max_change + ROUNDING_TOLERANCE).floor()),
        false => format_rounded(max_change),
    };
    let limits = match allowed.range {
        [low, high] if low.is_finite() && high.is_finite() => format!(", within {low} to {high}"),
        [low, _] if low.is_finite() => format!(", but not below {low}"),
        [_, high] if high.is_finite() => format!(", but not above {high}"),
        _ => String::new(),
    };
    let detail = match allowed.is_unlimited && budget > 0.0 {
        true if allowed.is_whole => {
            format!(" by any whole amount, at no cost{limits}")
        }
        true => format!(" by any amount, at no cost{limits}"),
        false => format!(" by up to {max_change_text}{limits}"),
    };
    Change { verb, detail }
}
