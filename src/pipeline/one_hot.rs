//! Finding categories that a table has already spread over 0/1 columns.
//!
//! Left as numbers, they would be certified against an attacker who can only nudge each 0 and 1.

use std::ops::Range;

use ndarray::Array1;

/// Columns belong together if chance would keep their ones apart less often than this.
const COINCIDENCE: f64 = 1e-3;

/// A column of 0 and 1, however those are spelled. A missing cell is NaN.
pub(super) struct Flag<'a> {
    pub name: &'a str,
    pub values: Array1<f64>,
    pub may_join: bool,
}

/// Runs of neighbouring `flags` with at most one 1 in each row.
pub(super) fn runs(flags: &[Option<Flag<'_>>]) -> Vec<Range<usize>> {
    let flags = Vec::from_iter(flags.iter().map(|flag| flag.as_ref().filter(|own| own.may_join)));
    let (mut groups, mut start) = (Vec::new(), 0);
    while start < flags.len() {
        let end = longest_run(start, &flags);
        groups.extend(end.map(|end| start..end));
        start = end.unwrap_or(start + 1);
    }
    groups
}

/// A run has a 1 in every row, or a prefix such as `job_` to itself, or ones too many to have
/// missed each other by chance.
fn longest_run(start: usize, flags: &[Option<&Flag<'_>>]) -> Option<usize> {
    let ones_of = |flag: &Flag<'_>| flag.values.mapv(|value| f64::from(value == 1.0));
    let mut ones = ones_of(flags[start]?);
    let mut longest = None;
    for (end, next) in (start + 2..).zip(flags[start + 1..].iter().map_while(|&flag| flag)) {
        let added = ones_of(next);
        let chance = (1.0 - ones.mean()?).powf(added.sum());
        ones += &added;
        if ones.iter().any(|&count| count > 1.0) {
            break;
        }
        let is_complete =
            ones.iter().zip(&next.values).all(|(&count, own)| count == 1.0 || own.is_nan());
        if is_complete || chance < COINCIDENCE || have_own_prefix(flags, start..end) {
            longest = Some(end);
        }
    }
    longest
}

/// Whether the names of a `run` start alike up to a separator, and those of flags beside it do not.
fn have_own_prefix(flags: &[Option<&Flag<'_>>], run: Range<usize>) -> bool {
    let name = |place: usize| flags.get(place).copied().flatten().map_or("", |own| own.name);
    let first = name(run.start);
    first.match_indices(['_', '=', ':', '.', '-', ' ']).any(|(end, _)| {
        let has_it = |place: usize| name(place).starts_with(&first[..=end]);
        !run.start.checked_sub(1).is_some_and(has_it) && !has_it(run.end) && run.clone().all(has_it)
    })
}
