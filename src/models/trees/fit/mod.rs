//! Training a sum of rules.
//!
//! The attacker's best move against one rule is known before training. It is the full move against
//! each of the rule's tests, which is what an additive fit's bins hold. So if each rule is attacked
//! on its own, robust training is plain training on those bins: a row's margin is linear in the
//! rules' heights, and a lower bound on the true one. Finding rules is column generation.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | The public options, and the checks of the input |
//! | `trainer` | The fit from top to bottom, and the held-out choice of how far it goes |
//! | `booster` | The rules in use, and the rounds that add and refit them |
//! | `growth` | The greedy search for one rule, on a sample of the rows |
//! | `margins` | The rows' margins and losses, and the passes over them |
//! | `binned_rule` | A rule on bins, and what its height costs |
//! | `solution` | From rules or steps to a model |

mod binned_rule;
mod booster;
mod builder;
mod growth;
mod margins;
mod solution;
mod trainer;

pub use builder::TreesBuilder;

pub(crate) use trainer::{audition, audition_pairs};
