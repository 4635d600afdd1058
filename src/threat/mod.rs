//! Threat models: the changes that an attacker may make to a row, and the worst case among them.
//!
//! When a model's margin is a sum of one term per column, finding the worst case is a knapsack
//! problem. Each column or one-hot group of a row is an *item*. A change to an item has a *size*,
//! `|new − old| / the column's scale`, and a *gain*, which is the amount by which it reduces the
//! margin. The norm of the sizes may not exceed the attacker's budget.
//!
//! | File | Contents |
//! | --- | --- |
//! | `model`, `columns` | The public [`Threat`], as the user states it |
//! | `attacker`, `constraint_table`, `column_constraints` | A threat model resolved for a given number of columns |
//! | `row_checks` | Checking that rows satisfy the constraints |
//! | `crossing` | The cost of moving a value across a threshold, for step functions and trees |
//! | `unlimited` | Columns that the attacker can move without limit |
//! | `relaxation` | Simpler attackers that are at least as strong, for training |
//! | `item`, `item_source` | Knapsack items, and the trait by which a model supplies them |
//! | `knapsack/` | Solvers for the maximum gain within a budget, and the minimum size that reaches a gain |
//! | `ranking` | Selecting the few items that matter for a sparse row |
//! | `separable_margin` | Certificates and attacks for a dense or sparse row, using those solvers |
//! | `edits` | Rounding a planned attack to valid changes of a row |
//! | `best_response` | Certificates and attacks for a linear score, in closed form where possible |

mod attacker;
mod best_response;
mod column_constraints;
mod columns;
mod constraint_table;
mod crossing;
mod edits;
mod item;
mod item_source;
mod knapsack;
mod model;
mod ranking;
mod relaxation;
mod row_checks;
mod separable_margin;
mod unlimited;

pub use columns::Columns;
pub use edits::Edit;
pub use model::Threat;

pub(crate) use attacker::{AttackSet, Attacker};
pub(crate) use best_response::{BestResponse, BestResponseCache, Weights, radius_without_ranges};
pub(crate) use column_constraints::{ColumnConstraints, OneHotColumns};
#[cfg(feature = "serde")]
pub(crate) use columns::ColumnSelection;
pub(crate) use crossing::Crossing;
pub(crate) use edits::Edits;
pub(crate) use item::{ItemOptions, ItemTarget, JumpOption, Level};
pub(crate) use item_source::ItemSource;
pub(crate) use knapsack::{KnapsackSolver, is_knapsack_tractable};
#[cfg(feature = "serde")]
pub(crate) use model::Constraint;
pub(crate) use ranking::ItemRanking;
pub(crate) use relaxation::BUDGET_SLACK_FACTOR;
pub(crate) use separable_margin::SeparableMargin;
#[cfg(feature = "serde")]
pub(crate) use unlimited::UNLIMITED_SCALE;
