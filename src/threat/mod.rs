//! What the attacker may do, and the exact worst case within that.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `columns` | The public [`Threat`], as the user states it |
//! | `attacker`, `column_rules` | The same, checked and resolved for a table |
//! | `response`, `filling` | The best attack on given weights, and the radius that withstands it |
//! | `knapsack` | A bound on the best attack where each column offers a few separate moves |

mod attacker;
mod column_rules;
mod columns;
mod filling;
mod knapsack;
mod model;
mod response;

pub use columns::Columns;
pub use model::Threat;

pub(crate) use attacker::{AttackSet, Attacker};
pub(crate) use column_rules::ColumnRules;
#[cfg(feature = "serde")]
pub(crate) use columns::Selection;
pub(crate) use knapsack::{Knapsack, Move};
#[cfg(feature = "serde")]
pub(crate) use model::Rule;
pub(crate) use response::{BestResponse, radius_without_ranges};
