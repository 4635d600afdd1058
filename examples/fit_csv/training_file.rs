//! Reads the training file of `fit_csv`, learns its schema and splits it. Calibration and test
//! files are then read with the same schema.
//!
//! A `Sheet` holds a CSV file's column names and rows, as text. A `Schema` describes how the
//! columns are encoded as numbers, and a `spelling` how cells write numbers and missing values.
//! `Word` is the type of class labels that are read as text.

use std::path::Path;
use std::rc::Rc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use robust_linear::pipeline::{Schema, Word};

use crate::labelled::labels::{self, RowsByLabel};
use crate::labelled::{
    Dataset, find_column, find_columns, groups, header, learn_schema, select_columns,
};
use crate::options::FitArgs;
use crate::tabular::{ColumnPosition, Layout, Result, Row, Sheet, print_stderr};

/// The training file, encoded for the model.
pub struct TrainingFile {
    /// How the file's cells are encoded as numbers.
    pub schema: Schema,
    /// Where the file has the label and each feature.
    pub layout: Layout,
    /// Each label, with the indices of the rows that have it.
    pub classes: RowsByLabel,
    /// All rows, before any are held out for calibration.
    pub dataset: Dataset,
}

impl TrainingFile {
    /// Chooses the label and feature columns, learns the schema, and encodes `rows`.
    pub fn new(rows: Vec<Row>, options: &FitArgs) -> Result<Self> {
        let (flags, spelling) = (&options.table, &options.table.spelling(&options.dialect));
        let (sheet, has_header) = header::build_sheet(rows, flags, spelling)?;
        if sheet.names.len() < 2 {
            return Err(
                "found no rows with two or more columns; name the separator with --delimiter"
                    .into(),
            );
        }
        let (mut ignored, group) =
            (find_columns(&sheet, "--ignore", &flags.ignore)?, flags.group(&sheet)?);
        ignored.extend(group);
        let mut kept_indices =
            Vec::from_iter((0..sheet.names.len()).filter(|index| !ignored.contains(index)));
        kept_indices.retain(|&index| {
            let is_empty = sheet.rows.iter().all(|row| spelling.is_missing(row.cell(index)));
            if is_empty {
                print_stderr(format!(
                    "note: left out column {} ({}), which has no values",
                    index + 1,
                    sheet.names[index]
                ));
            }
            !is_empty
        });
        let label = match &flags.label {
            Some(name) => find_column(&sheet, "--label", name)?,
            None => labels::choose_column(&sheet, &kept_indices, spelling)?,
        };
        kept_indices.retain(|&index| {
            if index != label && sheet.names[index].is_empty() {
                print_stderr(format!("note: left out column {}, which has no name", index + 1));
            }
            index != label && !sheet.names[index].is_empty()
        });
        if kept_indices.is_empty() {
            return Err("no column is left besides the label".into());
        }
        kept_indices.insert(kept_indices.partition_point(|&index| index < label), label);

        let columns = select_columns(&sheet, kept_indices);
        let categorical_indices = find_columns(&sheet, "--categories", &flags.categories)?;
        let named = columns.names.iter().zip(&columns.indices);
        let categorical_names =
            named.filter(|(_, index)| categorical_indices.contains(index)).map(|(name, _)| name);
        if group == Some(label) {
            return Err(
                "--group names the label, so no class could be on both sides of a split".into()
            );
        }
        let builder =
            flags.schema_builder(&sheet, &columns, &options.dialect)?.categories(categorical_names);
        let (schema, features) = learn_schema(builder, &sheet, &columns, label)?;
        let classes = labels::read_classes(&sheet, label, flags, spelling, false)?;
        let position =
            |&index: &usize| ColumnPosition { name: sheet.names[index].clone(), place: index };
        let layout = Layout {
            names: sheet.names.clone(),
            has_header,
            label,
            columns: features.indices.iter().map(position).collect(),
            group,
            has_pipeline: true,
        };
        let mut all = encode_sheet(&options.file, sheet, &layout, &schema, &classes)?;
        all.group = group;
        Ok(Self { schema, layout, classes, dataset: all })
    }

    /// Returns a stratified random split into a training set and a calibration set, which gets
    /// about a quarter of each class. Duplicates, and rows with the same `--group` value, form a
    /// group that stays on one side. For stratification, a group belongs to the rarest class among
    /// its rows.
    pub fn split(&self, seed: u64) -> Result<[Dataset; 2]> {
        let group_of_row = groups::including_duplicates(&[&self.dataset], self.schema.spelling())?;
        let mut members = vec![Vec::new(); group_of_row.len()];
        group_of_row.iter().enumerate().for_each(|(row, &group)| members[group].push(row));
        // Order the classes by first appearance, so that renaming the labels cannot change the
        // split.
        let mut classes = Vec::from_iter(self.classes.values());
        classes.sort();
        let mut group_classes = vec![None::<usize>; members.len()];
        for (class, rows) in classes.iter().enumerate() {
            for &row in *rows {
                let group = group_of_row[row];
                let rarer_class =
                    group_classes[group].filter(|&other| classes[other].len() <= rows.len());
                group_classes[group] = rarer_class.or(Some(class));
            }
        }

        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (mut training, mut calibration) = (Vec::new(), Vec::new());
        for class in 0..classes.len() {
            let mut class_groups = Vec::from_iter(
                (0..members.len()).filter(|&group| group_classes[group] == Some(class)),
            );
            class_groups.shuffle(&mut rng);
            let n_rows: usize = class_groups.iter().map(|&group| members[group].len()).sum();
            let target_size = calibration.len() + n_rows.div_ceil(4);
            for (position, &group) in class_groups.iter().enumerate() {
                // The last group of each class always goes to the training set.
                let is_calibration =
                    calibration.len() < target_size && position + 1 < class_groups.len();
                if is_calibration { &mut calibration } else { &mut training }
                    .extend(&members[group]);
            }
        }
        let datasets = [training, calibration].map(|rows| self.dataset.select(&rows));
        match self.classes.keys().find(|&label| datasets.iter().any(|dataset| !dataset.y.iter().any(|other| other == label))) {
            Some(label) => Err(format!(
                "{label:?} has too few distinct rows or groups to be in both the training and calibration sets; add rows, or pass a --calibrate file"
            )
            .into()),
            None => Ok(datasets),
        }
    }

    /// Reads a calibration or test file with the training file's schema and labels.
    pub fn read_other_file(&self, path: &Path, options: &FitArgs) -> Result<Dataset> {
        let sheet = self.layout.build_sheet(options.dialect.read(path)?.rows)?;
        let locate_group = |index| -> Result<usize> {
            Ok(self
                .layout
                .locate(&sheet, index)?
                .ok_or("it lacks the column that --group names")?)
        };
        let group = self.layout.group.map(locate_group).transpose()?;
        let mut dataset = encode_sheet(path, sheet, &self.layout, &self.schema, &self.classes)?;
        dataset.group = group;
        Ok(dataset)
    }
}

/// Encodes `sheet` as a dataset. Fails if a row's label is not one of `classes`.
fn encode_sheet(
    path: &Path,
    sheet: Sheet,
    layout: &Layout,
    schema: &Schema,
    classes: &RowsByLabel,
) -> Result<Dataset> {
    let no_labels = || format!("it has no labels, which would be in a column {:?}", schema.label());
    let index = layout.locate(&sheet, layout.label)?.ok_or_else(no_labels)?;
    let known: Vec<Word> = classes.keys().cloned().collect();
    let y = labels::known_labels(&sheet, index, (&known, schema), "the training file's labels")?;
    let columns = layout.locate_schema_columns(&sheet, schema)?;
    Ok(Dataset::new(path, Rc::new(sheet), columns, schema, y)?.0)
}
