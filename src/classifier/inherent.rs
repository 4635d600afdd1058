//! Macros that repeat the methods of `Classifier` as inherent methods of each model, so that users
//! can call them without importing the trait.

/// Wraps the definition of `Classifier`, and also defines the macro `classifier_methods!`.
///
/// `classifier_methods!([generics] Model)` gives a model an inherent copy of each method of the
/// trait. The copied docs link to "Errors" and "Certificates" sections, which the model's docs must
/// have. Passing `two_class` in place of `[generics]` omits the methods `classes` and `scores`.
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

/// Defines each of the given trait methods as an inherent method of `$model` that calls the trait's
/// method.
macro_rules! forwarding_methods {
    // Skip the first two methods, `classes` and `scores`, which a two-class model defines itself.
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
