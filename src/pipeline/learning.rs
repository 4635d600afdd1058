//! Schema inference: decides from the records whether each column is numeric, categorical, binary,
//! part of a one-hot group, or unusable.
//!
//! In this file, `field` is an index into the records' header, and `index` is a position in
//! `fields`, the list of fields that are kept. A *run* is a range of adjacent binary columns in
//! which no row has more than one 1. It is *complete* if every row has exactly one.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::column::{CellValue, Column, ColumnKind};
use super::lookup::TextMatching;
use super::numeric_text::{
    are_mostly_numbers, exceed_float_precision, look_like_codes, look_like_identifiers,
};
use super::one_hot::{self, BinaryColumn, BinaryColumnGroup, ExclusiveRuns};
use super::records::Records;
use super::schema::{Schema, cell_error};
use super::spelling::Spelling;
use super::variants::DistinctValues;
use super::word::Word;
use crate::error::{Error, Result, check};
use crate::numeric::order::{sort_by_key, sort_values, sorted_distinct};

/// A categorical column with more distinct values than this is rejected as identifiers or free
/// text.
const MAX_LEVELS: usize = 50_000;
/// A categorical column with at most this many distinct values is always accepted. Between this and
/// `MAX_LEVELS`, its values must appear in at least two rows each on average.
const ALWAYS_ACCEPTED_LEVELS: usize = 10;

/// What the caller's options, or an earlier stage of inference, have decided about a column.
#[derive(Clone, Debug)]
pub(super) enum ColumnRole {
    /// The column's kind is to be inferred from its cells.
    ToInfer,
    Ignored,
    Label,
    Categorical,
    /// One of the 0/1 columns of a one-hot group.
    OneHotMember,
    /// The caller supplied the column's full definition.
    Declared(Box<Column>),
}

/// The inputs of schema inference, and the warnings collected so far.
pub(super) struct SchemaLearner<'a> {
    pub records: &'a Records,
    /// How the records write numbers and missing values.
    pub spelling: &'a Spelling,
    /// Whether to merge categories that differ only trivially, as in letter case. With `None`, a
    /// rare variant is merged into the common one, and two common variants are an error.
    pub merge_spellings: Option<bool>,
    /// The fields that must not be treated as binary, even if they hold only 0 and 1.
    pub non_binary_fields: BTreeSet<usize>,
    /// The role of each field.
    pub roles: Vec<ColumnRole>,
    pub warnings: Vec<String>,
}

impl SchemaLearner<'_> {
    /// Infers the schema. `declared_groups` has the fields of each of the caller's one-hot groups.
    pub fn learn(mut self, label: &str, declared_groups: &[BTreeSet<usize>]) -> Result<Schema> {
        check::count("the number of records", self.records.n_rows)?;
        let mut fields = Vec::from_iter(0..self.roles.len());
        fields.retain(|&field| self.is_kept(field));
        let mut binary_columns = Vec::from_iter(fields.iter().map(|&field| self.as_binary(field)));
        if let Some(index) =
            fields.iter().position(|&field| matches!(self.roles[field], ColumnRole::Label))
        {
            if self
                .exclusive_runs(&fields, &binary_columns, &[])
                .complete
                .iter()
                .any(|run| run.contains(&index))
            {
                self.warnings.push(format!(
                    "the label {label:?} looks like one column of a one-hot group, so the adjacent columns leak it; ignore them"
                ));
            }
            // The label is not a feature. Its values are collected only to check their spellings.
            self.distinct_values(fields.remove(index))?;
            binary_columns.remove(index);
        }

        let mut groups = self.one_hot_groups(&fields, &binary_columns, declared_groups)?;
        let mut is_in_group = vec![false; fields.len()];
        for index in groups.iter().flat_map(|group| group.columns.clone()) {
            is_in_group[index] = true;
            if matches!(self.roles[fields[index]], ColumnRole::ToInfer) {
                self.roles[fields[index]] = ColumnRole::OneHotMember;
            }
        }
        let mut columns = Vec::new();
        for (index, (&field, binary)) in fields.iter().zip(&binary_columns).enumerate() {
            let column = self.learn_column(field, binary.is_some())?;
            let is_clearly_binary =
                binary.as_ref().is_some_and(|binary| self.is_clearly_binary(field, binary));
            // A binary column outside any one-hot group is recorded as a group of length 1.
            if is_clearly_binary && column.kind == ColumnKind::Number && !is_in_group[index] {
                groups.push(BinaryColumnGroup { columns: index..index + 1, is_declared: false });
            }
            columns.push(column);
        }
        sort_by_key(&mut groups, |group| group.columns.start as f64);

        let mut schema = Schema::new(columns, label)?.with_spelling(self.spelling.clone());
        (schema.binary_groups, schema.warnings) = (groups, self.warnings);
        schema.merge_spellings = self.merge_spellings;
        Ok(schema)
    }

    /// Validates the `declared_groups`, and adds the one-hot groups that are detected in the data.
    /// `binary_columns` has one entry for each of the kept `fields`: `None` if the field is not
    /// binary.
    fn one_hot_groups(
        &mut self,
        fields: &[usize],
        binary_columns: &[Option<BinaryColumn>],
        declared_groups: &[BTreeSet<usize>],
    ) -> Result<Vec<BinaryColumnGroup>> {
        let mut groups = Vec::<BinaryColumnGroup>::new();
        for members in declared_groups {
            let indices = members.iter().filter_map(|field| fields.binary_search(field).ok());
            let indices = Vec::from_iter(indices);
            let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else { continue };
            for index in first..=last {
                let problem = match &binary_columns[index] {
                    _ if !members.contains(&fields[index]) => {
                        "lies between the columns of a one-hot group, which must be neighbours; reorder the columns"
                    }
                    _ if groups.iter().any(|group| group.columns.contains(&index)) => {
                        "is in two one-hot groups"
                    }
                    None => "is in a one-hot group, but holds values other than 0 and 1",
                    Some(binary) if first < last && !self.may_join_group(fields[index], binary) => {
                        "is in a one-hot group, so it must be numeric with no missing indicator, and missing cells must be filled with 0"
                    }
                    Some(_) => continue,
                };
                let column = self.records.names[fields[index]].clone();
                return Err(Error::Column { column, problem: problem.into() });
            }
            groups.push(BinaryColumnGroup { columns: first..last + 1, is_declared: true });
        }

        let ExclusiveRuns { complete, partial } =
            self.exclusive_runs(fields, binary_columns, &groups);
        let name = |index: usize| &self.records.names[fields[index]];
        let describe_run =
            |run: &Range<usize>| format!("{:?} to {:?}", name(run.start), name(run.end - 1));
        if !partial.is_empty() {
            self.warnings.push(format!(
                "no row has more than one 1 among the columns {}. They are attacked as separate binary columns; if they are one-hot encoded, declare the group with `one_hot`",
                Vec::from_iter(partial.iter().map(describe_run)).join(", or among ")
            ));
        }
        groups.extend(
            complete.into_iter().map(|columns| BinaryColumnGroup { columns, is_declared: false }),
        );
        Ok(groups)
    }

    /// Finds runs of mutually exclusive binary columns, outside the `known` groups.
    fn exclusive_runs(
        &self,
        fields: &[usize],
        binary_columns: &[Option<BinaryColumn>],
        known: &[BinaryColumnGroup],
    ) -> ExclusiveRuns {
        let columns_with_fields = binary_columns.iter().zip(fields);
        let mut eligible = Vec::from_iter(columns_with_fields.map(|(binary, &field)| {
            binary.as_ref().filter(|binary| self.may_join_group(field, binary))
        }));
        known.iter().for_each(|group| eligible[group.columns.clone()].fill(None));
        one_hot::find_exclusive_runs(&eligible, self.records.n_rows)
    }

    /// Whether a binary column may be part of a one-hot group. An inferred column always may. A
    /// column that the caller declared must be numeric, have no missing indicator, and encode any
    /// missing cells as 0.
    fn may_join_group(&self, field: usize, binary: &BinaryColumn) -> bool {
        let ColumnRole::Declared(column) = &self.roles[field] else { return true };
        let reads_missing_as_zero = column.fill_value == 0.0 || binary.missing.is_empty();
        column.kind == ColumnKind::Number && !column.has_missing_indicator && reads_missing_as_zero
    }

    /// Whether the column has both a 0 and a 1, or is written in words such as `yes`. A column that
    /// is always `0` or always `1` could be any numeric column.
    fn is_clearly_binary(&self, field: usize, binary: &BinaryColumn) -> bool {
        let is_word =
            |cell: &str| self.spelling.number(cell).is_none() && !self.spelling.is_missing(cell);
        let n_present = self.records.n_rows - binary.missing.len();
        let has_both_values = (1..n_present).contains(&binary.ones.len());
        has_both_values || self.records.column(field).any(is_word)
    }

    /// Whether the field is used. Warns about a field that is dropped because all its cells are
    /// missing.
    fn is_kept(&mut self, field: usize) -> bool {
        match self.roles[field] {
            ColumnRole::Ignored => false,
            ColumnRole::Label | ColumnRole::Declared(_) => true,
            _ if self.records.column(field).any(|cell| !self.spelling.is_missing(cell)) => true,
            _ => {
                self.warn(field, "has no values, and is left out");
                false
            }
        }
    }

    fn warn(&mut self, field: usize, problem: &str) {
        self.warnings.push(format!("the column {:?} {problem}", self.records.names[field]));
    }

    /// The field as a binary column. `None` if a cell is neither yes/no nor missing, or if the
    /// caller's options rule out a binary column.
    fn as_binary(&self, field: usize) -> Option<BinaryColumn> {
        match &self.roles[field] {
            _ if self.non_binary_fields.contains(&field) => return None,
            ColumnRole::Categorical => return None,
            ColumnRole::Declared(column) if !column.levels.is_empty() => return None,
            _ => {}
        }
        let mut binary = BinaryColumn::default();
        for (row, cell) in self.records.column(field).enumerate() {
            if self.spelling.is_missing(cell) {
                binary.missing.push(row);
            } else if self.spelling.binary_value(cell)? == 1.0 {
                binary.ones.push(row);
            }
        }
        Some(binary)
    }

    fn learn_column(&mut self, field: usize, is_binary: bool) -> Result<Column> {
        let Self { records, spelling, .. } = *self;
        // The set drops repeats first, so that only the distinct cells are sorted.
        let cells = sorted_distinct(HashSet::<&str>::from_iter(records.column(field)));
        let (missing_cells, present_cells): (Vec<&str>, Vec<&str>) =
            cells.into_iter().partition(|cell| spelling.is_missing_number(cell));
        let is_categorical = match &self.roles[field] {
            ColumnRole::Declared(column) => {
                let mut column = Column::clone(column);
                column.is_binary = is_binary;
                return Ok(column);
            }
            ColumnRole::Categorical => true,
            ColumnRole::OneHotMember => false,
            _ => !are_mostly_numbers(&present_cells),
        };
        // In a categorical column, a text such as `NA` is an ordinary level if the caller listed it
        // as not missing.
        let is_missing = |cell: &&str| !is_categorical || spelling.is_missing_category(cell);
        let missing_cells = Vec::from_iter(missing_cells.into_iter().filter(is_missing));
        if missing_cells.iter().any(|cell| !cell.eq_ignore_ascii_case(missing_cells[0])) {
            self.warn(
                field,
                &format!("writes missing values in several ways, {missing_cells:?}, which are all treated alike"),
            );
        }
        let is_abbreviation =
            |cell: &&str| cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase());
        if is_categorical && missing_cells == ["NA"] && present_cells.iter().any(is_abbreviation) {
            self.warn(
                field,
                "has \"NA\", which is read as a missing value; if it is a category, list it as not missing",
            );
        }
        let mut column = match is_categorical {
            true => self.learn_categorical(field)?,
            false => self.learn_numeric(field, is_binary, &present_cells)?,
        };
        column.is_binary = is_binary;
        // Columns of a one-hot group get no missing indicator. Switching the group's level would
        // not clear the indicator, so a model could rely on it as a feature that is never attacked.
        match self.roles[field] {
            ColumnRole::OneHotMember => column.expects_missing = !missing_cells.is_empty(),
            _ => column.has_missing_indicator = !missing_cells.is_empty(),
        }
        Ok(column)
    }

    /// The distinct categories or labels of a field. Warns about any spellings that are merged.
    fn distinct_values(&mut self, field: usize) -> Result<Vec<Word>> {
        let Self { records, spelling, merge_spellings, .. } = *self;
        let cells = records.column(field).filter(|cell| !spelling.is_missing_category(cell));
        let DistinctValues { words, merges } =
            DistinctValues::from_cells(&records.names[field], cells, spelling, merge_spellings)?;
        if !merges.is_empty() {
            self.warn(field, &format!("has spellings that are merged: {}", merges.join(", ")));
        }
        Ok(words)
    }

    fn learn_categorical(&mut self, field: usize) -> Result<Column> {
        let Self { records, spelling, .. } = *self;
        let cells = records.column(field).filter(|cell| !spelling.is_missing_category(cell));
        let matching = if self.merge_spellings == Some(false) {
            TextMatching::Exact
        } else {
            TextMatching::Loose
        };
        let column = Column::new(
            records.names[field].clone(),
            ColumnKind::Categories,
            self.distinct_values(field)?,
            matching,
        );
        let n_levels = column.levels.len();
        if n_levels > (cells.count() / 2).clamp(ALWAYS_ACCEPTED_LEVELS, MAX_LEVELS)
            && !matches!(self.roles[field], ColumnRole::Categorical)
        {
            return Err(column.error(format!(
                "looks like free text or identifiers, with {n_levels} different values; ignore it, or list it among the categories"
            )));
        }
        Ok(column)
    }

    /// Infers a numeric column. `cells` has the field's distinct cells, excluding missing ones.
    fn learn_numeric(&mut self, field: usize, is_binary: bool, cells: &[&str]) -> Result<Column> {
        let mut column = Column::number(&self.records.names[field], 0.0);
        if exceed_float_precision(cells) {
            return Err(column.error(
                "has integers with too many digits to store exactly, so it looks like identifiers; ignore it, or list it among the categories",
            ));
        }
        column.is_binary = is_binary;
        let mut numbers = Vec::new();
        for (row, cell) in self.records.column(field).enumerate() {
            match column.read(cell, self.spelling) {
                Ok(CellValue::Number(number)) => numbers.push(number),
                Ok(_) => {}
                Err(problem) => return Err(cell_error(Some(row), &column.name, cell, problem)),
            }
        }
        sort_values(&mut numbers);
        // In a one-hot group the fill value stays 0, so that imputation never gives a row two 1s.
        if !matches!(self.roles[field], ColumnRole::OneHotMember) {
            column.fill_value = numbers.get(numbers.len() / 2).copied().unwrap_or(0.0);
        }
        column.training_range =
            numbers.first().zip(numbers.last()).map(|(&low, &high)| [low, high]);
        if look_like_identifiers(&numbers) {
            self.warn(field, "looks like identifiers, because every row has a different integer");
        } else if look_like_codes(&numbers, cells) {
            self.warn(
                field,
                "is read as numbers; if they are category codes, list it among the categories",
            );
        }
        Ok(column)
    }
}
