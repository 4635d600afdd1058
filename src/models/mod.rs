//! The kinds of model, one folder each. In each folder, the public type is in `model.rs`, its saved
//! form in `saving.rs`, and its training code, if any, in `fit/`.
//!
//! | Folder | Model | Uses |
//! | --- | --- | --- |
//! | `any` | An enum of all the other models, and automatic model selection | All the others |
//! | `piecewise` | Piecewise-linear: several linear scores for each class | `linear_scores`, and the default fits of `linear` and `multiclass` |
//! | `multiclass` | Multiclass linear: one linear score for each class | `linear_scores` |
//! | `trees` | Tree ensemble: a sum of trees | `pairwise`, and `additive` as a simpler candidate and to certify single-column trees |
//! | `additive` | Additive: a step function for each column | `pairwise`, and the default fit of `linear` |
//! | `linear` | Linear: one hyperplane between two classes | `pairwise` |
//! | `pairwise` | One-vs-one, for any two-class model | |
//! | `linear_scores` | No public model: certificates and attacks for an argmax over linear scores | |
//!
//! A folder uses another only through the items that the other's `mod.rs` exports. Training code
//! that several models share is in [`estimator`](crate::estimator).

pub(crate) mod additive;
pub(crate) mod any;
pub(crate) mod linear;
pub(crate) mod linear_scores;
pub(crate) mod multiclass;
pub(crate) mod pairwise;
pub(crate) mod piecewise;
pub(crate) mod trees;
