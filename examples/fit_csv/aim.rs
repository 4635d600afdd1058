//! What the model is trained for, from the flags that say so.

use std::collections::BTreeMap;

use robust_linear::pipeline::Word;

use crate::labelled::{Part, by_label, class, columns, positive};
use crate::options::{AimOptions, Model, Options};
use crate::review::{Report, rounded};
use crate::table::Table;
use crate::tabular::Result;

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
    pub fn new(table: &Table, Options { aim: options, model, .. }: &Options) -> Result<Self> {
        let mut labels: Vec<Word> = table.classes.keys().cloned().collect();
        if let Some(positive) = &options.positive {
            if labels.len() > 2 {
                let (name, count) = (table.schema.label(), labels.len());
                return Err(format!(
                    "--positive needs two classes, but the column {name} has {count}; see --label"
                )
                .into());
            }
            let class = class(&labels, "--positive", positive)?;
            labels.swap(class, 1);
        }
        let aim = Self {
            costs: by_label(
                "--class-cost",
                &options.class_cost,
                "LABEL=COST, with a positive cost",
                &labels,
                positive,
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
        match model {
            Model::Head | Model::Piecewise if !is_free => {
                Err("--increasing and --decreasing need --model auto, linear, additive or trees"
                    .into())
            }
            Model::Head if options.false_positive_rate.is_some() => Err(
                "--false-positive-rate needs --model auto, linear, additive, trees or piecewise"
                    .into(),
            ),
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
    pub fn show(&self, report: &mut Report, options: &AimOptions) {
        if let [negative, positive] = &self.labels[..] {
            report.text(&format!("The positive label is {positive:?}."));
            if options.positive.is_none() {
                report.print("--positive changes that.");
            }
            if let Some(rate) = options.false_positive_rate {
                let share = rounded(100.0 * rate);
                report.text(&match options.confidence.map(|chance| rounded(100.0 * chance)) {
                    None => format!("The threshold will flag about {share}% of {negative:?}."),
                    Some(chance) => format!(
                        "The threshold will flag at most {share}% of {negative:?}, with {chance}% confidence."
                    ),
                });
            }
            for (columns, side) in [(&self.increasing, "against"), (&self.decreasing, "for")] {
                if !columns.is_empty() {
                    let named = columns.chunk_by(|a, b| a.name == b.name);
                    let names = Vec::from_iter(named.map(|levels| &*levels[0].name)).join(", ");
                    report.text(&format!("A rise never speaks {side} {positive:?}, in: {names}"));
                }
            }
        }
        for (label, cost) in &self.costs {
            report.text(&format!("An error on {label:?} costs {cost}."));
        }
        if options.balanced {
            report.text("Each class has the same weight.");
        }
    }
}

/// Each of the model's columns that must rise, or else fall, where one that `flag` lists does.
fn directions(table: &Table, flag: &str, wanted: &[String]) -> Result<Vec<Direction>> {
    let (Part { sheet, fields, .. }, schema) = (&table.all, &table.schema);
    let (mut directions, groups) = (Vec::new(), BTreeMap::from_iter(schema.groups()));
    for place in columns(sheet, flag, wanted)? {
        let name = &sheet.names[place];
        let index = fields.places.iter().position(|&own| own == place);
        let column =
            &schema.columns()[index.ok_or(format!("{flag}: the model does not use {name}"))?];
        if column.levels().is_none() && !groups.contains_key(column.name()) {
            return Err(
                format!("{flag}: {name} is one level of a category, which has no order").into()
            );
        }
        let unordered =
            format!("{flag}: {name} holds categories, which have no order; write them as numbers");
        // A step from no to yes raises the one level and lowers the other.
        let (start, rises) = match column.levels() {
            None => (schema.position(column.name())?, vec![true]),
            Some(levels) => {
                let rises = levels.iter().map(Word::truth).collect();
                groups.get(column.name()).map(|span| span.start).zip(rises).ok_or(unordered)?
            }
        };
        let levels = (start..).zip(rises);
        directions.extend(levels.map(|(column, rises)| Direction {
            name: name.clone(),
            column,
            rises,
        }));
    }
    Ok(directions)
}
