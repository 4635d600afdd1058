//! An attacker who shares one budget among the columns, such as k edits or switches.
//!
//! It takes the most that a knapsack of moves can: with k edits, the sum of the k largest columns'
//! losses. That is convex in the heights, but no longer linear. So the design holds the rows as they
//! are, and this folder works out what the attacker adds to each score.
//!
//! | File | Job |
//! | --- | --- |
//! | `cells` | The score of each cell between two thresholds, from the heights and back |
//! | `offers` | The moves that are open to a row, with their gains and costs |
//! | `knapsack` | The best use of the budget, smoothed |
//! | `editor` | The passes over the rows |
//! | `response` | The attacks' part of the Hessian |

mod cells;
mod editor;
mod knapsack;
mod offers;
mod response;

pub(super) use editor::{Editor, power_of_edits};
pub(super) use response::Response;
