//! A labelled file as rows for a model from elsewhere.

use std::path::Path;
use std::rc::Rc;

use robust_linear::pipeline::{Column, NoteKind, Schema, Word};
use robust_linear::{Label, RobustTrees};

use crate::labelled::{Part, class, column, columns, distinct_fields, header, labels, learn};
use crate::options::Options;
use crate::tabular::{Result, Sheet, folded, unquoted};

pub struct Cases {
    /// It gives the values that the model takes: NaN for a missing cell, and a category's code.
    pub schema: Schema,
    pub part: Part,
    /// Where the sheet has the label.
    label: usize,
    /// The negative one and the positive one.
    pub labels: [Word; 2],
}

impl Cases {
    pub fn read(
        path: &Path,
        model: &RobustTrees<f64, impl Label>,
        options: &Options,
    ) -> Result<Self> {
        let (flags, spelling) = (&options.table, &options.table.spelling(&options.dialect));
        let (mut sheet, has_header) =
            header::sheet(options.dialect.read(path)?.filled_rows(), flags, spelling)?;
        let has_names = has_header || !flags.names.is_empty();
        let (label, places) = locate(&sheet, model, has_names, options)?;
        for (&place, name) in
            places.iter().zip(model.column_names().filter(|_| !has_names).unwrap_or_default())
        {
            sheet.names[place] = name.replace(char::is_control, " ");
        }

        let classes = labels::read(&sheet, label, spelling)?;
        let mut labels: [Word; 2] =
            Vec::from_iter(classes.into_keys()).try_into().map_err(|all: Vec<Word>| {
                format!(
                    "{} has {} labels, and the model two; see --label",
                    sheet.names[label],
                    all.len()
                )
            })?;
        let y = sheet.labels(label, &labels, spelling).into_iter().flatten().collect();
        if let Some(positive) = &options.positive {
            let class = class(&labels, "--positive", positive)?;
            labels.swap(class, 1);
        }

        let declared = columns(&sheet, "--categories", &flags.categories)?;
        let fields = distinct_fields(&sheet, [places.clone(), vec![label]].concat());
        let column = |(index, name): (usize, &String)| match model.categories(index) {
            None if !declared.contains(&places[index]) => Column::number(name, f64::NAN),
            levels => Column::codes(name, levels.unwrap_or_default().to_vec()),
        };
        let columns = fields.names[..places.len()].iter().enumerate().map(column);
        let builder = Schema::builder().spelling(spelling.clone()).declare(columns);
        let (schema, fields) = learn(builder, &sheet, &fields, label)?;
        let (mut part, notes) = Part::new(path, Rc::new(sheet), fields, &schema, y).map_err(|error| {
            format!("{error}; the file must hold the values that the model itself gets, and see --missing")
        })?;

        for (column, values) in schema.columns().iter().zip(part.x.columns()) {
            let name = column.name();
            if values.iter().all(|value| value.is_nan()) {
                part.warnings
                    .push(format!("{}: the column {name:?} has no values", path.display()));
            }
            let unknown = notes.iter().filter(|(_, note)| {
                note.kind == NoteKind::UnseenCategory && note.column == column.name()
            });
            if 2 * unknown.count() > part.y.len() {
                let some = Vec::from_iter(column.levels().into_iter().flatten().take(3));
                return Err(format!(
                    "most cells of {name} are none of the model's categories, such as {some:?}"
                )
                .into());
            }
        }
        Ok(Self { schema, part, label, labels })
    }

    /// The same columns for our own rules, which take a 0/1 column for each category that the
    /// `training` rows have.
    pub fn spread_schema(&self, training: &Self) -> Result<Schema> {
        let (Part { sheet, fields, .. }, spelling) = (&self.part, self.schema.spelling());
        let spread = |(column, &place): (&Column, &usize)| match column.levels() {
            None => column.clone(),
            Some([]) => {
                let codes = labels::group(&training.part.sheet, place, spelling).into_keys();
                let codes = codes.filter(|code| !spelling.is_missing(code.as_str()));
                Column::categories(column.name(), codes).with_missing()
            }
            Some(levels) => Column::categories(column.name(), levels.to_vec()).with_missing(),
        };
        let columns = self.schema.columns().iter().zip(&training.part.fields.places).map(spread);
        let builder = Schema::builder().spelling(spelling.clone()).declare(columns);
        let fields = distinct_fields(sheet, [fields.places.clone(), vec![self.label]].concat());
        Ok(learn(builder, sheet, &fields, self.label)?.0)
    }
}

/// The places of the label and of the model's columns. They go by name if both sides have names.
fn locate(
    sheet: &Sheet,
    model: &RobustTrees<f64, impl Label>,
    has_names: bool,
    options: &Options,
) -> Result<(usize, Vec<usize>)> {
    let spelling = &options.table.spelling(&options.dialect);
    let ignored = columns(sheet, "--ignore", &options.table.ignore)?;
    let is_offered = |place: &usize| !ignored.contains(place) && !sheet.names[*place].is_empty();
    let mut offered: Vec<usize> = (0..sheet.names.len()).filter(is_offered).collect();
    let label_among = |candidates: &[usize]| match &options.table.label {
        Some(name) => column(sheet, "--label", name),
        None if candidates.is_empty() => {
            Err("it has no column of labels besides the model's own".into())
        }
        None => labels::choose(sheet, candidates, spelling),
    };
    // LightGBM and pandas make names up where there are none.
    let is_made_up =
        |(column, name): (usize, &String)| name.trim_start_matches("Column_") == column.to_string();
    let names =
        model.column_names().filter(|names| has_names && !names.iter().enumerate().all(is_made_up));
    let Some(names) = names else {
        let label = label_among(&offered)?;
        offered.retain(|&place| place != label);
        let (found, needed) = (offered.len(), model.n_columns());
        if found != needed {
            return Err(format!("it has {found} columns besides the label, and the model takes {needed}; see --ignore and --delimiter").into());
        }
        eprintln!(
            "note: the model or the file has no names of columns, so they are taken in order"
        );
        return Ok((label, offered));
    };

    // LightGBM writes a space in a name as an underscore.
    let key = |name: &str| folded(unquoted(name.trim()).trim_start_matches('_')).replace(' ', "_");
    let keys: Vec<String> = sheet.names.iter().map(|name| key(name)).collect();
    let mut places = Vec::new();
    for name in names {
        let (wanted, exact) = (key(name), sheet.find(name)?);
        let alike = Vec::from_iter((0..keys.len()).filter(|&place| keys[place] == wanted));
        let place = exact.or(if let [only] = *alike { Some(only) } else { None });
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
