//! The command-line flags for the attacker. They are translated into the `ThreatSpec` that an
//! attacker file would give.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use robust_linear::Lp;
use robust_linear::pipeline::{ColumnSpec, ThreatSpec, Word};

use super::dataset::Dataset;
use super::flags::{find_columns, parse_assignment, parse_label_values, parse_positive};
use crate::tabular::{Result, Sheet, with_path_in_error};

/// The flags that cannot be combined with `--attacker`.
const REPLACED_BY_FILE: [&str; 13] = [
    "write_attacker",
    "norm",
    "standardise",
    "scale",
    "frozen",
    "movable",
    "unlimited",
    "only_rise",
    "only_fall",
    "whole",
    "range",
    "switch_cost",
    "class_budgets",
];
/// The ε of a starting file if `--eps` is not given, in standard deviations.
const STARTING_EPS: f64 = 0.1;

/// Command-line options that define the threat model.
#[derive(clap::Args)]
#[command(next_help_heading = "Attacker")]
pub struct AttackerOptions {
    /// A TOML file that describes the attacker, in place of the flags in this section. Of those,
    /// only --eps may be given too, and overrides the file's.
    #[arg(long = "attacker", id = "attacker", value_name = "FILE", conflicts_with_all = REPLACED_BY_FILE)]
    pub file: Option<PathBuf>,
    /// Write a starting attacker file for the table, with the settings of the flags below, and stop.
    #[arg(long, value_name = "FILE")]
    pub write_attacker: Option<PathBuf>,
    /// The attack size ε: the largest change to a row, measured by --norm. It is in the columns'
    /// own units, unless --standardise or --scale is given.
    #[arg(long, required_unless_present_any = ["attacker", "write_attacker"])]
    pub eps: Option<f64>,
    /// The ℓp norm of a change: inf (the largest change to any column), 1 (the sum of the changes),
    /// 2 (Euclidean) or any other p [default: inf, but 2 for fit_csv's --model linear, head and
    /// piecewise].
    #[arg(long)]
    pub norm: Option<Lp>,
    /// Measure the change to each numeric column in standard deviations of that column.
    #[arg(long, alias = "standardize")]
    pub standardise: bool,
    /// The unit in which a column's change is measured: with income=500, a change of 500 has size
    /// 1.
    #[arg(long, value_name = "COLUMN=UNIT", value_delimiter = ',')]
    pub scale: Vec<String>,
    /// Columns that the attacker cannot change.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub frozen: Vec<String>,
    /// The only columns that the attacker can change [default: all].
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub movable: Vec<String>,
    /// Columns that the attacker controls fully: it can set any value, at no cost.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub unlimited: Vec<String>,
    /// Numeric or yes/no columns that the attacker can only increase.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub only_rise: Vec<String>,
    /// Numeric or yes/no columns that the attacker can only decrease.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub only_fall: Vec<String>,
    /// Numeric columns that hold integers, before and after an attack.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub whole: Vec<String>,
    /// Bounds that a numeric column stays within, as in hours=0:99. Omit an end for no bound.
    #[arg(long, value_name = "COLUMN=LOW:HIGH", value_delimiter = ',')]
    pub range: Vec<String>,
    /// The cost of switching a category or flipping a 0/1 column, in the same units as --eps, for
    /// all columns or for one [default: 1, or the smallest ε of an attacked class if that is less].
    #[arg(long, value_name = "[COLUMN=]COST", value_delimiter = ',')]
    pub switch_cost: Vec<String>,
    /// The class budget: rows with this true label are attacked with this multiple of --eps. With
    /// legit=0, legit rows are never attacked. For two classes only [default: 1].
    #[arg(long = "budget", value_name = "LABEL=MULTIPLE", allow_hyphen_values = true)]
    pub class_budgets: Vec<String>,
}

impl AttackerOptions {
    /// Returns the attacker that the file or the flags describe, for the columns of `dataset` and
    /// the class `labels`. `default_norm` applies to flags without `--norm`.
    pub fn spec(&self, dataset: &Dataset, labels: &[Word], default_norm: Lp) -> Result<ThreatSpec> {
        if self.eps.is_some_and(|eps| !(0.0..f64::INFINITY).contains(&eps)) {
            return Err("--eps must be finite and at least 0".into());
        }
        if let Some(path) = &self.file {
            let mut spec = with_path_in_error(path, || {
                Ok(ThreatSpec::from_toml(&std::fs::read_to_string(path)?)?)
            })?;
            spec.eps = self.eps.unwrap_or(spec.eps);
            return Ok(spec);
        }
        let mut spec =
            ThreatSpec::new(self.eps.unwrap_or(STARTING_EPS), self.norm.unwrap_or(default_norm));
        spec.standardise = self.standardise || self.eps.is_none();
        spec.switch_cost =
            self.switch_cost.iter().rev().find_map(|setting| parse_positive(setting));
        let parse_budget =
            |text: &str| parse_positive(text).or(text.parse().ok().filter(|&value| value == 0.0));
        let budgets = parse_label_values(
            "--budget",
            &self.class_budgets,
            "LABEL=MULTIPLE, as in ham=0",
            labels,
            parse_budget,
        )?;
        spec.budget = budgets.into_iter().map(|(label, budget)| (label.into(), budget)).collect();
        spec.default.frozen = !self.movable.is_empty();

        let (specs, columns) = (self.column_specs(&dataset.sheet)?, &dataset.columns);
        let named = columns.names.iter().zip(&columns.indices);
        spec.columns = named.map(|(name, &index)| (name.clone(), specs[index].clone())).collect();
        Ok(spec)
    }

    /// Rewrites an error about the attacker, so that it names the file or else the flag.
    pub fn describe_error(&self, error: impl std::fmt::Display) -> String {
        let keys =
            ["only_rise", "only_fall", "whole", "scale", "range", "switch_cost", "unlimited"];
        let to_flag = |text: String, key: &&str| {
            text.replace(&format!("`{key}`"), &format!("--{}", key.replace('_', "-")))
        };
        match &self.file {
            Some(path) => format!("{}: {error}", path.display()),
            None => keys.iter().fold(error.to_string(), to_flag),
        }
    }

    /// Returns the settings that the flags give each column of `sheet`.
    fn column_specs(&self, sheet: &Sheet) -> Result<Vec<ColumnSpec>> {
        // A column that is named in both `--frozen` and `--movable` is an error. Patterns are not
        // checked, so that `--movable 'job_*' --frozen job_cook` can make an exception.
        let named = |flag, list: &[String]| -> Result<BTreeSet<usize>> {
            let names = Vec::from_iter(list.iter().filter(|name| !name.contains('*')));
            Ok(BTreeSet::from_iter(find_columns(sheet, flag, &names)?))
        };
        let (frozen, movable) =
            (named("--frozen", &self.frozen)?, named("--movable", &self.movable)?);
        if let Some(&index) = frozen.intersection(&movable).next() {
            return Err(
                format!("{} is under both --frozen and --movable", sheet.names[index]).into()
            );
        }

        let mut specs = vec![ColumnSpec::default(); sheet.names.len()];
        specs.iter_mut().for_each(|spec| spec.frozen = !self.movable.is_empty());
        let mut set = |flag, list: &[String], change: fn(&mut ColumnSpec)| -> Result<()> {
            find_columns(sheet, flag, list)?
                .into_iter()
                .for_each(|index| change(&mut specs[index]));
            Ok(())
        };
        set("--movable", &self.movable, |spec| spec.frozen = false)?;
        set("--frozen", &self.frozen, |spec| spec.frozen = true)?;
        set("--unlimited", &self.unlimited, |spec| spec.unlimited = true)?;
        set("--only-rise", &self.only_rise, |spec| spec.only_rise = true)?;
        set("--only-fall", &self.only_fall, |spec| spec.only_fall = true)?;
        set("--whole", &self.whole, |spec| spec.whole = true)?;

        let form = "COLUMN=UNIT, with a positive unit";
        for (index, unit) in values_by_column(sheet, "--scale", &self.scale, form, parse_positive)?
        {
            specs[index].scale = Some(unit);
        }
        let form = "COLUMN=LOW:HIGH, with the lower end first";
        for (index, range) in values_by_column(sheet, "--range", &self.range, form, parse_range)? {
            specs[index].range = Some(range);
        }
        let costs = self.switch_cost.iter().filter(|setting| parse_positive(setting).is_none());
        let form = "a positive COST or COLUMN=COST";
        for (index, cost) in values_by_column(sheet, "--switch-cost", costs, form, parse_positive)?
        {
            specs[index].switch_cost = Some(cost);
        }
        Ok(specs)
    }
}

/// Parses the `settings` of `flag`, such as `income=500`, into a value for each column index. `form`
/// describes the expected syntax in error messages.
fn values_by_column<'a, T: Copy + PartialEq>(
    sheet: &Sheet,
    flag: &str,
    settings: impl IntoIterator<Item = &'a String>,
    form: &str,
    parse: fn(&str) -> Option<T>,
) -> Result<BTreeMap<usize, T>> {
    let mut values = BTreeMap::new();
    for setting in settings {
        let (name, value) = parse_assignment(flag, setting, form, parse)?;
        for index in find_columns(sheet, flag, &[name])? {
            if values.insert(index, value).is_some_and(|earlier| earlier != value) {
                return Err(format!(
                    "{flag}: {} is given two different values",
                    sheet.names[index]
                )
                .into());
            }
        }
    }
    Ok(values)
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
