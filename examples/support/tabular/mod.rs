//! What the examples for CSV files share: from a file to the records that a schema reads.

mod group_column;
mod layout;
mod replacement;
mod rows;
mod sheet;
mod terminal;
mod text;

pub use group_column::{design_effect, group_numbers};
pub use layout::{Layout, PlacedColumn};
pub use replacement::Replacement;
pub use rows::{Dialect, Row};
#[allow(unused_imports, reason = "`score_csv` does not search for a header")]
pub use sheet::has_same_names;
pub use sheet::{Fields, Sheet, Tally};
#[allow(unused_imports, reason = "`score_csv` has no report")]
pub use terminal::{exit_code, in_terms_of_flags, tell};
pub use text::{folded, header_key, is_number, unquoted};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Goes below a printed `Evaluation`.
pub const ERRORS_LEGEND: &str = "\
The robust error counts rows that are wrong, or that an allowed attack could make wrong.
The bound is on the robust error of new rows like these.";

/// Runs a `job` on the file at `path`, and names the file in its error.
pub fn in_file<T>(path: &std::path::Path, job: impl FnOnce() -> Result<T>) -> Result<T> {
    job().map_err(|error| format!("{}: {error}", path.display()).into())
}
