//! Finding the line of a labelled file that names its columns.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::pipeline::Spelling;

use super::flags::TableOptions;
use crate::tabular::{Result, Row, Sheet, has_same_names, header_key, is_number, tell};

/// The sheet, and whether its names are the file's own.
pub fn sheet(rows: Vec<Row>, options: &TableOptions, spelling: &Spelling) -> Result<(Sheet, bool)> {
    let header = match (options.header, &*options.names) {
        (None, []) => find(&rows, spelling)?,
        (None | Some(0), names) => return Ok((without_header(rows, names, spelling)?, false)),
        (Some(line), []) => {
            let header = rows.iter().position(|row| row.line == line);
            header.ok_or(format!("--header: line {line} is empty"))?
        }
        (Some(_), _) => return Err("--names is for a file that has no header".into()),
    };
    Ok((Sheet::below(header, rows)?, true))
}

fn without_header(rows: Vec<Row>, names: &[String], spelling: &Spelling) -> Result<Sheet> {
    let width = Sheet::width_of(&rows);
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
        tell(format!(
            "warning: line {} looks like a header, but --names makes it data",
            rows[0].line
        ));
    }
    Sheet::new(names.iter().map(|name| name.trim().replace(char::is_control, " ")).collect(), rows)
}

/// The first row that is about as full as the data, past any titles.
fn find(rows: &[Row], spelling: &Spelling) -> Result<usize> {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.filled().count()).or_insert(0) += 1);
    let usual = counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width);
    // A data frame's index column has no name.
    let is_full = |row: &Row| row.filled().count() + usize::from(row.cell(0).is_empty()) >= usual;
    let header = rows.iter().position(is_full).unwrap_or(0);
    if looks_like_data(&rows[header..], spelling) {
        let line = rows[header].line;
        return Err(format!("line {line} looks like data, not column names; if there is no header, pass --header 0 or --names A,B,…; if there is one, pass --header LINE, and check --delimiter").into());
    }
    Ok(header)
}

/// Whether more cells of the first row are like those below them than are words above numbers.
fn looks_like_data(rows: &[Row], spelling: &Spelling) -> bool {
    let is_missing = |cell: &str| spelling.is_missing(cell);
    // In joined files the header comes again, which must not make it look like data.
    let names =
        BTreeSet::from_iter(rows[0].filled().map(|column| header_key(rows[0].cell(column))));
    let repeats_first = |row: &&Row| {
        has_same_names(row.filled().map(|column| header_key(row.cell(column))), &names)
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
    rows[0].filled().map(vote).sum::<i64>() > 0
}
