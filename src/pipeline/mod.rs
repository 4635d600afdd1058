//! Preprocessing and serving for records of text, such as CSV rows. Requires the `serde` feature.
//!
//! A [`Schema`] encodes text cells as numbers. A [`NamedThreat`] defines a threat model by column
//! name, and a [`ThreatSpec`] reads one from a file. A [`Pipeline`] bundles a schema with a
//! calibrated model, saves as one file, and returns a [`Decision`] for each record.
//!
//! ```
//! use robust_linear::pipeline::{NamedThreat, Pipeline, Schema};
//! use robust_linear::{AnyModel, Calibrated, Lp};
//!
//! let names = ["amount", "channel", "kind"];
//! let record = |row: usize| {
//!     let (amount, channel) = (row % 40 * 25, ["web", "shop", "phone"][row % 3]);
//!     let kind = if amount > 600 && channel == "web" { "fraud" } else { "fine" };
//!     [amount.to_string(), channel.into(), kind.into()]
//! };
//! let schema = Schema::learn(names, (0..600).map(record), "kind")?;
//! let training = schema.encode(names, (0..600).map(record))?;
//! let calibration = schema.encode(names, (600..900).map(record))?;
//!
//! let eps = 10.0;
//! let threat = NamedThreat::new(&schema, &training.x, Lp::INFINITY, eps)?.freeze(["channel"])?;
//! let choice = AnyModel::builder().threat(threat.into()).choose(&training.x, &training.y, eps)?;
//! let calibrated = Calibrated::fit(choice.model, &calibration.x, &calibration.y)?;
//! let json = Pipeline::new(schema, calibrated, eps, &training.x)?.to_json()?;
//!
//! let pipeline = Pipeline::<String>::from_json(&json)?;
//! let decision = pipeline.decide([("channel", "Web"), ("amount", "900")])?;
//! assert_eq!(decision.label, "fraud");
//! assert_eq!(decision.certificate.unwrap().evasion.unwrap()[0].column, "amount");
//! # Ok::<(), robust_linear::Error>(())
//! ```

// | File | Contents |
// | --- | --- |
// | `word`, `spelling`, `lookup` | Parsing one cell as a number, a category or a missing value |
// | `column`, `records`, `schema`, `encoding` | Encoding records as a model's rows, and decoding them |
// | `builder`, `learning`, `numeric_text`, `variants`, `one_hot` | Inferring a schema from records |
// | `threat`, `allowed_changes`, `description` | Threat models by column name, and their description |
// | `threat_spec`, `threat_file` | The content of an attacker file, and its TOML syntax |
// | `model`, `decision`, `evasion`, `note` | The decision for one record |
// | `background`, `markers` | Background data for contributions, and numbers that mean "missing" |
// | `saving` | The JSON format, and the older folder format of version 0.2 |
// | `export` | The formats of LightGBM, XGBoost and ONNX |

mod allowed_changes;
mod background;
mod builder;
mod column;
mod decision;
mod description;
mod encoding;
mod evasion;
mod export;
mod learning;
mod lookup;
mod markers;
mod model;
mod note;
mod numeric_text;
mod one_hot;
mod records;
mod saving;
mod schema;
mod spelling;
mod threat;
mod threat_file;
mod threat_spec;
mod variants;
mod word;

pub use builder::SchemaBuilder;
pub use column::Column;
pub use decision::{Certificate, Change, Decision, Reason};
pub use encoding::Encoded;
pub use model::Pipeline;
pub use note::{Note, NoteKind};
pub use schema::Schema;
pub use spelling::Spelling;
pub use threat::NamedThreat;
pub use threat_spec::{ColumnSpec, ThreatSpec};
pub use word::Word;

pub use crate::data::{SparseRows, matches_pattern};
