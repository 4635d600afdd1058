//! Heuristics for schema inference that tell whether a column's cells are quantities, category
//! codes or identifiers.

use super::word::{parse_number, unquoted};
use crate::numeric::order::sorted_distinct;

/// A column with more than this many integers, all different, looks like identifiers.
const IDENTIFIER_COUNT_THRESHOLD: usize = 50;
/// Category codes repeat often and are far apart: both the mean number of rows per code and the
/// mean gap between codes exceed this.
const CODE_SPARSITY: f64 = 10.0;
/// In a column with at most this many distinct cells, numbers with a unit, such as `36 months` and
/// `60 months`, are treated as categories.
const MAX_CATEGORIES_WITH_UNITS: usize = 5;
/// The maximum number of letters in a currency abbreviation, such as `EUR` or `Rs.`.
const MAX_CURRENCY_LETTERS: usize = 3;

/// Whether at least half of a column's distinct `cells` are numbers, possibly with a unit or a
/// currency.
///
/// Cells such as `$1,200` count as numbers here so that parsing rejects them later. Treating them
/// as categories would silently lose their order. The same holds for `25 months`, unless the column
/// has at most [`MAX_CATEGORIES_WITH_UNITS`] distinct cells.
pub(super) fn are_mostly_numbers(cells: &[&str]) -> bool {
    let has_many_values = cells.len() > MAX_CATEGORIES_WITH_UNITS;
    let is_number =
        |cell: &str| is_number_with_symbols(cell) || (has_many_values && is_number_with_unit(cell));
    !cells.is_empty() && 2 * cells.iter().filter(|cell| is_number(cell)).count() >= cells.len()
}

/// Whether a cell is a number once currency signs, separators and similar symbols are removed.
fn is_number_with_symbols(cell: &str) -> bool {
    // Non-ASCII symbols such as `€` are removed too. Dashes and inequality signs are kept, because
    // they may denote a range.
    let is_symbol = |letter: char| {
        letter.is_whitespace()
            || ".,'%()$".contains(letter)
            || !(letter.is_ascii() || letter.is_alphanumeric() || "−–—≤≥".contains(letter))
    };
    parse_number(&cell.replace(is_symbol, ""), false)
        .or(parse_number(unquoted(cell), false))
        .is_some()
}

/// Whether a cell is like `25 months`, `25kg` or `EUR 25`, and not like `V27` or `11th`.
fn is_number_with_unit(cell: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (Some(first), Some(last)) = (cell.find(is_digit), cell.rfind(is_digit)) else {
        return false;
    };
    let (prefix, suffix) = (cell[..first].trim_end_matches(['-', '+']), cell[last + 1..].trim());
    let n_letters = prefix.chars().filter(|letter| letter.is_alphabetic()).count();
    let ends_with_separator =
        prefix.ends_with(|letter: char| !letter.is_alphanumeric() && letter != '_');
    // The prefix must be a currency or have no letters. `<5`, `#12` and `AB-12` are not quantities.
    let has_valid_prefix = match n_letters {
        0 => !prefix.contains(['<', '>', '#']),
        _ if cell[..first].ends_with('-') && !prefix.ends_with(' ') => false,
        // A common currency code needs no separator, as in `USD25`.
        _ if ["USD", "EUR", "GBP", "INR", "JPY", "CHF"].contains(&prefix) => true,
        _ => n_letters <= MAX_CURRENCY_LETTERS && ends_with_separator,
    };
    let is_ordinal = ["st", "nd", "rd", "th"].contains(&suffix);
    has_valid_prefix && !is_ordinal && is_number_with_symbols(&cell[first..=last])
}

/// Whether converting the integers among these distinct `cells` to `f64` would make too many of
/// them equal. Losing over a quarter of the distinct values is too many, and so is losing any if
/// there are fewer than `IDENTIFIER_COUNT_THRESHOLD`.
pub(super) fn exceed_float_precision(cells: &[&str]) -> bool {
    let integers = sorted_distinct(cells.iter().filter_map(|cell| cell.parse::<i128>().ok()));
    let mut rounded = Vec::from_iter(integers.iter().map(|&integer| integer as f64));
    rounded.dedup();
    4 * rounded.len() < 3 * integers.len()
        || (integers.len() < IDENTIFIER_COUNT_THRESHOLD && rounded.len() < integers.len())
}

/// Whether the sorted `numbers` are many integers that are all different.
pub(super) fn look_like_identifiers(numbers: &[f64]) -> bool {
    numbers.len() > IDENTIFIER_COUNT_THRESHOLD
        && numbers.iter().all(|number| number.fract() == 0.0)
        && numbers.is_sorted_by(|a, b| a < b)
}

/// Whether a column looks like category codes, such as merchant or postal codes. It does if a cell
/// has a leading zero, or if it holds a few widely spaced integers that all have the same number of
/// digits, at least three. `numbers` has the value of every non-missing row, sorted, and `cells`
/// has the distinct cells.
pub(super) fn look_like_codes(numbers: &[f64], cells: &[&str]) -> bool {
    let [low, .., high] = *numbers else { return false };
    let is_padded = |cell: &&str| matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let n_distinct = numbers.chunk_by(|a, b| a == b).count() as f64;
    let are_sparse = low >= 100.0
        && low.log10().floor() == high.log10().floor()
        && numbers.iter().all(|number| number.fract() == 0.0)
        && (high - low).min(numbers.len() as f64) > CODE_SPARSITY * n_distinct;
    are_sparse || cells.iter().any(is_padded)
}
