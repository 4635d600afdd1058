//! What a cell looks like, before any schema is known.

use std::sync::LazyLock;

use robust_linear::pipeline::Spelling;
use unicode_normalization::UnicodeNormalization;

/// The same for texts that differ only in letter case, or in how Unicode spells a letter.
pub fn folded(text: &str) -> String {
    text.nfkc().collect::<String>().to_lowercase()
}

/// Whether it is a number with either decimal mark.
pub fn is_number(cell: &str) -> bool {
    static SPELLINGS: LazyLock<[Spelling; 2]> =
        LazyLock::new(|| [false, true].map(|comma| Spelling::default().decimal_comma(comma)));
    SPELLINGS.iter().any(|spelling| spelling.number(cell).is_some())
}

/// Weka puts single quotes around names.
pub fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(cell)
}

/// The same for a column's name in the headers of two joined files. The second may start with a
/// byte-order mark, which keeps a quote after it from being read as one.
pub fn header_key(name: &str) -> String {
    folded(name.trim_start_matches('\u{feff}').trim_matches('"'))
}
