//! Reads the CSV data sets that come with the examples. `examples/data/README.md` credits their
//! sources.

use std::error::Error;

use ndarray::{Array1, Array2, Axis};

pub struct LabelledData {
    pub x: Array2<f64>,
    pub y: Array1<String>,
}

/// Returns the feature names and all rows. The last column of the file is the label.
pub fn read(csv: &str) -> Result<(Vec<String>, LabelledData), Box<dyn Error>> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let mut names: Vec<String> = reader.headers()?.iter().map(String::from).collect();
    names.pop();
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    for record in reader.records() {
        let record = record?;
        for cell in record.iter().take(names.len()) {
            values.push(cell.parse::<f64>()?);
        }
        labels.push(record[names.len()].to_owned());
    }
    let x = Array2::from_shape_vec((labels.len(), names.len()), values)?;
    Ok((names, LabelledData { x, y: labels.into() }))
}

/// Returns the feature names, the training set and the test set, which is every third row.
pub fn split(csv: &str) -> Result<(Vec<String>, LabelledData, LabelledData), Box<dyn Error>> {
    let (names, LabelledData { x, y }) = read(csv)?;
    let (test, train): (Vec<usize>, Vec<usize>) = (0..y.len()).partition(|row| row % 3 == 0);
    let part =
        |rows: &[usize]| LabelledData { x: x.select(Axis(0), rows), y: y.select(Axis(0), rows) };
    Ok((names, part(&train), part(&test)))
}
