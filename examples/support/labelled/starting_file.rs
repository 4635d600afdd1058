//! Implements `--write-attacker`: a starting attacker file, with a line for each of a table's columns.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use robust_linear::pipeline::{ColumnSpec, Schema, ThreatSpec, matches_pattern};

use super::attacker::Attacker;
use super::dataset::Dataset;
use crate::tabular::{Result, fold_case, print_stderr};

/// Columns get a common pattern, such as `nb_*`, if at least this many have its prefix.
const MIN_COLUMNS_FOR_PATTERN: usize = 3;
const COLUMNS_HELP: &str = r#"# A column's entry is "frozen", "movable", "unlimited", "only_rise", "only_fall" or "whole", or a
# table such as { only_rise = true, whole = true, scale = 5, range = [0, inf] } or { switch_cost = 2 }.
# In a name, * stands for any text. A column follows only its most specific entry, or else the default.
# To change a column below, remove the # before it, and edit its entry."#;

/// Writes the file for `attacker` to `path`, which must not exist.
pub fn write(path: &Path, attacker: &Attacker, schema: &Schema, dataset: &Dataset) -> Result<()> {
    let written = File::create_new(path)
        .and_then(|mut file| file.write_all(text(attacker, schema, dataset).as_bytes()));
    written
        .map_err(|error| format!("--write-attacker: cannot create {}: {error}", path.display()))?;
    print_stderr(format!("Wrote {}. Edit it, and pass it as --attacker.", path.display()));
    Ok(())
}

pub fn text(attacker: &Attacker, schema: &Schema, dataset: &Dataset) -> String {
    let ThreatSpec { eps, norm, standardise, switch_cost, budget, default, .. } = &attacker.spec;
    let mut lines = vec![
        format!("eps = {eps:?}  # the largest change to a row, measured by the norm"),
        format!(
            "norm = {}  # inf limits each column separately, and 1 limits the sum of the changes",
            norm.p()
        ),
        format!(
            "standardise = {standardise}  # whether numbers without a scale are measured in standard deviations"
        ),
    ];
    lines.extend(switch_cost.map(|cost| format!("switch_cost = {cost:?}")));
    lines.push(format!("default = {}  # for every column without an entry", entry(default)));
    lines.push(
        "\n[budget]  # a label's multiple of eps: with legit = 0, legit rows are never attacked"
            .into(),
    );
    lines.extend(budget.iter().map(|(label, multiple)| format!("{} = {multiple:?}", key(label))));
    lines.push(format!("\n[columns]\n{COLUMNS_HELP}"));

    let line = |name: &str, spec: &ColumnSpec, remark: &str| {
        let comment_mark = if spec == default { "# " } else { "" };
        format!("{comment_mark}{} = {}  # {remark}", key(name), entry(spec))
    };
    let (columns, patterns) = (&attacker.columns, common_patterns(&attacker.columns));
    for (index, ((name, spec), values)) in
        columns.iter().zip(describe_values(schema, dataset)).enumerate()
    {
        match pattern_of(name).and_then(|pattern| patterns.get_key_value(&pattern)) {
            Some((pattern, members)) if members[0] == index => {
                lines.push(line(
                    pattern,
                    spec,
                    &format!("{} columns; {name} has {values}", members.len()),
                ));
            }
            Some(_) => {}
            None => lines.push(line(name, spec, &values)),
        }
    }
    lines.join("\n") + "\n"
}

/// The pattern for the names that equal `name` up to its first `_` or `.`, if it has one.
fn pattern_of(name: &str) -> Option<String> {
    let prefix = &name[..=name.find(['_', '.'])?];
    (!prefix.contains('*')).then(|| fold_case(prefix) + "*")
}

/// The patterns that can stand for several columns with equal settings, each with their indices.
fn common_patterns(columns: &[(String, ColumnSpec)]) -> BTreeMap<String, Vec<usize>> {
    let mut patterns = BTreeMap::<String, Vec<usize>>::new();
    for (index, (name, _)) in columns.iter().enumerate() {
        pattern_of(name)
            .into_iter()
            .for_each(|pattern| patterns.entry(pattern).or_default().push(index));
    }
    patterns.retain(|pattern, members| {
        let is_like_members = |(name, spec): &(String, ColumnSpec)| {
            !matches_pattern(pattern, name) || *spec == columns[members[0]].1
        };
        members.len() >= MIN_COLUMNS_FOR_PATTERN && columns.iter().all(is_like_members)
    });
    patterns
}

/// A short description of the values of each of the `schema`'s columns.
fn describe_values(schema: &Schema, dataset: &Dataset) -> Vec<String> {
    // For each encoded column: its lowest value, its highest, and whether all are integers.
    let mut statistics = vec![(f64::INFINITY, f64::NEG_INFINITY, true); dataset.x.n_columns()];
    for (column, value) in (0..dataset.x.n_rows()).flat_map(|row| dataset.x.row(row)) {
        let (low, high, is_whole) = statistics[column];
        statistics[column] =
            (low.min(value), high.max(value), is_whole && (value.is_nan() || value.fract() == 0.0));
    }
    let describe = |column: &robust_linear::pipeline::Column| match schema
        .position(column.name())
        .map(|position| statistics[position])
    {
        Err(_) => "categories".into(),
        Ok((low, high, _)) if low > high => "no values".into(),
        Ok((0.0, 1.0, true)) => "only 0 and 1".into(),
        Ok((low, high, true)) => format!("whole numbers from {low} to {high}"),
        Ok((low, high, false)) => format!("numbers from {low:?} to {high:?}"),
    };
    schema.columns().iter().map(describe).collect()
}

/// A name as a TOML key. Its escapes are those of JSON, plus one for the control character DEL.
fn key(name: &str) -> String {
    serde_json::Value::from(name).to_string().replace('\u{7f}', "\\u007f")
}

/// A column's settings in TOML: a word if one is enough, and otherwise a table.
fn entry(spec: &ColumnSpec) -> String {
    let ColumnSpec {
        frozen,
        unlimited,
        only_rise,
        only_fall,
        whole,
        scale,
        range,
        switch_cost,
        ..
    } = *spec;
    let switches = [
        ("frozen", frozen),
        ("unlimited", unlimited),
        ("only_rise", only_rise),
        ("only_fall", only_fall),
        ("whole", whole),
    ];
    let words =
        Vec::from_iter(switches.into_iter().filter(|&(_, is_set)| is_set).map(|(word, _)| word));
    let numbers = [
        scale.map(|scale| format!("scale = {scale:?}")),
        range.map(|range| format!("range = {range:?}")),
        switch_cost.map(|cost| format!("switch_cost = {cost:?}")),
    ];
    if words.len() <= 1 && numbers.iter().all(Option::is_none) {
        return format!("{:?}", words.first().unwrap_or(&"movable"));
    }
    let settings =
        words.iter().map(|word| format!("{word} = true")).chain(numbers.into_iter().flatten());
    format!("{{ {} }}", Vec::from_iter(settings).join(", "))
}
