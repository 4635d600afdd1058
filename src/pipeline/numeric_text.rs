//! Signs that a column's cells are amounts, codes or identifiers.

use std::collections::BTreeSet;

use super::word::{number, unquoted};

/// More whole numbers than this, of which none repeats, may be identifiers.
const FEW_SERIAL_NUMBERS: usize = 50;
/// Whole numbers of one length may be codes if each has this many rows, and so many unused numbers
/// lie between them.
const SPARSE_CODES: f64 = 10.0;
/// Up to this many values such as `36 months` and `60 months` serve well as categories.
const FEW_QUANTITIES: usize = 5;
/// The longest abbreviation of a currency, such as `EUR` or `Rs.`.
const CURRENCY_LETTERS: usize = 3;

/// Whether most of a column's distinct `cells` are numbers, perhaps with a unit or a currency. A
/// cell such as `$1,200` or `25 months` must be refused, because as categories they lose their order.
pub(super) fn are_mostly_numbers(cells: &[&str]) -> bool {
    let has_many_values = cells.len() > FEW_QUANTITIES;
    let is_number = |cell: &str| has_only_symbols(cell) || (has_many_values && has_unit(cell));
    !cells.is_empty() && 2 * cells.iter().filter(|cell| is_number(cell)).count() >= cells.len()
}

/// Whether a cell is a number but for currency signs, separators and the like.
fn has_only_symbols(cell: &str) -> bool {
    let is_symbol = |letter: char| {
        letter.is_whitespace()
            || ".,'%()$".contains(letter)
            || !(letter.is_ascii() || letter.is_alphanumeric() || "−–—≤≥".contains(letter))
    };
    number(&cell.replace(is_symbol, ""), false).or(number(unquoted(cell), false)).is_some()
}

/// Whether a cell is like `25 months`, `25kg` or `EUR 25`, and not like `V27` or `11th`.
fn has_unit(cell: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (Some(first), Some(last)) = (cell.find(is_digit), cell.rfind(is_digit)) else {
        return false;
    };
    let (prefix, suffix) = (cell[..first].trim_end_matches(['-', '+']), cell[last + 1..].trim());
    let n_letters = prefix.chars().filter(|letter| letter.is_alphabetic()).count();
    let is_set_apart = prefix.ends_with(|last: char| !last.is_alphanumeric() && last != '_');
    let is_currency = match n_letters {
        0 => !prefix.contains(['<', '>', '#']),
        _ if cell[..first].ends_with('-') && !prefix.ends_with(' ') => false,
        CURRENCY_LETTERS if ["USD", "EUR", "GBP", "INR", "JPY", "CHF"].contains(&prefix) => true,
        _ => n_letters <= CURRENCY_LETTERS && is_set_apart,
    };
    let is_ordinal = ["st", "nd", "rd", "th"].contains(&suffix);
    is_currency && !is_ordinal && has_only_symbols(&cell[first..=last])
}

/// Whether a float lacks the digits to tell many of these distinct `cells` apart.
pub(super) fn are_too_long(cells: &[&str]) -> bool {
    let whole = BTreeSet::from_iter(cells.iter().filter_map(|cell| cell.parse::<i128>().ok()));
    let rounded = BTreeSet::from_iter(whole.iter().map(|&own| (own as f64).to_bits()));
    4 * rounded.len() < 3 * whole.len()
        || (whole.len() < FEW_SERIAL_NUMBERS && rounded.len() < whole.len())
}

/// The `numbers` are sorted.
pub(super) fn look_like_identifiers(numbers: &[f64]) -> bool {
    numbers.len() > FEW_SERIAL_NUMBERS
        && numbers.iter().all(|number| number.fract() == 0.0)
        && numbers.is_sorted_by(|a, b| a < b)
}

/// As those of merchants or postal districts do. The `numbers` are sorted, and are those of the
/// distinct `cells`.
pub(super) fn look_like_codes(numbers: &[f64], cells: &[&str]) -> bool {
    let [low, .., high] = *numbers else { return false };
    let is_padded = |cell: &&str| matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let count = numbers.chunk_by(|a, b| a == b).count() as f64;
    let are_sparse = low >= 100.0
        && low.log10().floor() == high.log10().floor()
        && numbers.iter().all(|number| number.fract() == 0.0)
        && (high - low).min(numbers.len() as f64) > SPARSE_CODES * count;
    are_sparse || cells.iter().any(is_padded)
}
