//! A labelled file as rows for a model from elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use robust_linear::pipeline::{Column, NoteKind, Schema, SchemaBuilder, Word};
use robust_linear::{Label, RobustTrees};

use crate::booster::Booster;
use crate::labelled::{Part, class, column, columns, distinct_fields, header, labels, learn};
use crate::levels;
use crate::options::Options;
use crate::tabular::{Result, Sheet, folded, tell, unquoted};
use crate::thresholds::Thresholds;

pub struct Cases {
    /// It gives the values that the model takes: NaN for a missing cell, and a category's code.
    pub schema: Schema,
    pub part: Part,
    /// The options with which the schema was learned, but for its columns.
    builder: SchemaBuilder,
    /// Where the sheet has the label.
    label: usize,
    /// The negative one and the positive one.
    pub labels: [Word; 2],
}

impl Cases {
    pub fn read(path: &Path, booster: &Booster<impl Label>, options: &Options) -> Result<Self> {
        let (model, flags) = (&booster.model, &options.table);
        let spelling = &flags.spelling(&options.dialect);
        let (mut sheet, has_header) =
            header::sheet(options.dialect.read(path)?.filled_rows(), flags, spelling)?;
        let has_names = has_header || !flags.names.is_empty();
        let (label, places) = locate(&sheet, model, has_names, options)?;
        for (&place, name) in
            places.iter().zip(model.column_names().filter(|_| !has_names).unwrap_or_default())
        {
            sheet.names[place] = name.replace(char::is_control, " ");
        }
        let labels = two_labels(&sheet, label, options)?;

        let fields = distinct_fields(&sheet, [places.clone(), vec![label]].concat());
        let declared = declare_columns(&mut sheet, (&fields.names, &places), booster, options)?;
        // The audited rows may be too few to show whether a column is a flag, so the trees help.
        let thresholds = Thresholds::of(model);
        let named = || declared.iter().map(Column::name).enumerate();
        let numbers = named().filter(|&(index, _)| thresholds.rule_out_flag(index));
        let mut builder =
            flags.builder(&sheet, &fields, &options.dialect)?.numbers(numbers.map(|own| own.1));
        let learn_with = |builder: &SchemaBuilder| {
            learn(builder.clone().declare(declared.clone()), &sheet, &fields, label)
        };
        let (mut schema, used) = learn_with(&builder)?;
        let is_constant_flag = |index: usize| {
            let values = sheet.rows.iter().map(|row| row.cell(places[index]));
            let mut values =
                values.filter(|cell| !spelling.is_missing(cell)).map(|own| spelling.number(own));
            thresholds.suggest_flag(index)
                && declared[index].levels().is_none()
                && values.next().is_some_and(|first| {
                    [Some(0.0), Some(1.0)].contains(&first) && values.all(|own| own == first)
                })
        };
        let lone = schema.groups().into_iter().filter(|(_, span)| span.len() == 1);
        let constant_flags = Vec::from_iter(lone.filter(|(_, span)| is_constant_flag(span.start)));
        if !constant_flags.is_empty() {
            builder =
                constant_flags.into_iter().fold(builder, |own, (name, _)| own.one_hot([name]));
            schema = learn_with(&builder)?.0;
        }

        let y = sheet.labels(label, &labels, &schema).into_iter().flatten().collect();
        let group = flags.group(&sheet)?;
        let (mut part, notes) = Part::new(path, Rc::new(sheet), used, &schema, y).map_err(|error| {
            format!("{error}; the file must hold the values that the model itself gets; see --missing and --pandas-categories")
        })?;
        part.group = group;

        for (column, values) in schema.columns().iter().zip(part.x.columns()) {
            let name = column.name();
            if values.iter().all(|value| value.is_nan()) {
                part.warnings
                    .push(format!("{}: the column {name:?} has no values", path.display()));
            }
            if column
                .levels()
                .is_some_and(|levels| levels.iter().any(|own| own.as_str().is_empty()))
            {
                part.warnings.push(format!(
                    "an empty cell of {name:?} counts as the model's category \"\"; write a missing one as NaN"
                ));
            }
            let unknown = notes.iter().filter(|(_, note)| {
                note.kind == NoteKind::UnseenCategory && note.column == column.name()
            });
            if 2 * unknown.count() > part.y.len() {
                let some = Vec::from_iter(column.levels().into_iter().flatten().take(3));
                return Err(format!(
                    "most cells of {name} are none of the model's categories, such as {some:?}; see --codes, --spellings and --pandas-categories"
                )
                .into());
            }
        }
        Ok(Self { schema, part, builder, label, labels })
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
            Some(levels) => {
                let mut seen = BTreeSet::new();
                let distinct = levels.iter().filter(|level| seen.insert(level.as_str().trim()));
                Column::categories(column.name(), distinct.cloned()).with_missing()
            }
        };
        let columns = self.schema.columns().iter().zip(&training.part.fields.places).map(spread);
        let fields = distinct_fields(sheet, [fields.places.clone(), vec![self.label]].concat());
        Ok(learn(self.builder.clone().declare(columns), sheet, &fields, self.label)?.0)
    }
}

/// The label that the model knows as 0, and the one that it knows as 1.
fn two_labels(sheet: &Sheet, place: usize, options: &Options) -> Result<[Word; 2]> {
    let classes =
        labels::read(sheet, place, &options.table, &options.table.spelling(&options.dialect))?;
    let mut labels: [Word; 2] =
        Vec::from_iter(classes.into_keys()).try_into().map_err(|all: Vec<Word>| {
            format!(
                "{} has {} labels, and the model two; see --label",
                sheet.names[place],
                all.len()
            )
        })?;
    if let Some(positive) = &options.positive {
        let class = class(&labels, "--positive", positive)?;
        labels.swap(class, 1);
    }
    Ok(labels)
}

/// The model's columns, which have these `names` and these `places` in the `sheet`.
fn declare_columns(
    sheet: &mut Sheet,
    (names, places): (&[String], &[usize]),
    Booster { model, is_lightgbm, .. }: &Booster<impl Label>,
    options: &Options,
) -> Result<Vec<Column>> {
    let spelling = &options.table.spelling(&options.dialect);
    let switched = columns(sheet, "--categories", &options.table.categories)?;
    let coded = columns(sheet, "--codes", &options.codes)?;
    // Only a data frame gives XGBoost both the names of columns and categories that are not codes.
    let may_have_lost_names = !is_lightgbm && model.column_names().is_some();
    let mut declared = Vec::new();
    for (index, (name, &place)) in names.iter().zip(places).enumerate() {
        let levels = match model.categories(index) {
            None if switched.contains(&place) => {
                levels::check_codes(sheet, place, spelling).map(|()| &[][..])?
            }
            None if coded.contains(&place) => {
                return Err(format!(
                    "--codes: the model takes {name} as a number; see --categories"
                )
                .into());
            }
            None => {
                declared.push(Column::number(name, f64::NAN));
                continue;
            }
            Some(_) if coded.contains(&place) => &[],
            Some([]) if may_have_lost_names => {
                return Err(format!(
                    "the model's file lacks the names of the categories of {name}, because XGBoost saves none before 3.1, and only ASCII ones before 3.4; write their codes, which are .cat.codes in pandas and as.integer(f) - 1 in R, and pass --codes {name}"
                )
                .into());
            }
            Some(levels) => levels,
        };
        levels::respell(sheet, place, levels, options.table.spellings)?;
        levels::clear_missing(sheet, place, levels, &options.table.missing);
        declared.push(Column::codes(name, levels.to_vec()));
    }
    // XGBoost's own `missing=0` also covers False and the first level of each category.
    let is_word = |cell: &str| spelling.number(cell).is_none() && !spelling.is_missing(cell);
    let has_words = |&place: &usize| sheet.rows.iter().any(|row| is_word(row.cell(place)));
    if !is_lightgbm && spelling.is_missing("0") && places.iter().any(has_words) {
        return Err("--missing 0 covers only cells that are written 0; for XGBoost's own `missing` argument, pass --xgboost-missing 0 instead, or else empty those cells".into());
    }
    Ok(declared)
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
