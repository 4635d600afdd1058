//! Finding a model's columns and the label in a file.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::{Label, RobustTrees};

use crate::labelled::{column, columns, labels};
use crate::options::Options;
use crate::tabular::{Result, Sheet, folded, tell, unquoted};

/// The places of the label and of the model's columns. They go by name if both sides have names.
pub fn locate(
    sheet: &Sheet,
    model: &RobustTrees<f64, impl Label>,
    has_names: bool,
    options: &Options,
) -> Result<(usize, Vec<usize>)> {
    let spelling = &options.table.spelling(&options.dialect);
    let ignored = columns(sheet, "--ignore", &options.table.ignore)?;
    let group = options.table.group(sheet)?;
    let is_offered = |&place: &usize| {
        !ignored.contains(&place) && group != Some(place) && !sheet.names[place].is_empty()
    };
    let mut offered: Vec<usize> = (0..sheet.names.len()).filter(is_offered).collect();
    let label_among = |candidates: &[usize]| match &options.table.label {
        Some(name) => column(sheet, "--label", name),
        None if candidates.is_empty() => {
            Err("it has no column of labels besides the model's own".into())
        }
        None => labels::choose(sheet, candidates, spelling),
    };
    // The libraries make names up where there are none. A file may still have them, in any order.
    let is_made_up =
        |(column, name): (usize, &String)| name.trim_start_matches("Column_") == column.to_string();
    let in_file = BTreeSet::from_iter(&sheet.names);
    let made_up = ["Column_", "f", ""].map(|prefix| {
        Vec::from_iter((0..model.n_columns()).map(|column| format!("{prefix}{column}")))
    });
    let made_up = made_up.iter().find(|names| names.iter().all(|name| in_file.contains(name)));
    let own_names = model.column_names().filter(|names| !names.iter().enumerate().all(is_made_up));
    let names = own_names.or(made_up.map(Vec::as_slice)).filter(|_| has_names);
    let Some(names) = names else {
        let label = label_among(&offered)?;
        offered.retain(|&place| place != label);
        let (found, needed) = (offered.len(), model.n_columns());
        if found != needed {
            return Err(format!("it has {found} columns besides the label, and the model takes {needed}; see --ignore and --delimiter").into());
        }
        tell("note: the model or the file has no names of columns, so they are taken in order");
        return Ok((label, offered));
    };

    // LightGBM writes a space in a name as an underscore, even at its ends.
    let key = |name: &str| folded(unquoted(name.trim()).trim_matches('_')).replace(' ', "_");
    let mut by_key = BTreeMap::<String, Vec<usize>>::new();
    for (place, name) in sheet.names.iter().enumerate() {
        by_key.entry(key(name)).or_default().push(place);
    }
    let mut places = Vec::new();
    for name in names {
        let place = match by_key.get(&key(name)).map(Vec::as_slice) {
            Some(&[only]) => Some(only),
            _ => sheet.find(name)?,
        };
        let lacking = || {
            format!(
                "no one column is called {name:?}, which the model needs; there are {:?}",
                sheet.names
            )
        };
        places.push(place.filter(|place| !places.contains(place)).ok_or_else(lacking)?);
    }
    offered.retain(|place| !places.contains(place));
    let has_two_values = |&place: &usize| labels::group(sheet, place, spelling).len() == 2;
    if offered.iter().any(has_two_values) {
        offered.retain(has_two_values);
    }
    let label = label_among(&offered)?;
    match places.iter().find(|&place| *place == label || ignored.contains(place)) {
        Some(&place) => Err(format!(
            "the model needs {}, so it can be neither the label nor ignored; see --frozen",
            sheet.names[place]
        )
        .into()),
        None => Ok((label, places)),
    }
}
