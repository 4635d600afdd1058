//! What the attacker may do, and the worst case within that.
//!
//! Where the score is a sum over columns, that is a knapsack problem. Each column or one-hot group
//! of a row is an *item*, a move of it has a size and gains some margin, and ε is the capacity.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `columns` | The public [`Threat`], as the user states it |
//! | `attacker`, `rule_table`, `column_rules`, `admission` | The same, resolved for a table, and the check of its rows |
//! | `crossing` | The cost of passing a threshold, for steps and trees |
//! | `relaxation` | Simpler and stronger attackers, for training |
//! | `item`, `offers` | The kinds of item, and those that a model gives a row |
//! | `knapsack/` | The best use of a budget on some items, and the least that takes a margin |
//! | `ranking` | The few items that matter to a sparse row |
//! | `exposure` | Those three together, for any row |
//! | `edits` | From a planned attack to a valid row |
//! | `response` | All of that for a vector of weights, and the plain ball's closed form |

mod admission;
mod attacker;
mod column_rules;
mod columns;
mod crossing;
mod edits;
mod exposure;
mod item;
mod knapsack;
mod model;
mod offers;
mod ranking;
mod relaxation;
mod response;
mod rule_table;

pub use columns::Columns;
pub use edits::Edit;
pub use model::Threat;

pub(crate) use attacker::{AttackSet, Attacker};
pub(crate) use column_rules::{ColumnRules, Group};
#[cfg(feature = "serde")]
pub(crate) use columns::Selection;
pub(crate) use crossing::Crossing;
pub(crate) use edits::Edits;
pub(crate) use exposure::Exposure;
pub(crate) use item::{Jump, Level, Offer, Site};
pub(crate) use knapsack::{Knapsack, always_finishes};
#[cfg(feature = "serde")]
pub(crate) use model::Rule;
pub(crate) use offers::Offers;
pub(crate) use ranking::Ranking;
pub(crate) use relaxation::NEARLY;
pub(crate) use response::{BestResponse, Preparation, Weights, radius_without_ranges};
