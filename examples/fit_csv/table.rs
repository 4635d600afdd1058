//! A training file as a schema and labelled rows, and other files like it.

use std::path::Path;
use std::rc::Rc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use robust_linear::pipeline::{Schema, Word};

use crate::labelled::labels::{self, Classes};
use crate::labelled::{Part, column, columns, distinct_fields, groups, header, learn};
use crate::options::Options;
use crate::tabular::{Layout, PlacedColumn, Result, Row, Sheet, tell};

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
        let (mut ignored, group) =
            (columns(&sheet, "--ignore", &flags.ignore)?, flags.group(&sheet)?);
        ignored.extend(group);
        let mut places =
            Vec::from_iter((0..sheet.names.len()).filter(|own| !ignored.contains(own)));
        places.retain(|&place| {
            let is_empty = sheet.rows.iter().all(|row| spelling.is_missing(row.cell(place)));
            if is_empty {
                tell(format!(
                    "note: left out column {} ({}), which has no values",
                    place + 1,
                    sheet.names[place]
                ));
            }
            !is_empty
        });
        let label = match &flags.label {
            Some(name) => column(&sheet, "--label", name)?,
            None => labels::choose(&sheet, &places, spelling)?,
        };
        places.retain(|&place| {
            if place != label && sheet.names[place].is_empty() {
                tell(format!("note: left out column {}, which has no name", place + 1));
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
        if group == Some(label) {
            return Err(
                "--group names the label, so no class could be on both sides of a split".into()
            );
        }
        let builder = flags.builder(&sheet, &fields, &options.dialect)?.categories(categories);
        let (schema, used) = learn(builder, &sheet, &fields, label)?;
        let classes = labels::read(&sheet, label, flags, spelling)?;
        let placed = |&place: &usize| PlacedColumn { name: sheet.names[place].clone(), place };
        let columns = used.places.iter().map(placed).collect();
        let layout = Layout {
            names: sheet.names.clone(),
            has_header,
            label,
            columns,
            group,
            has_pipeline: true,
        };
        let mut all = part(&options.file, sheet, &layout, &schema, &classes)?;
        all.group = group;
        Ok(Self { schema, layout, classes, all })
    }

    /// Training rows and held-out rows, with about a quarter of each class in the second. A group
    /// of rows stays on one side, and goes with the rarest of its classes.
    pub fn split(&self, seed: u64) -> Result<[Part; 2]> {
        let groups = groups::of(&[&self.all], self.schema.spelling())?;
        let mut members = vec![Vec::new(); groups.len()];
        groups.iter().enumerate().for_each(|(row, &group)| members[group].push(row));
        // By first appearance, so that the labels' spelling cannot change the split.
        let mut classes = Vec::from_iter(self.classes.values());
        classes.sort();
        let mut owners = vec![None::<usize>; groups.len()];
        for (class, rows) in classes.iter().enumerate() {
            for &row in *rows {
                let rarer = owners[groups[row]].filter(|&other| classes[other].len() <= rows.len());
                owners[groups[row]] = rarer.or(Some(class));
            }
        }

        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (mut training, mut held_out) = (Vec::new(), Vec::new());
        for class in 0..classes.len() {
            let mut own =
                Vec::from_iter((0..groups.len()).filter(|&group| owners[group] == Some(class)));
            own.shuffle(&mut rng);
            let n_rows: usize = own.iter().map(|&group| members[group].len()).sum();
            let enough = held_out.len() + n_rows.div_ceil(4);
            for (place, &group) in own.iter().enumerate() {
                let is_held_out = held_out.len() < enough && place + 1 < own.len();
                if is_held_out { &mut held_out } else { &mut training }.extend(&members[group]);
            }
        }
        let parts = [training, held_out].map(|rows| self.all.select(&rows));
        match self.classes.keys().find(|&label| parts.iter().any(|part| !part.y.iter().any(|own| own == label))) {
            Some(label) => Err(format!(
                "the rows of {label:?} are copies of too few, or in too few groups, to be on both sides of a split; add others, or pass a --calibrate file"
            )
            .into()),
            None => Ok(parts),
        }
    }

    pub fn read_alike(&self, path: &Path, options: &Options) -> Result<Part> {
        let sheet = self.layout.sheet(options.dialect.read(path)?.filled_rows())?;
        let group = self.layout.group.map(|place| self.layout.locate(&sheet, place)).transpose()?;
        if group == Some(None) {
            return Err("it lacks the column that --group names".into());
        }
        let mut part = part(path, sheet, &self.layout, &self.schema, &self.classes)?;
        part.group = group.flatten();
        Ok(part)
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
    let labels = sheet.rows.iter().zip(sheet.labels(place, &known, schema));
    let y =
        labels.map(|(row, label)| Ok(label.ok_or_else(|| unknown(row))?)).collect::<Result<_>>()?;
    let fields = layout.fields(&sheet, schema)?;
    Ok(Part::new(path, Rc::new(sheet), fields, schema, y)?.0)
}
