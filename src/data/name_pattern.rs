//! Patterns of column names, such as `nb_*`.

use unicode_normalization::UnicodeNormalization;

/// Whether a column's `name` matches `pattern`, in which each `*` stands for any text. Letter case,
/// Unicode form, and spaces or single quotes around either argument make no difference.
///
/// ```
/// use robust_linear::pipeline::matches_pattern;
///
/// assert!(matches_pattern("nb_*", "NB_dots") && matches_pattern("*url*", "length_url"));
/// assert!(!matches_pattern("nb_*", "ratio_nb_dots"));
/// ```
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    let [pattern, name] = [pattern, name]
        .map(|text| text.trim().trim_matches('\'').nfkc().collect::<String>().to_lowercase());
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
    // Taking the first occurrence of each part leaves the most text for the later parts.
    let after_parts =
        |text| middle.split('*').try_fold(text, |text: &str, part| Some(text.split_once(part)?.1));
    between.and_then(after_parts).is_some()
}
