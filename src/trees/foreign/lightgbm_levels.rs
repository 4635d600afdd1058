//! Which columns of a LightGBM model hold categories, and what their levels are called.
//!
//! Python appends the levels of each category of a data frame, but not which columns those were. An
//! ordered one passes for a number, and a column of codes need not have been one.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::classifier::saving::malformed;
use crate::error::Result;

/// Each column's info is `[least:greatest]` for a number, a list of codes, or `none` if training
/// found it useless. The `tail` is what follows the trees.
pub(super) fn categories(infos: &[&str], tail: &str) -> Result<BTreeMap<usize, Vec<String>>> {
    let after = |start: &str| tail.lines().find_map(|line| line.strip_prefix(start));
    let lists = lists_of_levels(after("pandas_categorical:").unwrap_or("null"))?;

    let mut is_declared =
        Vec::from_iter(infos.iter().map(|&info| info != "none" && !info.starts_with('[')));
    let setting = after("[categorical_feature: ").unwrap_or_default();
    for column in setting.split([',', ']']).filter_map(|word| word.parse::<usize>().ok()) {
        if infos.get(column) == Some(&"none") {
            is_declared[column] = true;
        }
    }
    let declared = Vec::from_iter((0..infos.len()).filter(|&column| is_declared[column]));

    // By default the two agree. Otherwise a guess could turn a number into a category, which a
    // small attack cannot move, so there has to be just one way.
    let by_default = only_way(infos, &declared, &lists).filter(|_| declared.len() == lists.len());
    let named = by_default.or_else(|| only_way(infos, &Vec::from_iter(0..infos.len()), &lists));
    let unnamed = declared.into_iter().map(|column| (column, Vec::new()));
    Ok(unnamed.chain(named.into_iter().flatten().zip(lists)).collect())
}

/// A level that is no string is named as JSON writes it.
fn lists_of_levels(json: &str) -> Result<Vec<Vec<String>>> {
    let lists: Option<Vec<Vec<&RawValue>>> = serde_json::from_str(json).map_err(malformed)?;
    let name = |level: &&RawValue| {
        serde_json::from_str(level.get()).unwrap_or_else(|_| level.get().to_owned())
    };
    Ok(lists.iter().flatten().map(|list| list.iter().map(name).collect()).collect())
}

/// One of the `columns` for each of the `lists` in turn, if the earliest that can hold them are
/// also the latest.
fn only_way(infos: &[&str], columns: &[usize], lists: &[Vec<String>]) -> Option<Vec<usize>> {
    let fits = |column: usize, list: &[String]| can_hold(infos[column], list.len());
    let (mut forwards, mut backwards) = (columns.iter().copied(), columns.iter().copied().rev());
    let earliest = lists.iter().map(|list| forwards.find(|&column| fits(column, list)));
    let latest = lists.iter().rev().map(|list| backwards.find(|&column| fits(column, list)));
    let (earliest, latest): (Vec<_>, Vec<_>) =
        (earliest.collect::<Option<_>>()?, latest.collect::<Option<_>>()?);
    earliest.iter().eq(latest.iter().rev()).then_some(earliest)
}

/// Whether a column with this `info` may have held the codes of so many levels, or −1 for none.
fn can_hold(info: &str, n_levels: usize) -> bool {
    let is_code = |word: &str| word.parse().is_ok_and(|code| (-1..n_levels as i64).contains(&code));
    info == "none" || info.trim_matches(['[', ']']).split(':').all(is_code)
}
