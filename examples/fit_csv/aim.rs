//! What the model is trained for, from the flags that say so.

use std::collections::BTreeMap;

use crate::labelled::describe::{list, rounded};
use crate::labelled::{by_label, class, columns};
use crate::options::AimOptions;
use crate::table::Table;
use crate::tabular::{Kind, Result, Word, number};

pub struct Aim {
    /// Of two, the second is the positive one.
    pub labels: Vec<Word>,
    pub costs: BTreeMap<Word, f64>,
    /// Each of the model's columns with which the score may only rise, with its name.
    pub increasing: BTreeMap<usize, String>,
    pub decreasing: BTreeMap<usize, String>,
}

impl Aim {
    pub fn new(table: &Table, options: &AimOptions) -> Result<Self> {
        let mut labels: Vec<Word> = table.classes.keys().cloned().collect();
        if let Some(positive) = &options.positive {
            if labels.len() > 2 {
                return Err(format!(
                    "--positive needs two classes, but there are {}",
                    labels.len()
                )
                .into());
            }
            let class = class(&labels, "--positive", positive)?;
            labels.swap(class, 1);
        }
        for (flag, value) in [
            ("--false-positive-rate", options.false_positive_rate),
            ("--confidence", options.confidence),
        ] {
            if value.is_some_and(|share| !(share > 0.0 && share < 1.0)) {
                return Err(
                    format!("{flag} is a share between 0 and 1, such as 0.05 for 5%").into()
                );
            }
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
            increasing: numbers(table, "--increasing", &options.increasing)?,
            decreasing: numbers(table, "--decreasing", &options.decreasing)?,
            labels,
        };
        if let Some((_, name)) =
            aim.increasing.iter().find(|(column, _)| aim.decreasing.contains_key(column))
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
                    let names = list(columns.values().cloned(), ", ");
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

/// The model's column for each of the numbers that `flag` lists.
fn numbers(table: &Table, flag: &str, wanted: &[String]) -> Result<BTreeMap<usize, String>> {
    let entry = |place: usize| {
        let name = &table.sheet.names[place];
        match table.schema.spans().find(|(column, _)| column.place == place) {
            Some((column, span)) if column.categories.is_empty() => Ok((span.start, name.clone())),
            Some(_) => Err(format!(
                "{flag}: {name} holds categories, which have no order; write them as numbers"
            )
            .into()),
            None => Err(format!("{flag}: the model does not use {name}").into()),
        }
    };
    columns(&table.sheet, flag, wanted)?.into_iter().map(entry).collect()
}
