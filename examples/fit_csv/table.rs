//! A training file as a schema and labelled rows, and other files like it.

use std::path::Path;
use std::rc::Rc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use robust_linear::pipeline::{Schema, Word};

use crate::labelled::labels::{self, Classes};
use crate::labelled::{Part, column, columns, distinct_fields, header, learn};
use crate::options::Options;
use crate::tabular::{Layout, PlacedColumn, Result, Row, Sheet};

pub struct Table {
    pub schema: Schema,
    pub layout: Layout,
    pub classes: Classes,
    pub all: Part,
}

impl Table {
    pub fn new(rows: Vec<Row>, options: &Options) -> Result<Self> {
        let (flags, spelling) = (&options.table, &options.table.spelling(&options.dialect));
        let (sheet, has_header) = header::sheet(rows, flags, spelling)?;
        if sheet.names.len() < 2 {
            return Err(
                "found no rows with two or more columns; name the separator with --delimiter"
                    .into(),
            );
        }
        let ignored = columns(&sheet, "--ignore", &flags.ignore)?;
        let mut places =
            Vec::from_iter((0..sheet.names.len()).filter(|own| !ignored.contains(own)));
        places.retain(|&place| {
            let is_empty = sheet.rows.iter().all(|row| spelling.is_missing(row.cell(place)));
            if is_empty {
                eprintln!(
                    "note: left out column {} ({}), which has no values",
                    place + 1,
                    sheet.names[place]
                );
            }
            !is_empty
        });
        let label = match &flags.label {
            Some(name) => column(&sheet, "--label", name)?,
            None => labels::choose(&sheet, &places, spelling)?,
        };
        places.retain(|&place| {
            if place != label && sheet.names[place].is_empty() {
                eprintln!("note: left out column {}, which has no name", place + 1);
            }
            place != label && !sheet.names[place].is_empty()
        });
        if places.is_empty() {
            return Err("no column is left besides the label".into());
        }
        places.insert(places.partition_point(|&place| place < label), label);

        let (fields, categories) =
            (distinct_fields(&sheet, places), columns(&sheet, "--categories", &flags.categories)?);
        let named = fields.names.iter().zip(&fields.places);
        let categories =
            named.filter(|(_, place)| categories.contains(place)).map(|(name, _)| name);
        let builder = Schema::builder().spelling(spelling.clone()).categories(categories);
        let (schema, fields) = learn(builder, &sheet, &fields, label)?;
        let classes = labels::read(&sheet, label, spelling)?;
        let placed = |&place: &usize| PlacedColumn { name: sheet.names[place].clone(), place };
        let columns = fields.places.iter().map(placed).collect();
        let layout =
            Layout { names: sheet.names.clone(), has_header, label, columns, has_pipeline: true };
        let all = part(&options.file, sheet, &layout, &schema, &classes)?;
        Ok(Self { schema, layout, classes, all })
    }

    /// Training rows and held-out rows, with a quarter of each class in the second.
    pub fn split(&self, seed: u64) -> [Part; 2] {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (mut training, mut held_out) = (Vec::new(), Vec::new());
        // By first appearance, so that the labels' spelling cannot change the split.
        let mut classes: Vec<Vec<usize>> = self.classes.values().cloned().collect();
        classes.sort();
        for mut rows in classes {
            rows.shuffle(&mut rng);
            training.extend(rows.split_off(rows.len().div_ceil(4)));
            held_out.extend(rows);
        }
        [training, held_out].map(|rows| self.all.select(&rows))
    }

    pub fn read_alike(&self, path: &Path, options: &Options) -> Result<Part> {
        let sheet = self.layout.sheet(options.dialect.read(path)?.filled_rows())?;
        part(path, sheet, &self.layout, &self.schema, &self.classes)
    }
}

fn part(
    path: &Path,
    sheet: Sheet,
    layout: &Layout,
    schema: &Schema,
    classes: &Classes,
) -> Result<Part> {
    let lacking = || format!("it has no labels, which would be in a column {:?}", schema.label());
    let place = layout.locate(&sheet, layout.label)?.ok_or_else(lacking)?;
    let known: Vec<Word> = classes.keys().cloned().collect();
    let unknown = |row| {
        sheet.complain(row, place, &format!("is none of the training file's labels, {known:?}"))
    };
    let labels = sheet.rows.iter().zip(sheet.labels(place, &known, schema.spelling()));
    let y =
        labels.map(|(row, label)| Ok(label.ok_or_else(|| unknown(row))?)).collect::<Result<_>>()?;
    let fields = layout.fields(&sheet, schema)?;
    Ok(Part::new(path, Rc::new(sheet), fields, schema, y)?.0)
}
