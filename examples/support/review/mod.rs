//! The report that `fit_csv` and `audit_csv` print, and write as one HTML file.

mod errors;
mod evasions;
mod ranking;
mod report;
mod sample;
mod sections;

pub use errors::Errors;
pub use ranking::Ranking;
pub use report::{Report, percent, rounded};
pub use sample::Sample;
