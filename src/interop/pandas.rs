//! How pandas reads and numbers the levels (categories) of a column. LightGBM, XGBoost and ONNX
//! Runtime usually get their rows from a data frame, so their files must follow it.

use std::collections::BTreeMap;

use crate::numeric::order::{sort_by_key, sorted_indices};

/// Those of our default spellings of a missing value that `pandas.read_csv` also reads as NaN.
pub(super) const MISSING_IN_PANDAS: [&str; 6] = ["", "NA", "N/A", "#N/A", "NaN", "null"];

/// The value of each level, if all are `True` or `False`. pandas reads such a column as booleans,
/// which the libraries take as numbers.
pub(crate) fn as_booleans(levels: &[String]) -> Option<Vec<bool>> {
    levels.iter().map(|level| level.to_ascii_lowercase().parse().ok()).collect()
}

/// The *aliases* of text `levels`: the numbers or booleans as which `pandas.read_csv` may have read
/// them. Returns the index of a level and the JSON of its alias, for each level that has one.
///
/// LightGBM does not match the category `5411` with the level `"5411"`, and silently treats it as
/// missing. So an exported file lists both. If several levels have the same value, as `042` and
/// `42` do, the shortest gets the alias.
pub(super) fn level_aliases(levels: &[String]) -> Vec<(usize, String)> {
    let booleans = as_booleans(levels);
    let alias = |index: usize, level: &str| {
        if let Some(booleans) = &booleans {
            return Some(booleans[index].to_string());
        }
        let value = level.parse().ok().filter(|value: &f64| value.is_finite())?;
        // Python finds `1.0` equal to `1`, so both must get the same alias. Adding 0 turns −0 into 0.
        let without_point = || format!("{:.0}", value + 0.0);
        Some(match level.parse::<i128>() {
            Ok(integer) => integer.to_string(),
            Err(_) if value.fract() == 0.0 => without_point(),
            Err(_) => format!("{value:?}"),
        })
    };
    let mut level_of_alias = BTreeMap::<String, usize>::new();
    for (index, level) in levels.iter().enumerate() {
        let Some(alias) = alias(index, level) else { continue };
        let chosen = level_of_alias.entry(alias).or_insert(index);
        if level.len() < levels[*chosen].len() {
            *chosen = index;
        }
    }
    level_of_alias.into_iter().map(|(alias, level)| (level, alias)).collect()
}

/// The indices of `levels` in the order in which pandas numbers categories: by value if all are
/// numbers, and otherwise by code point. A program that passes codes instead of names then keeps
/// the codes that it had.
pub(crate) fn category_order(levels: &[String]) -> Vec<usize> {
    let mut order = sorted_indices(levels.len(), &|a, b| levels[a].cmp(&levels[b]));
    let numbers = levels.iter().map(|level| level.parse().ok());
    if let Some(numbers) = numbers.collect::<Option<Vec<f64>>>() {
        sort_by_key(&mut order, |&level| numbers[level]);
    }
    order
}
