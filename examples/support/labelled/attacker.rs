//! Builds the threat model from an attacker file or the command-line flags, and describes it for the report.
//!
//! `Word` is the type of class labels that are read as text.

use std::collections::BTreeMap;

use robust_linear::pipeline::{ColumnSpec, Schema, ThreatSpec, Word};
use robust_linear::{Lp, Threat};

use super::attacker_flags::AttackerOptions;
use super::dataset::Dataset;
use super::flags::values_by_label;
use crate::tabular::{Result, progress};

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
    /// What the file or the flags say.
    pub spec: ThreatSpec,
    /// The name and the settings of each of the model's columns.
    pub columns: Vec<(String, ColumnSpec)>,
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
        progress::step("building the threat model");
        let spec = options.spec(dataset, labels, default_norm)?;
        let (eps, norm, header) = (spec.eps, spec.norm, &dataset.sheet.names);
        let threat = spec
            .threat(schema, &dataset.x, header)
            .map_err(|error| options.describe_error(error))?;
        let names = schema.columns().iter().map(|column| column.name().to_owned());
        let columns =
            Vec::from_iter(names.zip(spec.column_specs(schema, header)?.into_iter().cloned()));
        if labels.len() > 2 && !spec.budget.is_empty() {
            let problem = format!(
                "a class budget (--budget) needs two classes, but there are {}",
                labels.len()
            );
            return Err(options.describe_error(problem).into());
        }
        let given = spec.budget.iter().map(|(label, &budget)| (&**label, budget));
        let mut budgets = values_by_label("[budget]", given, labels)
            .map_err(|error| options.describe_error(error))?;
        budgets.retain(|_, budget| *budget != 1.0);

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
            ("Attack size", describe_eps(&spec, &columns)),
            ("Attacked columns", describe_columns(&columns)),
            ("Attacked classes", describe_classes(labels, &budgets)),
        ];
        Ok(Self {
            eps,
            norm,
            threat: threat.into(),
            budgets,
            spec,
            columns,
            description,
            summary,
            warnings,
        })
    }

    /// Returns ε with the name of its norm, as in `ε = 0.2 (ℓ2 norm)`.
    pub fn eps_with_norm(&self) -> String {
        format!("ε = {} ({} norm)", self.eps, self.norm)
    }

    /// Fails if the `positive` label is the only one that `--budget` exempts from attack. Training
    /// for a false-positive rate defends only the positive label, so it would then defend against
    /// nothing. `flag` ends the error message, and says which command-line flag selects the
    /// positive label.
    pub fn check_is_attacked(&self, positive: &Word, flag: &str) -> Result<()> {
        let exempt =
            Vec::from_iter(self.budgets.keys().filter(|&label| self.budgets[label] == 0.0));
        if exempt == [positive] {
            return Err(format!("--false-positive-rate is about attacks on rows of {positive:?}, but those rows have a budget of 0; correct the budget, or name the other label with {flag}").into());
        }
        Ok(())
    }
}

/// Describes ε, its norm and its units.
fn describe_eps(spec: &ThreatSpec, columns: &[(String, ColumnSpec)]) -> String {
    let ThreatSpec { eps, norm, .. } = *spec;
    let meanings = [
        (Lp::INFINITY, ", which limits the change to each column separately"),
        (Lp::ONE, ", which limits the sum of the changes to all columns"),
        (Lp::TWO, ", which limits the Euclidean length of the change to a row"),
    ];
    let meaning = meanings.iter().find(|(known, _)| *known == norm).map_or("", |(_, text)| text);
    let unit = if spec.standardise { "standard deviations" } else { "own units" };
    let scales = Vec::from_iter(
        columns.iter().filter_map(|(name, spec)| Some(format!("{} in {name}", spec.scale?))),
    );
    let units = match scales.is_empty() {
        true => format!("Numeric changes are measured in each column's {unit}"),
        false => format!(
            "A size of 1 is a change of {}. Any other numeric column is measured in its {unit}",
            abbreviated_list(&scales)
        ),
    };
    format!("ε = {eps} in the {norm} norm{meaning}. {units}.")
}

/// Lists the model's columns that are not frozen.
fn describe_columns(columns: &[(String, ColumnSpec)]) -> String {
    let attacked = columns.iter().filter(|(_, spec)| !spec.frozen);
    let names = Vec::from_iter(attacked.map(|(name, spec)| match spec.unlimited {
        true => format!("{name} (unlimited)"),
        false => name.clone(),
    }));
    match (names.len(), columns.len()) {
        (0, _) => "None.".into(),
        (count, total) => format!(
            "{count} of {total}: {}. \"Threat model\" below gives the limit for each.",
            abbreviated_list(&names)
        ),
    }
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
