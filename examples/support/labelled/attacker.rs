//! Builds the threat model from the command-line flags, and describes it for the report.
//!
//! `Word` is the type of class labels that are read as text.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::pipeline::{NamedThreat, Schema, Word};
use robust_linear::{Lp, Threat};

use super::dataset::Dataset;
use super::flags::{
    AttackerOptions, find_column, find_columns, parse_assignment, parse_label_values,
    parse_positive,
};
use crate::tabular::Result;

/// The report's summary lists at most this many column names in one sentence.
const MAX_LISTED_COLUMNS: usize = 12;

/// The attacker that the model is trained and evaluated against.
pub struct Attacker {
    /// The attack size ε: the largest norm of a perturbation.
    pub eps: f64,
    pub norm: Lp,
    /// The norm and the per-column constraints, without the class budgets below.
    pub threat: Threat,
    /// The class budgets: the multiple of ε with which each label's rows are attacked. A label with
    /// 0 is never attacked, and labels with the default of 1 are left out.
    pub budgets: BTreeMap<Word, f64>,
    /// What the attacker can do to each column, in plain words.
    pub description: String,
    /// Headings and short texts for the report's summary: ε, columns and classes.
    pub summary: [(&'static str, String); 3],
    pub warnings: Vec<String>,
}

impl Attacker {
    /// Builds the attacker from `options`, for the class `labels`. `default_norm` applies if
    /// `--norm` is not given.
    ///
    /// `--standardise` uses the standard deviations of `dataset`, and `others` are further datasets
    /// that will be attacked. It is an error if an attack on any of these datasets could turn a
    /// number into a missing-value marker, such as −1.
    pub fn new(
        schema: &Schema,
        (dataset, others): (&Dataset, &[&Dataset]),
        labels: &[Word],
        default_norm: Lp,
        options: &AttackerOptions,
    ) -> Result<Self> {
        let (eps, norm) = (options.eps, options.norm.unwrap_or(default_norm));
        if !(0.0..f64::INFINITY).contains(&eps) {
            return Err("--eps must be finite and at least 0".into());
        }
        if labels.len() > 2 && !options.class_budgets.is_empty() {
            return Err(
                format!("--budget needs two classes, but there are {}", labels.len()).into()
            );
        }
        let parse_budget =
            |text: &str| parse_positive(text).or(text.parse().ok().filter(|&value| value == 0.0));
        let mut budgets = parse_label_values(
            "--budget",
            &options.class_budgets,
            "LABEL=MULTIPLE, as in ham=0",
            labels,
            parse_budget,
        )?;
        budgets.retain(|_, budget| *budget != 1.0);

        // `min_size` is the smallest attack size, `budget × ε`, of any attacked class, and at most
        // ε. `NamedThreat::new` caps the default cost of switching a category at it, so that every
        // attacked class can afford a switch. `next_down` undoes any upward rounding.
        let sizes = budgets
            .values()
            .filter(|&&budget| budget > 0.0)
            .map(|budget| (budget * eps).next_down());
        let min_size = sizes.fold(eps, f64::min).max(0.0);
        let threat =
            apply_flags(NamedThreat::new(schema, &dataset.x, norm, min_size)?, dataset, options)?;

        // The largest attack size of any class. Unless both classes are in `budgets`, some class
        // has the default budget of 1.
        let default_budget = if budgets.len() < 2 { 1.0 } else { 0.0 };
        let max_size = eps * budgets.values().copied().fold(default_budget, f64::max);
        for dataset in others.iter().chain([&dataset]) {
            let checked = dataset.apply(schema, |x, _| threat.check_markers(x, max_size));
            checked.map_err(|error| format!("{error}; see --range and --missing"))?;
        }
        let (mut description, warnings) = (threat.describe(max_size), threat.warnings());
        description.extend(budgets.iter().map(|(label, &budget)| match budget {
            0.0 => format!("\nRows whose true label is {label:?} are never attacked."),
            _ => format!(
                "\nRows whose true label is {label:?} are attacked with ε = {} ({norm} norm).",
                budget * eps
            ),
        }));
        let summary = [
            ("Attack size", describe_eps(norm, dataset, options)?),
            ("Attacked columns", describe_columns(dataset, options)?),
            ("Attacked classes", describe_classes(labels, &budgets)),
        ];
        Ok(Self { eps, norm, threat: threat.into(), budgets, description, summary, warnings })
    }

    /// Returns ε with the name of its norm, as in `ε = 0.2 (ℓ2 norm)`.
    pub fn eps_with_norm(&self) -> String {
        format!("ε = {} ({} norm)", self.eps, self.norm)
    }

    /// Fails if the `positive` label is the only one that `--budget` exempts from attack. Training
    /// for a false-positive rate defends only the positive label, so it would then defend against
    /// nothing. `flag` is the command-line flag that selects the positive label.
    pub fn check_is_attacked(&self, positive: &Word, flag: &str) -> Result<()> {
        let exempt =
            Vec::from_iter(self.budgets.keys().filter(|&label| self.budgets[label] == 0.0));
        if exempt == [positive] {
            return Err(format!("--false-positive-rate defends against attacks on rows of {positive:?}, but --budget exempts those rows; name the attacked label with {flag}").into());
        }
        Ok(())
    }
}

/// Describes ε, its norm and its units.
fn describe_eps(
    norm: Lp,
    Dataset { sheet, .. }: &Dataset,
    options: &AttackerOptions,
) -> Result<String> {
    let meanings = [
        (Lp::INFINITY, ", which limits the change to each column separately"),
        (Lp::ONE, ", which limits the sum of the changes to all columns"),
        (Lp::TWO, ", which limits the Euclidean length of the change to a row"),
    ];
    let meaning = meanings.iter().find(|(known, _)| *known == norm).map_or("", |(_, text)| text);
    let unit = if options.standardise { "standard deviations" } else { "own units" };
    let mut scales = Vec::new();
    for (name, scale) in options.scale.iter().filter_map(|setting| setting.rsplit_once('=')) {
        let indices = find_columns(sheet, "--scale", &[name.into()])?;
        scales.extend(
            indices.iter().map(|&index| format!("{} in {}", scale.trim(), sheet.names[index])),
        );
    }
    let units = match scales.is_empty() {
        true => format!("Numeric changes are measured in each column's {unit}"),
        false => format!(
            "A size of 1 is a change of {}. Any other numeric column is measured in its {unit}",
            abbreviated_list(&scales)
        ),
    };
    Ok(format!("ε = {} in the {norm} norm{meaning}. {units}.", options.eps))
}

/// Lists the model's columns that are not frozen.
fn describe_columns(
    Dataset { sheet, columns, .. }: &Dataset,
    options: &AttackerOptions,
) -> Result<String> {
    let frozen = find_columns(sheet, "--frozen", &options.frozen)?;
    let movable = find_columns(sheet, "--movable", &options.movable)?;
    let is_attacked =
        |index| !frozen.contains(index) && (options.movable.is_empty() || movable.contains(index));
    let attacked =
        columns.names.iter().zip(&columns.indices).filter(|(_, index)| is_attacked(*index));
    let names = Vec::from_iter(attacked.map(|(name, _)| name.clone()));
    let (count, total) = (names.len(), columns.names.len());
    Ok(match count {
        0 => "None.".into(),
        _ => format!(
            "{count} of {total}: {}. \"Threat model\" below gives the limit for each.",
            abbreviated_list(&names)
        ),
    })
}

/// Says which classes are attacked, and with what multiple of ε.
fn describe_classes(labels: &[Word], budgets: &BTreeMap<Word, f64>) -> String {
    if budgets.is_empty() {
        return "Rows of every class are attacked.".into();
    }
    let sentence = |label: &Word| match budgets.get(label) {
        None => format!("Rows of {label:?} are attacked."),
        Some(0.0) => format!("Rows of {label:?} are not attacked."),
        Some(budget) => format!("Rows of {label:?} are attacked with {budget} times ε."),
    };
    Vec::from_iter(labels.iter().map(sentence)).join(" ")
}

/// Joins `items` with commas, and replaces the end of a long list with a count.
fn abbreviated_list(items: &[String]) -> String {
    match items.split_at_checked(MAX_LISTED_COLUMNS) {
        Some((listed, rest @ [_, ..])) => format!("{} and {} more", listed.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// Adds the per-column constraints in `options` to `threat`.
fn apply_flags<'a>(
    mut threat: NamedThreat<'a>,
    Dataset { sheet, columns, .. }: &Dataset,
    options: &AttackerOptions,
) -> Result<NamedThreat<'a>> {
    let schema_name = |index| columns.name_of(index);
    // A column that is named in both `--frozen` and `--movable` is an error. Patterns are not
    // checked, so that `--movable 'job_*' --frozen job_cook` can make an exception.
    let named = |flag, list: &[String]| {
        BTreeSet::from_iter(list.iter().filter_map(|name| find_column(sheet, flag, name).ok()))
    };
    let (frozen, movable) =
        (named("--frozen", &options.frozen), named("--movable", &options.movable));
    if let Some(&index) = frozen.intersection(&movable).next() {
        return Err(format!("{} is under both --frozen and --movable", sheet.names[index]).into());
    }
    threat = threat.freeze(
        find_columns(sheet, "--frozen", &options.frozen)?.into_iter().filter_map(schema_name),
    )?;
    if !options.movable.is_empty() {
        threat = threat.movable(
            find_columns(sheet, "--movable", &options.movable)?.into_iter().filter_map(schema_name),
        )?;
    }
    if options.standardise {
        threat = threat.standardise();
    }
    let mut earlier_values = BTreeMap::new();
    // `set!("--scale", scale(name, unit))` calls `threat.scale([column], unit)` for each column
    // that `name` matches. It is an error if one flag gives a column two different values.
    macro_rules! set {
        ($flag:literal, $setter:ident($name:expr $(, $value:expr)*)) => {
            for index in find_columns(sheet, $flag, &[$name.to_string()])? {
                let (name, value) = (&sheet.names[index], Vec::<f64>::from([$($value),*]));
                if earlier_values.insert(($flag, index), value.clone()).is_some_and(|earlier| earlier != value) {
                    return Err(format!("{}: {name} is given two different values", $flag).into());
                }
                let unused = || format!("{}: the model does not use {name}", $flag);
                let changed = threat.$setter([schema_name(index).ok_or_else(unused)?] $(, $value)*);
                threat = changed.map_err(|error| format!("{}: {error}", $flag))?;
            }
        };
    }
    for name in &options.only_rise {
        set!("--only-rise", only_rise(name));
    }
    for name in &options.only_fall {
        set!("--only-fall", only_fall(name));
    }
    for name in &options.whole {
        set!("--whole", whole(name));
    }
    for setting in &options.scale {
        let (name, unit) = parse_assignment(
            "--scale",
            setting,
            "COLUMN=UNIT, with a positive unit",
            parse_positive,
        )?;
        set!("--scale", scale(name, unit));
    }
    for setting in &options.range {
        let (name, [low, high]) = parse_assignment(
            "--range",
            setting,
            "COLUMN=LOW:HIGH, with the lower end first",
            parse_range,
        )?;
        set!("--range", range(name, low, high));
    }
    // The cost for all columns is set first, so that a per-column cost overrides it whatever their
    // order on the command line.
    if let Some(cost) = options.switch_cost.iter().rev().find_map(|setting| parse_positive(setting))
    {
        threat = threat.all_switch_costs(cost)?;
    }
    for setting in options.switch_cost.iter().filter(|setting| parse_positive(setting).is_none()) {
        let (name, cost) = parse_assignment(
            "--switch-cost",
            setting,
            "a positive COST or COLUMN=COST",
            parse_positive,
        )?;
        set!("--switch-cost", switch_cost(name, cost));
    }
    Ok(threat)
}

/// Parses `LOW:HIGH`. An omitted end is infinite.
fn parse_range(text: &str) -> Option<[f64; 2]> {
    let (low, high) = text.split_once(':')?;
    let end = |text: &str, if_omitted: f64| {
        if text.is_empty() { Some(if_omitted) } else { text.parse().ok() }
    };
    Some([end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?])
        .filter(|[low, high]| low <= high)
}
