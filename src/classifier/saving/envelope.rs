//! The fields that every model's file has around its own.

/// Declares a model's file: the header, the labels, the number of columns and the threat model,
/// around the model's own fields.
///
/// A macro lists the fields, because serde cannot flatten a struct in a binary format, or
/// flatten one and still refuse unknown fields. Binary formats know fields by their places, so the order is fixed.
/// `...threat` marks that of the threat model.
macro_rules! model_file {
    (
        $(#[$attribute:meta])*
        struct $file:ident<L $(, $parameter:ident)?> {
            $(#[$model_attribute:meta] model,)?
            ...classes: $classes:ty,
            $($early:ident: $early_type:ty,)*
            ...threat,
            $($late:ident: $late_type:ty,)*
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
            $($early: $early_type,)*
            threat: $crate::classifier::saving::SavedThreat,
            $($late: $late_type,)*
        }

        impl<L $(, $parameter)?> $file<L $(, $parameter)?> {
            /// The file of a `model` that has these `classes` and own fields.
            fn new<F: $crate::Float>(
                model: &impl $crate::classifier::Model<Float = F>,
                classes: $classes,
                $($early: $early_type,)*
                $($late: $late_type,)*
            ) -> $crate::Result<Self> {
                use $crate::classifier::saving::{FORMAT, Kind, SavedThreat, VERSION};
                Ok(Self {
                    format: FORMAT.into(),
                    version: VERSION,
                    model: Kind::Model(model.model_kind()).name(),
                    float: F::NAME.into(),
                    classes,
                    columns: model.attacker().n_columns,
                    threat: SavedThreat::new(&model.attacker().threat)?,
                    $($early,)*
                    $($late,)*
                })
            }

            /// Checks the header, and returns the classes, the attacker and the own fields.
            fn open<F: $crate::Float>(
                self,
                kind: $crate::ModelKind,
            ) -> $crate::Result<($classes, $crate::threat::Attacker, $($early_type,)* $($late_type,)*)> {
                use $crate::classifier::saving::{Kind, check_float, malformed};
                Kind::Model(kind).check(&self.format, self.version, &self.model)?;
                check_float::<F>(&self.float)?;
                // A linear model may be wider than a table, as its file has a weight for each column.
                if kind != $crate::ModelKind::Linear {
                    $crate::data::check_n_columns(0, self.columns).map_err(malformed)?;
                }
                let attacker = self.threat.load::<F>(self.columns)?;
                Ok((self.classes, attacker, $(self.$early,)* $(self.$late,)*))
            }
        }
    };
}
pub(crate) use model_file;
