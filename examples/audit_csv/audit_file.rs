//! Reads a labelled CSV file for `audit_csv`, and encodes its rows as the imported XGBoost or
//! LightGBM model expects them.
//!
//! A `Sheet` holds a CSV file's column names and rows, as text. A `Schema` describes how the file's
//! columns are encoded as numbers. `Word` is the type of class labels that are read as text.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use robust_linear::pipeline::{Column, Note, NoteKind, Schema, SchemaBuilder, Word};

use crate::class_order::class_labels;
use crate::column_matching::locate;
use crate::labelled::{Dataset, find_columns, header, labels, learn_schema, select_columns};
use crate::levels;
use crate::model::AuditedModel;
use crate::options::AuditArgs;
use crate::tabular::{Result, SelectedColumns, Sheet};
use crate::thresholds::SplitThresholds;

/// The test file or the `--train` file of an audit, encoded for the audited model.
pub struct AuditFile {
    /// The encoding that the audited model expects: NaN for a missing value, and an integer code
    /// for a category.
    pub schema: Schema,
    pub dataset: Dataset,
    /// The settings that `schema` was learned with, except for the columns' types. `one_hot_schema`
    /// reuses them with one-hot columns in place of integer codes.
    builder: SchemaBuilder,
    /// The index of the label column in the sheet.
    label_index: usize,
    /// The label of each of the model's classes.
    pub labels: Vec<Word>,
    pub delimiter: char,
}

impl AuditFile {
    /// Reads the file at `path`. For the `--train` file, `test_labels` are the test file's labels.
    pub fn read(
        path: &Path,
        model: &AuditedModel,
        test_labels: Option<&[Word]>,
        options: &AuditArgs,
    ) -> Result<Self> {
        let flags = &options.table;
        let (spelling, csv) = (&flags.spelling(&options.dialect), options.dialect.read(path)?);
        let (mut sheet, has_header) = header::build_sheet(csv.rows, flags, spelling)?;
        let has_names = has_header || !flags.names.is_empty();
        let (label_index, indices) = locate(&sheet, model, has_names, options)?;
        // If the file has no column names, use the model's.
        for (&index, name) in
            indices.iter().zip(model.column_names().filter(|_| !has_names).unwrap_or_default())
        {
            sheet.names[index] = name.replace(char::is_control, " ");
        }
        let labels = match test_labels {
            Some(labels) => labels.to_vec(),
            None => class_labels(&sheet, label_index, model.n_classes(), options)?,
        };

        let columns = select_columns(&sheet, [indices.clone(), vec![label_index]].concat());
        let declared = declare_columns(&mut sheet, (&columns.names, &indices), model, options)?;
        let builder = flags.schema_builder(&sheet, &columns, &options.dialect)?;
        let builder =
            infer_binary_columns(model, builder, &declared, (&sheet, &columns, label_index))?;
        let (schema, feature_columns) =
            learn_schema(builder.clone().declare(declared), &sheet, &columns, label_index)?;

        let y =
            labels::known_labels(&sheet, label_index, (&labels, &schema), "the model's classes")?;
        let group = flags.group(&sheet)?;
        let (mut dataset, notes) = Dataset::new(path, Rc::new(sheet), feature_columns, &schema, y).map_err(|error| {
            format!("{error}; the file must hold the model's input values, after any preprocessing; see --missing and --pandas-categories")
        })?;
        dataset.group = group;
        check_cells(&mut dataset, &schema, &notes)?;
        Ok(Self { schema, dataset, builder, label_index, labels, delimiter: csv.delimiter })
    }

    /// Returns a schema for the model that `--train` fits: the same columns, but with categorical
    /// ones one-hot encoded. If the audited model has no names for a column's levels, the levels
    /// are the codes that occur in `training`.
    pub fn one_hot_schema(&self, training: &Self) -> Result<Schema> {
        let (Dataset { sheet, columns, .. }, spelling) = (&self.dataset, self.schema.spelling());
        let to_one_hot = |(column, &index): (&Column, &usize)| match column.levels() {
            None => column.clone(),
            // The model has codes for this column, but no level names.
            Some([]) => {
                let codes =
                    labels::rows_by_value(&training.dataset.sheet, index, spelling).into_keys();
                let codes = codes.filter(|code| !spelling.is_missing(code.as_str()));
                Column::categories(column.name(), codes).with_missing()
            }
            Some(levels) => {
                let mut seen = BTreeSet::new();
                let distinct = levels.iter().filter(|level| seen.insert(level.as_str().trim()));
                Column::categories(column.name(), distinct.cloned()).with_missing()
            }
        };
        let declared =
            self.schema.columns().iter().zip(&training.dataset.columns.indices).map(to_one_hot);
        let columns =
            select_columns(sheet, [columns.indices.clone(), vec![self.label_index]].concat());
        Ok(learn_schema(self.builder.clone().declare(declared), sheet, &columns, self.label_index)?
            .0)
    }
}

/// Declares each of the model's columns as numeric or categorical, given their `names` and their
/// `indices` in `sheet`. Categorical cells are rewritten to match the model's level names.
fn declare_columns(
    sheet: &mut Sheet,
    (names, indices): (&[String], &[usize]),
    model: &AuditedModel,
    options: &AuditArgs,
) -> Result<Vec<Column>> {
    let spelling = &options.table.spelling(&options.dialect);
    let categorical = find_columns(sheet, "--categories", &options.table.categories)?;
    let coded = find_columns(sheet, "--codes", &options.codes)?;
    // An XGBoost model with column names was trained on a data frame, so its categories may have
    // had names that the file does not record.
    let may_have_lost_names = !model.is_lightgbm() && model.column_names().is_some();
    let mut declared = Vec::new();
    for (feature, (name, &index)) in names.iter().zip(indices).enumerate() {
        // An empty list of levels means that the cells are the integer codes themselves.
        let levels = match model.categories(feature) {
            None if categorical.contains(&index) => {
                levels::check_codes(sheet, index, spelling).map(|()| &[][..])?
            }
            None if coded.contains(&index) => {
                return Err(format!(
                    "--codes: the model takes {name} as a number; see --categories"
                )
                .into());
            }
            None => {
                declared.push(Column::number(name, f64::NAN));
                continue;
            }
            Some(_) if coded.contains(&index) => &[],
            Some([]) if may_have_lost_names => {
                return Err(format!(
                    "the model's file lacks the names of the categories of {name}, because XGBoost saves none before 3.1, and only ASCII ones before 3.4; write their codes, which are .cat.codes in pandas and as.integer(f) - 1 in R, and pass --codes {name}"
                )
                .into());
            }
            Some(levels) => levels,
        };
        levels::normalise_spellings(sheet, index, levels, options.table.variant_policy)?;
        levels::clear_missing(sheet, index, levels, &options.table.missing);
        declared.push(Column::codes(name, levels.to_vec()));
    }
    // XGBoost's `missing=0` also applies to False and to the first level of each categorical
    // column, whereas `--missing 0` matches only cells that are written as 0. The two would
    // disagree on a file with text cells, so refuse it.
    let is_text = |cell: &str| spelling.number(cell).is_none() && !spelling.is_missing(cell);
    let has_text = |&index: &usize| sheet.rows.iter().any(|row| is_text(row.cell(index)));
    if !model.is_lightgbm() && spelling.is_missing("0") && indices.iter().any(has_text) {
        return Err("--missing 0 covers only cells that are written 0; for XGBoost's own `missing` argument, pass --xgboost-missing 0 instead, or else empty those cells".into());
    }
    Ok(declared)
}

/// Tells `builder` which columns are binary (0/1). The file may have too few rows to tell, so the
/// model's split thresholds decide. A column with only 0 and 1 in the file is numeric if the
/// thresholds show other values in training. A column that is all 0 or all 1 in the file is binary
/// if the thresholds suggest so.
///
/// `declared` holds the model's columns, which come first in `columns`.
fn infer_binary_columns(
    model: &AuditedModel,
    builder: SchemaBuilder,
    declared: &[Column],
    (sheet, columns, label_index): (&Sheet, &SelectedColumns, usize),
) -> Result<SchemaBuilder> {
    let thresholds = SplitThresholds::from_rules(&model.rules(), model.n_columns());
    let non_binary = (0..declared.len()).filter(|&feature| thresholds.rule_out_binary(feature));
    let builder = builder.numbers(non_binary.map(|feature| declared[feature].name()));

    let schema =
        learn_schema(builder.clone().declare(declared.to_vec()), sheet, columns, label_index)?.0;
    let spelling = schema.spelling();
    let is_constant_binary = |feature: usize| {
        let cells = sheet.rows.iter().map(|row| row.cell(columns.indices[feature]));
        let values =
            cells.filter(|cell| !spelling.is_missing(cell)).map(|cell| spelling.number(cell));
        let is_always = |bit: f64| values.clone().all(|value| value == Some(bit));
        thresholds.suggest_binary(feature)
            && declared[feature].levels().is_none()
            && (is_always(0.0) || is_always(1.0))
    };
    // A group is a name and a range of encoded columns.
    let groups = schema.groups().into_iter();
    let binary = groups.filter(|(_, span)| span.len() == 1 && is_constant_binary(span.start));
    // A one-hot group with a single column is a binary column.
    Ok(binary.fold(builder, |builder, (name, _)| builder.one_hot([name])))
}

/// Adds warnings about whole columns to `dataset`. Fails if most cells of a categorical column are
/// unknown to the model, as when the file has integer codes and the model expects names.
fn check_cells(dataset: &mut Dataset, schema: &Schema, notes: &[(usize, Note)]) -> Result<()> {
    let (path, x) = (&dataset.path, dataset.dense_x());
    for (column, values) in schema.columns().iter().zip(x.columns()) {
        let name = column.name();
        if values.iter().all(|value| value.is_nan()) {
            dataset.warnings.push(format!("{}: the column {name:?} has no values", path.display()));
        }
        if column
            .levels()
            .is_some_and(|levels| levels.iter().any(|level| level.as_str().is_empty()))
        {
            dataset.warnings.push(format!(
                "an empty cell of {name:?} counts as the model's category \"\"; write a missing one as NaN"
            ));
        }
        let unknown = notes.iter().filter(|(_, note)| {
            note.kind == NoteKind::UnseenCategory && note.column == column.name()
        });
        if 2 * unknown.clone().count() > dataset.y.len() {
            let cell = unknown.map(|(_, note)| &*note.cell).next().unwrap_or_default();
            let examples = Vec::from_iter(column.levels().into_iter().flatten().take(3));
            return Err(format!(
                "most cells of {name} are none of the model's categories: the file has {cell:?}, and the model has {examples:?} among others; see --codes, --spellings and --pandas-categories"
            )
            .into());
        }
    }
    Ok(())
}
