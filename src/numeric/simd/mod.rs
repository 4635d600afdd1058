//! SIMD kernels. Each kernel selects the processor's widest instruction set at run time.

mod bins;
mod products;
pub(crate) mod single;
mod special;

pub(crate) use bins::{
    BINS, Histogram, add_from_bin, add_masked, add_masked_f64, indices_within, intersect_mask,
    sum_from_bin, sum_masked, write_bins,
};
pub(crate) use products::{Lane, PADDING, add_rows, bounded_scores, scores};
pub(crate) use special::{
    LossBuffers, SQRT_2PI, exponentiate, gaussian, logistic_loss, sigmoid, smoothed_hinge,
};

/// Evaluates `$body` with `$simd` bound to the widest available instruction set, in the form of the
/// token that `fearless_simd` operations take as an argument.
///
/// The body is compiled once per instruction set, so x86-64 gets only three copies: AVX-512, AVX2
/// and SSE2. SSE4.2 would add a fourth with vectors no wider than those of SSE2.
macro_rules! dispatch {
    ($simd:pat => $body:expr) => {{
        let set = $crate::numeric::simd::instruction_set();
        #[cfg(target_arch = "x86_64")]
        match set {
            fearless_simd::Level::Avx512(token) => dispatch!(@with token, $simd => $body),
            fearless_simd::Level::Avx2(token) => dispatch!(@with token, $simd => $body),
            _ => dispatch!(@with set.as_sse2().expect("x86-64 has SSE2"), $simd => $body),
        }
        #[cfg(not(target_arch = "x86_64"))]
        fearless_simd::dispatch!(set, $simd => $body)
    }};
    (@with $token:expr, $simd:pat => $body:expr) => {{
        let token = $token;
        let $simd = token;
        fearless_simd::Simd::vectorize(token, #[inline(always)] || $body)
    }};
}
use dispatch;

/// Runs `body`, compiled for the widest available instruction set so that the compiler can
/// auto-vectorise its loops. Mark the closure `#[inline(always)]`. It is compiled several times, so
/// include only the loops that benefit.
#[inline(always)]
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    dispatch!(_ => body())
}

#[cfg(not(test))]
#[inline(always)]
fn instruction_set() -> fearless_simd::Level {
    fearless_simd::Level::new()
}

#[cfg(test)]
use test_override::instruction_set;
#[cfg(test)]
pub(crate) use test_override::with_each_instruction_set;

/// Overrides the instruction set in tests, to exercise the code that older processors run.
#[cfg(test)]
mod test_override {
    use std::cell::Cell;

    use fearless_simd::Level;

    thread_local!(static CHOSEN: Cell<Level> = Cell::new(Level::new()));

    pub fn instruction_set() -> Level {
        CHOSEN.get()
    }

    /// Runs `test` once with each instruction set that this processor supports. The override
    /// applies only to the current thread, so `test` must do its work there.
    pub fn with_each_instruction_set(mut test: impl FnMut()) {
        let mut sets = vec![Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        sets.extend(Level::new().as_avx2().map(Level::Avx2));
        sets.push(Level::new());
        sets.dedup_by_key(|set| std::mem::discriminant(set));
        for set in sets {
            CHOSEN.set(set);
            test();
        }
    }
}
