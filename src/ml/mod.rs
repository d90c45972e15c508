//! The models and their inputs. Tensors go no further than this module and `train`.
//!
//! Everything here is computed from a trace's task and steps. Ids, outcome, `meta` and agent
//! names are never inputs; names only tell one speaker from another.

pub mod blame;
pub mod device;
pub mod encoder;
pub mod fault;
pub mod features;
pub mod layers;
pub mod matrix;
pub mod model;
pub mod risk;
mod simd;
pub mod sparse;
pub mod weights;

#[derive(Debug, thiserror::Error)]
pub enum MlError {
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
    #[error("tokenizer: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    /// A stored file is unreadable, damaged or from elsewhere.
    #[error("{file}: {problem}")]
    File { file: String, problem: String },
    #[error("the model needs the input `{0}`, which this version lacks; upgrade tracedbg")]
    UnknownInput(String),
    #[error(
        "this tracedbg was built without {0}; install it with `--features {0}`, or use --device cpu"
    )]
    NotBuiltFor(&'static str),
    #[error(
        "MiniLM is not on this machine. Run `tracedbg models fetch`, or name a copy with \
         --encoder DIR; --profile embedded needs neither"
    )]
    NoMinilm,
    #[error(
        "cannot download {url}: {cause}. Copy the model's config.json and model.safetensors from \
         elsewhere and name their folder with --encoder; --profile embedded needs no download"
    )]
    Download { url: String, cause: String },
    #[error("cancelled")]
    Cancelled,
}

impl MlError {
    fn file(file: impl AsRef<std::path::Path>, problem: impl ToString) -> Self {
        Self::File {
            file: file.as_ref().display().to_string(),
            problem: problem.to_string(),
        }
    }
}

pub type Result<T> = std::result::Result<T, MlError>;
