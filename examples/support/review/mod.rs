//! The report that `fit_csv` and `audit_csv` print to the terminal and save as HTML and JSON.

mod errors;
mod evasions;
mod limits;
mod metrics;
mod report;
mod roc;
mod sample;
mod sections;

pub use errors::TestErrors;
#[allow(unused_imports, reason = "`fit_csv` lists no evasions of its own")]
pub use evasions::list_changes;
pub use limits::{LimitOptions, LimitedRecall, LimitedResults};
pub use metrics::{ModelResults, evaluation_to_json};
pub use report::{Report, percent, rounded};
pub use roc::RocAnalysis;
#[allow(unused_imports, reason = "`fit_csv` reports no radius of its own")]
pub use sample::{RadiusSample, reported_radius};
