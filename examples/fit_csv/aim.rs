//! What the model is trained for, from the flags that say so.

use std::collections::BTreeMap;

use crate::labelled::describe::{list, rounded};
use crate::labelled::{by_label, class, columns};
use crate::options::AimOptions;
use crate::table::Table;
use crate::tabular::{Kind, Result, Word, flag as truth, number};

pub struct Aim {
    /// Of two, the second is the positive one.
    pub labels: Vec<Word>,
    pub costs: BTreeMap<Word, f64>,
    increasing: Vec<Direction>,
    decreasing: Vec<Direction>,
}

/// How one of the model's columns moves as a named one of the file's rises.
#[derive(PartialEq)]
struct Direction {
    name: String,
    column: usize,
    rises: bool,
}

impl Aim {
    pub fn new(table: &Table, options: &AimOptions) -> Result<Self> {
        let mut labels: Vec<Word> = table.classes.keys().cloned().collect();
        if let Some(positive) = &options.positive {
            if labels.len() > 2 {
                let (name, count) = (&table.schema.names[table.schema.label], labels.len());
                return Err(format!(
                    "--positive needs two classes, but the column {name} has {count}; see --label"
                )
                .into());
            }
            let class = class(&labels, "--positive", positive)?;
            labels.swap(class, 1);
        }
        let cost = |text: &str| number(text, false).filter(|&cost| cost > 0.0);
        let aim = Self {
            costs: by_label(
                "--class-cost",
                &options.class_cost,
                "LABEL=COST, with a positive cost",
                &labels,
                cost,
            )?,
            increasing: directions(table, "--increasing", &options.increasing)?,
            decreasing: directions(table, "--decreasing", &options.decreasing)?,
            labels,
        };
        if let Some(Direction { name, .. }) =
            aim.increasing.iter().find(|own| aim.decreasing.contains(own))
        {
            return Err(format!("{name} is under both --increasing and --decreasing").into());
        }
        let is_free = aim.increasing.is_empty() && aim.decreasing.is_empty();
        match table.schema.model {
            Kind::Multiclass | Kind::Piecewise if !is_free => {
                Err("--increasing and --decreasing need --model linear, additive or trees".into())
            }
            Kind::Multiclass if options.false_positive_rate.is_some() => {
                Err("--false-positive-rate needs --model linear, additive, trees or piecewise"
                    .into())
            }
            _ => Ok(aim),
        }
    }

    /// The model's columns with which the score may only rise, or else only fall.
    pub fn monotone_columns(&self, score_rises: bool) -> Vec<usize> {
        let increasing = self.increasing.iter().filter(|own| own.rises == score_rises);
        let decreasing = self.decreasing.iter().filter(|own| own.rises != score_rises);
        increasing.chain(decreasing).map(|own| own.column).collect()
    }

    /// In plain words, a line for each part.
    pub fn describe(&self, options: &AimOptions) -> String {
        let mut text = String::new();
        if let [negative, positive] = &self.labels[..] {
            text += &format!("The positive label is {positive:?}. --positive changes that.\n");
            if let Some(rate) = options.false_positive_rate {
                let share = rounded(100.0 * rate);
                text += &match options.confidence.map(|chance| rounded(100.0 * chance)) {
                    None => format!("The threshold will flag about {share}% of {negative:?}.\n"),
                    Some(chance) => format!(
                        "The threshold will flag at most {share}% of {negative:?}, with {chance}% confidence.\n"
                    ),
                };
            }
            for (columns, side) in [(&self.increasing, "against"), (&self.decreasing, "for")] {
                if !columns.is_empty() {
                    let named = columns.chunk_by(|a, b| a.name == b.name);
                    let names = list(named.map(|levels| levels[0].name.clone()), ", ");
                    text += &format!("A rise never speaks {side} {positive:?}, in: {names}\n");
                }
            }
        }
        text.extend(
            self.costs.iter().map(|(label, cost)| format!("An error on {label:?} costs {cost}.\n")),
        );
        text
    }
}

/// Each of the model's columns that must rise, or else fall, where one that `flag` lists does.
fn directions(table: &Table, flag: &str, wanted: &[String]) -> Result<Vec<Direction>> {
    let mut directions = Vec::new();
    for place in columns(&table.sheet, flag, wanted)? {
        let name = &table.sheet.names[place];
        let (column, span) = table
            .schema
            .spans()
            .find(|(column, _)| column.place == place)
            .ok_or(format!("{flag}: the model does not use {name}"))?;
        let unordered =
            format!("{flag}: {name} holds categories, which have no order; write them as numbers");
        // A step from no to yes raises the one level and lowers the other.
        let is_yes = |word: &Word| truth(&word.text, false).map(|value| value == 1.0);
        let rises: Option<Vec<bool>> = match &column.categories[..] {
            [] => Some(vec![true]),
            levels => levels.iter().map(is_yes).collect(),
        };
        let levels = span.zip(rises.ok_or(unordered)?);
        directions.extend(levels.map(|(column, rises)| Direction {
            name: name.clone(),
            column,
            rises,
        }));
    }
    Ok(directions)
}
