//! A model's rules as text.

use std::fmt;

use super::model::RobustTrees;
use super::rule::{Condition, Rule};
use crate::data::Label;
use crate::numeric::float::Float;

/// A heading, and then one rule to a line, in the order of [`RobustTrees::rules`]. A column with no
/// name is `x` and its place. Numbers are rounded, and a threshold keeps six digits unless its
/// whole part is longer.
impl<F: Float, L: Label> fmt::Display for RobustTrees<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [negative, positive] = self.classes();
        let intercept = rounded(self.intercept(), 4);
        write!(
            formatter,
            "{positive:?} if {intercept} and these add up to 0 or more, else {negative:?}:"
        )?;
        for Rule { conditions, value } in self.rules() {
            let describe = |condition @ &Condition { column, .. }: &Condition<F>| {
                let name =
                    self.column_names().map_or(format!("x{column}"), |all| all[column].clone());
                describe(condition, &name, self.categories(column))
            };
            let tests: Vec<String> = conditions.iter().map(describe).collect();
            match tests.is_empty() {
                true => write!(formatter, "\n{value:+8.3}  always")?,
                false => write!(formatter, "\n{value:+8.3}  if {}", tests.join(" and "))?,
            }
        }
        Ok(())
    }
}

/// A column of categories has `levels`.
fn describe<F: Float>(condition: &Condition<F>, name: &str, levels: Option<&[String]>) -> String {
    let &Condition { low, high, missing, .. } = condition;
    let ends: Vec<f64> = condition.ends().collect();
    let stretch = |ends: &[f64]| {
        let [from, to] = [ends[0], ends[1]].map(|end| rounded(end, 6));
        match (ends[0].is_finite(), ends[1].is_finite()) {
            (false, false) => format!("{name} is not missing"),
            (true, false) => format!("{name} ≥ {from}"),
            (false, true) => format!("{name} < {to}"),
            (true, true) => format!("{from} ≤ {name} < {to}"),
        }
    };
    let mut tests: Vec<String> = match levels {
        _ if low >= high => return format!("{name} is missing"),
        _ if missing && ends.iter().all(|end| end.is_infinite()) => {
            return format!("{name} is anything");
        }
        Some(levels) if high.is_finite() => vec![format!("{name} in {}", set(&ends, levels))],
        Some(levels) => {
            let others = [&[0.0], &ends[..ends.len() - 1]].concat();
            vec![format!("{name} not in {}", set(&others, levels))]
        }
        None => ends.chunks(2).map(stretch).collect(),
    };
    tests.extend(missing.then(|| "missing".to_owned()));
    if tests.len() > 1 { format!("({})", tests.join(" or ")) } else { tests.concat() }
}

/// The codes in the stretches between some `ends`, by the names of their `levels` if they have any.
fn set(ends: &[f64], levels: &[String]) -> String {
    let mut members = Vec::new();
    for stretch in ends.chunks(2) {
        let [start, end] = [stretch[0], stretch[1]].map(|end| end.ceil() as usize);
        members.extend(levels.iter().take(end).skip(start).map(|level| format!("{level:?}")));
        match (start.max(levels.len()), end) {
            (first, end) if first >= end => {}
            (first, end) if first + 1 == end => members.push(first.to_string()),
            (first, end) => members.push(format!("{first} to {}", end - 1)),
        }
    }
    format!("{{{}}}", members.join(", "))
}

/// With so many significant `digits`, or else one decimal place.
fn rounded<F: Float>(number: F, digits: usize) -> String {
    let number = number.widen();
    let decimals = (digits - 1).max(number.abs().log10().clamp(0.0, 15.0) as usize + 1);
    let short: f64 = format!("{number:.decimals$e}").parse().unwrap_or(number);
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{short:?}").trim_end_matches(".0").to_owned()
}
