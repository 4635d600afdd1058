//! The kinds of model, one folder each. A model's public type is in `model.rs`, its saved form in
//! `saving.rs`, and any trainer of its own in `fit/`.
//!
//! | Folder | Model | Uses |
//! | --- | --- | --- |
//! | `any` | An enum of all the others, and the fit that chooses among them | All the others |
//! | `piecewise` | Several linear scores for each class | `head`, and the default fits of `linear` and `multiclass` |
//! | `multiclass` | One linear score for each class | `head` |
//! | `trees` | A sum of trees | `pairwise`, and `additive` as a start and to certify the trees of one column |
//! | `additive` | A step function for each column | `pairwise` |
//! | `linear` | One hyperplane | `pairwise` |
//! | `pairwise` | One-vs-one, for any two-class model | |
//! | `head` | No public model: the certificates and attacks for linear scores of which the largest wins | |
//!
//! A model uses another only through what that one's `mod.rs` exports. The parts that several fits
//! share are in [`estimator`](crate::estimator).

pub(crate) mod additive;
pub(crate) mod any;
pub(crate) mod head;
pub(crate) mod linear;
pub(crate) mod multiclass;
pub(crate) mod pairwise;
pub(crate) mod piecewise;
pub(crate) mod trees;
