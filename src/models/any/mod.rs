//! [`AnyModel`], which holds a model of any kind, and automatic model selection.
//!
//! | File | Contents |
//! | --- | --- |
//! | `model`, `threshold`, `saving` | The enum of models. A new kind of model must be added to all three files. |
//! | `builder` | A builder of any kind |
//! | `chooser`, `choice` | The public options of model selection, and its result |
//! | `candidates` | The kinds of model that suit a task, and how each is trained |
//! | `selection` | The comparison of the candidates on validation sets |

mod builder;
mod candidates;
mod choice;
mod chooser;
mod model;
#[cfg(feature = "serde")]
mod saving;
mod selection;
#[cfg(test)]
mod tests;
mod threshold;

pub use builder::AnyBuilder;
pub use choice::{Choice, Trial};
pub use chooser::Chooser;
pub use model::AnyModel;
