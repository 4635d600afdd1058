//! The saved form of a model. `docs/format.md` describes it.
//!
//! These types are the format. They are kept apart from the live ones, so that those can change
//! while old files still load.

use std::any::Any;
use std::sync::Arc;

use ndarray::{Array1, Array2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{FitReport, RobustLinear};
use crate::data::Label;
use crate::error::{Error, Result};
use crate::norm::{Lp, Mahalanobis, Norm};
use crate::numeric::float::{Float, widen_all};
use crate::solver::StopReason;
use crate::threat::{Columns, Rule, Selection, Threat};

const FORMAT: &str = "robust-linear";
const VERSION: u64 = 1;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Version1<L> {
    format: String,
    version: u64,
    float: String,
    classes: [L; 2],
    columns: usize,
    weights: Vec<f64>,
    intercept: f64,
    threat: SavedThreat,
    #[serde(deserialize_with = "Option::deserialize")]
    report: Option<SavedReport>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedThreat {
    norm: SavedNorm,
    budgets: [f64; 2],
    rules: Vec<SavedRule>,
}

/// JSON has no infinity, so ℓ∞ has a name, and an open end of a range is `None`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedNorm {
    Lp(f64),
    LInfinity,
    Covariance(Vec<Vec<f64>>),
    Precision(Vec<Vec<f64>>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedRule {
    Scales(Vec<f64>),
    NoRise(SavedColumns),
    NoFall(SavedColumns),
    Range(SavedColumns, Option<f64>, Option<f64>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedColumns {
    List(Vec<usize>),
    Span(usize, Option<usize>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedReport {
    eps: f64,
    #[serde(deserialize_with = "Option::deserialize")]
    bandwidth: Option<f64>,
    objective: f64,
    clean_error: f64,
    robust_error: f64,
    iterations: usize,
    stop: StopReason,
}

fn bad(problem: impl ToString) -> Error {
    Error::Format { problem: problem.to_string() }
}

impl<F: Float, L: Label> RobustLinear<F, L> {
    /// The model as JSON, with its labels, threat model and report. Needs the `serde` feature.
    ///
    /// The model also implements `Serialize` and `Deserialize`, with the same fields and checks.
    ///
    /// ```
    /// use robust_linear::RobustLinear;
    ///
    /// let model = RobustLinear::from_weights(&[0.1, -0.7], 0.3, ["ham", "spam"])?;
    /// let loaded = RobustLinear::<f64, String>::from_json(&model.to_json()?)?;
    /// assert_eq!(loaded.weights(), model.weights());
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Unsupported`] for a norm of your own, which has no saved form, and
    /// [`Error::Format`] for labels that JSON cannot hold.
    pub fn to_json(&self) -> Result<String>
    where
        L: Serialize,
    {
        serde_json::to_string_pretty(&self.save()?).map_err(bad)
    }

    /// Loads what [`to_json`](Self::to_json) wrote, with the same bits. Needs the `serde` feature.
    ///
    /// # Errors
    /// [`Error::Format`] if the text is cut off or inconsistent, is from a newer release, or was
    /// saved with another float type or label type.
    pub fn from_json(json: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        // The header comes first, so that a newer file is named as one whatever its fields are.
        let Header { format, version } = serde_json::from_str(json).map_err(bad)?;
        check_header(&format, version)?;
        Self::load(serde_json::from_str(json).map_err(bad)?)
    }

    fn save(&self) -> Result<Version1<&L>> {
        let report = self.report.clone().map(
            |FitReport {
                 eps,
                 bandwidth,
                 objective,
                 clean_error,
                 robust_error,
                 iterations,
                 stop,
                 ..
             }| SavedReport {
                eps,
                bandwidth,
                objective,
                clean_error,
                robust_error,
                iterations,
                stop,
            },
        );
        let Threat { norm, budgets, rules } = &self.threat;
        Ok(Version1 {
            format: FORMAT.into(),
            version: VERSION,
            float: F::NAME.into(),
            classes: self.classes.each_ref(),
            columns: self.weights.len(),
            weights: widen_all(&self.weights),
            intercept: self.intercept.widen(),
            threat: SavedThreat {
                norm: save_norm(&**norm)?,
                budgets: *budgets,
                rules: rules.iter().map(save_rule).collect(),
            },
            report,
        })
    }

    fn load(saved: Version1<L>) -> Result<Self> {
        check_header(&saved.format, saved.version)?;
        if saved.float != F::NAME {
            return Err(bad(format!(
                "it holds {} weights, but {} was asked for",
                saved.float,
                F::NAME
            )));
        }
        if saved.columns != saved.weights.len() {
            return Err(bad(format!(
                "it has {} weights for {} columns",
                saved.weights.len(),
                saved.columns
            )));
        }
        let narrow = |&value: &f64| {
            Some(F::nearest(value))
                .filter(|near| near.widen() == value)
                .ok_or_else(|| bad(format!("{value} is no {}", F::NAME)))
        };
        let weights = saved.weights.iter().map(narrow).collect::<Result<Array1<F>>>()?;
        let SavedThreat { norm, budgets, rules } = saved.threat;
        let threat = Threat {
            norm: load_norm(norm).map_err(bad)?,
            budgets,
            rules: rules.into_iter().map(load_rule).collect(),
        };
        let mut model =
            Self::new(weights, narrow(&saved.intercept)?, saved.classes, threat).map_err(bad)?;

        if let Some(SavedReport {
            eps,
            bandwidth,
            objective,
            clean_error,
            robust_error,
            iterations,
            stop,
        }) = saved.report
        {
            let figures = [eps, bandwidth.unwrap_or(0.0), objective, clean_error, robust_error];
            if figures.iter().any(|figure| !figure.is_finite())
                || eps < 0.0
                || !(0.0..=robust_error).contains(&clean_error)
                || robust_error > 1.0
            {
                return Err(bad("its report has impossible figures"));
            }
            model.report = Some(FitReport {
                eps,
                bandwidth,
                objective,
                clean_error,
                robust_error,
                iterations,
                stop,
                constant: model.is_constant(),
            });
        }
        Ok(model)
    }
}

impl<F: Float, L: Label + Serialize> Serialize for RobustLinear<F, L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.save().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, F: Float, L: Label + Deserialize<'de>> Deserialize<'de> for RobustLinear<F, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::load(Version1::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

fn check_header(format: &str, version: u64) -> Result<()> {
    match (format, version) {
        (FORMAT, 1..=VERSION) => Ok(()),
        (FORMAT, 0) => Err(bad("there is no format version 0")),
        (FORMAT, _) => Err(bad(format!(
            "its format version is {version}, but this release reads up to {VERSION}; upgrade robust-linear"
        ))),
        _ => Err(bad(format!("its format is {format:?}, not {FORMAT:?}"))),
    }
}

fn save_norm(norm: &dyn Norm) -> Result<SavedNorm> {
    let norm: &dyn Any = norm;
    if let Some(&lp) = norm.downcast_ref::<Lp>() {
        return Ok(if lp == Lp::INFINITY { SavedNorm::LInfinity } else { SavedNorm::Lp(lp.p()) });
    }
    let what = "saving a norm of your own; save the model under an ℓp norm, and restore yours with `with_threat`";
    let norm = norm.downcast_ref::<Mahalanobis>().ok_or(Error::Unsupported { what })?;
    let rows = norm.matrix.outer_iter().map(|row| row.to_vec()).collect();
    Ok(if norm.is_covariance { SavedNorm::Covariance(rows) } else { SavedNorm::Precision(rows) })
}

fn load_norm(norm: SavedNorm) -> Result<Arc<dyn Norm>> {
    let is_covariance = matches!(norm, SavedNorm::Covariance(_));
    Ok(match norm {
        SavedNorm::Lp(p) => Arc::new(Lp::new(p)?),
        SavedNorm::LInfinity => Arc::new(Lp::INFINITY),
        SavedNorm::Covariance(rows) | SavedNorm::Precision(rows) => {
            rows.iter().try_for_each(|row| {
                crate::error::check::size("columns in a square matrix", rows.len(), row.len())
            })?;
            Arc::new(Mahalanobis::new(
                &Array2::from_shape_fn((rows.len(), rows.len()), |(i, j)| rows[i][j]),
                is_covariance,
            )?)
        }
    })
}

fn save_rule(rule: &Rule) -> SavedRule {
    let columns = |columns: &Columns| match columns.0.clone() {
        Selection::List(list) => SavedColumns::List(list),
        Selection::Span(start, end) => SavedColumns::Span(start, end),
    };
    let end = |limit: &f64| limit.is_finite().then_some(*limit);
    match rule {
        Rule::Scales(scales) => SavedRule::Scales(scales.clone()),
        Rule::NoRise(chosen) => SavedRule::NoRise(columns(chosen)),
        Rule::NoFall(chosen) => SavedRule::NoFall(columns(chosen)),
        Rule::Range(chosen, low, high) => SavedRule::Range(columns(chosen), end(low), end(high)),
    }
}

fn load_rule(rule: SavedRule) -> Rule {
    let columns = |columns: SavedColumns| match columns {
        SavedColumns::List(list) => Columns(Selection::List(list)),
        SavedColumns::Span(start, end) => Columns(Selection::Span(start, end)),
    };
    match rule {
        SavedRule::Scales(scales) => Rule::Scales(scales),
        SavedRule::NoRise(chosen) => Rule::NoRise(columns(chosen)),
        SavedRule::NoFall(chosen) => Rule::NoFall(columns(chosen)),
        SavedRule::Range(chosen, low, high) => Rule::Range(
            columns(chosen),
            low.unwrap_or(f64::NEG_INFINITY),
            high.unwrap_or(f64::INFINITY),
        ),
    }
}
