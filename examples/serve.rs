//! Reads CSV records from standard input, and prints a JSON decision for each, using the pipeline
//! that `fit_csv` saved.

use std::io::{ErrorKind, Write};

use robust_linear::pipeline::Pipeline;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = "target/fit_csv/pipeline.json";
    let json = std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
    let pipeline = Pipeline::<String>::from_json(&json)?;
    let mut records = csv::Reader::from_reader(std::io::stdin());
    let names = records.headers()?.clone();
    for record in records.records() {
        let line = serde_json::to_string(&pipeline.decide(names.iter().zip(&record?))?)?;
        match writeln!(std::io::stdout(), "{line}") {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(())
}
