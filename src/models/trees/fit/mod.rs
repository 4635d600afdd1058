//! Robust training of a tree ensemble, by boosting *rules*: trees with a single non-zero leaf,
//! whose value is the rule's *coefficient*.
//!
//! The worst ℓ∞ attack on a single rule does not depend on the rule's coefficient: it moves each
//! tested column by the full ε in the direction that hurts the row. The columns are therefore
//! binned once, with those changes already applied, as for an additive model. Training assumes that
//! each rule is attacked independently, which turns robust training into ordinary training on these
//! bins. A row's margin is then linear in the rules' coefficients. It is a lower bound on the true
//! margin under attack, because a real attacker must use one perturbation for all rules.
//!
//! The objective is that of provably robust boosting (Andriushchenko and Hein, 2019), with a
//! smoothed hinge loss. Unlike that method, this module grows single rules and refits all
//! coefficients under L1 and L2 regularisation: a form of column generation, as in LPBoost.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | The public options, and input validation |
//! | `trainer` | The whole training procedure, and early stopping on a validation set |
//! | `booster` | The boosting rounds that add rules and refit their coefficients |
//! | `growth` | Growing and pruning one rule on samples of the rows |
//! | `margins` | The training rows' margins, losses and gradients |
//! | `binned_rule` | A rule on binned columns, and its regularisation |
//! | `solution` | Converting the result of training to a model |

mod binned_rule;
mod booster;
mod builder;
mod growth;
mod margins;
mod solution;
mod trainer;

pub use builder::TreesBuilder;

pub(crate) use trainer::{fit_on_splits, fit_pairs_on_splits};
