//! Imported tree ensembles with a score for each class, and their verification.
//!
//! The model predicts the class with the highest score. Every question about robustness therefore
//! consists of *pairwise comparisons*: can an attack make one class, the *target*, beat another?
//! The difference of two scores is a sum of trees, so the branch and bound of two-class models
//! answers that question.
//!
//! | File | Job |
//! | --- | --- |
//! | `model` | The public type, its accessors and its predictions |
//! | `audit` | Its audits and certified radii |
//! | `ensemble` | The trees of all classes, and the outcome of a comparison on one row |
//! | `link` | How much a library's probabilities can blur a comparison |
//! | `class_search` | The search for an untargeted or a targeted attack on one row |

mod audit;
mod class_search;
mod ensemble;
mod link;
mod model;

pub use model::MulticlassTrees;

#[cfg(feature = "serde")]
pub(crate) use {
    ensemble::{ClassTrees, LibraryArithmetic, MulticlassEnsemble},
    link::Link,
    model::MAX_CLASSES,
};
