//! Tree ensembles for two classes: prediction, training, certificates and attacks.
//!
//! The score is an intercept plus one leaf value from each tree. Trained models consist of *rules*,
//! which are trees with a single non-zero leaf. Imported models may have any trees.
//!
//! Certification has three parts. Trees that test a single numeric column add up to an additive
//! model, which `models::additive` certifies exactly. For the other, *multi-column* trees, the
//! *per-tree bound* assumes that one attack reaches every tree's worst reachable leaf at the same
//! time. That assumption is pessimistic, so branch and bound then searches for the exact answer.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `rule`, `audit`, `finding` | The public types |
//! | `tree` | A single decision tree and its traversals |
//! | `forest` | The ensemble, summed in fixed point |
//! | `rule_index` | Finding the rules that hold for a row, without walking their trees |
//! | `per_tree_bound` | The fast certificate that attacks each tree independently |
//! | `branch_and_bound` | The exact search for the worst attack on a row |
//! | `verifier` | Certificates and attacks, combining the per-tree bound with branch and bound |
//! | `multiclass` | Imported ensembles with a score for each class, and their audits |
//! | `scoring` | The traits behind probabilities, explanations and decision thresholds |
//! | `tree_shap` | Feature contributions (SHAP values) |
//! | `monotonicity` | The exact check that the score is monotone in a column |
//! | `display` | Printing the rules |
//! | `saving` | The file format |
//! | `fit` | Training |

mod audit;
mod branch_and_bound;
mod display;
mod finding;
pub(crate) mod fit;
mod forest;
mod model;
mod monotonicity;
mod multiclass;
mod per_tree_bound;
mod rule;
mod rule_index;
#[cfg(feature = "serde")]
mod saving;
mod scoring;
mod tree;
mod tree_shap;
mod verifier;

pub use audit::Audit;
pub use finding::Finding;
pub use fit::TreesBuilder;
pub use model::RobustTrees;
pub use multiclass::MulticlassTrees;
pub use rule::{Condition, Rule};

// The importers and exporters in `interop` use these.
pub(crate) use forest::{Forest, ForestMetadata};
#[cfg(feature = "serde")]
pub(crate) use multiclass::{ClassTrees, LibraryArithmetic, Link, MAX_CLASSES, MulticlassEnsemble};
#[cfg(feature = "serde")]
pub(crate) use tree::change_points;
pub(crate) use tree::{Tree, TreeSplit};
