//! Vector kernels. Each picks the widest instructions that the processor has, at run time.

mod bins;
mod products;
mod special;

pub(crate) use bins::{BINS, Histogram, add_from_bin, places_within, sum_from_bin, write_bins};
pub(crate) use products::{Lane, PADDING, add_rows, bounded_scores, scores};
pub(crate) use special::{
    LossBuffers, SQRT_2PI, exponentiate, gaussian, logistic_loss, sigmoid, smoothed_hinge,
};

/// Runs plain loops compiled for the widest instructions. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => body())
}
