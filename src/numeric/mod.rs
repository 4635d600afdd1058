//! General numerical routines, independent of any classifier: float conversions, exact and
//! directed-rounding arithmetic, vectors and matrices, sorting, SIMD kernels and parallelism.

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
