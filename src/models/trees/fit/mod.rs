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
//! smoothed ramp loss. Unlike that method, this module grows single rules and refits all
//! coefficients under L1 and L2 regularisation: a form of column generation, as in LPBoost.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | The public options, and input validation |
//! | `trainer` | The entry points, for two classes and for one-vs-one |
//! | `comparison` | The choices on validation sets: the training radius, and rules or an additive model |
//! | `early_stopping` | The number of rounds |
//! | `final_fit` | Training on all rows, and the threshold for a false-positive rate |
//! | `training_set` | The binned rows that all boosting runs of a fit share |
//! | `booster` | The boosting rounds that add rules and refit their coefficients |
//! | `growth`, `histograms` | Growing and pruning one rule on samples of the rows |
//! | `rare_values` | Finding rules of one condition on sparse columns, from all rows |
//! | `selection` | Keeping at most `max_rules` rules |
//! | `loss`, `regulariser` | The two parts of the objective |
//! | `margins` | The training rows' margins and gradients |
//! | `binned_rule` | Rules and ensembles on binned columns |
//! | `solution`, `report` | Converting the result to a model, and certifying the training rows |

mod binned_rule;
mod booster;
mod builder;
mod comparison;
mod early_stopping;
mod final_fit;
mod growth;
mod histograms;
mod loss;
mod margins;
mod rare_values;
mod regulariser;
mod report;
mod selection;
mod solution;
mod trainer;
mod training_set;

pub use builder::TreesBuilder;

pub(crate) use trainer::{fit_on_splits, fit_pairs_on_splits};
