//! The one type that holds a model of any kind, and the fit that chooses the kind.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `threshold`, `saving` | The enum. A new kind gets a line in each of their lists. |
//! | `builder` | The same for builders |
//! | `chooser`, `choice` | The options of the fit that chooses, and its result |
//! | `lineup` | The kinds that suit a task, and how each is trained |
//! | `selection` | Trying those in turn |

mod builder;
mod choice;
mod chooser;
mod lineup;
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
