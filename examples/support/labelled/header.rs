//! Finds the header of a labelled CSV file, or applies `--header` and `--names`.
//!
//! A `Spelling` says how the file writes numbers and missing values.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::pipeline::Spelling;

use super::flags::TableOptions;
use crate::tabular::{Result, Row, Sheet, has_same_names, header_key, is_number, print_stderr};

/// Splits `rows` into column names and data rows. Returns them as a `Sheet`, and whether the file
/// has a header.
pub fn build_sheet(
    rows: Vec<Row>,
    options: &TableOptions,
    spelling: &Spelling,
) -> Result<(Sheet, bool)> {
    let header_index = match (options.header, &*options.names) {
        (None, []) => find_header(&rows, spelling)?,
        // `--header 0` means that there is no header.
        (None | Some(0), names) => return Ok((without_header(rows, names, spelling)?, false)),
        (Some(line), []) => {
            let header_index = rows.iter().position(|row| row.line == line);
            header_index.ok_or(format!("--header: line {line} is empty"))?
        }
        (Some(_), _) => return Err("--names is for a file that has no header".into()),
    };
    Ok((Sheet::with_header_row(header_index, rows)?, true))
}

/// Builds a sheet with the given column `names`, or with `column 1`, `column 2`, … if none are
/// given.
fn without_header(rows: Vec<Row>, names: &[String], spelling: &Spelling) -> Result<Sheet> {
    let width = Sheet::infer_width(&rows);
    if names.is_empty() {
        return Sheet::new((1..=width).map(|number| format!("column {number}")).collect(), rows);
    }
    if names.len() != width {
        return Err(format!(
            "--names gives {} names, but the rows have {width} cells",
            names.len()
        )
        .into());
    }
    if !looks_like_data(&rows, spelling) {
        print_stderr(format!(
            "warning: line {} looks like a header, but --names makes it data",
            rows[0].line
        ));
    }
    Sheet::new(names.iter().map(|name| name.trim().replace(char::is_control, " ")).collect(), rows)
}

/// Returns the index of the header, which is the first row that has at least as many non-empty
/// cells as a typical row. Title lines above it have fewer. Fails if that row looks like data.
fn find_header(rows: &[Row], spelling: &Spelling) -> Result<usize> {
    let mut width_counts = BTreeMap::new();
    rows.iter()
        .for_each(|row| *width_counts.entry(row.non_empty_columns().count()).or_insert(0) += 1);
    let typical_width =
        width_counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width);
    // An empty first cell is allowed, because pandas writes its index column without a name.
    let is_full = |row: &Row| {
        row.non_empty_columns().count() + usize::from(row.cell(0).is_empty()) >= typical_width
    };
    let header_index = rows.iter().position(is_full).unwrap_or(0);
    if looks_like_data(&rows[header_index..], spelling) {
        let line = rows[header_index].line;
        return Err(format!("line {line} looks like data, not column names; if there is no header, pass --header 0 or --names A,B,…; if there is one, pass --header LINE, and check --delimiter").into());
    }
    Ok(header_index)
}

/// Returns whether the first row looks like data rather than a header, by a vote of its cells. A
/// number, or a value that recurs in its column, votes for data. Text above a numeric column votes
/// for a header.
fn looks_like_data(rows: &[Row], spelling: &Spelling) -> bool {
    let is_missing = |cell: &str| spelling.is_missing(cell);
    // Concatenated files repeat the header. Skip those rows, or the names would count as recurring
    // values.
    let names = BTreeSet::from_iter(
        rows[0].non_empty_columns().map(|column| header_key(rows[0].cell(column))),
    );
    let repeats_first = |row: &&Row| {
        has_same_names(row.non_empty_columns().map(|column| header_key(row.cell(column))), &names)
    };
    let others = Vec::from_iter(rows[1..].iter().filter(|row| !repeats_first(row)));
    let vote = |column: usize| {
        let first = rows[0].cell(column);
        let below = || others.iter().map(|row| row.cell(column));
        if is_number(first) || below().any(|cell| cell.eq_ignore_ascii_case(first)) {
            1
        } else if !is_missing(first) && below().all(|cell| is_number(cell) || is_missing(cell)) {
            -1
        } else {
            0
        }
    };
    rows[0].non_empty_columns().map(vote).sum::<i64>() > 0
}
