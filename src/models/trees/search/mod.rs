//! The search for harmful rows within reach of one row, by branch and bound.
//!
//! A *site* is a column or a one-hot group, and its *moves* are the few values that the trees tell
//! apart. The *harm* of a row is its score, with the sign that counts against its class.
//!
//! Each tree's worst leaf bounds the harm, but loosely, as those leaves ask for different moves of
//! one site. So leaves pay *tolls* to the sites that they test, and a site collects only those that
//! one of its moves earns. Any tolls give a bound, and good ones that of a linear programme.
//!
//! | File | Job |
//! | --- | --- |
//! | `layout` | The trees in the form that all rows share |
//! | `pricing` | An ℓp ball as a budget of whole numbers |
//! | `pruning` | The leaves that one row can reach |
//! | `moves` | What a site can become |
//! | `problem` | Those two, tied together |
//! | `node`, `relaxation` | The tolls with their bound, and the steps that lower it |
//! | `branching` | The search itself |
//! | `probe` | All of that for one row and one size of attack |
//! | `sizes` | The least size at which an attack works |

mod branching;
mod layout;
mod moves;
mod node;
mod pricing;
mod probe;
mod problem;
mod pruning;
mod relaxation;
mod sizes;

pub(super) use layout::Layout;
pub(super) use probe::{Attack, Goal, Prober};
pub(super) use sizes::{Priority, least_attack};
