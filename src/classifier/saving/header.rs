//! The fields that say what a file is: the format's name, its version, the kind of model and the
//! float type.

use ndarray::Array2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::classifier::kind::ModelKind;
use crate::error::{Error, Result};
use crate::numeric::float::Float;

pub(crate) const FORMAT: &str = "robust-linear";
/// The version in which every file is written.
pub(crate) const VERSION: u64 = 9;
/// From this version on, a version holds every kind of file.
const FIRST_COMMON_VERSION: u64 = 9;

/// What a file holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Model(ModelKind),
    Calibrated,
    Pipeline,
}

impl Kind {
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

    /// The file's `model` field, the type that loads it, and the versions before
    /// [`FIRST_COMMON_VERSION`] that hold it.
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

    /// The file's `model` field.
    pub fn name(self) -> String {
        self.description().0.into()
    }

    /// The error for a file of this kind, if another was expected.
    pub fn needs_another_type(self) -> Error {
        let (name, type_name, _) = self.description();
        let or_any = if self == Self::Pipeline { "" } else { " or `AnyModel`" };
        malformed(format!("its model is {name}; load it with `{type_name}`{or_any}"))
    }

    /// Checks that a file with these first fields is of this kind.
    pub fn check(self, format: &str, version: u64, model: &str) -> Result<()> {
        let found = kind_named(format, version, model)?;
        let (_, _, early_versions) = self.description();
        if found != self {
            Err(found.needs_another_type())
        } else if version < FIRST_COMMON_VERSION && !early_versions.contains(&version) {
            Err(malformed(format!("its format version is {version}, which has no {model} models")))
        } else {
            Ok(())
        }
    }
}

/// A linear model's file has no `model` field, and stands for this one.
pub(crate) fn linear_model_name() -> String {
    Kind::Model(ModelKind::Linear).name()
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

/// The fields that are read first, so that a file of another version or kind is named as one
/// whatever its other fields are.
#[derive(Deserialize)]
struct Start {
    format: String,
    version: u64,
    #[serde(default = "linear_model_name")]
    model: String,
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
    let Start { format, version, model } = serde_json::from_str(json).map_err(malformed)?;
    let kind = kind_named(&format, version, &model)?;
    if kind == Kind::Calibrated {
        serde_json::from_str::<Nesting>(json).map_err(malformed)?;
    }
    Ok(kind)
}

pub(crate) fn from_json<File: DeserializeOwned>(json: &str, expected: Kind) -> Result<File> {
    let Start { format, version, model } = serde_json::from_str(json).map_err(malformed)?;
    expected.check(&format, version, &model)?;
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

fn kind_named(format: &str, version: u64, model: &str) -> Result<Kind> {
    if format != FORMAT {
        return Err(malformed(format!("its format is {format:?}, not {FORMAT:?}")));
    }
    if version > VERSION {
        let limit = format!("this release reads up to {VERSION}; upgrade robust-linear");
        return Err(malformed(format!("its format version is {version}, but {limit}")));
    }
    let kind = Kind::ALL.into_iter().find(|kind| kind.name() == model);
    kind.ok_or_else(|| {
        malformed(format!("it holds a kind of model that this release lacks: {model:?}"))
    })
}
