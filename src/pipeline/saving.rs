//! A pipeline's file, and the folder that `fit_csv` wrote in version 0.2.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::background::{N_QUANTILES, UsualValues};
use super::column::{Column, Form, Value};
use super::lookup::Matching;
use super::model::Pipeline;
use super::one_hot::Group;
use super::schema::Schema;
use super::spelling::Spelling;
use super::word::Word;
use crate::classifier::Calibrated;
use crate::classifier::saving::{FORMAT, Kind, VERSION, from_json, malformed, to_json};
use crate::data::Label;
use crate::error::{Error, Result, check};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PipelineFile<Classifier> {
    format: String,
    version: u64,
    model: String,
    eps: f64,
    label: String,
    missing: Vec<String>,
    not_missing: Vec<String>,
    decimal_comma: bool,
    columns: Vec<SavedColumn>,
    one_hot: Vec<SavedGroup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    merge_spellings: Option<bool>,
    classifier: Classifier,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedGroup {
    start: usize,
    end: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_declared: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedColumn {
    name: String,
    form: Form,
    categories: Vec<Word>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    matching: Option<Matching>,
    stand_in: Option<f64>,
    has_missing: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    expects_missing: bool,
    is_flag: bool,
    seen: Option<[f64; 2]>,
    usual: Vec<Cell>,
}

/// `null`, a number or a string. An untagged enum could not read numbers under serde_json's
/// `arbitrary_precision`.
type Cell = serde_json::Value;

/// `columns.json`. Its other fields say where a CSV file has these columns.
#[derive(Deserialize)]
struct Folder {
    eps: f64,
    names: Vec<String>,
    label: usize,
    missing: Vec<String>,
    #[serde(default)]
    not_missing: Vec<String>,
    columns: Vec<FolderColumn>,
}

#[derive(Deserialize)]
struct FolderColumn {
    name: String,
    categories: Vec<Word>,
    median: f64,
    has_missing: bool,
    #[serde(default)]
    is_flag: bool,
    quantiles: Vec<Cell>,
}

impl<L: Label> Pipeline<L> {
    /// The whole pipeline as JSON.
    ///
    /// # Errors
    /// As [`Calibrated::to_json`].
    pub fn to_json(&self) -> Result<String>
    where
        L: Serialize,
    {
        let (schema, spelling) = (&self.schema, &self.schema.spelling);
        let Spelling { missing, not_missing, decimal_comma } = spelling.clone();
        let columns = schema.columns.iter().zip(&self.usual.0);
        let saved = |Group { columns, is_declared }: &Group| SavedGroup {
            start: columns.start,
            end: columns.end,
            is_declared: *is_declared,
        };
        to_json(&PipelineFile {
            format: FORMAT.into(),
            version: VERSION,
            model: Kind::Pipeline.name(),
            eps: self.eps(),
            label: schema.label().into(),
            missing,
            not_missing,
            decimal_comma,
            columns: columns.map(|(own, usual)| SavedColumn::new(own, usual, spelling)).collect(),
            one_hot: schema.one_hot.iter().map(saved).collect(),
            merge_spellings: schema.merge_spellings,
            classifier: self.model(),
        })
    }

    /// Loads what [`to_json`](Self::to_json) wrote, with the same bits. Labels that were text of
    /// any type load as `String`.
    ///
    /// # Errors
    /// [`Error::Format`] if the text is cut off or inconsistent, is from a newer release, or was
    /// saved with another label type.
    pub fn from_json(json: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        let file: PipelineFile<Box<RawValue>> = from_json(json, Kind::Pipeline)?;
        let PipelineFile { missing, not_missing, decimal_comma, one_hot, merge_spellings, .. } =
            file;
        let spelling = Spelling { missing, not_missing, decimal_comma };
        let mut parts = load_columns(file.columns, file.label, spelling, one_hot);
        if let Ok((schema, _)) = &mut parts {
            schema.merge_spellings = merge_spellings;
        }
        Self::load(parts, file.eps, file.classifier.get())
    }

    /// Loads a folder that the example `fit_csv` wrote before it had pipelines, from the texts of
    /// its `columns.json` and `calibrated.json`. A name that the table had twice is `name (2)`
    /// the second time.
    ///
    /// # Errors
    /// As [`from_json`](Self::from_json).
    pub fn from_folder(columns: &str, calibrated: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        let advice = "if the folder has a pipeline.json, load that with `Pipeline::from_json`";
        let folder: Folder = serde_json::from_str(columns)
            .map_err(|error| malformed(format!("{error}; {advice}")))?;
        let label = folder.names.get(folder.label).ok_or_else(|| malformed("it has no label"))?;
        let mut names = BTreeMap::from([(label.trim().to_owned(), 1)]);
        let saved = |mut column: FolderColumn| {
            let uses =
                names.entry(column.name.trim().to_owned()).and_modify(|own| *own += 1).or_insert(1);
            column.name.extend((*uses > 1).then(|| format!(" ({uses})")));
            let FolderColumn { name, categories, median, has_missing, is_flag, quantiles } = column;
            let form = if categories.is_empty() { Form::Number } else { Form::Categories };
            let stand_in = categories.is_empty().then_some(median);
            SavedColumn {
                name,
                form,
                categories,
                matching: None,
                stand_in,
                has_missing,
                expects_missing: false,
                is_flag,
                seen: None,
                usual: quantiles,
            }
        };
        let Folder { missing, not_missing, .. } = folder;
        let spelling = Spelling { missing, not_missing, decimal_comma: false };
        let columns = folder.columns.into_iter().map(saved).collect();
        Self::load(
            load_columns(columns, label.clone(), spelling, Vec::new()),
            folder.eps,
            calibrated,
        )
    }

    fn load(parts: Result<(Schema, UsualValues)>, eps: f64, calibrated: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        let loaded = parts.and_then(|(schema, usual)| {
            Self::of_parts(schema, Calibrated::from_json(calibrated)?, eps, usual)
        });
        loaded.map_err(|error| match error {
            Error::Format { .. } => error,
            _ => malformed(error),
        })
    }
}

fn load_columns(
    saved: Vec<SavedColumn>,
    label: String,
    spelling: Spelling,
    one_hot: Vec<SavedGroup>,
) -> Result<(Schema, UsualValues)> {
    let loaded = saved.into_iter().map(|column| column.load(&spelling));
    let (columns, usual): (Vec<_>, Vec<_>) = loaded.collect::<Result<_>>()?;
    let is_run = |run: &SavedGroup| {
        let members = columns.get(run.start..run.end).filter(|members| !members.is_empty());
        members.is_some_and(|members| members.iter().all(|own: &Column| own.form == Form::Number))
    };
    if !one_hot.iter().all(is_run) || !one_hot.is_sorted_by(|a, b| a.end <= b.start) {
        return Err(malformed("its one-hot runs are not of numbers, in rising order"));
    }
    let mut schema = Schema::new(columns, label)?.with_spelling(spelling);
    let group = |SavedGroup { start, end, is_declared }| Group { columns: start..end, is_declared };
    schema.one_hot = one_hot.into_iter().map(group).collect();
    Ok((schema, UsualValues(usual)))
}

impl SavedColumn {
    fn new(column: &Column, usual: &[Value], spelling: &Spelling) -> Self {
        let cell = |&value: &Value| match value {
            Value::Missing => Cell::Null,
            Value::Number(number) => number.into(),
            Value::Level(_) | Value::Unknown => column.write(value, spelling).into(),
        };
        Self {
            name: column.name.clone(),
            form: column.form,
            categories: column.levels.clone(),
            matching: Some(column.matching())
                .filter(|&own| own != Matching::default() && !column.levels.is_empty()),
            stand_in: Some(column.stand_in).filter(|own| !own.is_nan()),
            has_missing: column.has_missing,
            expects_missing: column.expects_missing,
            is_flag: column.is_flag,
            seen: column.seen,
            usual: usual.iter().map(cell).collect(),
        }
    }

    fn load(self, spelling: &Spelling) -> Result<(Column, Vec<Value>)> {
        let mut column =
            Column::new(self.name, self.form, self.categories, self.matching.unwrap_or_default());
        column.stand_in = self.stand_in.unwrap_or(f64::NAN);
        (column.has_missing, column.is_flag, column.seen) =
            (self.has_missing, self.is_flag, self.seen);
        column.expects_missing = self.expects_missing;
        check::limit("usual values", &[self.usual.len()], N_QUANTILES as u64)?;
        if self.form == Form::Number && !column.levels.is_empty() {
            return Err(column.error("is a number with categories"));
        }
        let value = |cell: &Cell| {
            let value = match (cell, column.levels.is_empty()) {
                (Cell::Null, _) => Some(Value::Missing),
                (Cell::Number(number), true) => number.as_f64().map(Value::Number),
                (Cell::String(text), false) => column.read(text, spelling).ok(),
                _ => None,
            };
            value.ok_or_else(|| column.error(format!("cannot have the usual value {cell}")))
        };
        let usual = self.usual.iter().map(value).collect::<Result<_>>()?;
        Ok((column, usual))
    }
}
