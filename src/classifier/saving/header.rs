//! The fields that say what a file is: the format's name, its version, the kind of model and the
//! float type.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::numeric::float::Float;

const FORMAT: &str = "robust-linear";

/// A version of the format. Each part of a file names the first version that can hold it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    V1 = 1,
    V2 = 2,
    V3 = 3,
    V4 = 4,
}

const LATEST: u64 = Version::V4 as u64;

/// A kind of model.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Linear,
    Additive,
    Multiclass,
    PairwiseLinear,
    PairwiseAdditive,
    Calibrated,
}

impl Kind {
    const ALL: [Self; 6] = [
        Self::Linear,
        Self::Additive,
        Self::Multiclass,
        Self::PairwiseLinear,
        Self::PairwiseAdditive,
        Self::Calibrated,
    ];

    /// A file's `model` field. A linear model's file has none.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Additive => "additive",
            Self::Multiclass => "multiclass",
            Self::PairwiseLinear => "pairwise_linear",
            Self::PairwiseAdditive => "pairwise_additive",
            Self::Calibrated => "calibrated",
        }
    }

    fn type_name(self) -> &'static str {
        match self {
            Self::Linear => "RobustLinear",
            Self::Additive => "RobustAdditive",
            Self::Multiclass => "RobustMulticlass",
            Self::PairwiseLinear => "Pairwise<RobustLinear>",
            Self::PairwiseAdditive => "Pairwise<RobustAdditive>",
            Self::Calibrated => "Calibrated",
        }
    }

    fn versions(self) -> [u64; 2] {
        [self.version(), self.version().max(Version::V3)].map(|version| version as u64)
    }

    fn version(self) -> Version {
        match self {
            Self::Linear => Version::V1,
            Self::Calibrated => Version::V4,
            Self::Additive | Self::Multiclass | Self::PairwiseLinear | Self::PairwiseAdditive => {
                Version::V2
            }
        }
    }
}

pub(crate) struct Header {
    pub format: String,
    pub version: u64,
    pub model: String,
    pub float: String,
}

impl Header {
    /// The header with the lowest version that holds the model and its threat, so that as many
    /// releases as possible can read the file.
    pub fn new<F: Float>(kind: Kind, threat: Version) -> Self {
        Self {
            format: FORMAT.into(),
            version: kind.version().max(threat) as u64,
            model: kind.name().into(),
            float: F::NAME.into(),
        }
    }

    /// Checks what does not depend on the rest of the file.
    pub fn check_start(format: &str, version: u64, model: &str, kind: Kind) -> Result<()> {
        check_version(format, version)?;
        check_kind(model, version, kind)
    }

    pub fn check<F: Float>(&self, kind: Kind, threat: Version) -> Result<()> {
        Self::check_start(&self.format, self.version, &self.model, kind)?;
        let needed = kind.version().max(threat) as u64;
        if self.version != needed {
            return Err(malformed(format!(
                "its format version is {}, but this model and its threat model are saved in version {needed}",
                self.version
            )));
        }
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

/// Reads the version and the kind first, so that a file of another is named as one whatever its
/// fields are.
pub(crate) fn from_json<File: DeserializeOwned>(json: &str, kind: Kind) -> Result<File> {
    #[derive(Deserialize)]
    struct Start {
        format: String,
        version: u64,
        model: Option<String>,
    }
    let Start { format, version, model } = serde_json::from_str(json).map_err(malformed)?;
    Header::check_start(&format, version, model.as_deref().unwrap_or(Kind::Linear.name()), kind)?;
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

pub(crate) fn load_floats<F: Float>(values: Vec<f64>) -> Result<Vec<F>> {
    values.into_iter().map(load_float).collect()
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

fn check_kind(model: &str, version: u64, expected: Kind) -> Result<()> {
    match Kind::ALL.into_iter().find(|kind| kind.name() == model) {
        None => {
            Err(malformed(format!("it holds a kind of model that this release lacks: {model:?}")))
        }
        Some(kind) if kind.name() != expected.name() => {
            Err(malformed(format!("its model is {model}; load it with `{}`", kind.type_name())))
        }
        // Version 3 adds only rules, to every earlier kind.
        Some(kind) if !kind.versions().contains(&version) => {
            Err(malformed(format!("its format version is {version}, which has no {model} models")))
        }
        Some(_) => Ok(()),
    }
}
