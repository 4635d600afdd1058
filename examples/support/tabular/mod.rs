//! What the examples for CSV files share: from a CSV file to a model's rows.

mod rows;
mod schema;
mod sheet;
mod word;

pub use rows::{Dialect, Row};
pub use schema::*;
pub use sheet::Sheet;
pub use word::{Word, flag, folded, is_number, number, unquoted};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Goes below a printed `Evaluation`.
pub const ERRORS_LEGEND: &str = "\
The robust error counts rows that are wrong, or that an allowed attack could make wrong.
The bound is on the robust error of new rows like these.";

/// Warns once of `n_rows` that have the same problem, of which `complaint` names the first.
pub fn warn(complaint: &str, n_rows: usize) {
    let others =
        if n_rows > 1 { format!(" (the first of {n_rows} such rows)") } else { String::new() };
    eprintln!("warning: {complaint}{others}");
}

/// Runs a `job` on the file at `path`, and names the file in its error.
pub fn in_file<T>(path: &std::path::Path, job: impl FnOnce() -> Result<T>) -> Result<T> {
    job().map_err(|error| format!("{}: {error}", path.display()).into())
}
