//! The `builder!` macro, which generates the code that the builders of all model types share.

/// Declares a builder struct that holds the shared options and the model's own `settings`. The
/// builder gets the common setters, the optional ones listed in `setters`, and an implementation of
/// [`Fit`](super::Fit).
///
/// `max_classes` is the largest number of classes that the model supports. The caller must give the
/// builder a `train_model` method, which implements [`Train::train`](super::Train::train). Three
/// parts of the macro's input are optional:
///
/// - `train_each` names a method that overrides [`Train::train_each`](super::Train::train_each).
/// - `default_norm` gives the builder a `Default` implementation, and the model a `builder()`
///   function.
/// - A trailing `pub fn fit;` with doc comments gives the model a `fit` function that uses the
///   default options.
macro_rules! builder {
    (
        $(#[$attribute:meta])*
        pub struct $builder:ident {
            model: $model:ident,
            settings: $settings:ty,
            setters: [$($setter:ident),*],
            max_classes: $max_classes:expr,
            $(train_each: $train_each:ident,)?
            $(default_norm: $norm:expr,)?
        }
        $($(#[$fit_attribute:meta])+ pub fn fit;)?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $builder<F, L> {
            pub(crate) shared: $crate::FitOptions<F, L>,
            #[allow(dead_code, reason = "a builder may have no settings of its own")]
            pub(super) settings: $settings,
        }

        impl<F: $crate::Float, L: $crate::Label> $builder<F, L> {
            /// Trains a model on the rows `x` and labels `y`, to be robust to attacks of radius
            /// `eps`.
            ///
            /// # Errors
            /// Returns the same errors as a fit with default options, such as
            /// [`RobustLinear::fit`](crate::RobustLinear::fit). Also fails if an option, a weight
            /// or the threat model is invalid or does not match the data.
            #[doc(alias = "train")]
            pub fn fit<'y>(
                &self,
                x: &(impl $crate::Features<F> + ?Sized),
                y: impl ndarray::AsArray<'y, L>,
                eps: F,
            ) -> $crate::Result<$model<F, L>>
            where
                L: 'y,
            {
                $crate::Fit::fit(self, x, y, eps)
            }

            /// Replaces this builder's threat model with that of `options`. Every other option that
            /// was set in `options` is applied as if its setter were called on this builder.
            pub fn options(self, options: &$crate::FitOptions<F, L>) -> Self {
                Self { shared: self.shared.merged(options), ..self }
            }

            $crate::estimator::shared_setters!(in [shared]);
            $($crate::estimator::shared_setters!($setter in [shared]);)*
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::Fit<F, L> for $builder<F, L> {
            type Model = $model<F, L>;
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::estimator::Train<F, L, $model<F, L>> for $builder<F, L> {
            fn shared_options(&self) -> $crate::FitOptions<F, L> {
                self.shared.clone()
            }

            fn max_classes(&self) -> usize {
                $max_classes
            }

            fn train(&self, task: &Task<'_>, labels: &[L]) -> $crate::Result<$model<F, L>> {
                self.train_model(task, labels)
            }

            $(fn train_each(&self, tasks: &[Task<'_>], labels: &[L]) -> $crate::Result<Vec<$model<F, L>>> {
                self.$train_each(tasks, labels)
            })?
        }

        $(impl<F: $crate::Float, L: $crate::Label> $model<F, L> {
            $(#[$fit_attribute])+
            pub fn fit<'y>(x: &(impl $crate::Features<F> + ?Sized), y: impl ndarray::AsArray<'y, L>, eps: F) -> $crate::Result<Self>
            where
                L: 'y,
            {
                Self::builder().fit(x, y, eps)
            }
        })?

        $(
            impl<F, L> Default for $builder<F, L> {
                fn default() -> Self {
                    Self { shared: $crate::FitOptions::new($norm), settings: Default::default() }
                }
            }

            impl<F: $crate::Float, L: $crate::Label> $model<F, L> {
                /// Returns a builder with the default training options.
                #[doc(alias("new", "params"))]
                pub fn builder() -> $builder<F, L> {
                    $builder::default()
                }
            }
        )?
    };
}
pub(crate) use builder;
