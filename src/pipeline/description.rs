//! The attacker in plain words.

use std::ops::Range;

use super::column::{Column, Form};
use super::moves::Moves;
use super::schema::Schema;
use super::word::rounded;
use crate::norm::{Lp, Norm};
use crate::numeric::order::sort_values;

/// Columns whose spreads differ by more than this factor are likely to have different units.
const UNEQUAL_SPREADS: f64 = 100.0;

type Number<'a> = (&'a Column, &'a Moves);

pub(super) fn describe(schema: &Schema, norm: Lp, moves: &[Moves], size: f64) -> String {
    let is_category = |run: &Range<usize>| {
        let (column, own) = (&schema.columns[run.start], &moves[run.start]);
        let is_flag = schema.group_of(run.start).is_some() || own.has_own_cost;
        run.len() > 1 || column.form != Form::Number || (is_flag && own.is_flip())
    };
    let open = schema.runs().filter(|run| moves[run.clone()].iter().any(Moves::is_open));
    let (categories, numbers): (Vec<_>, Vec<_>) = open.partition(is_category);
    let numbers = numbers.iter().map(|run| (&schema.columns[run.start], &moves[run.start]));

    let switches = categories.iter().map(|run| switch(schema, moves, run.clone(), size));
    let all =
        Vec::from_iter(switches.chain(numbers.clone().map(|own| shift(own, size)))).join("\n  ");
    let extent = if norm == Lp::INFINITY {
        "all of these at once"
    } else {
        "one of these, or a part of several"
    };
    let mut lines = vec![match all.is_empty() {
        true => "The attacker can change nothing.".to_owned(),
        false => {
            format!("With a size of {size} under {norm}, the attacker can do {extent}:\n  {all}")
        }
    }];
    if categories.len() > 1 {
        let costs = categories.iter().map(|run| Moves::least_switch_cost(&moves[run.clone()]));
        let mut costs: Vec<f64> = costs.collect();
        sort_values(&mut costs);
        let counts = Vec::from_iter(1..=costs.len());
        let count = counts.partition_point(|&count| norm.norm(&costs[..count]) <= size);
        lines.push(format!("It can afford {count} of the {} switches at once.", costs.len()));
    }

    let mut add = |start: &str, columns: &mut dyn Iterator<Item = Number<'_>>, end: &str| {
        let names = Vec::from_iter(columns.map(|(column, _)| column.name())).join(", ");
        lines.extend((!names.is_empty()).then(|| format!("{start} {names}{end}")));
    };
    let frozen = &mut schema.columns.iter().zip(moves).filter(|(_, own)| !own.is_open());
    add("It cannot change", frozen, ".");
    let stuck = &mut numbers
        .clone()
        .filter(|(column, own)| column.is_flag && size * own.scale + 1e-9 < 1.0);
    add("It cannot afford to flip a 0 or 1 in", stuck, ". As categories, it could.");
    let undeclared = &mut numbers.clone().filter(|(_, own)| !own.is_whole && !own.has_fractions);
    add("It may put fractions into", undeclared, ", unless they are declared whole.");
    lines.push(
        "It never empties a cell or fills one, except by a switch that it can afford.".into(),
    );
    lines.extend(unequal_units(numbers));
    lines.join("\n")
}

/// Advice, if the same ε is a nudge for one of these `numbers` and a leap for another.
fn unequal_units<'a>(numbers: impl Iterator<Item = Number<'a>> + Clone) -> Option<String> {
    let spreads = numbers
        .filter(|(column, own)| !column.is_flag && own.deviation > 0.0)
        .map(|(column, own)| (own.deviation / own.scale, &column.name));
    let (least, narrow) = spreads.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
    let (greatest, wide) = spreads.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (greatest > UNEQUAL_SPREADS * least).then(|| {
        format!(
            "One ε covers {narrow} and {wide}, which varies {:.0} times as much. If their units \
             differ, standardise or scale them.",
            greatest / least
        )
    })
}

fn switch(schema: &Schema, moves: &[Moves], run: Range<usize>, size: f64) -> String {
    let (name, cost) = (schema.name_of(run.clone()), Moves::least_switch_cost(&moves[run.clone()]));
    let open = Vec::from_iter(run.clone().filter(|&column| moves[column].is_open()));
    let price = rounded(cost);
    let is_flag = run.len() == 1 && schema.columns[run.start].form == Form::Number;
    if cost > size {
        format!("(no switch of {name}, which would cost {price})")
    } else if run.len() == 1 && moves[run.start].may_rise != moves[run.start].may_fall {
        let [no, yes] = if is_flag { ["0", "1"] } else { ["no", "yes"] };
        let [from, to] = if moves[run.start].may_rise { [no, yes] } else { [yes, no] };
        format!("switch {name} only from {from} to {to}, at a cost of {price}")
    } else if is_flag {
        format!("switch {name} between 0 and 1, at a cost of {price}")
    } else if run.clone().any(|column| moves[column].may_rise != moves[column].may_fall) {
        let levels = |is_listed: fn(&Moves) -> bool| {
            let listed = run.clone().filter(|&own| is_listed(&moves[own]));
            let names = listed.map(|own| schema.columns[own].name()).chain(["an unknown category"]);
            Vec::from_iter(names).join(", ")
        };
        let [from, to] = [levels(|own| own.may_fall), levels(|own| own.may_rise)];
        format!("switch {name} only from ({from}) to ({to}), at a cost of {price}")
    } else if open.len() < run.len() {
        let levels = Vec::from_iter(open.iter().map(|&own| schema.columns[own].name())).join(", ");
        format!("switch {name} only among {levels} and an unknown category, at a cost of {price}")
    } else {
        format!("switch {name} to any other category, or to an unknown one, at a cost of {price}")
    }
}

fn shift((column, moves): Number<'_>, size: f64) -> String {
    let verb = match (moves.may_rise, moves.may_fall) {
        (true, false) => "raise",
        (false, true) => "lower",
        _ => "move",
    };
    let reach = size * moves.scale;
    let reach = match moves.is_whole {
        true => format!("{} in whole steps", (reach + 1e-9).floor()),
        false => rounded(reach),
    };
    let limits = match moves.range {
        [low, high] if low.is_finite() || high.is_finite() => format!(", within {low} to {high}"),
        _ => String::new(),
    };
    format!("{verb} {} by up to {reach}{limits}", column.name)
}
