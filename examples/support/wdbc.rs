//! The Wisconsin diagnostic breast cancer table. See `examples/data/README.md` for its credit.

use std::error::Error;

use ndarray::{Array1, Array2, Axis};

pub struct Part {
    pub x: Array2<f64>,
    pub y: Array1<String>,
}

/// The columns' names, the training rows, and every third row for testing.
pub fn load() -> Result<(Vec<String>, Part, Part), Box<dyn Error>> {
    let mut reader = csv::Reader::from_reader(include_str!("../data/wdbc.csv").as_bytes());
    let mut names: Vec<String> = reader.headers()?.iter().map(String::from).collect();
    names.pop();
    let rows: Vec<([f64; 30], String)> = reader.deserialize().collect::<Result<_, _>>()?;
    let (x, y): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let (x, y) = (Array2::from(x), Array1::from(y));

    let (test, train): (Vec<usize>, Vec<usize>) = (0..y.len()).partition(|row| row % 3 == 0);
    let part = |rows: &[usize]| Part { x: x.select(Axis(0), rows), y: y.select(Axis(0), rows) };
    Ok((names, part(&train), part(&test)))
}
