//! A sheet's cells as numbers and labels.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;

use ndarray::{Array1, Array2};

use crate::sheet::{Row, Sheet};
use crate::{Options, Result};

/// A label that prints and saves as it was written, but compares by value: `Spam` is `spam`, and
/// `1.0` is `1`.
#[derive(Clone)]
pub struct Class {
    text: String,
    key: Key,
}

#[derive(Clone, PartialEq, PartialOrd)]
enum Key {
    Number(f64),
    Word(String),
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl PartialOrd for Class {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.key.partial_cmp(&other.key)
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.text.replace(char::is_control, "\u{fffd}"))
    }
}

impl serde::Serialize for Class {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

pub struct Table {
    pub names: Vec<String>,
    pub label: String,
    pub x: Array2<f64>,
    pub y: Array1<Class>,
    pub classes: Vec<Class>,
    /// Indices into `names`.
    pub frozen: Vec<usize>,
}

fn number(cell: &str, decimal_comma: bool) -> std::result::Result<f64, &'static str> {
    let parse =
        |text: &str| text.replace('−', "-").parse::<f64>().ok().filter(|value| value.is_finite());
    match (parse(&cell.replace(',', ".")), decimal_comma) {
        (Some(_), false) if cell.contains(',') => Err(
            "has a comma; pass --decimal-comma if that is the decimal mark, or remove thousands separators",
        ),
        (Some(_), true) if cell.contains('.') => {
            Err("has a point, although --decimal-comma is set; remove thousands separators")
        }
        (Some(value), _) => Ok(value),
        (None, _) if cell.is_empty() => {
            Err("is missing; fill it in, delete the row, or leave the column out with --ignore")
        }
        (None, _) => Err(
            "is not a plain finite number; mend it, leave the column out with --ignore, or make it the --label",
        ),
    }
}

/// The one column that holds two words and nothing else, or else the last.
fn usual_label(sheet: &Sheet, ignored: &[usize]) -> Option<usize> {
    let has_two_words = |&column: &usize| {
        let mut words = HashSet::new();
        let is_label = |row: &Row| {
            words.insert(row.cell(column).to_lowercase());
            words.len() <= 2 && row.cell(column).starts_with(char::is_alphabetic)
        };
        sheet.rows.iter().all(is_label) && words.len() == 2
    };
    let mut columns = (0..sheet.names.len()).filter(|column| !ignored.contains(column));
    match *columns.clone().filter(has_two_words).collect::<Vec<usize>>() {
        [only] => Some(only),
        _ => columns.next_back(),
    }
}

impl Table {
    pub fn new(sheet: &Sheet, options: &Options) -> Result<Self> {
        let columns = |flag, names: &[String]| {
            names.iter().map(|name| sheet.column(flag, name)).collect::<Result<Vec<usize>>>()
        };
        let (mut ignored, frozen) =
            (columns("--ignore", &options.ignore)?, columns("--frozen", &options.frozen)?);
        let label = match &options.label {
            Some(name) => sheet.column("--label", name)?,
            None => usual_label(sheet, &ignored).ok_or("--ignore leaves no columns")?,
        };
        for column in (0..sheet.names.len())
            .filter(|&column| sheet.names[column].is_empty() && column != label)
        {
            eprintln!("note: left out column {}, which has no name", column + 1);
            ignored.push(column);
        }
        let features: Vec<usize> = (0..sheet.names.len())
            .filter(|column| *column != label && !ignored.contains(column))
            .collect();
        if features.is_empty() || sheet.rows.is_empty() {
            return Err(format!(
                "found {} rows and {} columns besides the label; check --delimiter and --header",
                sheet.rows.len(),
                features.len()
            )
            .into());
        }

        let complain = |row: &Row, column: usize, problem: &str| {
            format!(
                "line {}, column {} ({}): {:?} {problem}",
                row.line,
                column + 1,
                sheet.names[column],
                row.cell(column)
            )
        };
        let (mut values, mut y, mut classes) = (Vec::new(), Vec::new(), Vec::<Class>::new());
        for row in &sheet.rows {
            for &column in &features {
                values.push(
                    number(row.cell(column), options.decimal_comma)
                        .map_err(|problem| complain(row, column, problem))?,
                );
            }
            let text = row.cell(label);
            let key = number(text, options.decimal_comma)
                .map_or_else(|_| Key::Word(text.to_lowercase()), Key::Number);
            let class = classes
                .iter()
                .find(|class| class.key == key)
                .cloned()
                .unwrap_or(Class { text: text.into(), key });
            if text.is_empty() {
                return Err(complain(row, label, "is a missing label; fill it in, delete the row, or choose a column with --label").into());
            } else if !classes.contains(&class) {
                if let [first, second] = &*classes {
                    return Err(complain(row, label, &format!("is a third label, after {first:?} and {second:?}; choose a column of two with --label")).into());
                }
                classes.push(class.clone());
            }
            y.push(class);
        }
        if let [only] = &*classes {
            return Err(format!(
                "every label in column {} is {only:?}; choose a column of two with --label",
                label + 1
            )
            .into());
        }
        Ok(Self {
            names: features.iter().map(|&column| sheet.names[column].clone()).collect(),
            label: sheet.names[label].clone(),
            x: Array2::from_shape_vec((y.len(), features.len()), values)?,
            y: y.into(),
            classes,
            frozen: (0..features.len())
                .filter(|&index| frozen.contains(&features[index]))
                .collect(),
        })
    }
}
