//! The `model_file!` macro, which declares the serde struct for a saved model with the fields that
//! all models share.

/// Declares the serde struct for a saved model. It adds the header, the class labels, the number of
/// columns and the threat model to the model's own fields.
///
/// This is a macro because `serde(flatten)` works neither with binary formats nor with
/// `deny_unknown_fields`. Binary formats identify fields by position, so the caller writes
/// `...classes` and `...threat` where those fields go among the model's own. The optional
/// `#[…] model,` line puts an attribute on the `model` field, which names the kind of model.
macro_rules! model_file {
    (
        $(#[$attribute:meta])*
        struct $file:ident<L $(, $parameter:ident)?> {
            $(#[$model_attribute:meta] model,)?
            ...classes: $classes:ty,
            $($before_threat:ident: $before_type:ty,)*
            ...threat,
            $($after_threat:ident: $after_type:ty,)*
        }
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$attribute])*
        struct $file<L $(, $parameter)?> {
            format: String,
            version: u64,
            $(#[$model_attribute])?
            model: String,
            float: String,
            classes: $classes,
            columns: usize,
            $($before_threat: $before_type,)*
            threat: $crate::classifier::saving::SavedThreat,
            $($after_threat: $after_type,)*
        }

        impl<L $(, $parameter)?> $file<L $(, $parameter)?> {
            /// Builds the saved form of `model` from its `classes` and its model-specific fields.
            fn new<F: $crate::Float>(
                model: &impl $crate::classifier::Model<Float = F>,
                classes: $classes,
                $($before_threat: $before_type,)*
                $($after_threat: $after_type,)*
            ) -> $crate::Result<Self> {
                use $crate::classifier::saving::{FORMAT, FileKind, SavedThreat, VERSION};
                Ok(Self {
                    format: FORMAT.into(),
                    version: VERSION,
                    model: FileKind::Model(model.model_kind()).name(),
                    float: F::NAME.into(),
                    classes,
                    columns: model.attacker().n_columns,
                    threat: SavedThreat::new(&model.attacker().threat)?,
                    $($before_threat,)*
                    $($after_threat,)*
                })
            }

            /// Validates the header, and returns the classes, the attacker and the model-specific
            /// fields.
            fn open<F: $crate::Float>(
                self,
                kind: $crate::ModelKind,
            ) -> $crate::Result<($classes, $crate::threat::Attacker, $($before_type,)* $($after_type,)*)> {
                use $crate::classifier::saving::{FileKind, check_float, malformed};
                FileKind::Model(kind).check(&self.format, self.version, &self.model)?;
                check_float::<F>(&self.float)?;
                // Limit the number of columns, so that a small file cannot cause a huge allocation.
                // A linear model is exempt, because its file already holds a weight for each
                // column. The row count of 0 is only for the error message.
                if kind != $crate::ModelKind::Linear {
                    $crate::data::check_n_columns(0, self.columns).map_err(malformed)?;
                }
                let attacker = self.threat.load::<F>(self.columns)?;
                Ok((self.classes, attacker, $(self.$before_threat,)* $(self.$after_threat,)*))
            }
        }
    };
}
pub(crate) use model_file;
