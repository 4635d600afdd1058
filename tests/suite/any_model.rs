//! Any kind of model, so that one test can run on them all.

use ndarray::{Array1, Array2, ArrayRef2};
use robust_linear::{
    Calibrated, Classifier, Edit, Evaluation, Explanation, Features, FitReport, Float, Label,
    Pairwise, Result, RobustAdditive, RobustCurve, RobustLinear, RobustMulticlass, Threat,
};

#[derive(Clone, Debug)]
pub enum AnyModel<F: Float, L: Label> {
    Linear(RobustLinear<F, L>),
    Additive(RobustAdditive<F, L>),
    Head(RobustMulticlass<F, L>),
    LinearPairs(Pairwise<RobustLinear<F, L>>),
    AdditivePairs(Pairwise<RobustAdditive<F, L>>),
}

#[derive(Debug)]
pub enum AnyCalibrated<F: Float, L: Label> {
    Linear(Calibrated<RobustLinear<F, L>>),
    Additive(Calibrated<RobustAdditive<F, L>>),
    Head(Calibrated<RobustMulticlass<F, L>>),
    LinearPairs(Calibrated<Pairwise<RobustLinear<F, L>>>),
    AdditivePairs(Calibrated<Pairwise<RobustAdditive<F, L>>>),
}

macro_rules! conversions {
    ($($variant:ident($model:ty)),*) => {$(
        impl<F: Float, L: Label> From<$model> for AnyModel<F, L> {
            fn from(model: $model) -> Self {
                Self::$variant(model)
            }
        }
    )*};
}
conversions!(
    Linear(RobustLinear<F, L>),
    Additive(RobustAdditive<F, L>),
    Head(RobustMulticlass<F, L>),
    LinearPairs(Pairwise<RobustLinear<F, L>>),
    AdditivePairs(Pairwise<RobustAdditive<F, L>>)
);

/// Evaluates `$body` for whichever kind `$any` holds.
macro_rules! either {
    ($any:expr, |$model:ident| $body:expr) => {
        match $any {
            Self::Linear($model) => $body,
            Self::Additive($model) => $body,
            Self::Head($model) => $body,
            Self::LinearPairs($model) => $body,
            Self::AdditivePairs($model) => $body,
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

impl<F: Float, L: Label> AnyCalibrated<F, L> {
    forward! {
        fn probabilities(x: &(impl Features<F> + ?Sized)) -> Result<Array2<F>>;
        fn probability_range(x: &(impl Features<F> + ?Sized), eps: F) -> Result<[Array2<F>; 2]>;
    }
}

impl<F: Float, L: Label> AnyModel<F, L> {
    forward! {
        fn predict(x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>>;
        fn certified_radius(x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>>;
        fn clean_error(x: &(impl Features<F> + ?Sized), y: &Array1<L>) -> Result<f64>;
        fn robust_error(x: &(impl Features<F> + ?Sized), y: &Array1<L>, eps: F) -> Result<f64>;
        fn evaluate(x: &(impl Features<F> + ?Sized), y: &Array1<L>, eps: F) -> Result<Evaluation>;
        fn robust_curve(x: &(impl Features<F> + ?Sized), y: &Array1<L>) -> Result<RobustCurve>;
        fn attack(x: &ArrayRef2<F>, y: &Array1<L>, eps: F) -> Result<Array2<F>>;
        fn attack_edits(x: &(impl Features<F> + ?Sized), y: &Array1<L>, eps: F) -> Result<Vec<Vec<Edit<F>>>>;
        fn cheapest_evasion(x: &(impl Features<F> + ?Sized)) -> Result<Vec<Option<Vec<Edit<F>>>>>;
        fn has_exact_certificates() -> bool;
    }

    pub fn explain(
        &self,
        x: &(impl Features<F> + ?Sized),
        background: &(impl Features<F> + ?Sized),
    ) -> Result<Vec<Explanation<F, L>>> {
        either!(self, |model| model.explain(x, background))
    }

    pub fn cast<G: Float>(&self) -> Result<AnyModel<G, L>> {
        either!(self, |model| model.cast::<G>().map(AnyModel::from))
    }

    pub fn calibrated(&self, x: &Array2<F>, y: &Array1<L>) -> Result<AnyCalibrated<F, L>> {
        Ok(match self.clone() {
            Self::Linear(model) => AnyCalibrated::Linear(Calibrated::fit(model, x, y)?),
            Self::Additive(model) => AnyCalibrated::Additive(Calibrated::fit(model, x, y)?),
            Self::Head(model) => AnyCalibrated::Head(Calibrated::fit(model, x, y)?),
            Self::LinearPairs(model) => AnyCalibrated::LinearPairs(Calibrated::fit(model, x, y)?),
            Self::AdditivePairs(model) => {
                AnyCalibrated::AdditivePairs(Calibrated::fit(model, x, y)?)
            }
        })
    }

    pub fn classes(&self) -> &[L] {
        either!(self, |model| Classifier::classes(model))
    }

    /// A pairwise model gives its first pair's.
    pub fn report(&self) -> Option<&FitReport> {
        match self {
            Self::Linear(model) => model.report(),
            Self::Additive(model) => model.report(),
            Self::Head(model) => model.report(),
            Self::LinearPairs(model) => model.pairs()[0].report(),
            Self::AdditivePairs(model) => model.pairs()[0].report(),
        }
    }

    pub fn is_constant(&self) -> bool {
        match self {
            Self::Linear(model) => model.is_constant(),
            Self::Additive(model) => model.is_constant(),
            Self::Head(model) => model.is_constant(),
            Self::LinearPairs(model) => model.pairs().iter().all(RobustLinear::is_constant),
            Self::AdditivePairs(model) => model.pairs().iter().all(RobustAdditive::is_constant),
        }
    }

    /// The second class's score in the first pair, or of a head, its own.
    pub fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
        match self {
            Self::Linear(model) => model.scores(x),
            Self::Additive(model) => model.scores(x),
            Self::Head(model) => model.scores(x).map(|scores| scores.column(1).to_owned()),
            Self::LinearPairs(model) => model.pairs()[0].scores(x),
            Self::AdditivePairs(model) => model.pairs()[0].scores(x),
        }
    }

    pub fn with_threat(&self, threat: Threat) -> Result<Self> {
        either!(self, |model| model.with_threat(threat).map(Self::from))
    }

    /// Every number that its scores depend on.
    pub fn parameters(&self) -> Vec<f64> {
        let linear = |model: &RobustLinear<F, L>| {
            [model.weights().to_vec(), vec![model.intercept()]].concat()
        };
        let additive = |model: &RobustAdditive<F, L>| {
            let parts = model.steps().iter().map(|function| {
                let column = F::from(function.column()).unwrap();
                [&[column], function.thresholds(), function.values()].concat()
            });
            parts.flatten().chain([model.intercept()]).collect::<Vec<F>>()
        };
        let numbers = match self {
            Self::Linear(model) => linear(model),
            Self::Additive(model) => additive(model),
            Self::Head(model) => {
                model.weights().iter().chain(model.intercepts()).copied().collect()
            }
            Self::LinearPairs(model) => model.pairs().iter().flat_map(linear).collect(),
            Self::AdditivePairs(model) => model.pairs().iter().flat_map(additive).collect(),
        };
        numbers.into_iter().map(|number| number.to_f64().unwrap()).collect()
    }
}

#[cfg(feature = "serde")]
impl<F: Float, L: Label + serde::Serialize + serde::de::DeserializeOwned> AnyModel<F, L> {
    pub fn to_json(&self) -> String {
        either!(self, |model| model.to_json().unwrap())
    }

    /// The result of loading `json` as each kind, in the order of the variants.
    pub fn load_as_each(json: &str) -> [Result<Self>; 5] {
        [
            RobustLinear::from_json(json).map(Self::Linear),
            RobustAdditive::from_json(json).map(Self::Additive),
            RobustMulticlass::from_json(json).map(Self::Head),
            Pairwise::from_json(json).map(Self::LinearPairs),
            Pairwise::from_json(json).map(Self::AdditivePairs),
        ]
    }

    /// The model after a trip through JSON, by its own methods and then by serde's traits.
    pub fn reloaded(&self) -> [Self; 2] {
        fn through_serde<M: serde::Serialize + serde::de::DeserializeOwned>(model: &M) -> M {
            serde_json::from_str(&serde_json::to_string(model).unwrap()).unwrap()
        }
        let loaded = Self::load_as_each(&self.to_json()).into_iter().flatten().next().unwrap();
        [loaded, either!(self, |model| through_serde(model).into())]
    }
}
