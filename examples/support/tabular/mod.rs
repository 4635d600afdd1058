//! What `fit_csv` and `score_csv` share: from a CSV file to a model's rows.

mod rows;
mod schema;
mod sheet;
mod word;

pub use rows::{Dialect, Row};
pub use schema::*;
pub use sheet::Sheet;
use word::folded;
pub use word::{Word, number};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs a `job` on the file at `path`, and names the file in its error.
pub fn in_file<T>(path: &std::path::Path, job: impl FnOnce() -> Result<T>) -> Result<T> {
    job().map_err(|error| format!("{}: {error}", path.display()).into())
}
