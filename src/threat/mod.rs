//! What the attacker may do, and the worst case within that.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `columns` | The public [`Threat`], as the user states it |
//! | `attacker`, `column_rules`, `admission` | The same, resolved for a table, and the check of its rows |
//! | `relaxation` | Simpler and stronger attackers, for training |
//! | `offer`, `exposure` | What each column or group offers the attacker of a model |
//! | `ranking` | The few offers that matter to a sparse row |
//! | `spending/` | The best use of a budget on those offers, and the least that takes a margin |
//! | `edits` | From a planned attack to a valid row |
//! | `response` | All of that for a vector of weights, and the plain ball's closed form |

mod admission;
mod attacker;
mod column_rules;
mod columns;
mod edits;
mod exposure;
mod model;
mod offer;
mod ranking;
mod relaxation;
mod response;
mod spending;

pub use columns::Columns;
pub use edits::Edit;
pub use model::Threat;

pub(crate) use attacker::{AttackSet, Attacker};
pub(crate) use column_rules::{ColumnRules, Group};
#[cfg(feature = "serde")]
pub(crate) use columns::Selection;
pub(crate) use exposure::Exposure;
#[cfg(feature = "serde")]
pub(crate) use model::Rule;
pub(crate) use offer::{Jump, Level, Offer, Site};
pub(crate) use ranking::Ranking;
pub(crate) use relaxation::NEARLY;
pub(crate) use response::{BestResponse, Preparation, Weights, radius_without_ranges};
pub(crate) use spending::Tariff;
