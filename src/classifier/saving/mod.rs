//! The parts of the file format that all saved models share. `docs/reference/format.md` describes
//! the format.
//!
//! A file has a header, a body, a threat model and a report. Each kind of model defines its body in
//! its own folder. The serde types here define the format, so their field names must not change.
//! They are separate from the in-memory types, so that those can change while old files still load.

mod envelope;
mod header;
mod label;
mod methods;
mod report;
mod threat;

pub(crate) use envelope::model_file;
pub(crate) use header::{
    FORMAT, FileKind, VERSION, check_float, from_json, kind_of, linear_model_name, load_float,
    load_floats, load_matrix, malformed, to_json,
};
pub(crate) use label::SavedLabel;
pub(crate) use methods::{SavedModel, saving_methods};
pub(crate) use report::SavedReport;
pub(crate) use threat::SavedThreat;
