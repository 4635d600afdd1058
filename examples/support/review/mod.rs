//! The report that `fit_csv` and `audit_csv` print to the terminal and save as one HTML file.

mod errors;
mod evasions;
mod report;
mod roc;
mod sample;
mod sections;

pub use errors::TestErrors;
pub use report::{Report, percent, rounded};
pub use roc::RocAnalysis;
pub use sample::RadiusSample;
