//! What the builders of all kinds of model have in common.

/// Declares a builder, which holds the shared options and its own `settings`. It gets the shared
/// setters, the listed ones, and [`Fit`](super::Fit).
///
/// Write the method `train_model` for it, which is [`Train::train`](super::Train::train), and perhaps
/// one for `train_each`. With a `default_norm` it gets `Default`, and its model gets `builder`. The
/// docs after that are those of the model's `fit` with the default options.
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
            /// Trains for an attacker with radius `eps`.
            ///
            /// # Errors
            /// As a fit with the default options, such as [`RobustLinear::fit`](crate::RobustLinear::fit),
            /// and if an option, a weight or the threat model is faulty or does not suit the table.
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

            /// Replaces the whole threat model with that of these shared `options`, and takes each other
            /// option that was set on them, as if its setter were called here.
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
                /// The options of a fit, at their defaults.
                #[doc(alias("new", "params"))]
                pub fn builder() -> $builder<F, L> {
                    $builder::default()
                }
            }
        )?
    };
}
pub(crate) use builder;
