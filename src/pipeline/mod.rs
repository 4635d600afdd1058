//! From raw records to a model's rows, and from one record to a decision. Needs `serde`.
//!
//! A [`Schema`] turns cells of text into numbers, and a [`NamedThreat`] states the attacker in its
//! columns' names. A [`Pipeline`] holds the schema with a calibrated model, in one file.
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
//! let held_out = schema.encode(names, (600..900).map(record))?;
//!
//! let eps = 10.0;
//! let threat = NamedThreat::new(&schema, &training.x, Lp::INFINITY, eps)?.freeze(["channel"])?;
//! let choice = AnyModel::builder().threat(threat.into()).choose(&training.x, &training.y, eps)?;
//! let calibrated = Calibrated::fit(choice.model, &held_out.x, &held_out.y)?;
//! let json = Pipeline::new(schema, calibrated, eps, &training.x)?.to_json()?;
//!
//! let pipeline = Pipeline::<String>::from_json(&json)?;
//! let decision = pipeline.decide([("channel", "Web"), ("amount", "900")])?;
//! assert_eq!(decision.label, "fraud");
//! assert_eq!(decision.certificate.unwrap().evasion.unwrap()[0].column, "amount");
//! # Ok::<(), robust_linear::Error>(())
//! ```

// | File | Job |
// | --- | --- |
// | `word`, `spelling`, `lookup` | One cell's text as a number, a category or a gap |
// | `column`, `records`, `schema` | From cells to a model's columns, and back |
// | `builder`, `learning`, `numeric_text`, `variants`, `one_hot` | A schema from records |
// | `threat`, `moves`, `description` | The attacker by name, and in plain words |
// | `model`, `background`, `decision`, `evasion`, `markers`, `note` | A decision on one record |
// | `saving` | The file, and the folders of version 0.2 |

mod background;
mod builder;
mod column;
mod decision;
mod description;
mod evasion;
mod learning;
mod lookup;
mod markers;
mod model;
mod moves;
mod note;
mod numeric_text;
mod one_hot;
mod records;
mod saving;
mod schema;
mod spelling;
mod threat;
mod variants;
mod word;

pub use builder::SchemaBuilder;
pub use column::Column;
pub use decision::{Certificate, Change, Decision, Reason};
pub use model::Pipeline;
pub use note::{Note, NoteKind};
pub use schema::{Encoded, Schema};
pub use spelling::Spelling;
pub use threat::NamedThreat;
pub use word::Word;
