//! Finding categories that a file has already spread over 0/1 columns.
//!
//! Left as numbers, they would be certified against an attacker who can only nudge each 0 and 1.

use std::ops::Range;

use ndarray::{Array1, ArrayView1};

use crate::tabular::{Sheet, flag};

/// Those of a `sheet`'s `places` that belong to such a category, even if they are spelled `True` and
/// `False` as pandas does. None of the `declared` categories does.
pub fn places_of_levels(
    sheet: &Sheet,
    places: &[usize],
    declared: &[usize],
    decimal_comma: bool,
) -> Vec<usize> {
    let values_of = |place: &usize| -> Option<Array1<f64>> {
        let values = sheet.rows.iter().map(|row| flag(row.cell(*place), decimal_comma));
        values.collect::<Option<_>>().filter(|_| !declared.contains(place))
    };
    let values: Vec<_> = places.iter().map(values_of).collect();
    let flags: Vec<_> = values.iter().map(|own| own.as_ref().map(|own| own.view())).collect();
    let names: Vec<&str> = places.iter().map(|&place| &*sheet.names[place]).collect();
    find(&names, &flags).into_iter().flat_map(|run| &places[run]).copied().collect()
}

/// Runs of neighbouring columns with at most one 1 in each row. A run has a 1 in every row, or a
/// prefix such as `job_` to itself. `flags` has the values of each column that holds only 0 and 1.
pub fn find(names: &[&str], flags: &[Option<ArrayView1<'_, f64>>]) -> Vec<Range<usize>> {
    let (mut groups, mut start) = (Vec::new(), 0);
    while start < flags.len() {
        let end = longest_run(start, names, flags);
        groups.extend(end.map(|end| start..end));
        start = end.unwrap_or(start + 1);
    }
    groups
}

fn longest_run(
    start: usize,
    names: &[&str],
    flags: &[Option<ArrayView1<'_, f64>>],
) -> Option<usize> {
    let mut ones: Array1<f64> = flags[start]?.to_owned();
    let mut longest = None;
    for (next, values) in (start + 1..).zip(flags[start + 1..].iter().map_while(Option::as_ref)) {
        ones += values;
        if ones.iter().any(|&count| count > 1.0) {
            break;
        }
        if ones.iter().all(|&count| count == 1.0) || have_own_prefix(names, start..next + 1) {
            longest = Some(next + 1);
        }
    }
    longest
}

/// Whether the names of a `run` start alike up to a separator, and those beside it do not.
fn have_own_prefix(names: &[&str], run: Range<usize>) -> bool {
    let first = names[run.start];
    first.match_indices(['_', '=', ':', '.', '-', ' ']).any(|(end, _)| {
        let has_it =
            |place: usize| names.get(place).is_some_and(|name| name.starts_with(&first[..=end]));
        !run.start.checked_sub(1).is_some_and(has_it) && !has_it(run.end) && run.clone().all(has_it)
    })
}
