//! Helpers for comparing and classifying the text of cells, before a schema has been learned.

use std::sync::LazyLock;

use robust_linear::pipeline::Spelling;
use unicode_normalization::UnicodeNormalization;

/// Returns `text` in lower case and Unicode normal form NFKC, for case-insensitive comparison.
pub fn fold_case(text: &str) -> String {
    text.nfkc().collect::<String>().to_lowercase()
}

/// Returns whether `cell` is a number, with either a decimal point or a decimal comma.
pub fn is_number(cell: &str) -> bool {
    static SPELLINGS: LazyLock<[Spelling; 2]> =
        LazyLock::new(|| [false, true].map(|comma| Spelling::default().decimal_comma(comma)));
    SPELLINGS.iter().any(|spelling| spelling.number(cell).is_some())
}

/// Removes surrounding single quotes, which Weka puts around names.
pub fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(cell)
}

/// Normalises a column name, to recognise a header that is repeated in concatenated files. A
/// repeated header may start with a byte-order mark, in which case the parser has left the double
/// quotes around its first name.
pub fn header_key(name: &str) -> String {
    fold_case(name.trim_start_matches('\u{feff}').trim_matches('"'))
}
