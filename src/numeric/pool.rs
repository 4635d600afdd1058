//! A pool of reusable `f64` buffers. A large new allocation gets fresh memory pages from the
//! operating system, and their page faults cost more than a typical pass over the buffer.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

/// The buffers that are not currently in use. The pool can be shared between threads.
#[derive(Default)]
pub(crate) struct BufferPool(Mutex<Vec<Vec<f64>>>);

/// A buffer that returns to its pool when it is dropped.
pub(crate) struct PooledBuffer<'a> {
    values: Vec<f64>,
    pool: &'a BufferPool,
}

impl BufferPool {
    /// A buffer of `length` values. A reused buffer is not cleared, so its contents are arbitrary.
    pub fn take(&self, length: usize) -> PooledBuffer<'_> {
        let unused = self.0.lock().ok().and_then(|mut unused| unused.pop());
        let values = unused.filter(|values| values.len() == length);
        PooledBuffer { values: values.unwrap_or_else(|| vec![0.0; length]), pool: self }
    }
}

impl Drop for PooledBuffer<'_> {
    fn drop(&mut self) {
        if let Ok(mut unused) = self.pool.0.lock() {
            unused.push(std::mem::take(&mut self.values));
        }
    }
}

impl Deref for PooledBuffer<'_> {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values
    }
}

impl DerefMut for PooledBuffer<'_> {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}
