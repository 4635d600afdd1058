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
            let describe = |condition: &Condition<F>| match self.column_names() {
                Some(names) => describe(condition, &names[condition.column]),
                None => describe(condition, &format!("x{}", condition.column)),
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

fn describe<F: Float>(condition: &Condition<F>, name: &str) -> String {
    let &Condition { low, high, missing, .. } = condition;
    let [from, to] = [low, high].map(|end| rounded(end, 6));
    let test = match (low.is_finite(), high.is_finite()) {
        _ if low >= high => return format!("{name} is missing"),
        (false, false) if missing => return format!("{name} is anything"),
        (false, false) => format!("{name} is not missing"),
        (true, false) => format!("{name} ≥ {from}"),
        (false, true) => format!("{name} < {to}"),
        (true, true) => format!("{from} ≤ {name} < {to}"),
    };
    if missing { format!("({test} or missing)") } else { test }
}

/// With so many significant `digits`, or else one decimal place.
fn rounded<F: Float>(number: F, digits: usize) -> String {
    let number = number.widen();
    let decimals = (digits - 1).max(number.abs().log10().clamp(0.0, 15.0) as usize + 1);
    let short: f64 = format!("{number:.decimals$e}").parse().unwrap_or(number);
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{short:?}").trim_end_matches(".0").to_owned()
}
