//! CSV handling shared by `fit_csv`, `score_csv` and `audit_csv`: parsing a file into named columns
//! of text, printing messages and progress, and writing output files safely.

mod group_column;
mod layout;
pub mod progress;
mod reader;
mod rows;
#[cfg(test)]
#[allow(dead_code, reason = "no example uses every method")]
pub mod scratch;
mod sheet;
mod staged_files;
mod terminal;
mod text;
#[allow(dead_code, reason = "`fit_csv` writes no table")]
mod writer;

pub use group_column::{design_effect, group_numbers};
pub use layout::{ColumnPosition, Layout};
pub use reader::Dialect;
pub use rows::Row;
#[allow(unused_imports, reason = "`score_csv` does not search for a header")]
pub use sheet::has_same_names;
pub use sheet::{SelectedColumns, Sheet, WarningCounts};
pub use staged_files::{StagedFiles, is_same_file};
#[allow(unused_imports, reason = "`score_csv` has no report")]
pub use terminal::{MissedLimit, exit_code, methods_to_flags, print_stderr};
pub use text::{fold_case, header_key, is_number, unquoted};
#[allow(unused_imports, reason = "`fit_csv` writes no table")]
pub use writer::{CsvWriter, truncated};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Definitions of the columns of an `Evaluation` table, to print below it.
pub const ERRORS_LEGEND: &str = "\
Clean error: the fraction of rows that are misclassified without attack.
Robust error: the fraction that are misclassified, or not proven safe from every allowed attack.
95% bound: an upper confidence bound on the robust error of new rows from the same distribution.";

/// Runs `job`, and prefixes its error message, if any, with `path`.
pub fn with_path_in_error<T>(path: &std::path::Path, job: impl FnOnce() -> Result<T>) -> Result<T> {
    job().map_err(|error| format!("{}: {error}", path.display()).into())
}
