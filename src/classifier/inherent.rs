//! The trait's methods again as each model's own, so that callers need no import.

/// Wraps the definition of `Classifier`, and also defines the macro `classifier_methods!`.
///
/// `classifier_methods!([generics] Model)` gives a model each method of the trait, with the same
/// docs. The model's own docs must have a section on errors.
macro_rules! with_inherent_methods {
    (
        $(#[$attribute:meta])*
        pub trait Classifier<F: Float, L: Label>: Model<Float = F, Label = L> { $($methods:tt)* }
    ) => {
        $(#[$attribute])*
        pub trait Classifier<F: Float, L: Label>: Model<Float = F, Label = L> { $($methods)* }

        macro_rules! classifier_methods {
            ($generics:tt $model:ty) => {
                $crate::classifier::forwarding_methods!($generics $model { $($methods)* });
            };
        }
        pub(crate) use classifier_methods;
    };
}
pub(super) use with_inherent_methods;

/// Defines these methods of the trait on the `$model`, each as a call of the trait's.
macro_rules! forwarding_methods {
    // A two-class model has its own `classes` and `scores`, which are the first two.
    (two_class $model:ty { $classes:item $scores:item $($methods:tt)* }) => {
        $crate::classifier::forwarding_methods!([] $model { $($methods)* });
    };
    ([$($generics:tt)*] $model:ty {$(
        $(#[$attribute:meta])*
        fn $method:ident $(<$lifetime:lifetime>)? (&self $(, $argument:ident: $type:ty)* $(,)?) -> $result:ty
        $(where L: $outlives:lifetime,)?
        $body:block
    )*}) => {
        // The block keeps these imports out of the model's file.
        const _: () = {
            use ndarray::{Array1, Array2, AsArray};
            use $crate::*;

            impl<F: Float, L: Label, $($generics)*> $model {$(
                $(#[$attribute])*
                pub fn $method $(<$lifetime>)? (&self $(, $argument: $type)*) -> $result
                $(where L: $outlives,)?
                {
                    Classifier::$method(self $(, $argument)*)
                }
            )*}
        };
    };
}
pub(crate) use forwarding_methods;
