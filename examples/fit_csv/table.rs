//! A training file as a schema and labelled rows.

use std::ops::Range;
use std::path::Path;

use ndarray::{Array1, Array2, Axis};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use robust_linear::Lp;

use crate::columns::{Role, has_no_values, learn};
use crate::labelled::labels::{self, Classes};
use crate::labelled::{Attacker, AttackerOptions, Rules, column, columns, header, one_hot};
use crate::options::{Model, Options};
use crate::tabular::{Kind, Marks, Result, Row, Schema, Sheet, Word};

pub struct Table {
    pub sheet: Sheet,
    pub schema: Schema,
    /// The runs among the schema's columns that each hold one category.
    pub one_hot: Vec<Range<usize>>,
    pub classes: Classes,
    pub all: Part,
}

/// Labelled rows, and the line of each in its file.
pub struct Part {
    pub x: Array2<f64>,
    pub y: Array1<Word>,
    pub lines: Vec<usize>,
}

impl Table {
    pub fn new(rows: Vec<Row>, options: &Options) -> Result<Self> {
        let (flags, decimal_comma) = (&options.table, options.dialect.decimal_comma);
        let missing = flags.missing_marks();
        let (sheet, has_header) = header::sheet(rows, flags, &missing)?;
        if sheet.names.len() < 2 {
            return Err(
                "found no rows with two or more columns; name the separator with --delimiter"
                    .into(),
            );
        }

        let ignored = columns(&sheet, "--ignore", &flags.ignore)?;
        let mut places: Vec<usize> =
            (0..sheet.names.len()).filter(|place| !ignored.contains(place)).collect();
        let marks = &Marks { missing: &missing, not_missing: &flags.not_missing };
        places.retain(|&place| {
            let is_empty = has_no_values(&sheet, place, marks);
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
            None => labels::choose(&sheet, &places, decimal_comma)?,
        };
        let categories = columns(&sheet, "--categories", &flags.categories)?;
        let runs =
            |places: &[usize]| one_hot::find(&sheet, places, &categories, marks, decimal_comma);
        if runs(&places).into_iter().any(|run| places[run].contains(&label)) {
            eprintln!(
                "warning: the label ({}) looks like one level of a category, which its neighbours give away; see --label and --ignore",
                sheet.names[label]
            );
        }
        places.retain(|&place| {
            if place != label && sheet.names[place].is_empty() {
                eprintln!("note: left out column {}, which has no name", place + 1);
            }
            place != label && !sheet.names[place].is_empty()
        });
        if places.is_empty() {
            return Err("no column is left besides the label".into());
        }

        let one_hot = runs(&places);
        let levels: Vec<usize> =
            one_hot.iter().flat_map(|run| &places[run.clone()]).copied().collect();
        let role = |place: usize| match place {
            _ if categories.contains(&place) => Role::Category,
            _ if levels.contains(&place) => Role::Level,
            _ => Role::Unknown,
        };
        let learn = |place| learn(&sheet, place, role(place), marks, decimal_comma);
        let columns = places.into_iter().map(learn).collect::<Result<_>>()?;
        let classes = labels::read(&sheet, label, marks, decimal_comma)?;
        let model = match (options.model, classes.len()) {
            (Model::Linear, 2) => Kind::Linear,
            (Model::Linear, _) => Kind::PairwiseLinear,
            (Model::Additive, 2) => Kind::Additive,
            (Model::Additive, _) => Kind::PairwiseAdditive,
            (Model::Head, _) => Kind::Multiclass,
            (Model::Piecewise, _) => Kind::Piecewise,
            (Model::Trees, 2) => Kind::Trees,
            (Model::Trees, _) => Kind::PairwiseTrees,
        };
        let (eps, names) = (options.attacker.eps, sheet.names.clone());
        let schema = Schema { model, eps, names, has_header, label, missing, columns };
        let all = Part::new(&sheet, &schema, &classes, decimal_comma)?;
        Ok(Self { sheet, schema, one_hot, classes, all })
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
        [training, held_out].map(|rows| Part {
            x: self.all.x.select(Axis(0), &rows),
            y: self.all.y.select(Axis(0), &rows),
            lines: rows.iter().map(|&row| self.all.lines[row]).collect(),
        })
    }

    /// Standard deviations are those of the `training` rows.
    pub fn attacker(&self, training: &Array2<f64>, options: &AttackerOptions) -> Result<Attacker> {
        let has_thresholds = matches!(
            self.schema.model,
            Kind::Additive | Kind::PairwiseAdditive | Kind::Trees | Kind::PairwiseTrees
        );
        let rules = self.schema.spans().map(|(column, span)| {
            let is_number = column.categories.is_empty();
            let is_binary = self.all.x.column(span.start).iter().all(|x| [0.0, 1.0].contains(x));
            let deviation = training.column(span.start).std(0.0);
            let is_flag = column.is_flag || (is_number && span.len() == 1 && is_binary);
            Rules {
                is_number,
                is_flag,
                ..Rules::new(&self.sheet, column.place, span, deviation, options)
            }
        });
        let labels: Vec<Word> = self.classes.keys().cloned().collect();
        let usual_norm = if has_thresholds { Lp::INFINITY } else { Lp::TWO };
        Attacker::new(&self.sheet, rules.collect(), &self.one_hot, &labels, usual_norm, options)
    }

    pub fn read_test_file(&self, path: &Path, options: &Options) -> Result<Part> {
        let sheet = self.schema.sheet(options.dialect.read(path)?.filled_rows())?;
        Part::new(&sheet, &self.schema, &self.classes, options.dialect.decimal_comma)
    }
}

impl Part {
    fn new(sheet: &Sheet, schema: &Schema, classes: &Classes, decimal_comma: bool) -> Result<Self> {
        let lacking = || {
            format!("it has no labels, which would be in a column {:?}", schema.names[schema.label])
        };
        let place = schema.locate(sheet, schema.label)?.ok_or_else(lacking)?;
        let known: Vec<Word> = classes.keys().cloned().collect();
        let labels = sheet.rows.iter().zip(sheet.labels(place, &known, decimal_comma));
        let unknown = |row| {
            sheet.complain(row, place, &format!("is none of the training file's labels, {known:?}"))
        };
        let y = labels
            .map(|(row, label)| label.ok_or_else(|| unknown(row)))
            .collect::<std::result::Result<_, _>>()?;
        let lines = sheet.rows.iter().map(|row| row.line).collect();
        let (x, readings) = schema.encode(sheet, decimal_comma)?;
        readings.into_iter().try_for_each(|reading| reading.map(drop))?;
        Ok(Self { x, y, lines })
    }
}
