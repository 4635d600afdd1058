//! Which columns of a LightGBM model hold categories, and what their levels are called.
//!
//! Python appends a list of levels for each category of a data frame, in the order of the columns,
//! but not which columns those were. LightGBM treats an ordered category as a number, and a column
//! that it treats as a category may have held plain codes. The trees see a level's place in its
//! list, so a list on the wrong column changes predictions.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::classifier::saving::malformed;
use crate::error::{Error, Result, check};

/// A message shows so many levels of a list, and so many of the columns that could have had it.
const MOST_SHOWN: usize = 8;

/// The levels of one category of the data frame.
struct Levels {
    /// A level that is no string is named as JSON writes it.
    names: Vec<String>,
    are_numbers: bool,
}

/// Each column's info is `[least:greatest]` for a number, a list of codes, or `none` if training
/// found it useless. The `tail` is what follows the trees. A caller may have `stated` which columns
/// were the data frame's categories.
pub(super) fn categories(
    names: &[String],
    infos: &[&str],
    tail: &str,
    stated: Option<&[String]>,
) -> Result<BTreeMap<usize, Vec<String>>> {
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
    let owners = match stated {
        Some(stated) => stated_owners(stated, names, infos, &lists)?,
        None => evident_owners(infos, &is_declared, &lists)
            .ok_or_else(|| unclear_owners(names, infos, &lists))?,
    };
    let unnamed = (0..infos.len()).filter(|&column| is_declared[column]).map(|own| (own, vec![]));
    let named = owners.into_iter().zip(lists.into_iter().map(|list| list.names));
    Ok(unnamed.chain(named).collect())
}

fn lists_of_levels(json: &str) -> Result<Vec<Levels>> {
    let lists: Option<Vec<Vec<&RawValue>>> = serde_json::from_str(json).map_err(malformed)?;
    let name = |level: &&RawValue| {
        serde_json::from_str(level.get()).unwrap_or_else(|_| level.get().to_owned())
    };
    let levels = |list: &Vec<&RawValue>| {
        let names = Vec::from_iter(list.iter().map(name));
        Levels { are_numbers: names.iter().all(|name| name.parse::<f64>().is_ok()), names }
    };
    Ok(lists.iter().flatten().map(levels).collect())
}

/// The column of each list, if the file leaves no doubt.
fn evident_owners(infos: &[&str], is_declared: &[bool], lists: &[Levels]) -> Option<Vec<usize>> {
    let could_own = |column: usize, list: &Levels| can_hold(infos[column], list.names.len());
    // By default, the declared columns are the data frame's categories. If the counts agree, that
    // is in doubt only where a number looks like the codes of an ordered category.
    let looks_like_owner = |column: usize, list: &Levels| {
        could_own(column, list) && (is_declared[column] || looks_like_codes(infos[column], list))
    };
    let counts_agree = is_declared.iter().filter(|&&own| own).count() == lists.len();
    let by_default = only_way(infos.len(), lists, looks_like_owner)
        .filter(|owners| counts_agree && owners.iter().all(|&column| is_declared[column]));
    by_default.or_else(|| only_way(infos.len(), lists, could_own))
}

/// A column for each of the `lists` in turn, if the earliest that `fit` them are also the latest.
fn only_way(
    n_columns: usize,
    lists: &[Levels],
    fit: impl Fn(usize, &Levels) -> bool,
) -> Option<Vec<usize>> {
    let (mut forwards, mut backwards) = (0..n_columns, (0..n_columns).rev());
    let earliest = lists.iter().map(|list| forwards.find(|&column| fit(column, list)));
    let latest = lists.iter().rev().map(|list| backwards.find(|&column| fit(column, list)));
    let (earliest, latest): (Vec<_>, Vec<_>) =
        (earliest.collect::<Option<_>>()?, latest.collect::<Option<_>>()?);
    earliest.iter().eq(latest.iter().rev()).then_some(earliest)
}

/// Whether a column with this `info` may have held the codes of so many levels, or −1 for none.
fn can_hold(info: &str, n_levels: usize) -> bool {
    let is_code = |word: &str| word.parse().is_ok_and(|code| (-1..n_levels as i64).contains(&code));
    info == "none" || info.trim_matches(['[', ']']).split(':').all(is_code)
}

/// Whether the range of a number that can hold the codes of a `list` is a likely one for them.
///
/// Levels that are words would be noticed on the wrong column, so they need an exact match. Levels
/// that are numbers would not, so any range counts but that of a plain 0/1 column.
fn looks_like_codes(info: &str, list: &Levels) -> bool {
    let greatest = info.strip_suffix(']').and_then(|info| info.rsplit(':').next()?.parse().ok());
    greatest.is_some_and(|greatest: usize| {
        let (is_last_code, is_flag) = (greatest + 1 == list.names.len(), greatest <= 1);
        if list.are_numbers { is_last_code || !is_flag } else { is_last_code && !is_flag }
    })
}

fn stated_owners(
    stated: &[String],
    names: &[String],
    infos: &[&str],
    lists: &[Levels],
) -> Result<Vec<usize>> {
    let places = BTreeMap::from_iter(names.iter().zip(0..));
    let refuse = |column: &str, problem: String| Error::Column { column: column.into(), problem };
    // LightGBM saves a space in a name as an underscore.
    let place = |name: &String| {
        let place = places.get(&name.replace(' ', "_")).copied();
        place.ok_or_else(|| refuse(name, "is none of the model's".into()))
    };
    let mut owners: Vec<usize> = stated.iter().map(place).collect::<Result<_>>()?;
    owners.sort_unstable();
    owners.dedup();
    check::size("pandas categories, one for each list of levels", lists.len(), owners.len())?;
    for (&column, list) in owners.iter().zip(lists) {
        if !can_hold(infos[column], list.names.len()) {
            let problem = format!("cannot have had the levels {}", shown(&list.names));
            return Err(refuse(&names[column], problem));
        }
    }
    Ok(owners)
}

fn unclear_owners(names: &[String], infos: &[&str], lists: &[Levels]) -> Error {
    let most_levels = lists.iter().map(|list| list.names.len()).max().unwrap_or(0);
    let candidates = names.iter().zip(infos).filter(|(_, info)| can_hold(info, most_levels));
    let candidates = Vec::from_iter(candidates.map(|(name, _)| name.clone()));
    let levels = Vec::from_iter(lists.iter().take(MOST_SHOWN).map(|list| shown(&list.names)));
    let problem = format!(
        "the model has the levels of {} of a data frame's categories, {}, but does not say which of the columns {} had that dtype",
        lists.len(),
        levels.join(" and "),
        shown(&candidates)
    );
    Error::Ambiguous { problem, option: "pandas_categories" }
}

fn shown(names: &[String]) -> String {
    let first = Vec::from_iter(names.iter().take(MOST_SHOWN).map(|name| format!("{name:?}")));
    format!("[{}{}]", first.join(", "), if names.len() > MOST_SHOWN { ", …" } else { "" })
}
