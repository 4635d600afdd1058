//! A labelled file as rows for a model from elsewhere.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use robust_linear::pipeline::{Column, Note, NoteKind, Schema, SchemaBuilder, Word};
use robust_linear::{Label, RobustTrees};

use crate::booster::Booster;
use crate::labelled::{Part, class, columns, distinct_fields, header, labels, learn};
use crate::levels;
use crate::location::locate;
use crate::options::Options;
use crate::tabular::{Fields, Result, Sheet};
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
        let builder = flags.builder(&sheet, &fields, &options.dialect)?;
        let builder = with_flags_of(model, builder, &declared, (&sheet, &fields, label))?;
        let (schema, used) = learn(builder.clone().declare(declared), &sheet, &fields, label)?;

        let y = sheet.labels(label, &labels, &schema).into_iter().flatten().collect();
        let group = flags.group(&sheet)?;
        let (mut part, notes) = Part::new(path, Rc::new(sheet), used, &schema, y).map_err(|error| {
            format!("{error}; the file must hold the values that the model itself gets; see --missing and --pandas-categories")
        })?;
        part.group = group;
        check_cells(&mut part, &schema, &notes)?;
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

/// The audited rows may be too few to show whether a column is a flag. This adds to the `builder`
/// what the `model`'s thresholds show about its `declared` columns, which are the first `fields`.
fn with_flags_of(
    model: &RobustTrees<f64, impl Label>,
    builder: SchemaBuilder,
    declared: &[Column],
    (sheet, fields, label): (&Sheet, &Fields, usize),
) -> Result<SchemaBuilder> {
    let thresholds = Thresholds::of(model);
    let numbers = (0..declared.len()).filter(|&index| thresholds.rule_out_flag(index));
    let builder = builder.numbers(numbers.map(|index| declared[index].name()));

    let schema = learn(builder.clone().declare(declared.to_vec()), sheet, fields, label)?.0;
    let spelling = schema.spelling();
    let is_constant_flag = |index: usize| {
        let cells = sheet.rows.iter().map(|row| row.cell(fields.places[index]));
        let values =
            cells.filter(|cell| !spelling.is_missing(cell)).map(|own| spelling.number(own));
        let is_always = |bit: f64| values.clone().all(|value| value == Some(bit));
        thresholds.suggest_flag(index)
            && declared[index].levels().is_none()
            && (is_always(0.0) || is_always(1.0))
    };
    let groups = schema.groups().into_iter();
    let flags = groups.filter(|(_, span)| span.len() == 1 && is_constant_flag(span.start));
    Ok(flags.fold(builder, |builder, (name, _)| builder.one_hot([name])))
}

/// Adds warnings to the `part` about whole columns, and refuses one that the model cannot have had.
fn check_cells(part: &mut Part, schema: &Schema, notes: &[(usize, Note)]) -> Result<()> {
    let path = &part.path;
    for (column, values) in schema.columns().iter().zip(part.x.columns()) {
        let name = column.name();
        if values.iter().all(|value| value.is_nan()) {
            part.warnings.push(format!("{}: the column {name:?} has no values", path.display()));
        }
        if column.levels().is_some_and(|levels| levels.iter().any(|own| own.as_str().is_empty())) {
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
    Ok(())
}
