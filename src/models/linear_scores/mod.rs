//! Prediction, certificates and attacks for classifiers that take the argmax of linear scores
//! `fₘ(x) = wₘ·x + bₘ`.
//!
//! Each linear score is called a *piece*, and belongs to a class. A multiclass linear model has one
//! piece for each class, and a piecewise-linear model has several. The pieces of all other classes
//! are a class's *competitors*. A class is predicted as long as every competitor scores below at
//! least one of the class's own pieces.
//!
//! The *margin* of an own piece `o` over a competitor `r` is `f_o(x) − f_r(x)`. A margin is itself
//! a two-class linear model with the weights `w_o − w_r`, so its worst-case attack is known. As in
//! Hein and Andriushchenko (2017), the certified radius of a linear classifier is then the minimum
//! over `r` of `(f_o(x) − f_r(x)) / ‖w_o − w_r‖*`, where `‖·‖*` is the dual norm.
//!
//! | File | Contents |
//! | --- | --- |
//! | `pieces` | The weights and intercepts, and the class of each piece |
//! | `scores` | A row's scores with rounding-error bounds, and exact comparisons between them |
//! | `distances` | The certifier, with its cache of the dual-norm distances `‖w_o − w_r‖*` |
//! | `certificate` | Predictions and certified radii |
//! | `attack` | The attack that minimises the margin of a row's class |
//! | `game` | The attack on all the pieces of a class at once, as a zero-sum game |
//! | `scoring` | Class scores, their bounds under attack, and feature contributions |
//! | `model` | The macro that gives `RobustMulticlass` and `RobustPiecewise` their methods |

mod attack;
mod certificate;
mod distances;
mod game;
mod model;
mod pieces;
mod scores;
mod scoring;

pub(crate) use distances::LinearScoresCertifier;
pub(crate) use model::linear_scores_model;
pub(crate) use pieces::{LinearScores, MAX_MODEL_WEIGHTS, MAX_PIECES, class_starts};
