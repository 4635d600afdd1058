//! The fields that say what a file is: the format's name, its version and the float type.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::numeric::float::Float;

const FORMAT: &str = "robust-linear";

/// A version of the format. Each part of a file names the first version that can hold it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    V1 = 1,
}

const LATEST: u64 = Version::V1 as u64;

pub(crate) struct Header {
    pub format: String,
    pub version: u64,
    pub float: String,
}

impl Header {
    /// The header with the lowest version that holds the body and the threat model, so that as many
    /// releases as possible can read the file.
    pub fn new<F: Float>(body: Version, threat: Version) -> Self {
        Self { format: FORMAT.into(), version: body.max(threat) as u64, float: F::NAME.into() }
    }

    pub fn check<F: Float>(&self) -> Result<()> {
        check_version(&self.format, self.version)?;
        if self.float == F::NAME {
            Ok(())
        } else {
            Err(malformed(format!(
                "it holds {} weights, but {} was asked for",
                self.float,
                F::NAME
            )))
        }
    }
}

pub(crate) fn to_json(file: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(file).map_err(malformed)
}

/// Reads the version first, so that a newer file is named as one whatever its fields are.
pub(crate) fn from_json<File: DeserializeOwned>(json: &str) -> Result<File> {
    #[derive(Deserialize)]
    struct Header {
        format: String,
        version: u64,
    }
    let Header { format, version } = serde_json::from_str(json).map_err(malformed)?;
    check_version(&format, version)?;
    serde_json::from_str(json).map_err(malformed)
}

/// Files hold each number as the `f64` that it equals.
pub(crate) fn load_float<F: Float>(value: f64) -> Result<F> {
    let nearest = F::nearest(value);
    if nearest.widen() == value {
        Ok(nearest)
    } else {
        Err(malformed(format!("{value} is no {}", F::NAME)))
    }
}

pub(crate) fn malformed(problem: impl ToString) -> Error {
    Error::Format { problem: problem.to_string() }
}

fn check_version(format: &str, version: u64) -> Result<()> {
    match (format, version) {
        (FORMAT, 1..=LATEST) => Ok(()),
        (FORMAT, 0) => Err(malformed("there is no format version 0")),
        (FORMAT, _) => Err(malformed(format!(
            "its format version is {version}, but this release reads up to {LATEST}; upgrade robust-linear"
        ))),
        _ => Err(malformed(format!("its format is {format:?}, not {FORMAT:?}"))),
    }
}
