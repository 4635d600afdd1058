//! Times `Pipeline::decide` on one raw record, with and without its search for the cheapest
//! evasion.
//!
//! The arguments are a folder that the `fit_csv` example wrote, and a CSV file without a header
//! that has the same columns as the training file.

mod support;

use std::error::Error;
use std::fs::read_to_string;
use std::hint::black_box;

use robust_linear::pipeline::Pipeline;

const MAX_RECORDS: usize = 2000;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments =
        Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let [folder, file] = &arguments[..] else {
        return Err("usage: cargo bench --bench pipeline -- FOLDER FILE".into());
    };
    let json = read_to_string(format!("{folder}/pipeline.json"))?;
    let layout: serde_json::Value = read_to_string(format!("{folder}/columns.json"))?.parse()?;
    let names: Vec<String> = serde_json::from_value(layout["names"].clone())?;
    let text = read_to_string(file)?;
    let lines = Vec::from_iter(text.lines().take(MAX_RECORDS));

    let with_evasions = Pipeline::<String>::from_json(&json)?;
    let without_evasions = with_evasions.clone().with_evasions(false);
    let decide_all = |pipeline: &Pipeline| {
        for line in &lines {
            black_box(pipeline.decide(names.iter().zip(line.split(','))).unwrap());
        }
    };
    let load = || drop(black_box(Pipeline::<String>::from_json(&json)));
    let [seconds_with, seconds_without, seconds_to_load] = support::min_times(
        5,
        [&|| decide_all(&with_evasions), &|| decide_all(&without_evasions), &load],
    );
    let [micros_with, micros_without] =
        [seconds_with, seconds_without].map(|seconds| 1e6 * seconds / lines.len() as f64);
    println!(
        "{micros_with:.1} µs a record, {micros_without:.1} µs without its evasion, {:.1} ms to load",
        1e3 * seconds_to_load
    );
    Ok(())
}
