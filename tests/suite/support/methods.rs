//! The crate's training methods behind one enum, so that a test can loop over all of them.

use ndarray::{Array1, Array2, ArrayRef2};
use robust_linear::baselines::{ConvexTraining, Perceptron, fixed_bandwidth, hard_margin};
use robust_linear::{
    AnyBuilder, AnyModel, Fit, Float, Label, Lp, ModelKind, Result, RobustLinear, RobustMulticlass,
    RobustPiecewise, RobustTrees,
};

/// A training method with its options. The variants from `Hinge` on are baselines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Linear(Lp),
    Additive,
    Multiclass(Lp),
    /// A piecewise-linear model with this many pieces for each class. With `None`, the fit chooses
    /// the number.
    Piecewise(Option<usize>),
    PairwiseLinear,
    PairwiseAdditive,
    /// A tree ensemble. Training starts from an additive model, and may add nothing to it. If
    /// `is_capped`, the ensemble is limited to 12 rules, which is usually too few to hold that
    /// additive model. Otherwise it has the default options.
    Trees {
        is_capped: bool,
    },
    PairwiseTrees,
    /// Automatic selection among the kinds of model.
    ModelSelection,
    Hinge,
    Logistic,
    Perceptron,
    HardMargin,
    /// The smoothed 0-1 loss with no intercept, and a bandwidth (smoothing width) that is fixed in
    /// the units of the data.
    FixedBandwidth,
}

/// Every method that returns a model with certificates. The order matters, because the lists below
/// are prefixes of this one.
pub const ALL_METHODS: [Method; 19] = [
    Method::Multiclass(Lp::TWO),
    Method::Multiclass(Lp::INFINITY),
    Method::Piecewise(None),
    Method::Piecewise(Some(3)),
    Method::PairwiseLinear,
    Method::PairwiseAdditive,
    Method::PairwiseTrees,
    Method::ModelSelection,
    Method::Linear(Lp::ONE),
    Method::Linear(Lp::TWO),
    Method::Linear(Lp::INFINITY),
    Method::Additive,
    Method::Trees { is_capped: false },
    Method::Trees { is_capped: true },
    Method::Hinge,
    Method::Logistic,
    Method::Perceptron,
    Method::HardMargin,
    Method::FixedBandwidth,
];

/// The methods that support any number of classes.
pub const MULTICLASS_METHODS: [Method; 8] = *ALL_METHODS.first_chunk().unwrap();
/// The crate's own estimators, that is, every method except the baselines.
pub const NON_BASELINE_METHODS: [Method; 14] = *ALL_METHODS.first_chunk().unwrap();
/// `NON_BASELINE_METHODS`, plus the `Hinge` and `Logistic` baselines.
pub const LOSS_MINIMISERS: [Method; 16] = *ALL_METHODS.first_chunk().unwrap();

impl Method {
    pub fn fit<F: Float, L: Label + Send + Sync>(
        self,
        x: &ArrayRef2<F>,
        y: &Array1<L>,
        eps: F,
    ) -> Result<AnyModel<F, L>> {
        let builder = match self {
            Self::Linear(norm) => AnyBuilder::new(RobustLinear::builder().norm(norm)),
            Self::Multiclass(norm) => AnyBuilder::new(RobustMulticlass::builder().norm(norm)),
            Self::Piecewise(Some(count)) => {
                AnyBuilder::new(RobustPiecewise::builder().pieces(count))
            }
            Self::Trees { is_capped: true } => {
                AnyBuilder::new(RobustTrees::builder().max_rules(12))
            }
            Self::Additive => AnyBuilder::of_kind(ModelKind::Additive),
            Self::Piecewise(None) => AnyBuilder::of_kind(ModelKind::Piecewise),
            Self::Trees { is_capped: false } => AnyBuilder::of_kind(ModelKind::Trees),
            Self::PairwiseLinear => AnyBuilder::of_kind(ModelKind::PairwiseLinear),
            Self::PairwiseAdditive => AnyBuilder::of_kind(ModelKind::PairwiseAdditive),
            Self::PairwiseTrees => AnyBuilder::of_kind(ModelKind::PairwiseTrees),
            Self::ModelSelection => AnyBuilder::new(AnyModel::builder()),
            Self::Hinge => AnyBuilder::new(ConvexTraining::hinge()),
            Self::Logistic => AnyBuilder::new(ConvexTraining::logistic()),
            Self::Perceptron => AnyBuilder::new(Perceptron::new().intercept(true).epochs(100)),
            Self::FixedBandwidth => AnyBuilder::new(fixed_bandwidth()),
            Self::HardMargin => return hard_margin(x, y, Lp::TWO, eps).map(AnyModel::from),
        };
        builder.fit(x, y, eps)
    }

    /// Whether the method can return a tree ensemble. Only such methods accept NaN as a missing
    /// value.
    pub fn may_use_trees(self) -> bool {
        matches!(self, Self::Trees { .. } | Self::PairwiseTrees | Self::ModelSelection)
    }

    /// Fits a model and returns its robust error on the training rows.
    pub fn training_error(self, x: &Array2<f64>, y: &Array1<i8>, eps: f64) -> f64 {
        self.fit(x, y, eps).unwrap().robust_error(x, y, eps).unwrap()
    }
}
