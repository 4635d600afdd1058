//! The header of a saved file (the format's name and version, the kind of model and the float
//! type), and helpers for reading and validating files.

use ndarray::Array2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::classifier::kind::ModelKind;
use crate::error::{Error, Result};
use crate::numeric::float::Float;

pub(crate) const FORMAT: &str = "robust-linear";
/// The version in which every file is written.
pub(crate) const VERSION: u64 = 9;
/// The first format version that supports every kind of file. Each earlier version supports only
/// some kinds.
const FIRST_COMMON_VERSION: u64 = 9;

/// The kind of object that a file holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FileKind {
    Model(ModelKind),
    Calibrated,
    Pipeline,
}

impl FileKind {
    const ALL: [Self; 10] = [
        Self::Model(ModelKind::Linear),
        Self::Model(ModelKind::Additive),
        Self::Model(ModelKind::Trees),
        Self::Model(ModelKind::Multiclass),
        Self::Model(ModelKind::Piecewise),
        Self::Model(ModelKind::PairwiseLinear),
        Self::Model(ModelKind::PairwiseAdditive),
        Self::Model(ModelKind::PairwiseTrees),
        Self::Calibrated,
        Self::Pipeline,
    ];

    /// Returns the value of the file's `model` field, the name of the type that loads the file, and
    /// the versions before [`FIRST_COMMON_VERSION`] that support this kind.
    fn description(self) -> (&'static str, &'static str, &'static [u64]) {
        use ModelKind::*;
        match self {
            Self::Model(Linear) => ("linear", "RobustLinear", &[1, 3]),
            Self::Model(Additive) => ("additive", "RobustAdditive", &[2, 3]),
            Self::Model(Trees) => ("trees", "RobustTrees", &[7]),
            Self::Model(Multiclass) => ("multiclass", "RobustMulticlass", &[2, 3]),
            Self::Model(Piecewise) => ("piecewise", "RobustPiecewise", &[6]),
            Self::Model(PairwiseLinear) => {
                ("pairwise_linear", "Pairwise<RobustLinear>", &[2, 3, 5])
            }
            Self::Model(PairwiseAdditive) => {
                ("pairwise_additive", "Pairwise<RobustAdditive>", &[2, 3, 5])
            }
            Self::Model(PairwiseTrees) => ("pairwise_trees", "Pairwise<RobustTrees>", &[7]),
            Self::Calibrated => ("calibrated", "Calibrated", &[4]),
            Self::Pipeline => ("pipeline", "Pipeline", &[8]),
        }
    }

    /// The value of the file's `model` field.
    pub fn name(self) -> String {
        self.description().0.into()
    }

    /// The name of this kind in error messages.
    fn display_name(self) -> &'static str {
        match self {
            Self::Model(kind) => kind.display_name(),
            Self::Calibrated | Self::Pipeline => self.description().0,
        }
    }

    /// The error for loading a file of this kind with the wrong type. It names the right type.
    pub fn wrong_type_error(self) -> Error {
        let (name, (_, type_name, _)) = (self.display_name(), self.description());
        let or_any = if self == Self::Pipeline { "" } else { " or `AnyModel`" };
        malformed(format!("its model is {name}; load it with `{type_name}`{or_any}"))
    }

    /// Checks that these header fields are valid and describe a file of this kind.
    pub fn check(self, format: &str, version: u64, model: &str) -> Result<()> {
        let found = parse_kind(format, version, model)?;
        let (_, _, early_versions) = self.description();
        if found != self {
            Err(found.wrong_type_error())
        } else if version < FIRST_COMMON_VERSION && !early_versions.contains(&version) {
            let name = self.display_name();
            Err(malformed(format!("its format version is {version}, which has no {name} models")))
        } else {
            Ok(())
        }
    }
}

/// The default for the `model` field, which a linear model's file may lack.
pub(crate) fn linear_model_name() -> String {
    FileKind::Model(ModelKind::Linear).name()
}

pub(crate) fn check_float<F: Float>(float: &str) -> Result<()> {
    match float == F::NAME {
        true => Ok(()),
        false => Err(malformed(format!("it holds {float} weights, but {} was asked for", F::NAME))),
    }
}

pub(crate) fn to_json(file: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(file).map_err(malformed)
}

/// The fields that are parsed first, so that a file of another version or kind gets a specific
/// error, whatever its other fields are.
#[derive(Deserialize)]
struct FileHeader {
    format: String,
    version: u64,
    #[serde(default = "linear_model_name")]
    model: String,
}

/// Reads from a file's header which kind of object the file holds.
pub(crate) fn kind_of(json: &str) -> Result<FileKind> {
    /// The chain of `classifier` fields in a calibrated model's file. Loading starts a new parser
    /// for each of them, and so escapes serde_json's depth limit. Parsing the whole chain first
    /// applies that limit, so that a deeply nested file is an error instead of a stack overflow.
    #[derive(Deserialize)]
    struct Nesting {
        #[serde(rename = "classifier")]
        _inner: Option<Box<Nesting>>,
    }
    let FileHeader { format, version, model } = serde_json::from_str(json).map_err(malformed)?;
    let kind = parse_kind(&format, version, &model)?;
    if kind == FileKind::Calibrated {
        serde_json::from_str::<Nesting>(json).map_err(malformed)?;
    }
    Ok(kind)
}

pub(crate) fn from_json<File: DeserializeOwned>(json: &str, expected: FileKind) -> Result<File> {
    let FileHeader { format, version, model } = serde_json::from_str(json).map_err(malformed)?;
    expected.check(&format, version, &model)?;
    serde_json::from_str(json).map_err(malformed)
}

/// Converts a saved number to `F`. Files store every number as an `f64`, and it is an error if the
/// conversion is not exact.
pub(crate) fn load_float<F: Float>(value: f64) -> Result<F> {
    let nearest = F::nearest(value);
    if nearest.widen() == value {
        Ok(nearest)
    } else {
        Err(malformed(format!("{value} cannot be represented exactly as {}", F::NAME)))
    }
}

pub(crate) fn load_floats<F: Float>(values: Vec<f64>) -> Result<Vec<F>> {
    values.into_iter().map(load_float).collect()
}

/// Loads the weight matrix of a multiclass linear or piecewise-linear model, which has one row per
/// linear score.
pub(crate) fn load_matrix<F: Float>(rows: Vec<Vec<f64>>, columns: usize) -> Result<Array2<F>> {
    if let Some(row) = rows.iter().find(|row| row.len() != columns) {
        return Err(malformed(format!("a score has {} weights for {columns} columns", row.len())));
    }
    Array2::from_shape_vec((rows.len(), columns), load_floats(rows.concat())?).map_err(malformed)
}

/// An [`Error::Format`] with this description.
pub(crate) fn malformed(problem: impl ToString) -> Error {
    Error::Format { problem: problem.to_string() }
}

fn parse_kind(format: &str, version: u64, model: &str) -> Result<FileKind> {
    if format != FORMAT {
        return Err(malformed(format!("its format is {format:?}, not {FORMAT:?}")));
    }
    if version > VERSION {
        let limit = format!("this release reads up to {VERSION}; upgrade robust-linear");
        return Err(malformed(format!("its format version is {version}, but {limit}")));
    }
    let kind = FileKind::ALL.into_iter().find(|kind| kind.name() == model);
    kind.ok_or_else(|| {
        malformed(format!("it holds a kind of model that this release lacks: {model:?}"))
    })
}
