//! The fields that say what a file is: the format's name, its version, the kind of model and the
//! float type.

use ndarray::Array2;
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
    V5 = 5,
    V6 = 6,
    V7 = 7,
    V8 = 8,
    V9 = 9,
}

const LATEST: u64 = Version::V9 as u64;

/// A kind of model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Linear,
    Additive,
    Multiclass,
    PairwiseLinear,
    PairwiseAdditive,
    Calibrated,
    Piecewise,
    Trees,
    PairwiseTrees,
    Pipeline,
}

impl Kind {
    const ALL: [Self; 10] = [
        Self::Linear,
        Self::Additive,
        Self::Multiclass,
        Self::PairwiseLinear,
        Self::PairwiseAdditive,
        Self::Calibrated,
        Self::Piecewise,
        Self::Trees,
        Self::PairwiseTrees,
        Self::Pipeline,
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
            Self::Piecewise => "piecewise",
            Self::Trees => "trees",
            Self::PairwiseTrees => "pairwise_trees",
            Self::Pipeline => "pipeline",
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
            Self::Piecewise => "RobustPiecewise",
            Self::Trees => "RobustTrees",
            Self::PairwiseTrees => "Pairwise<RobustTrees>",
            Self::Pipeline => "Pipeline",
        }
    }

    /// The error for a file of this kind, if another was expected.
    pub fn needs_another_type(self) -> Error {
        let (name, type_name) = (self.name(), self.type_name());
        let or_any = if self == Self::Pipeline { "" } else { " or `AnyModel`" };
        malformed(format!("its model is {name}; load it with `{type_name}`{or_any}"))
    }

    /// Version 3 adds rules to every earlier kind, version 5 a report to the pairwise ones, and
    /// version 9 the matching of spellings to a pipeline.
    fn is_in_version(self, version: u64) -> bool {
        let is_pairwise = matches!(self, Self::PairwiseLinear | Self::PairwiseAdditive);
        let with_rules = self.version().max(Version::V3);
        [self.version(), with_rules].map(|own| own as u64).contains(&version)
            || (is_pairwise && version == Version::V5 as u64)
            || (self == Self::Pipeline && version == Version::V9 as u64)
    }

    fn version(self) -> Version {
        match self {
            Self::Linear => Version::V1,
            Self::Calibrated => Version::V4,
            Self::Piecewise => Version::V6,
            Self::Trees | Self::PairwiseTrees => Version::V7,
            Self::Pipeline => Version::V8,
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
    /// The header with the lowest version that holds the model and its `parts`, so that as many
    /// releases as possible can read the file.
    pub fn new<F: Float>(kind: Kind, parts: Version) -> Self {
        Self {
            format: FORMAT.into(),
            version: kind.version().max(parts) as u64,
            model: kind.name().into(),
            float: F::NAME.into(),
        }
    }

    /// Checks what does not depend on the rest of the file.
    pub fn check_start(format: &str, version: u64, model: &str, kind: Kind) -> Result<()> {
        check_kind(kind_named(format, version, model)?, version, kind)
    }

    pub fn check<F: Float>(&self, kind: Kind, parts: Version) -> Result<()> {
        Self::check_start(&self.format, self.version, &self.model, kind)?;
        let needed = kind.version().max(parts) as u64;
        if self.version != needed {
            return Err(malformed(format!(
                "its format version is {}, but what it holds is saved in version {needed}",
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

/// The fields that are read first, so that a file of another version or kind is named as one
/// whatever its other fields are.
#[derive(Deserialize)]
struct Start {
    format: String,
    version: u64,
    model: Option<String>,
}

impl Start {
    fn of(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(malformed)
    }

    fn check(&self, expected: Kind) -> Result<()> {
        check_kind(self.kind()?, self.version, expected)
    }

    fn kind(&self) -> Result<Kind> {
        kind_named(&self.format, self.version, self.model.as_deref().unwrap_or(Kind::Linear.name()))
    }
}

/// The kind of model in a file.
pub(crate) fn kind_of(json: &str) -> Result<Kind> {
    /// Loading recurses into each `classifier`. Reading them here puts that under serde_json's
    /// limit on depth.
    #[derive(Deserialize)]
    struct Nesting {
        #[serde(rename = "classifier")]
        _inner: Option<Box<Nesting>>,
    }
    let kind = Start::of(json)?.kind()?;
    if kind == Kind::Calibrated {
        serde_json::from_str::<Nesting>(json).map_err(malformed)?;
    }
    Ok(kind)
}

pub(crate) fn from_json<File: DeserializeOwned>(json: &str, expected: Kind) -> Result<File> {
    Start::of(json)?.check(expected)?;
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

/// A head's weights, which have a row for each score.
pub(crate) fn load_matrix<F: Float>(rows: Vec<Vec<f64>>, columns: usize) -> Result<Array2<F>> {
    if let Some(row) = rows.iter().find(|row| row.len() != columns) {
        return Err(malformed(format!("a score has {} weights for {columns} columns", row.len())));
    }
    Array2::from_shape_vec((rows.len(), columns), load_floats(rows.concat())?).map_err(malformed)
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

fn kind_named(format: &str, version: u64, model: &str) -> Result<Kind> {
    check_version(format, version)?;
    let kind = Kind::ALL.into_iter().find(|kind| kind.name() == model);
    kind.ok_or_else(|| {
        malformed(format!("it holds a kind of model that this release lacks: {model:?}"))
    })
}

fn check_kind(kind: Kind, version: u64, expected: Kind) -> Result<()> {
    let model = kind.name();
    if kind != expected {
        Err(kind.needs_another_type())
    } else if !kind.is_in_version(version) {
        let advice = "if a later release wrote it, upgrade robust-linear";
        Err(malformed(format!(
            "its format version is {version}, which has no {model} models; {advice}"
        )))
    } else {
        Ok(())
    }
}
