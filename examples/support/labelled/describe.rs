//! The attacker in plain words.

use robust_linear::{Lp, Norm};

use super::attacker::{Attacker, Category, Rules};

/// A longer list ends in a count.
const MOST_LISTED: usize = 20;
/// Columns whose spreads differ by more than this factor are likely to have different units.
const UNEQUAL_SPREADS: f64 = 100.0;

pub fn attacker(attacker: &Attacker) -> String {
    let Attacker { eps, norm, ref budgets, ref rules, ref categories } = *attacker;
    let unlisted = if budgets.len() < 2 { 1.0 } else { 0.0 };
    let size = eps * budgets.values().copied().fold(unlisted, f64::max);
    let is_open = |own: &&Rules| own.may_rise || own.may_fall;
    let is_grouped = |index| categories.iter().any(|category| category.members.contains(&index));
    let numbers = (0..rules.len())
        .filter(|&index| !is_grouped(index))
        .map(|index| &rules[index])
        .filter(is_open);
    let open: Vec<&Category> = categories
        .iter()
        .filter(|category| rules[category.members.clone()].iter().any(|own| is_open(&own)))
        .collect();

    let switches =
        open.iter().map(|category| switch(&rules[category.members.clone()], category.cost, size));
    let moves = list(switches.chain(numbers.clone().map(|own| shift(own, size))), "\n  ");
    let mut lines = vec![match norm {
        _ if moves.is_empty() => "The attacker can change nothing.".to_owned(),
        Lp::INFINITY => format!(
            "At ε = {eps} under {norm}, the attacker can do all of these at once:\n  {moves}"
        ),
        _ => format!(
            "At ε = {eps} under {norm}, the attacker can do one of these, or a part of several:\n  {moves}"
        ),
    }];
    if open.len() > 1 {
        let mut costs: Vec<f64> = open.iter().map(|category| category.cost).collect();
        costs.sort_by(f64::total_cmp);
        let count =
            (1..=costs.len()).take_while(|&count| norm.norm(&costs[..count]) <= size).count();
        lines.push(format!(
            "It can afford {count} of the {} switches at once. --switch-cost changes that.",
            costs.len()
        ));
    }
    let mut add = |start: &str, names: &mut dyn Iterator<Item = &Rules>, end: &str| {
        let names = list(names.map(|own| own.name.clone()), ", ");
        lines.extend((!names.is_empty()).then(|| format!("{start} {names}{end}")));
    };
    add("It cannot change", &mut rules.iter().filter(|own| !is_open(own)), ".");
    let is_stuck = |own: &&Rules| own.is_flag && size * own.scale < 1.0;
    add(
        "It cannot afford to flip a 0 or 1 in",
        &mut numbers.clone().filter(is_stuck),
        ". --categories would let it.",
    );
    lines.push(
        "It never empties a cell or fills one, except by a switch that it can afford.".into(),
    );
    lines.extend(unequal_units(numbers));
    for (label, budget) in budgets {
        lines.push(match *budget {
            0.0 => format!("Rows that are really {label:?} are never attacked."),
            _ => format!("Rows that are really {label:?} get {budget} times ε."),
        });
    }
    lines.join("\n")
}

/// Advice, if the same ε is a nudge for one of these `numbers` and a leap for another.
fn unequal_units<'a>(numbers: impl Iterator<Item = &'a Rules> + Clone) -> Option<String> {
    let spreads = numbers
        .filter(|own| !own.is_flag && own.deviation > 0.0)
        .map(|own| (own.deviation / own.scale, &own.name));
    let (least, narrow) = spreads.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
    let (greatest, wide) = spreads.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (greatest > UNEQUAL_SPREADS * least).then(|| {
        format!(
            "One ε covers {narrow} and {wide}, which varies {:.0} times as much. If their units \
             differ, pass --standardise or --scale.",
            greatest / least
        )
    })
}

fn switch(members: &[Rules], cost: f64, size: f64) -> String {
    let name = name_of(members);
    let open = Vec::from_iter(members.iter().filter(|own| own.may_rise || own.may_fall));
    if cost > size {
        format!("(no switch of {name}, which would cost {cost})")
    } else if open.len() < members.len() {
        let levels = list(open.iter().map(|own| own.name.clone()), ", ");
        format!("switch {name} only among {levels} and an unknown category, at a cost of {cost}")
    } else {
        format!("switch {name} to any other category, or to an unknown one, at a cost of {cost}")
    }
}

/// That of one column, or of a run that holds one category.
pub fn name_of(members: &[Rules]) -> String {
    match members {
        [first, .., last] => format!("the one-hot columns {} to {}", first.name, last.name),
        _ => members[0].name.clone(),
    }
}

fn shift(rules: &Rules, size: f64) -> String {
    let verb = match (rules.may_rise, rules.may_fall) {
        (true, false) => "raise",
        (false, true) => "lower",
        _ => "move",
    };
    let reach = size * rules.scale;
    let reach = if rules.is_whole {
        format!("{} in whole steps", (reach + 1e-9).floor())
    } else {
        rounded(reach)
    };
    let limits = match rules.range {
        [low, high] if low.is_finite() || high.is_finite() => format!(", within {low} to {high}"),
        _ => String::new(),
    };
    format!("{verb} {} by up to {reach}{limits}", rules.name)
}

/// To four significant digits.
pub fn rounded(value: f64) -> String {
    in_full(format!("{value:.3e}").parse().unwrap_or(value))
}

/// With every digit that it needs.
pub fn in_full(value: f64) -> String {
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{value:?}").trim_end_matches(".0").to_owned()
}

pub fn list(entries: impl Iterator<Item = String>, separator: &str) -> String {
    let mut entries: Vec<String> = entries.collect();
    if entries.len() > MOST_LISTED {
        let rest = entries.split_off(MOST_LISTED - 1);
        entries.push(format!("and {} more", rest.len()));
    }
    entries.join(separator)
}
