//! Saves and loads a pipeline as JSON. Also loads the older folder format that the `fit_csv`
//! example wrote in version 0.2.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::background::{BackgroundQuantiles, N_QUANTILES};
use super::column::{CellValue, Column, ColumnKind};
use super::lookup::TextMatching;
use super::model::Pipeline;
use super::one_hot::BinaryColumnGroup;
use super::schema::Schema;
use super::spelling::Spelling;
use super::word::Word;
use crate::classifier::Calibrated;
use crate::classifier::saving::{FORMAT, FileKind, VERSION, from_json, malformed, to_json};
use crate::data::Label;
use crate::error::{Error, Result, check};

/// The top-level JSON object of a saved pipeline.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PipelineFile<Classifier> {
    format: String,
    version: u64,
    /// The kind of file, which is always the name of `FileKind::Pipeline`.
    model: String,
    eps: f64,
    /// The name of the label field.
    label: String,
    /// This field and the next two say how the records write missing values and numbers. They are
    /// the fields of [`Spelling`].
    missing: Vec<String>,
    not_missing: Vec<String>,
    decimal_comma: bool,
    columns: Vec<SavedColumn>,
    /// The one-hot groups and single binary columns, in column order.
    one_hot: Vec<SavedBinaryGroup>,
    /// Whether categories that differ only trivially are merged. `None` if the option was not set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    merge_spellings: Option<bool>,
    classifier: Classifier,
}

/// A one-hot group or a single binary column, which spans the schema's columns `start..end`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedBinaryGroup {
    start: usize,
    end: usize,
    /// Whether the user declared the group. Otherwise it was detected in the data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_declared: bool,
}

/// A [`Column`] as it is saved, together with its background data: the quantiles that explanations
/// compare a record with.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedColumn {
    name: String,
    /// How the column is encoded.
    form: ColumnKind,
    categories: Vec<Word>,
    /// Which spellings of a category count as equal. `None` stands for the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    matching: Option<TextMatching>,
    /// The value imputed for a missing number. `None` stands for NaN, which JSON cannot represent.
    stand_in: Option<f64>,
    /// Whether the encoding ends with a missing indicator.
    has_missing: bool,
    /// Whether missing cells were seen in training but given no indicator.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    expects_missing: bool,
    /// Whether the column is binary (yes/no).
    is_flag: bool,
    /// The minimum and maximum in the training records.
    seen: Option<[f64; 2]>,
    /// The column's quantiles in the background data, in shuffled order.
    usual: Vec<JsonCell>,
}

/// A saved cell: `null`, a number or a string. An untagged enum would fail to read numbers under
/// serde_json's `arbitrary_precision` feature.
type JsonCell = serde_json::Value;

/// The `columns.json` file of the folder format. The file's other keys, which locate the columns in
/// a CSV file, are ignored.
#[derive(Deserialize)]
struct LegacyColumnsFile {
    eps: f64,
    names: Vec<String>,
    /// The index of the label in `names`.
    label: usize,
    missing: Vec<String>,
    #[serde(default)]
    not_missing: Vec<String>,
    columns: Vec<LegacyColumn>,
}

#[derive(Deserialize)]
struct LegacyColumn {
    name: String,
    categories: Vec<Word>,
    median: f64,
    has_missing: bool,
    #[serde(default)]
    is_flag: bool,
    quantiles: Vec<JsonCell>,
}

impl<L: Label> Pipeline<L> {
    /// Serialises the whole pipeline as JSON.
    ///
    /// # Errors
    /// The same as for [`Calibrated::to_json`].
    pub fn to_json(&self) -> Result<String>
    where
        L: Serialize,
    {
        let (schema, spelling) = (&self.schema, &self.schema.spelling);
        let Spelling { missing, not_missing, decimal_comma } = spelling.clone();
        let columns = schema.columns.iter().zip(&self.background.0);
        let saved = |BinaryColumnGroup { columns, is_declared }: &BinaryColumnGroup| {
            SavedBinaryGroup { start: columns.start, end: columns.end, is_declared: *is_declared }
        };
        to_json(&PipelineFile {
            format: FORMAT.into(),
            version: VERSION,
            model: FileKind::Pipeline.name(),
            eps: self.eps(),
            label: schema.label().into(),
            missing,
            not_missing,
            decimal_comma,
            columns: columns
                .map(|(column, quantiles)| SavedColumn::new(column, quantiles, spelling))
                .collect(),
            one_hot: schema.binary_groups.iter().map(saved).collect(),
            merge_spellings: schema.merge_spellings,
            classifier: self.model(),
        })
    }

    /// Loads a pipeline that [`to_json`](Self::to_json) wrote. Every number is restored exactly.
    /// Labels of any type that was saved as text can be loaded as `String`.
    ///
    /// # Errors
    /// [`Error::Format`] if the text is truncated or inconsistent, is from a newer release, or was
    /// saved with a different label type.
    pub fn from_json(json: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        let file: PipelineFile<Box<RawValue>> = from_json(json, FileKind::Pipeline)?;
        let PipelineFile { missing, not_missing, decimal_comma, one_hot, merge_spellings, .. } =
            file;
        let spelling = Spelling { missing, not_missing, decimal_comma };
        let mut schema_and_background = load_columns(file.columns, file.label, spelling, one_hot);
        if let Ok((schema, _)) = &mut schema_and_background {
            schema.merge_spellings = merge_spellings;
        }
        Self::load(schema_and_background, file.eps, file.classifier.get())
    }

    /// Loads the folder format that the `fit_csv` example wrote in version 0.2. Pass the contents
    /// of the folder's `columns.json` and `calibrated.json`. If the table had a column name twice,
    /// the second column is called `name (2)`.
    ///
    /// # Errors
    /// The same as for [`from_json`](Self::from_json).
    pub fn from_folder(columns: &str, calibrated: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        let advice = "if the folder has a pipeline.json, load that with `Pipeline::from_json`";
        let file: LegacyColumnsFile = serde_json::from_str(columns)
            .map_err(|error| malformed(format!("{error}; {advice}")))?;
        let label = file.names.get(file.label).ok_or_else(|| malformed("it has no label"))?;
        let mut name_counts = BTreeMap::new();
        name_counts.insert(label.trim().to_owned(), 1_usize);
        let convert = |mut column: LegacyColumn| {
            let n_uses = name_counts
                .entry(column.name.trim().to_owned())
                .and_modify(|count| *count += 1)
                .or_insert(1);
            column.name.extend((*n_uses > 1).then(|| format!(" ({n_uses})")));
            let LegacyColumn { name, categories, median, has_missing, is_flag, quantiles } = column;
            let form =
                if categories.is_empty() { ColumnKind::Number } else { ColumnKind::Categories };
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
        let LegacyColumnsFile { missing, not_missing, .. } = file;
        let spelling = Spelling { missing, not_missing, decimal_comma: false };
        let columns = file.columns.into_iter().map(convert).collect();
        Self::load(load_columns(columns, label.clone(), spelling, Vec::new()), file.eps, calibrated)
    }

    /// Assembles a pipeline from the result of [`load_columns`] and the JSON of its `calibrated`
    /// model. Every error, including one from `load_columns`, is reported as [`Error::Format`].
    fn load(
        schema_and_background: Result<(Schema, BackgroundQuantiles)>,
        eps: f64,
        calibrated: &str,
    ) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        let loaded = schema_and_background.and_then(|(schema, background)| {
            Self::from_parts(schema, Calibrated::from_json(calibrated)?, eps, background)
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
    one_hot: Vec<SavedBinaryGroup>,
) -> Result<(Schema, BackgroundQuantiles)> {
    let loaded = saved.into_iter().map(|column| column.load(&spelling));
    let (columns, background): (Vec<_>, Vec<_>) = loaded.collect::<Result<_>>()?;
    let is_valid_group = |group: &SavedBinaryGroup| {
        let members = columns.get(group.start..group.end).filter(|members| !members.is_empty());
        members.is_some_and(|members| {
            members.iter().all(|column: &Column| column.kind == ColumnKind::Number)
        })
    };
    if !one_hot.iter().all(is_valid_group) || !one_hot.is_sorted_by(|a, b| a.end <= b.start) {
        return Err(malformed(
            "its one-hot groups must be non-overlapping ranges of numeric columns, in increasing order",
        ));
    }
    let mut schema = Schema::new(columns, label)?.with_spelling(spelling);
    let group = |SavedBinaryGroup { start, end, is_declared }| BinaryColumnGroup {
        columns: start..end,
        is_declared,
    };
    schema.binary_groups = one_hot.into_iter().map(group).collect();
    Ok((schema, BackgroundQuantiles(background)))
}

impl SavedColumn {
    fn new(column: &Column, quantiles: &[CellValue], spelling: &Spelling) -> Self {
        let cell = |&value: &CellValue| match value {
            CellValue::Missing => JsonCell::Null,
            CellValue::Number(number) => number.into(),
            CellValue::Level(_) | CellValue::Unknown => column.write(value, spelling).into(),
        };
        Self {
            name: column.name.clone(),
            form: column.kind,
            categories: column.levels.clone(),
            matching: Some(column.matching()).filter(|&matching| {
                matching != TextMatching::default() && !column.levels.is_empty()
            }),
            stand_in: Some(column.fill_value).filter(|fill_value| !fill_value.is_nan()),
            has_missing: column.has_missing_indicator,
            expects_missing: column.expects_missing,
            is_flag: column.is_binary,
            seen: column.training_range,
            usual: quantiles.iter().map(cell).collect(),
        }
    }

    fn load(self, spelling: &Spelling) -> Result<(Column, Vec<CellValue>)> {
        let mut column =
            Column::new(self.name, self.form, self.categories, self.matching.unwrap_or_default());
        column.fill_value = self.stand_in.unwrap_or(f64::NAN);
        (column.has_missing_indicator, column.is_binary, column.training_range) =
            (self.has_missing, self.is_flag, self.seen);
        column.expects_missing = self.expects_missing;
        check::limit("background values for one column", &[self.usual.len()], N_QUANTILES as u64)?;
        if self.form == ColumnKind::Number && !column.levels.is_empty() {
            return Err(column.error("is numeric, but has categories"));
        }
        let value = |cell: &JsonCell| {
            let value = match (cell, column.levels.is_empty()) {
                (JsonCell::Null, _) => Some(CellValue::Missing),
                (JsonCell::Number(number), true) => number.as_f64().map(CellValue::Number),
                (JsonCell::String(text), false) => column.read(text, spelling).ok(),
                _ => None,
            };
            value.ok_or_else(|| column.error(format!("cannot have the background value {cell}")))
        };
        let quantiles = self.usual.iter().map(value).collect::<Result<_>>()?;
        Ok((column, quantiles))
    }
}
