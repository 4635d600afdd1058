//! Long vectors that are used again. The system hands out a large one as fresh pages, which cost
//! more to touch than most passes over them.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<Vec<f64>>>);

/// A vector that goes back to its pool when it is dropped.
pub(crate) struct Pooled<'a> {
    values: Vec<f64>,
    pool: &'a Pool,
}

impl Pool {
    /// Its values are whatever the last user left.
    pub fn take(&self, length: usize) -> Pooled<'_> {
        let spare = self.0.lock().ok().and_then(|mut spare| spare.pop());
        let values = spare.filter(|values| values.len() == length);
        Pooled { values: values.unwrap_or_else(|| vec![0.0; length]), pool: self }
    }
}

impl Drop for Pooled<'_> {
    fn drop(&mut self) {
        if let Ok(mut spare) = self.pool.0.lock() {
            spare.push(std::mem::take(&mut self.values));
        }
    }
}

impl Deref for Pooled<'_> {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values
    }
}

impl DerefMut for Pooled<'_> {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}
