//! The value of the flag `--export`: a file whose extension selects its format.

use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq)]
pub enum ExportFormat {
    LightGbm,
    XgBoost,
    #[cfg(feature = "onnx")]
    Onnx,
}

#[derive(Clone)]
pub struct ExportFile {
    pub path: PathBuf,
    pub format: ExportFormat,
}

impl ExportFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::LightGbm => "LightGBM",
            Self::XgBoost => "XGBoost",
            #[cfg(feature = "onnx")]
            Self::Onnx => "ONNX",
        }
    }

    /// Whether the format holds only additive models and tree ensembles, for two classes.
    pub fn holds_only_trees(self) -> bool {
        matches!(self, Self::LightGbm | Self::XgBoost)
    }
}

impl ExportFile {
    pub fn parse(text: &str) -> Result<Self, String> {
        let path = PathBuf::from(text);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("txt") => ExportFormat::LightGbm,
            Some("json") => ExportFormat::XgBoost,
            #[cfg(feature = "onnx")]
            Some("onnx") => ExportFormat::Onnx,
            #[cfg(not(feature = "onnx"))]
            Some("onnx") => return Err("writing ONNX needs --features onnx".into()),
            _ => {
                return Err(
                    "the name must end in .txt for LightGBM, .json for XGBoost, or .onnx".into()
                );
            }
        };
        Ok(Self { path, format })
    }

    /// Fails if the format cannot hold the model that is about to be trained, so that no training
    /// time is wasted. `tree_flags` are the flags that select a model that is a sum of trees.
    pub fn check_holds(
        &self,
        is_sum_of_trees: bool,
        has_two_classes: bool,
        tree_flags: &str,
    ) -> Result<(), String> {
        let name = self.format.name();
        match (self.format.holds_only_trees(), has_two_classes, is_sum_of_trees) {
            (true, false, _) => Err(format!(
                "--export: {name}'s format cannot hold this crate's models for more than two classes; export to a .onnx file"
            )),
            (true, true, false) => Err(format!(
                "--export: {name}'s format holds only sums of trees; pass {tree_flags}, or export to a .onnx file"
            )),
            _ => Ok(()),
        }
    }
}
