//! What the builders of all kinds of model have in common.

/// Declares a builder, which holds the shared options and its own `settings`. It gets the shared
/// setters and the listed ones, and becomes a [`Fit`](super::Fit) once it implements `Train`.
///
/// With a `default_norm`, the builder also gets `Default`, and its model gets `builder`.
macro_rules! builder {
    (
        $(#[$attribute:meta])*
        pub struct $builder:ident {
            model: $model:ident,
            settings: $settings:ty,
            setters: [$($setter:ident),*],
            $(default_norm: $norm:expr,)?
        }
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

            /// Takes the threat model of these shared `options`, and every other option that they
            /// set, as if its setter were called here.
            pub fn options(self, options: &$crate::FitOptions<F, L>) -> Self {
                Self { shared: self.shared.merged(options), ..self }
            }

            $crate::estimator::shared_setters!(in [shared]);
            $($crate::estimator::shared_setters!($setter in [shared]);)*
        }

        impl<F: $crate::Float, L: $crate::Label> $crate::Fit<F, L> for $builder<F, L> {
            type Model = $model<F, L>;
        }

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
