//! Arithmetic that knows nothing of classifiers: floats, vectors, exact sums, matrices and threads.

pub(crate) mod binomial;
pub(crate) mod bisection;
pub(crate) mod directed;
pub(crate) mod exact;
pub(crate) mod fixed;
pub(crate) mod float;
pub(crate) mod linalg;
pub(crate) mod order;
pub(crate) mod parallel;
pub(crate) mod pool;
pub(crate) mod qr;
pub(crate) mod simd;
pub(crate) mod symmetric;
pub(crate) mod triangular;
pub(crate) mod vector;
