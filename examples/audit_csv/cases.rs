//! A labelled file as rows for a model from elsewhere.

use std::path::Path;

use ndarray::{Array1, Array2};
use robust_linear::{Error, Label, Lp, RobustTrees, Threat};

use crate::encoding::Encoding;
use crate::labelled::{Attacker, Rules, class, column, columns, header, labels, one_hot};
use crate::options::Options;
use crate::tabular::{Marks, Result, Sheet, Word, describe_error, folded, unquoted};

pub struct Cases {
    pub sheet: Sheet,
    /// Where the sheet has the label, and each of the model's columns.
    pub label: usize,
    pub places: Vec<usize>,
    pub encodings: Vec<Encoding>,
    /// The negative one and the positive one.
    pub labels: [Word; 2],
    pub x: Array2<f64>,
    pub y: Array1<Word>,
}

impl Cases {
    pub fn read(
        path: &Path,
        model: &RobustTrees<f64, impl Label>,
        options: &Options,
    ) -> Result<Self> {
        let (flags, decimal_comma) = (&options.table, options.dialect.decimal_comma);
        let missing = flags.missing_marks();
        let marks = &Marks { missing: &missing, not_missing: &flags.not_missing };
        let (mut sheet, has_header) =
            header::sheet(options.dialect.read(path)?.filled_rows(), flags, &missing)?;
        let has_names = has_header || !flags.names.is_empty();
        let (label, places) = locate(&sheet, model, has_names, options)?;
        for (&place, name) in
            places.iter().zip(model.column_names().filter(|_| !has_names).unwrap_or_default())
        {
            sheet.names[place] = name.replace(char::is_control, " ");
        }

        let classes = labels::read(&sheet, label, marks, decimal_comma)?;
        let mut labels: [Word; 2] =
            Vec::from_iter(classes.into_keys()).try_into().map_err(|all: Vec<Word>| {
                format!(
                    "{} has {} labels, and the model two; see --label",
                    sheet.names[label],
                    all.len()
                )
            })?;
        let y = sheet.labels(label, &labels, decimal_comma).into_iter().flatten().collect();
        if let Some(positive) = &options.positive {
            let class = class(&labels, "--positive", positive)?;
            labels.swap(class, 1);
        }

        let declared = columns(&sheet, "--categories", &flags.categories)?;
        let (mut x, mut encodings) = (Array2::zeros((sheet.rows.len(), places.len())), Vec::new());
        for (column, &place) in places.iter().enumerate() {
            let encoding = match model.categories(column) {
                None if !declared.contains(&place) => Encoding::Number,
                None | Some([]) => Encoding::Codes,
                Some(levels) => Encoding::Names(levels.to_vec()),
            };
            x.column_mut(column).assign(&Array1::from(encoding.read(
                &sheet,
                place,
                marks,
                decimal_comma,
            )?));
            encodings.push(encoding);
        }
        Ok(Self { sheet, label, places, encodings, labels, x, y })
    }

    /// A file to train on, which must have the same labels.
    pub fn read_alike(
        &self,
        path: &Path,
        model: &RobustTrees<f64, Word>,
        options: &Options,
    ) -> Result<Self> {
        let other = Self::read(path, model, options)?;
        if other.labels != self.labels {
            return Err(
                format!("its labels are {:?}, and not {:?}", other.labels, self.labels).into()
            );
        }
        if other.x.mapv(f64::to_bits) == self.x.mapv(f64::to_bits) {
            eprintln!("warning: --train has the audited rows themselves, which flatters our rules");
        }
        Ok(other)
    }

    /// Each of its rules spans one column. Standard deviations are those of these rows.
    pub fn attacker(&self, options: &Options) -> Result<Attacker> {
        let Self { sheet, places, encodings, .. } = self;
        let rules = places.iter().enumerate().map(|(column, &place)| {
            let filled = Array1::from_iter(
                self.x.column(column).iter().copied().filter(|own| !own.is_nan()),
            );
            let deviation = if filled.is_empty() { 0.0 } else { filled.std(0.0) };
            let is_number = !encodings[column].is_category();
            let is_flag = is_number && filled.iter().all(|own| [0.0, 1.0].contains(own));
            let usual = Rules::new(sheet, place, column..column + 1, deviation, &options.attacker);
            Rules { is_number, is_flag, ..usual }
        });
        let rules: Vec<Rules> = rules.collect();
        // A group has no place for a missing cell.
        let is_no_level = |own: &&Rules| {
            !own.is_number || self.x.column(own.span.start).iter().any(|x| x.is_nan())
        };
        let others: Vec<usize> = rules.iter().filter(is_no_level).map(|own| own.place).collect();
        let marks = Marks { missing: &[], not_missing: &[] };
        let one_hot = one_hot::find(sheet, places, &others, &marks, options.dialect.decimal_comma);
        Attacker::new(sheet, rules, &one_hot, &self.labels, Lp::INFINITY, &options.attacker)
    }

    /// The threat to a model that takes a category as one code. A switch of that costs what a change
    /// by 1 would. Where cells hold names, no cell becomes a code that has none.
    pub fn threat(&self, attacker: &Attacker) -> Threat {
        let mut attacker = attacker.clone();
        attacker.categories.retain(|category| attacker.rules[category.members.start].is_number);
        for (own, encoding) in attacker.rules.iter_mut().zip(&self.encodings) {
            if encoding.is_category() {
                (own.is_number, own.scale) = (true, own.switch_cost.recip());
            }
            if let Encoding::Names(levels) = encoding {
                own.range = [0.0, levels.len() as f64 - 1.0];
            }
        }
        attacker.threat()
    }

    /// A library's `error` in the file's own terms.
    pub fn describe(&self, error: Error, attacker: &Attacker) -> String {
        let lines: Vec<usize> = self.sheet.rows.iter().map(|row| row.line).collect();
        let name = |column| {
            attacker.rules.iter().find(|own| own.span.contains(&column)).map(|own| &*own.name)
        };
        describe_error(error, &lines, name)
    }
}

/// The places of the label and of the model's columns. They go by name if both sides have names.
fn locate(
    sheet: &Sheet,
    model: &RobustTrees<f64, impl Label>,
    has_names: bool,
    options: &Options,
) -> Result<(usize, Vec<usize>)> {
    let ignored = columns(sheet, "--ignore", &options.table.ignore)?;
    let is_offered = |place: &usize| !ignored.contains(place) && !sheet.names[*place].is_empty();
    let mut offered: Vec<usize> = (0..sheet.names.len()).filter(is_offered).collect();
    let label_among = |candidates: &[usize]| match &options.table.label {
        Some(name) => column(sheet, "--label", name),
        None if candidates.is_empty() => {
            Err("it has no column of labels besides the model's own".into())
        }
        None => labels::choose(sheet, candidates, options.dialect.decimal_comma),
    };
    // LightGBM and pandas make names up where there are none.
    let is_made_up =
        |(column, name): (usize, &String)| name.trim_start_matches("Column_") == column.to_string();
    let names =
        model.column_names().filter(|names| has_names && !names.iter().enumerate().all(is_made_up));
    let Some(names) = names else {
        let label = label_among(&offered)?;
        offered.retain(|&place| place != label);
        let (found, needed) = (offered.len(), model.n_columns());
        if found != needed {
            return Err(format!("it has {found} columns besides the label, and the model takes {needed}; see --ignore and --delimiter").into());
        }
        eprintln!(
            "note: the model or the file has no names of columns, so they are taken in order"
        );
        return Ok((label, offered));
    };

    // LightGBM writes a space in a name as an underscore.
    let key = |name: &str| folded(unquoted(name.trim()).trim_start_matches('_')).replace(' ', "_");
    let keys: Vec<String> = sheet.names.iter().map(|name| key(name)).collect();
    let mut places = Vec::new();
    for name in names {
        let (wanted, exact) = (key(name), sheet.find(name)?);
        let alike = Vec::from_iter((0..keys.len()).filter(|&place| keys[place] == wanted));
        let place = exact.or(if let [only] = *alike { Some(only) } else { None });
        let lacking = || {
            format!(
                "no one column is called {name:?}, which the model needs; there are {:?}",
                sheet.names
            )
        };
        places.push(place.filter(|place| !places.contains(place)).ok_or_else(lacking)?);
    }
    offered.retain(|place| !places.contains(place));
    let has_two_values =
        |&place: &usize| labels::group(sheet, place, options.dialect.decimal_comma).len() == 2;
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
