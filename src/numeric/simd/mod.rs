//! Vector kernels. Each picks the widest instructions that the processor has, at run time.

mod products;
mod special;

pub(crate) use products::{Lane, PADDING, add_rows, bounded_scores, scores};
pub(crate) use special::{Curve, gaussian, logistic_loss, rounded_hinge, sigmoid};

/// Runs plain loops compiled for the widest instructions. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => body())
}
