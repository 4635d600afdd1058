//! Works out which columns of a LightGBM model are categorical, and the names of their levels
//! (categories).
//!
//! LightGBM's Python package appends one list of levels to the model file for each `category`
//! column of the pandas data frame. The lists are in column order, but the file does not say which
//! columns they belong to. The model also *declares* some columns categorical, but those need not
//! be the `category` columns: LightGBM treats an ordered `category` column as numeric, and a
//! declared column may have held plain integers.
//!
//! The trees see a level as its *code*, which is its index in the list. Matching a list to the
//! wrong column would therefore change predictions, so an ambiguous file is rejected.

use std::collections::{BTreeMap, HashMap};

use serde_json::value::RawValue;

use super::pandas::level_aliases;
use crate::classifier::saving::malformed;
use crate::data::matches_pattern;
use crate::error::{Error, Result, check};

/// The maximum number of levels or column names that an error message lists.
const MAX_SHOWN: usize = 8;

/// The levels of one `category` column of the data frame.
struct PandasLevels {
    /// The names of the levels. A level that is not a string is named by its JSON text.
    names: Vec<String>,
    are_numbers: bool,
}

/// Returns the categorical columns, each with the names of its levels (an empty list if unknown).
///
/// - `names` are the model's column names.
/// - `infos` are the entries of `feature_infos`: `[min:max]` for a numeric column, a list of codes
///   for a categorical one, or `none` for a column that training discarded.
/// - `tail` is the text of the file after the trees.
/// - `stated` names the data frame's `category` columns, if the user has given them.
#[inline]
pub(super) fn categorical_columns(
    names: &[String],
    infos: &[&str],
    tail: &str,
    stated: Option<&[String]>,
) -> Result<BTreeMap<usize, Vec<String>>> {
    let after = |start: &str| tail.lines().find_map(|line| line.strip_prefix(start));
    let lists = parse_level_lists(after("pandas_categorical:").unwrap_or("null"))?;

    let mut is_declared =
        Vec::from_iter(infos.iter().map(|&info| info != "none" && !info.starts_with('[')));
    // `feature_infos` does not show the type of a discarded column, so look for such a column in
    // the training parameter `categorical_feature`.
    let setting = after("[categorical_feature: ").unwrap_or_default();
    for column in setting.split([',', ']']).filter_map(|word| word.parse::<usize>().ok()) {
        if infos.get(column) == Some(&"none") {
            is_declared[column] = true;
        }
    }
    let columns = match stated {
        Some(stated) => resolve_stated_columns(stated, names, infos, &lists)?,
        None => infer_columns(infos, &is_declared, &lists)
            .ok_or_else(|| ambiguous_columns_error(names, infos, &lists))?,
    };
    let unnamed =
        (0..infos.len()).filter(|&column| is_declared[column]).map(|column| (column, vec![]));
    let named = columns.into_iter().zip(lists.into_iter().map(|list| list.names));
    Ok(unnamed.chain(named).collect())
}

#[inline]
fn parse_level_lists(json: &str) -> Result<Vec<PandasLevels>> {
    let lists: Option<Vec<Vec<&RawValue>>> = serde_json::from_str(json).map_err(malformed)?;
    let name = |level: &&RawValue| {
        serde_json::from_str(level.get()).unwrap_or_else(|_| level.get().to_owned())
    };
    let levels = |list: &Vec<&RawValue>| {
        let mut names = Vec::from_iter(list.iter().map(name));
        // A file that this crate exported may end its list with aliases, which are not levels.
        let n_texts = list.iter().take_while(|level| level.get().starts_with('"')).count();
        let aliases = level_aliases(&names[..n_texts]).into_iter().map(|(_, alias)| alias);
        if aliases.eq(list[n_texts..].iter().map(|level| level.get())) {
            names.truncate(n_texts);
        }
        PandasLevels { are_numbers: names.iter().all(|name| name.parse::<f64>().is_ok()), names }
    };
    Ok(lists.iter().flatten().map(levels).collect())
}

/// Infers the column of each list of levels, or returns `None` if the file is ambiguous.
/// `is_declared` says which columns the model treats as categorical.
#[inline]
fn infer_columns(
    infos: &[&str],
    is_declared: &[bool],
    lists: &[PandasLevels],
) -> Option<Vec<usize>> {
    let is_possible =
        |column: usize, list: &PandasLevels| can_hold_codes(infos[column], list.names.len());
    // By default, LightGBM declares exactly the data frame's unordered `category` columns. So if
    // there are as many declared columns as lists, give the lists to those columns in order, unless
    // a numeric column looks like the codes of an ordered `category` column.
    let is_likely = |column: usize, list: &PandasLevels| {
        is_possible(column, list) && (is_declared[column] || looks_like_codes(infos[column], list))
    };
    let counts_agree = is_declared.iter().filter(|&&declared| declared).count() == lists.len();
    let declared_assignment = unique_assignment(infos.len(), lists, is_likely)
        .filter(|columns| counts_agree && columns.iter().all(|&column| is_declared[column]));
    // Otherwise, accept an assignment only if no other is possible at all.
    declared_assignment.or_else(|| unique_assignment(infos.len(), lists, is_possible))
}

/// Assigns the `lists` to columns in increasing order so that `matches(column, list)` holds, if
/// exactly one such assignment exists. The assignment is unique if greedy matching from the left
/// and from the right agree.
fn unique_assignment(
    n_columns: usize,
    lists: &[PandasLevels],
    matches: impl Fn(usize, &PandasLevels) -> bool,
) -> Option<Vec<usize>> {
    let (mut forwards, mut backwards) = (0..n_columns, (0..n_columns).rev());
    let earliest = lists.iter().map(|list| forwards.find(|&column| matches(column, list)));
    let latest = lists.iter().rev().map(|list| backwards.find(|&column| matches(column, list)));
    let (earliest, latest): (Vec<_>, Vec<_>) =
        (earliest.collect::<Option<_>>()?, latest.collect::<Option<_>>()?);
    earliest.iter().eq(latest.iter().rev()).then_some(earliest)
}

/// Whether a column with this `feature_infos` entry could have held only codes below `n_levels`, or
/// −1 for a missing value.
#[inline]
fn can_hold_codes(info: &str, n_levels: usize) -> bool {
    let is_code = |word: &str| word.parse().is_ok_and(|code| (-1..n_levels as i64).contains(&code));
    info == "none" || info.trim_matches(['[', ']']).split(':').all(is_code)
}

/// Whether the range of a numeric column suggests that it holds the codes of `list`. The caller has
/// checked [`can_hold_codes`].
///
/// Such a column competes with the declared columns for `list`, which can get the file rejected as
/// ambiguous. How much evidence that takes depends on the harm of a wrong match:
///
/// - Text levels matched to the wrong column are easy to notice. So strong evidence is needed: the
///   column's maximum must be the last code *and* above 1.
/// - Numeric levels matched to the wrong column would go unnoticed. So either condition is enough.
#[inline]
fn looks_like_codes(info: &str, list: &PandasLevels) -> bool {
    let max_value = info.strip_suffix(']').and_then(|info| info.rsplit(':').next()?.parse().ok());
    max_value.is_some_and(|max_value: usize| {
        let (is_last_code, is_binary) = (max_value + 1 == list.names.len(), max_value <= 1);
        if list.are_numbers { is_last_code || !is_binary } else { is_last_code && !is_binary }
    })
}

/// The sorted indices of the `stated` columns, after checking that each can hold its list of
/// levels.
#[inline]
fn resolve_stated_columns(
    stated: &[String],
    names: &[String],
    infos: &[&str],
    lists: &[PandasLevels],
) -> Result<Vec<usize>> {
    let column_of_name: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    let refuse = |column: &str, problem: String| Error::Column { column: column.into(), problem };
    // LightGBM saves a space in a name as an underscore.
    let find_columns = |name: &String| {
        let saved = name.replace(' ', "_");
        let matches =
            |&column: &usize| saved.contains('*') && matches_pattern(&saved, &names[column]);
        match column_of_name.get(saved.as_str()) {
            Some(&column) => Ok(vec![column]),
            None if (0..names.len()).any(|column| matches(&column)) => {
                Ok((0..names.len()).filter(matches).collect())
            }
            None => Err(refuse(name, "is not a column of the model".into())),
        }
    };
    let mut columns = stated.iter().map(find_columns).collect::<Result<Vec<_>>>()?.concat();
    columns.sort_unstable();
    columns.dedup();
    check::size("pandas categories, one for each list of levels", lists.len(), columns.len())?;
    for (&column, list) in columns.iter().zip(lists) {
        if !can_hold_codes(infos[column], list.names.len()) {
            let problem = format!("cannot have had the levels {}", format_list(&list.names));
            return Err(refuse(&names[column], problem));
        }
    }
    Ok(columns)
}

#[inline]
fn ambiguous_columns_error(names: &[String], infos: &[&str], lists: &[PandasLevels]) -> Error {
    let max_levels = lists.iter().map(|list| list.names.len()).max().unwrap_or(0);
    let candidates = names.iter().zip(infos).filter(|(_, info)| can_hold_codes(info, max_levels));
    let candidates = Vec::from_iter(candidates.map(|(name, _)| name.clone()));
    let levels = Vec::from_iter(lists.iter().take(MAX_SHOWN).map(|list| format_list(&list.names)));
    let problem = format!(
        "the model has the levels of {} of a data frame's categories, {}, but does not say which of the columns {} had that dtype",
        lists.len(),
        levels.join(" and "),
        format_list(&candidates)
    );
    Error::Ambiguous { problem, option: "pandas_categories" }
}

#[inline]
fn format_list(names: &[String]) -> String {
    let first = Vec::from_iter(names.iter().take(MAX_SHOWN).map(|name| format!("{name:?}")));
    format!("[{}{}]", first.join(", "), if names.len() > MAX_SHOWN { ", …" } else { "" })
}
