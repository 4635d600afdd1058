//! `ThreatSpec`: an attacker described as plain data, with patterns and a default for its columns,
//! and its conversion to a `NamedThreat`.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};

use super::schema::Schema;
use super::threat::NamedThreat;
use crate::data::{Features, matches_pattern};
use crate::error::{Error, Result, check};
use crate::norm::Lp;

/// The keys that belong above the first `[table]` of an attacker file.
const TOP_LEVEL_KEYS: [&str; 6] =
    ["eps", "norm", "standardise", "standardize", "switch_cost", "default"];
/// The limit on the number of patterns times the number of columns.
const MAX_PATTERN_TESTS: u64 = 1 << 22;

/// An attacker as an attacker file describes it: by the names of columns, with patterns such as
/// `nb_*`, and a default for all other columns. The fields have the names of the file's keys.
///
/// ```
/// use robust_linear::pipeline::{Schema, ThreatSpec};
///
/// let spec = ThreatSpec::from_toml(r#"
///     eps = 2
///     default = "frozen"
///
///     [columns]
///     "nb_*" = { only_rise = true, whole = true }
/// "#)?;
/// let names = ["age", "nb_dots", "nb_slashes", "kind"];
/// let records = [["310", "2", "3", "fine"], ["4", "7", "5", "phishing"]];
/// let schema = Schema::learn(names, records, "kind")?;
/// let threat = spec.threat(&schema, &schema.encode(names, records)?.x, names)?;
/// assert!(threat.describe(spec.eps).contains("raise nb_dots by up to 2 in whole steps"));
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ThreatSpec {
    /// The attack size ε.
    pub eps: f64,
    /// The norm in which an attack is measured.
    pub norm: Lp,
    /// Whether numeric columns without a scale are measured in standard deviations.
    pub standardise: bool,
    /// The size of a category switch or of a 0/1 flip, in columns without a cost of their own. With
    /// `None` it is 1, or less if an attacked class could not afford that.
    pub switch_cost: Option<f64>,
    /// For each listed label, the multiple of ε with which its rows are attacked. A `NamedThreat`
    /// knows no labels, so pass each entry to a builder's `class_budget` or a model's
    /// `with_class_budget`.
    pub budget: BTreeMap<String, f64>,
    /// The settings of every column that no key of `columns` matches.
    pub default: ColumnSpec,
    /// The settings for each column name or [pattern](matches_pattern).
    pub columns: BTreeMap<String, ColumnSpec>,
}

/// How the attacker may change a column. Each field stands for the method of [`NamedThreat`] with
/// the same name, and the default allows any change within ε.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ColumnSpec {
    /// The attacker cannot change the column. See [`NamedThreat::freeze`].
    pub frozen: bool,
    /// The attacker controls the column fully, at no cost.
    pub unlimited: bool,
    /// The value can only increase.
    pub only_rise: bool,
    /// The value can only decrease.
    pub only_fall: bool,
    /// The value is an integer, before and after an attack.
    pub whole: bool,
    /// The change that has size 1.
    pub scale: Option<f64>,
    /// The lowest and the highest value.
    #[serde(deserialize_with = "two_numbers")]
    pub range: Option<[f64; 2]>,
    /// The size of a category switch or of a 0/1 flip.
    pub switch_cost: Option<f64>,
}

/// Reads a range. The `toml` crate would silently drop any numbers after the second.
fn two_numbers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<[f64; 2]>, D::Error> {
    let ends = Vec::deserialize(deserializer)?.try_into();
    ends.map(Some)
        .map_err(|_| de::Error::custom("a range is two numbers, as in [0, 99] or [0, inf]"))
}

impl ThreatSpec {
    /// An attacker who can change every column.
    pub fn new(eps: f64, norm: Lp) -> Self {
        let (standardise, switch_cost, budget, default, columns) = Default::default();
        Self { eps, norm, standardise, switch_cost, budget, default, columns }
    }

    /// Builds the threat model for the columns of `schema`. Standard deviations are computed from
    /// the encoded rows `x`. `header` has the names of all of the table's columns.
    ///
    /// # Errors
    /// The same as for [`column_specs`](Self::column_specs), and for the methods of [`NamedThreat`].
    pub fn threat<'a>(
        &self,
        schema: &'a Schema,
        x: &(impl Features<f64> + ?Sized),
        header: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<NamedThreat<'a>> {
        // The default switch cost must fit the smallest attack on any attacked class.
        let mut min_size = check::non_negative("eps", self.eps)?;
        for &budget in self.budget.values() {
            if check::non_negative("a class budget", budget)? > 0.0 && budget < 1.0 {
                min_size = min_size.min((budget * self.eps).next_down().max(0.0));
            }
        }
        let mut threat = NamedThreat::new(schema, x, self.norm, min_size)?;
        if self.standardise {
            threat = threat.standardise();
        }
        if let Some(cost) = self.switch_cost {
            threat = threat.all_switch_costs(cost)?;
        }
        for (column, spec) in schema.columns.iter().zip(self.column_specs(schema, header)?) {
            threat = spec.apply(threat, &column.name)?;
        }
        Ok(threat)
    }

    /// The settings of each of the `schema`'s columns.
    ///
    /// A column follows exactly one entry: that of its own name, or else that of the matching
    /// pattern with the most characters other than `*`, or else the default. An entry that matches
    /// only names in `header` that the model does not use has no effect.
    ///
    /// # Errors
    /// [`Error::Column`] if an entry matches no column of the schema or of `header`, or if two
    /// entries with different settings match a column equally well. [`Error::TooLarge`] if the
    /// number of patterns times the number of columns exceeds 2²².
    pub fn column_specs(
        &self,
        schema: &Schema,
        header: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Vec<&ColumnSpec>> {
        let unused = header.into_iter().filter(|name| schema.find(name.as_ref()).is_err());
        let mut unused = Vec::from_iter(unused.map(|name| name.as_ref().to_owned()));
        unused.push(schema.label().into());
        let n_patterns = self.columns.keys().filter(|key| schema.find(key).is_err()).count();
        let n_tests = [n_patterns, schema.columns.len() + unused.len()];
        check::limit("patterns times columns", &n_tests, MAX_PATTERN_TESTS)?;

        // For each column, the entries that match it, each with its specificity.
        let mut matches = vec![Vec::new(); schema.columns.len()];
        for (key, spec) in &self.columns {
            if let Ok(column) = schema.find(key) {
                matches[column].push((usize::MAX, key, spec));
                continue;
            }
            let (specificity, mut is_used) = (key.chars().filter(|&c| c != '*').count(), false);
            for (column, matches) in schema.columns.iter().zip(&mut matches) {
                if matches_pattern(key, &column.name) {
                    matches.push((specificity, key, spec));
                    is_used = true;
                }
            }
            if !is_used {
                check_unused_entry(key, &unused)?;
            }
        }
        let mut specs = Vec::new();
        for (column, mut matches) in schema.columns.iter().zip(matches) {
            let best = matches.iter().map(|&(specificity, ..)| specificity).max();
            matches.retain(|&(specificity, ..)| Some(specificity) == best);
            if let Some([(_, first, _), (_, second, _)]) =
                matches.windows(2).find(|pair| pair[0].2 != pair[1].2)
            {
                return Err(column.error(format!(
                    "matches {first:?} and {second:?} equally well; give it one entry under its own name"
                )));
            }
            specs.push(matches.first().map_or(&self.default, |&(.., spec)| spec));
        }
        Ok(specs)
    }
}

/// Checks an entry that matches none of the model's columns, against the table's `unused` columns.
fn check_unused_entry(key: &str, unused: &[String]) -> Result<()> {
    let problem = match key {
        // A credit table's label is often called `default`, which must not hide this mistake.
        _ if TOP_LEVEL_KEYS.contains(&key) => {
            "is not one that the model uses; if you mean the setting, move it above [columns]"
        }
        _ if unused.iter().any(|name| matches_pattern(key, name)) => return Ok(()),
        _ if key.contains('*') => "is a pattern that matches no column of the table",
        _ => "is not in the table; check its spelling",
    };
    Err(Error::Column { column: key.into(), problem: problem.into() })
}

impl ColumnSpec {
    /// Applies these settings to the column `name`. An error names the key that caused it.
    fn apply<'a>(&self, mut threat: NamedThreat<'a>, name: &str) -> Result<NamedThreat<'a>> {
        let failed = |key: &'static str| {
            move |error| {
                let problem = match error {
                    Error::Column { problem, .. } => format!("{problem} (see `{key}`)"),
                    error => format!("has an invalid `{key}`: {error}"),
                };
                Error::Column { column: name.into(), problem }
            }
        };
        if self.frozen {
            threat = threat.freeze([name])?;
        }
        if self.only_rise {
            threat = threat.only_rise([name]).map_err(failed("only_rise"))?;
        }
        if self.only_fall {
            threat = threat.only_fall([name]).map_err(failed("only_fall"))?;
        }
        if self.whole {
            threat = threat.whole([name]).map_err(failed("whole"))?;
        }
        if let Some(unit) = self.scale {
            threat = threat.scale([name], unit).map_err(failed("scale"))?;
        }
        if let Some([low, high]) = self.range {
            threat = threat.range([name], low, high).map_err(failed("range"))?;
        }
        if let Some(cost) = self.switch_cost {
            threat = threat.switch_cost([name], cost).map_err(failed("switch_cost"))?;
        }
        if self.unlimited {
            threat = threat.unlimited([name]).map_err(failed("unlimited"))?;
        }
        Ok(threat)
    }
}
