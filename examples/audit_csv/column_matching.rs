//! Matches the audited model's input columns, and the label, to the columns of a CSV file.

use std::collections::{BTreeMap, BTreeSet};

use crate::labelled::{find_column, find_columns, labels};
use crate::model::AuditedModel;
use crate::options::AuditArgs;
use crate::tabular::{Result, Sheet, fold_case, print_stderr, unquoted};

/// Returns the indices in `sheet` (the parsed CSV file) of the label and of each of the model's
/// columns. Columns are matched by name if the model has names and the file `has_names` too, and
/// otherwise by order.
pub fn locate(
    sheet: &Sheet,
    model: &AuditedModel,
    has_names: bool,
    options: &AuditArgs,
) -> Result<(usize, Vec<usize>)> {
    let spelling = &options.table.spelling(&options.dialect);
    let ignored = find_columns(sheet, "--ignore", &options.table.ignore)?;
    let group = options.table.group(sheet)?;
    let is_candidate = |&index: &usize| {
        !ignored.contains(&index) && group != Some(index) && !sheet.names[index].is_empty()
    };
    let mut candidate_columns: Vec<usize> = (0..sheet.names.len()).filter(is_candidate).collect();
    let label_among = |candidates: &[usize]| match &options.table.label {
        Some(name) => find_column(sheet, "--label", name),
        None if candidates.is_empty() => {
            Err("it has no label column besides the model's input columns".into())
        }
        None => labels::choose_column(sheet, candidates, spelling),
    };
    // A model trained without column names has default ones, such as `Column_0`, `f0` or `0`. They
    // are used for matching only if the file has them all, in any order.
    let is_default_name =
        |(column, name): (usize, &String)| name.trim_start_matches("Column_") == column.to_string();
    let in_file = BTreeSet::from_iter(&sheet.names);
    let default_names = ["Column_", "f", ""].map(|prefix| {
        Vec::from_iter((0..model.n_columns()).map(|column| format!("{prefix}{column}")))
    });
    let default_names_in_file =
        default_names.iter().find(|names| names.iter().all(|name| in_file.contains(name)));
    let real_names =
        model.column_names().filter(|names| !names.iter().enumerate().all(is_default_name));
    let names = real_names.or(default_names_in_file.map(Vec::as_slice)).filter(|_| has_names);
    let Some(names) = names else {
        let label = label_among(&candidate_columns)?;
        candidate_columns.retain(|&index| index != label);
        let (found, needed) = (candidate_columns.len(), model.n_columns());
        if found != needed {
            return Err(format!("it has {found} columns besides the label, and the model takes {needed}; see --ignore and --delimiter").into());
        }
        print_stderr(
            "note: the model or the file has no column names, so columns are matched in order",
        );
        return Ok((label, candidate_columns));
    };

    // LightGBM writes a space in a name as an underscore, even at its ends. This crate's export to
    // LightGBM does the same with the characters that LightGBM forbids.
    let normalised = |name: &str| {
        let is_replaced =
            |character: char| character.is_whitespace() || "\\\",:[]{}".contains(character);
        fold_case(unquoted(name.trim()).replace(is_replaced, "_").trim_matches('_'))
    };
    let mut by_normalised_name = BTreeMap::<String, Vec<usize>>::new();
    for (index, name) in sheet.names.iter().enumerate() {
        by_normalised_name.entry(normalised(name)).or_default().push(index);
    }
    let mut input_columns = Vec::new();
    for name in names {
        let index = match by_normalised_name.get(&normalised(name)).map(Vec::as_slice) {
            Some(&[only]) => Some(only),
            _ => sheet.find(name)?,
        };
        let not_found = || {
            format!(
                "no unique column is called {name:?}, which the model needs; there are {:?}",
                sheet.names
            )
        };
        input_columns
            .push(index.filter(|index| !input_columns.contains(index)).ok_or_else(not_found)?);
    }
    // The label is among the remaining columns. Prefer those with no more values than classes.
    candidate_columns.retain(|index| !input_columns.contains(index));
    let has_few_values = |&index: &usize| {
        (2..=model.n_classes()).contains(&labels::rows_by_value(sheet, index, spelling).len())
    };
    if candidate_columns.iter().any(has_few_values) {
        candidate_columns.retain(has_few_values);
    }
    let label = label_among(&candidate_columns)?;
    match input_columns.iter().find(|&index| *index == label || ignored.contains(index)) {
        Some(&index) => Err(format!(
            "the model needs {}, so it can be neither the label nor ignored; see --frozen",
            sheet.names[index]
        )
        .into()),
        None => Ok((label, input_columns)),
    }
}
