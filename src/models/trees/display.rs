//! The `Display` implementation of a tree ensemble, which prints it as a list of rules.

use std::fmt;

use super::model::RobustTrees;
use super::rule::{Condition, Rule};
use crate::data::Label;
use crate::numeric::float::Float;

/// Prints a heading and then one rule per line, in the order of [`RobustTrees::rules`]. Unnamed
/// columns appear as `x0`, `x1` and so on. Numbers are rounded: a threshold keeps six significant
/// digits, or more if its integer part is longer.
impl<F: Float, L: Label> fmt::Display for RobustTrees<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [negative, positive] = self.classes();
        let intercept = format_rounded(self.intercept(), 4);
        write!(
            formatter,
            "Predicts {positive:?} if the intercept ({intercept}) plus the values of the matching rules is at least 0, else {negative:?}:"
        )?;
        for Rule { conditions, value } in self.rules() {
            let describe = |condition @ &Condition { column, .. }: &Condition<F>| {
                let name =
                    self.column_names().map_or(format!("x{column}"), |names| names[column].clone());
                describe_condition(condition, &name, self.categories(column))
            };
            let descriptions: Vec<String> = conditions.iter().map(describe).collect();
            match descriptions.is_empty() {
                true => write!(formatter, "\n{value:+8.3}  always")?,
                false => write!(formatter, "\n{value:+8.3}  if {}", descriptions.join(" and "))?,
            }
        }
        Ok(())
    }
}

/// Formats a condition on the column called `name`. `levels` holds the names of the levels if the
/// column is categorical, and is `None` if it is numeric.
fn describe_condition<F: Float>(
    condition: &Condition<F>,
    name: &str,
    levels: Option<&[String]>,
) -> String {
    // The condition accepts NaN if `missing` is true, and the numbers in some intervals within
    // `low..high`. `endpoints` lists the start and end of each interval.
    let &Condition { low, high, missing, .. } = condition;
    let endpoints: Vec<f64> = condition.endpoints().collect();
    let interval = |endpoints: &[f64]| {
        let [from, to] = [endpoints[0], endpoints[1]].map(|end| format_rounded(end, 6));
        match (endpoints[0].is_finite(), endpoints[1].is_finite()) {
            (false, false) => format!("{name} is not missing"),
            (true, false) => format!("{name} ≥ {from}"),
            (false, true) => format!("{name} < {to}"),
            (true, true) => format!("{from} ≤ {name} < {to}"),
        }
    };
    let mut alternatives: Vec<String> = match levels {
        _ if low >= high => return format!("{name} is missing"),
        _ if missing && endpoints.iter().all(|end| end.is_infinite()) => {
            return format!("{name} is anything");
        }
        Some(levels) if high.is_finite() => {
            vec![format!("{name} in {}", describe_levels(&endpoints, levels))]
        }
        Some(levels) => {
            // The set of codes is unbounded, so list the codes that are excluded from it.
            let excluded = [&[0.0], &endpoints[..endpoints.len() - 1]].concat();
            vec![format!("{name} not in {}", describe_levels(&excluded, levels))]
        }
        None => endpoints.chunks(2).map(interval).collect(),
    };
    alternatives.extend(missing.then(|| "missing".to_owned()));
    if alternatives.len() > 1 {
        format!("({})", alternatives.join(" or "))
    } else {
        alternatives.concat()
    }
}

/// Formats the set of category codes in the half-open intervals whose `endpoints` are listed in
/// pairs. A code appears as its name in `levels`, or as a number if it has no name.
fn describe_levels(endpoints: &[f64], levels: &[String]) -> String {
    let mut members = Vec::new();
    for interval in endpoints.chunks(2) {
        let [start, end] = [interval[0], interval[1]].map(|endpoint| endpoint.ceil() as usize);
        members.extend(levels.iter().take(end).skip(start).map(|level| format!("{level:?}")));
        // The codes from `levels.len()` on have no names.
        match (start.max(levels.len()), end) {
            (first, end) if first >= end => {}
            (first, end) if first + 1 == end => members.push(first.to_string()),
            (first, end) => members.push(format!("{first} to {}", end - 1)),
        }
    }
    format!("{{{}}}", members.join(", "))
}

/// Formats `number` with `digits` significant digits, or with more if needed to keep one decimal
/// place.
fn format_rounded<F: Float>(number: F, digits: usize) -> String {
    let number = number.widen();
    // The number of decimals in scientific notation, which has one digit before the point.
    let decimals = (digits - 1).max(number.abs().log10().clamp(0.0, 15.0) as usize + 1);
    let rounded: f64 = format!("{number:.decimals$e}").parse().unwrap_or(number);
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{rounded:?}").trim_end_matches(".0").to_owned()
}
