//! Any kind of two-class model, so that one test can run on them all.

use ndarray::{Array1, Array2, ArrayRef2};
use robust_linear::{
    Evaluation, Features, FitReport, Float, Label, Result, RobustAdditive, RobustCurve,
    RobustLinear, Threat,
};

#[derive(Clone, Debug)]
pub enum AnyModel<F, L> {
    Linear(RobustLinear<F, L>),
    Additive(RobustAdditive<F, L>),
}

impl<F, L> From<RobustLinear<F, L>> for AnyModel<F, L> {
    fn from(model: RobustLinear<F, L>) -> Self {
        Self::Linear(model)
    }
}

impl<F, L> From<RobustAdditive<F, L>> for AnyModel<F, L> {
    fn from(model: RobustAdditive<F, L>) -> Self {
        Self::Additive(model)
    }
}

/// Evaluates `$body` for whichever kind `$any` holds.
macro_rules! either {
    ($any:expr, |$model:ident| $body:expr) => {
        match $any {
            AnyModel::Linear($model) => $body,
            AnyModel::Additive($model) => $body,
        }
    };
}

macro_rules! forward {
    ($(fn $method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        pub fn $method(&self, $($argument: $type),*) -> $result {
            either!(self, |model| model.$method($($argument),*))
        }
    )*};
}

impl<F: Float, L: Label> AnyModel<F, L> {
    forward! {
        fn classes() -> &[L; 2];
        fn report() -> Option<&FitReport>;
        fn is_constant() -> bool;
        fn scores(x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>>;
        fn predict(x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>>;
        fn certified_radius(x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>>;
        fn clean_error(x: &(impl Features<F> + ?Sized), y: &Array1<L>) -> Result<f64>;
        fn robust_error(x: &(impl Features<F> + ?Sized), y: &Array1<L>, eps: F) -> Result<f64>;
        fn evaluate(x: &(impl Features<F> + ?Sized), y: &Array1<L>, eps: F) -> Result<Evaluation>;
        fn robust_curve(x: &(impl Features<F> + ?Sized), y: &Array1<L>) -> Result<RobustCurve>;
        fn attack(x: &ArrayRef2<F>, y: &Array1<L>, eps: F) -> Result<Array2<F>>;
    }

    pub fn with_threat(&self, threat: Threat) -> Result<Self> {
        either!(self, |model| model.with_threat(threat).map(Self::from))
    }

    pub fn with_false_positive_rate(
        &self,
        x: &Array2<F>,
        y: &Array1<L>,
        rate: f64,
    ) -> Result<Self> {
        either!(self, |model| model.with_false_positive_rate(x, y, rate).map(Self::from))
    }

    /// Every number that its scores depend on.
    pub fn parameters(&self) -> Vec<f64> {
        let mut numbers = match self {
            Self::Linear(model) => model.weights().to_vec(),
            Self::Additive(model) => {
                let parts = model.steps().iter().map(|function| {
                    let column = F::from(function.column()).unwrap();
                    [&[column], function.thresholds(), function.values()].concat()
                });
                parts.flatten().collect()
            }
        };
        numbers.push(either!(self, |model| model.intercept()));
        numbers.into_iter().map(|number| number.to_f64().unwrap()).collect()
    }

    /// The model after a trip through JSON, by its own methods and then by serde's traits.
    #[cfg(feature = "serde")]
    pub fn reloaded(&self) -> [Self; 2]
    where
        L: serde::Serialize + serde::de::DeserializeOwned,
    {
        fn through_serde<M: serde::Serialize + serde::de::DeserializeOwned>(model: &M) -> M {
            serde_json::from_str(&serde_json::to_string(model).unwrap()).unwrap()
        }
        let json = either!(self, |model| model.to_json().unwrap());
        let loaded = match self {
            Self::Linear(_) => RobustLinear::from_json(&json).unwrap().into(),
            Self::Additive(_) => RobustAdditive::from_json(&json).unwrap().into(),
        };
        [loaded, either!(self, |model| through_serde(model).into())]
    }
}
